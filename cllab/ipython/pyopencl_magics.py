"""pyopencl's own magics, with cllab's diagnostics. They make plain pyopencl kernels."""

import os
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class
from IPython.display import display

from cllab.analysis.signatures.reconcile import as_written
from cllab.analysis.source.files import SourceFile, read_file
from cllab.analysis.source.logs import parse_log
from cllab.analysis.source.options import check_standard
from cllab.engine.memory.adoption import is_pyopencl
from cllab.frontends.opencl_c import OpenCLFrontEnd
from cllab.frontends.registry import make_unit
from cllab.model.errors import BuildError
from cllab.render.reports.build_report import build_report


@magics_class
class PyOpenCLKernelMagics(Magics):
    @cell_magic
    def cl_kernel(self, line: str, cell: str) -> None:
        """%%cl_kernel [-o "OPTIONS"]

        Builds the cell on the context in cl_ctx or ctx, and gives each kernel its name.
        """
        flags, _ = self.parse_options(line, "o:", list_all=True)
        self._build(SourceFile("", cell, first_line=2), " ".join(flags.get("o", [])))

    @line_magic
    def cl_kernel_from_file(self, line: str) -> None:
        """%cl_kernel_from_file [-o "OPTIONS"] [-f] FILE

        As %%cl_kernel, from a file or whatever else %load takes.
        """
        self._build(*self._source_and_options("%cl_kernel_from_file", line))

    @line_magic
    def cl_load_edit_kernel(self, line: str) -> None:
        """%cl_load_edit_kernel [-o "OPTIONS"] [-f] FILE

        Puts the file in a new %%cl_kernel cell.
        """
        assert self.shell
        file, options = self._source_and_options("%cl_load_edit_kernel", line)
        escaped = options.replace("\\", "\\\\").replace('"', '\\"')
        flag = f' -o "{escaped}"' if options else ""
        self.shell.set_next_input(f"%%cl_kernel{flag}\n\n{file.text}")

    def _source_and_options(self, magic: str, line: str) -> tuple[SourceFile, str]:
        assert self.shell
        flags, rest = self.parse_options(line, "o:f:", list_all=True)
        target, options = flags.get("f", [rest])[-1], " ".join(flags.get("o", []))
        if not target:
            raise UsageError(f"{magic} takes a file, as in {magic} -f add.cl.")
        if os.path.isfile(os.path.expanduser(target)):
            return read_file(target), options
        try:
            return SourceFile(target, self.shell.find_user_code(target)), options
        except (ValueError, TypeError, OSError):
            raise UsageError(
                f"{magic}: {target} is neither a file nor a variable that holds source."
            ) from None

    def _build(self, file: SourceFile, options: str) -> None:
        assert self.shell
        namespace = self.shell.user_ns
        home = _find_context(namespace)
        from cllab.runtime.opencl.adopted import build_kernels, default_options

        unit = make_unit([file], None, (), f"{options} {default_options(home)}", ())
        source, info = OpenCLFrontEnd.prepare(unit).units[0].source, home.describe()
        kernels, result = build_kernels(home, source.text, unit.options.flags)
        log = result.log
        diagnostics = parse_log(log, source, info)
        if result.failure:
            if any(each.line and each.severity == "error" for each in diagnostics):
                raise BuildError(f"The build failed on {info.name}.", diagnostics, log)
            check_standard(unit.options, info)
            said = "" if diagnostics else f"\n{log[-2000:]}".rstrip()
            message = f"The build failed on {info.name} ({result.failure}).{said}"
            raise BuildError(message, diagnostics, log)
        namespace.update({as_written(name, source.text): each for name, each in kernels.items()})
        if diagnostics:
            display(build_report("", diagnostics, log))


def _find_context(namespace: dict[str, Any]) -> Any:
    for value in filter(is_pyopencl, map(namespace.get, ("cl_ctx", "ctx"))):
        from cllab.runtime.opencl.adopted import home_of

        if (home := home_of(value)) and home.queue is None:
            return home
    raise UsageError(
        "This magic builds on the pyopencl context in cl_ctx or ctx, and neither holds one. Run "
        "ctx = cl.create_some_context() first, or use %%clkernel, which needs none."
    )
