"""As much of a page as the tests need, over WebDriver BiDi.

Playwright drives only its own build of Firefox: it sends commands that the extended release lacks.
"""

import json
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress

from tests.browser.lab import PATIENCE, until
from tests.shells import user_environment

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_PREFERENCES = {
    "network.dns.disabled": True,
    # The rest save time.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "browser.newtab.preload": False,
    "layout.frame_rate": 10,
}


class Page:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="interactive")

    def evaluate(self, function, argument=None):
        call = f"({function})({json.dumps(argument)})"
        reply = self._call(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await {call}))()",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return json.loads(reply["result"].get("value", "null"))

    def wait_for_function(self, function):
        until(lambda: self.evaluate(function))

    def locator(self, selector):
        return selector

    def click(self, selector, x=5, y=5):
        find = "(selector) => document.querySelector(selector)?.getBoundingClientRect()"
        box = until(lambda: (box := self.evaluate(find, selector)) and box["width"] and box)
        move = {"type": "pointerMove", "x": round(box["x"] + x), "y": round(box["y"] + y)}
        buttons = [{"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")]
        self._perform("pointer", [move, *buttons])

    def press(self, key):
        self._perform("key", [{"type": f"key{way}", "value": key} for way in ("Down", "Up")])

    def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(self._socket.recv())  # no event is subscribed to
        assert reply["type"] == "success", reply
        return reply["result"]


def _port(profile, process):
    assert process.poll() is None, "Firefox ended: see firefox.log"
    with suppress(FileNotFoundError, json.JSONDecodeError):
        return json.loads((profile / "WebDriverBiDiServer.json").read_text())["ws_port"]


@contextmanager
def firefox_page(profile):
    """Firefox listens on loopback only, and looks up no other host."""
    import websocket

    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    flags = [
        "--headless",
        "--no-remote",
        "--window-size=1000,900",
        "--remote-debugging-port=0",
        "--profile",
        profile,
    ]
    with open(profile / "firefox.log", "w") as log:
        process = subprocess.Popen(
            [FIREFOX, *flags], env=user_environment(HOME=str(profile)), stdout=log, stderr=log
        )
    try:
        url = f"ws://127.0.0.1:{until(lambda: _port(profile, process))}/session"
        with closing(websocket.create_connection(url, PATIENCE, suppress_origin=True)) as socket:
            yield Page(socket)
    finally:
        process.terminate()
        process.wait()
