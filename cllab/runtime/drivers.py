"""Finding OpenCL drivers without loading any.

Each driver gets a worker to itself: a broken one cannot hide the others, and some (Oclgrind and
conda's PoCL) crash when they share a process.
"""

import glob
import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cllab.model.commands import shell_command
from cllab.runtime.limits import explaining_limits
from cllab.runtime.quirks import loading_environment

_SYSTEM_VENDORS = "/etc/OpenCL/vendors"
_NVIDIA = "libnvidia-opencl.so.1"
# Where containers get the host's driver: Colab, Kubernetes, then NVIDIA's own toolkit.
_NVIDIA_FOLDERS = (
    "/usr/lib64-nvidia",
    "/usr/local/nvidia/lib64",
    f"/usr/lib/{platform.machine()}-linux-gnu",
    "/usr/lib64",
)

_shown: set[str] = set()  # what cllab has added to OCL_ICD_FILENAMES, which is no preference


@dataclass(frozen=True)
class Driver:
    library: str  # a path or a soname; empty for whatever the system's loader finds

    def __str__(self) -> str:
        return self.library or "The system's OpenCL"

    @property
    def simulated(self) -> bool:
        return "oclgrind" in os.path.basename(self.library)

    @property
    def is_for_cpus(self) -> bool:
        """As far as its name tells."""
        return any(name in os.path.basename(self.library) for name in ("intelocl", "pocl"))

    def environment(self) -> dict[str, str]:
        """Variables under which the loader sees this driver alone."""
        if not self.library:
            return loading_environment()
        # ocl-icd reads the first, Khronos's loader the second.
        return {
            "OCL_ICD_VENDORS": self.library,
            "OCL_ICD_FILENAMES": self.library,
        } | loading_environment()

    def expose(self) -> None:
        """Adds this driver to those that pyopencl will find in this process."""
        listed = listed_libraries()
        os.environ.update(loading_environment())
        if self.library and self.library not in listed:
            _shown.add(self.library)
            os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join([*listed, self.library])


def find_drivers() -> list[Driver]:
    """Each driver once, the preferred first. A simulator, if there is one, comes last."""
    if sys.platform == "darwin":
        return [Driver("")]
    if sys.platform == "win32":  # the loader reads the registry, and asks each display adapter
        return [Driver(""), *map(Driver, _intel_wheel())]
    # With no descriptor to spare, the search would pass over every driver without a word.
    with explaining_limits("cllab cannot look for drivers"), open(os.devnull):
        pass
    intel = _intel_wheel()  # it keeps its place once it has been shown to pyopencl
    libraries = [
        *(library for library in listed_libraries() if library not in (*intel, *_shown)),
        *([] if os.environ.get("OCL_ICD_VENDORS") else _system_oclgrind()),
        *_registered(_vendor_places()),
        *_unregistered_nvidia(),
        *intel,  # before the PoCL wheel, which is old and takes no SPIR-V
        *_registered(_wheel_places()),
    ]
    present = [name for name in libraries if not os.path.isabs(name) or os.path.exists(name)]
    distinct = {os.path.realpath(name) if os.path.isabs(name) else name: name for name in present}
    found = [Driver(name) for name in distinct.values()]
    simulators = [driver for driver in found if driver.simulated]
    return [driver for driver in found if not driver.simulated] + simulators[:1]


def find_simulator() -> Driver | None:
    """Oclgrind: the system's if there is one, else any other that is installed."""
    candidates = [*map(Driver, _system_oclgrind()), *find_drivers()]
    return next((driver for driver in candidates if driver.simulated), None)


def environment_with_unregistered() -> dict[str, str]:
    """Variables under which the loader also sees the drivers that have no working .icd file."""
    libraries = dict.fromkeys([*listed_libraries(), *_unregistered_nvidia(), *_intel_wheel()])
    return {"OCL_ICD_FILENAMES": os.pathsep.join(libraries)} if libraries else {}


def prepare_pyopencl() -> None:
    """Has this process's own pyopencl list Intel's wheel, and a real device first.

    Its loader puts the platform with the most kinds of device first, and Oclgrind claims them all.
    """
    wheel_loader = any(any(place.glob("libOpenCL*")) for place in _wheel_places())
    places = [*_vendor_places()[:1], *_wheel_places()] if wheel_loader else _vendor_places()
    seen = [
        Driver(name) for name in (*_unregistered_nvidia(), *_intel_wheel(), *_registered(places))
    ]
    # PYOPENCL_CTX counts platforms in the loader's order.
    is_chosen = os.environ.get("PYOPENCL_CTX") or os.environ.get("OCL_ICD_PLATFORM_SORT")
    if any(driver.simulated for driver in seen) and not is_chosen:
        os.environ["OCL_ICD_PLATFORM_SORT"] = "none"
        real = [driver for driver in seen if not driver.simulated]
        for driver in sorted(real, key=lambda d: d.is_for_cpus):
            driver.expose()
    os.environ.update(environment_with_unregistered() | loading_environment())


