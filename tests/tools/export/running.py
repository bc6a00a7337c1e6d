"""Running exported programs as their receiver would, without cllab."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.needs import require

WITHOUT_CLLAB = (
    "import runpy, sys; sys.modules['cllab'] = None; del sys.argv[0]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)
USERS_ENVIRONMENT = dict(os.environ)  # before any test has shown the loader a driver
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


def folder_of(path):
    return path.with_name(f"{path.stem}_{path.suffix[1:]}_files")


def command_for(path):
    if path.suffix == ".py":
        return [sys.executable, "-c", WITHOUT_CLLAB, path]
    compiler = require(shutil.which("cc"), "a C compiler")
    prefixes = [Path(each) for each in (sys.prefix, "/usr") if Path(each, "include/CL").is_dir()]
    prefix = require(prefixes, "OpenCL's headers (Debian: ocl-icd-opencl-dev)")[0]
    places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    built = path.with_suffix("")
    subprocess.run(
        [compiler, *STRICT, path, "-o", built, *places, "-lOpenCL", "-pthread"], check=True
    )
    return [built]


def run(command, *arguments):
    return subprocess.run(
        [*command, *arguments],
        env=USERS_ENVIRONMENT | {"PYOPENCL_NO_CACHE": "1"},
        cwd=os.path.abspath(os.sep),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def outputs(path, *arguments):
    """Runs it, and gives the bytes of each array that it saves, and what it prints."""
    done = run(command_for(path), *arguments)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr  # so also on the same device
    saved = {}
    for file in folder_of(path).glob("*.out.*"):
        data = np.load(file).reshape(-1).view(np.uint8) if file.suffix == ".npy" else None
        saved[file.name.split(".")[0]] = file.read_bytes() if data is None else data.tobytes()
    return saved, done.stdout
