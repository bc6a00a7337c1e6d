"""IPython in this process, real Jupyter kernels, and plain scripts, for tests to drive."""

import atexit
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import cllab

ROOT = Path(cllab.__file__).parents[1]
SETUP = "import numpy as np, cllab\n%load_ext cllab"


@dataclass
class Output:
    """What one cell showed."""

    printed: str = ""
    bundles: list = field(default_factory=list)
    error: object = None
    metadata: list = field(default_factory=list)  # of each bundle, from a Jupyter kernel

    @property
    def text(self):
        return "\n".join(filter(None, (bundle.get("text/plain") for bundle in self.bundles)))

    @property
    def html(self):
        return "\n".join(bundle.get("text/html", "") for bundle in self.bundles)

    @property
    def pictures(self):
        return [bundle["image/png"] for bundle in self.bundles if "image/png" in bundle]


class Shell:
    def __init__(self, ipython):
        self.ipython = ipython
        self.ns = ipython.user_ns

    def attempt(self, cell):
        """Runs a cell; a failure is left in `.error`."""
        from IPython.utils.capture import capture_output

        with capture_output() as captured:
            result = self.ipython.run_cell(textwrap.dedent(cell).lstrip("\n"))
        error = result.error_before_exec or result.error_in_exec
        return Output(captured.stdout, [shown.data for shown in captured.outputs], error)

    def run(self, cell):
        output = self.attempt(cell)
        if output.error:
            raise output.error
        return output


@contextmanager
def fresh_shell():
    import builtins

    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    main = sys.modules["__main__"]
    ipython = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    ipython.display_formatter.active_types = ipython.display_formatter.format_types
    shell = Shell(ipython)
    shell.run(SETUP)
    try:
        yield shell
    finally:
        ipython.reset()
        atexit.unregister(ipython.atexit_operations)  # it resets again, which adds up to minutes
        InteractiveShell.clear_instance()
        sys.modules["__main__"] = main
        for name in ("display", "get_ipython", "__IPYTHON__"):
            vars(builtins).pop(name, None)


def user_environment(**changes):
    """These two variables would hide how a user's process handles output."""
    hidden = ("PYTEST_CURRENT_TEST", "PYTHONUNBUFFERED")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    paths = filter(None, [str(ROOT), environment.get("PYTHONPATH")])
    return {**environment, "PYTHONPATH": os.pathsep.join(paths), **changes}


def choosing(device):
    """Python that makes `device` active in another process."""
    return f"import cllab; cllab.use({device.platform!r})"


def run_script(code, device=None, cwd=None, **environment):
    """Runs a plain script, and returns what it printed."""
    code = (f"{choosing(device)}\n" if device else "") + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-P", "-c", code],
        env=user_environment(**environment),
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class JupyterKernel:
    def __init__(self, device, folder, setup=SETUP):
        from jupyter_client import KernelManager

        self.manager = KernelManager(ip="127.0.0.1")
        self.manager.kernel_spec.argv = [
            *(sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}")
        ]
        self.manager.start_kernel(env=user_environment(), cwd=str(folder))
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)
        self.run(f"{choosing(device)}\n{setup}")

    def start(self, cell, cell_id="", metadata=None):
        content = {
            "code": textwrap.dedent(cell).lstrip("\n"),
            "silent": False,
            "stop_on_error": False,
        }
        metadata = metadata or {"cellId": cell_id}
        request = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(request)
        return request["header"]["msg_id"]

    def finish(self, request):
        """A failure is left in `.error`, as the content of Jupyter's error message."""
        output = Output()
        while True:
            message = self.client.get_iopub_msg(timeout=240)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind == "stream":
                output.printed += content["text"]
            elif kind in ("display_data", "execute_result"):
                output.bundles.append(content["data"])
                output.metadata.append(content["metadata"])
            elif kind == "error":
                output.error = content
            elif kind == "status" and content["execution_state"] == "idle":
                return output

    def attempt(self, cell, cell_id=""):
        return self.finish(self.start(cell, cell_id))

    def run(self, cell, cell_id=""):
        output = self.attempt(cell, cell_id)
        assert not output.error, "\n".join(output.error["traceback"])
        return output

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