def pyopencl_folder() -> Path | None:
    spec = importlib.util.find_spec("pyopencl")
    return Path(spec.origin).parent if spec and spec.origin else None


def searched_places() -> list[str]:
    if sys.platform == "darwin":
        return ["Apple's OpenCL framework"]
    places = [*map(str, _vendor_places()), *map(str, _wheel_places())]
    if sys.platform == "win32":
        places = ["the registry"]
    elif not os.environ.get("OCL_ICD_VENDORS"):
        places.append("the usual library folders")
    return ["$OCL_ICD_FILENAMES", *places, "the intel-opencl-rt wheel"]


def remedy(failure: str) -> str:
    """A sentence to follow a driver's own words, where their cause is known."""
    if "Final linking of kernel" in failure:
        return " This PoCL needs the system's linker: install gcc and the C library's headers."
    return ""


def install_advice() -> list[str]:
    """Ways to get a CPU device on this system, the likeliest first."""
    advice = []
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        advice.append("conda install -c conda-forge pocl")
    if (sys.platform, platform.machine()) in (("linux", "x86_64"), ("win32", "AMD64")):
        advice.append(shell_command("pip", "install", "intel-opencl-rt", "intel-cmplr-lib-rt"))
    if shutil.which("apt-get"):
        advice.append("sudo apt-get install pocl-opencl-icd")
    return advice or ["conda install -c conda-forge pocl"]


def listed_libraries() -> list[str]:
    return [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if name]


def _vendor_places() -> list[Path]:
    system = Path(os.environ.get("OPENCL_VENDOR_PATH") or _SYSTEM_VENDORS)
    if chosen := os.environ.get("OCL_ICD_VENDORS"):
        places = [system / chosen if chosen.endswith(".icd") else Path(chosen)]
    else:
        prefixes = filter(None, [sys.prefix, os.environ.get("CONDA_PREFIX")])
        places = [system, *(Path(prefix, "etc/OpenCL/vendors") for prefix in prefixes)]
    return list(dict.fromkeys(places))


def _wheel_places() -> list[Path]:
    """Where the PoCL and Oclgrind wheels install."""
    folder = pyopencl_folder()
    return [folder / ".libs"] if folder else []


def _registered(places: list[Path]) -> list[str]:
    return [library for place in places for library in _libraries_in(place)]


def _libraries_in(place: Path) -> Iterator[str]:
    """As for the loader, a place is a folder of .icd files, one such file, or a library."""
    if ".so" in place.suffixes:
        yield str(place)
        return
    for icd in [place] if place.suffix == ".icd" else sorted(place.glob("*.icd")):
        try:
            name = icd.read_text(errors="replace").strip()
        except OSError:
            continue
        if name:
            yield str(icd.parent / name) if os.path.exists(icd.parent / name) else name


def _intel_wheel() -> list[str]:
    if not any(glob.glob("intel_opencl_rt-*", root_dir=folder or ".") for folder in sys.path):
        return []
    import importlib.metadata  # slow, and most machines with a GPU have no such wheel

    try:
        files = importlib.metadata.files("intel-opencl-rt") or []
    except importlib.metadata.PackageNotFoundError:
        return []
    names = ("libintelocl.so", "intelocl64.dll")
    return [os.path.normpath(file.locate()) for file in files if file.name in names]


def _unregistered_nvidia() -> list[str]:
    """A container often has NVIDIA's driver, and no .icd file for it."""
    known = [*listed_libraries(), *_registered(_vendor_places())]
    if os.environ.get("OCL_ICD_VENDORS") or any("libnvidia-opencl" in name for name in known):
        return []
    folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep), *_NVIDIA_FOLDERS]
    paths = [os.path.join(folder, _NVIDIA) for folder in folders if os.path.isabs(folder)]
    return [*filter(os.path.exists, paths)][:1]


def _system_oclgrind() -> list[str]:
    """Debian's package registers no .icd file."""
    program = shutil.which("oclgrind")
    if not program:
        return []
    libraries = Path(program).resolve().parent.parent / "lib"
    paths = [libraries / folder / "liboclgrind-rt-icd.so" for folder in ("oclgrind", ".")]
    return [str(path) for path in paths if path.exists()]
