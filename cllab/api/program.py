"""Programs, whose kernels are their attributes."""

from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from cllab.api.kernel import Kernel
from cllab.engine.build.builds import ProgramBuilds
from cllab.engine.devices.selection import active_backend
from cllab.frontends.interface import FrontEnd
from cllab.model.errors import ArgumentError
from cllab.model.suggestions import nearest
from cllab.tools.check.prebuild import prebuild


class Program:
    """A built program, from `cllab.compile` or `cllab.load`. Its kernels are its attributes.

    program = cllab.load("add.cl")
    program.add(a, b, c)
    """

    def __init__(self, front_end: FrontEnd) -> None:
        self._builds = ProgramBuilds(front_end, active_backend(), foresee=prebuild)
        self._kernels: dict[str, Kernel] = {}

    @property
    def kernels(self) -> dict[str, Kernel]:
        """By name, in the order of the source."""
        builds = self._builds
        if builds.watched and not builds.retired:
            builds.build_on(active_backend())
        for name in builds.signatures.keys() - self._kernels.keys():
            self._kernels[name] = Kernel(builds, name)
        return {name: self._kernels[name] for name in builds.signatures}

    @property
    def log(self) -> str:
        """The compiler's messages, as the driver gave them."""
        return self._builds.latest.compiled.result.log

    @property
    def source(self) -> Any:
        """One OpenCL C text that builds anywhere, with its defines, includes and libraries in it.

            Path("blur.cl").write_text(program.source, encoding="utf-8")

        For SPIR-V it is the translation. Options such as -cl-std=CL2.0 are not part of it.
        A kernel named `source` keeps this attribute. Every kernel also has the text, as
        `kernel.program.source`.
        """
        return self.kernels.get("source") or self._builds.source

    @property
    def route(self) -> str:
        """How it reaches the active device: "source", or for SPIR-V "native" or "translated"."""
        return self._builds.build_on(active_backend()).route

    def dtype(self, name: str) -> np.dtype[Any]:
        """The numpy type with the exact layout of the struct, union, enum or typedef of this
        `name`.

            particles = np.zeros(100, program.dtype("Particle"))
        """
        dtypes = self._builds.build_on(active_backend()).dtypes
        tag = name.split()[-1] if name.strip() else name
        if tag not in dtypes:
            known = f" It has {', '.join(list(dtypes)[:12])}." if dtypes else ""
            raise ArgumentError(f"The program has no type {name}.{nearest(tag, dtypes) or known}")
        return dtypes[tag]

    def __getattr__(self, name: str) -> Kernel:
        if "_kernels" not in vars(self) or name.startswith(("__", "_repr_", "_ipython_")):
            raise AttributeError(name)
        kernels = self.kernels
        if name not in kernels:
            raise AttributeError(
                f"The program has no kernel {name}.{nearest(name, kernels)} "
                f"It has {', '.join(kernels) or 'none'}."
            )
        return kernels[name]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self._builds.signatures]

    def __repr__(self) -> str:
        return "\n".join(map(str, self._builds.signatures.values())) or "a program with no kernels"

    def __reduce__(self) -> NoReturn:
        self._builds.__reduce__()


def builds_of(program: Program) -> ProgramBuilds:
    """What lies behind a program. An attribute would hide a kernel of its name."""
    return program._builds  # noqa: SLF001
