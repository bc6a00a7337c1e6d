"""A real JupyterLab on loopback, with cllab from a freshly built wheel, driven by Chromium."""

import ast
import itertools
import json
import os
import secrets
import shutil
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager, suppress

from tests.shells import ROOT, SETUP, choosing, user_environment

PATIENCE = 90  # seconds
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
SERVER_FLAGS = [
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
    "--JupyterNotebookApp.expose_app_in_browser=True",
    "--ServerApp.terminals_enabled=False",
    "--LanguageServerManager.autodetect=False",
    "--LabApp.extension_manager=readonly",
]
_KERNEL_READY = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.status === "idle" && !document.querySelector("#jupyterlab-splash");
}"""


class Notebook:
    """One notebook, open in one page."""

    def __init__(self, page, path):
        self.page, self.path = page, path
        self._ids = (f"cell-{number}" for number in itertools.count())

    def add(self, source):
        """Appends a cell, makes it the active one, and returns its locator."""
        name = next(self._ids)
        self.page.evaluate(
            """async ([id, source]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const at = notebook.widgets.length;
                notebook.model.sharedModel.insertCell(at, { cell_type: "code", id, source });
                notebook.widgets[at].node.id = id;
                notebook.activeCellIndex = at;
                await notebook.scrollToItem(at, "start");
            }""",
            [name, textwrap.dedent(source).strip("\n")],
        )
        return self.page.locator(f"#{name}")

    def start(self, source):
        cell = self.add(source)
        self.page.evaluate('() => { jupyterapp.commands.execute("notebook:run-cell") }')
        return cell

    def run(self, source):
        cell = self.add(source)
        self.command("notebook:run-cell")
        return cell

    def value(self, expression):
        """A Python expression's value, by way of JSON and with no cell."""
        reply = self.page.evaluate(
            """async (value) => {
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
                const request = { code: "", silent: true, user_expressions: { value } };
                return (await kernel.requestExecute(request).done).content.user_expressions.value;
            }""",
            f"__import__('json').dumps({expression})",
        )
        assert reply["status"] == "ok", reply
        return json.loads(ast.literal_eval(reply["data"]["text/plain"]))

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def clear(self):
        self.page.evaluate("""() => {
            const { model, widgets } = jupyterapp.shell.currentWidget.content;
            model.sharedModel.deleteCellRange(1, widgets.length);
        }""")

    def saved_cells(self):
        self.command("docmanager:save")
        return json.loads(self.path.read_text())["cells"]

    def reload(self):
        self.page.reload()
        self.page.wait_for_function(_KERNEL_READY)

    def set_theme(self, theme):
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        self.page.wait_for_selector(
            f'body[data-jp-theme-name="JupyterLab {theme}"]', state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


class Lab:
    def __init__(self, folder, url, environment, context):
        self.folder = folder
        self.context = context
        self._url, self._environment = url, environment

    def open(self, name, interface="lab", page=None):
        """With `interface="notebooks"`, in Notebook 7. A missing notebook is made."""
        path = self.folder / name
        if not path.exists():
            metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            blank = {"cells": [], "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
            path.write_text(json.dumps(blank))
        page = page or self.context.new_page()
        token = self._environment["JUPYTER_TOKEN"]
        route = f"lab/workspaces/{path.stem}/tree" if interface == "lab" else interface
        page.goto(f"{self._url}{route}/{name}?token={token}")
        page.wait_for_function(_KERNEL_READY)
        return Notebook(page, path)

    def notebook_on(self, device, interface="lab"):
        """A new notebook with the magics loaded, and the whole window to itself."""
        notebook = self.open(f"{interface}.ipynb", interface)
        notebook.page.evaluate("jupyterapp.shell.collapseLeft()")
        notebook.run(f"{choosing(device)}\n{SETUP}")
        notebook.clear()
        return notebook


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)


def pixel(canvas, x=1, y=1):
    script = "(canvas, at) => [...canvas.getContext('2d').getImageData(...at, 1, 1).data]"
    return canvas.evaluate(script, [x, y])[:3]


def until(condition):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def _install_wheel(folder):
    def python(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    python("hatchling", "build", "-t", "wheel", "-d", folder)
    (wheel,) = folder.glob("*.whl")
    python("pip", "install", "--no-index", "--no-deps", "--target", folder / "site", wheel)
    return folder / "site"


def _server_url(runtime, server):
    assert server.poll() is None, "JupyterLab ended: see server.log"
    with suppress(FileNotFoundError, json.JSONDecodeError):
        return json.loads((runtime / f"jpserver-{server.pid}.json").read_text())["url"]


@contextmanager
def running_lab(folder, **context_options):
    from playwright.sync_api import expect, sync_playwright

    site, work, token = _install_wheel(folder), folder / "work", secrets.token_hex()
    work.mkdir()
    (folder / "CONFIG/labconfig").mkdir(parents=True)
    no_news = {"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}}
    (folder / "CONFIG/labconfig/page_config.json").write_text(json.dumps(no_news))
    environment = user_environment(
        PYTHONPATH=os.fspath(site),
        JUPYTER_PATH=os.fspath(site / "share/jupyter"),
        JUPYTER_TOKEN=token,
        **{
            f"JUPYTER_{name}_DIR": os.fspath(folder / name)
            for name in ("CONFIG", "DATA", "RUNTIME")
        },
        IPYTHONDIR=os.fspath(folder / "ipython"),
    )
    command = [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS]
    with open(folder / "server.log", "w") as log:
        server = subprocess.Popen(command, cwd=work, env=environment, stdout=log, stderr=log)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
            context = browser.new_context(
                **{"viewport": {"width": 1150, "height": 1300}, **context_options}
            )
            context.set_default_timeout(PATIENCE * 1000)
            expect.set_options(timeout=PATIENCE * 1000)
            url = until(lambda: _server_url(folder / "RUNTIME", server))
            yield Lab(work, url, environment, context)
            browser.close()
    finally:
        server.terminate()  # it shuts its kernels down first
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()
