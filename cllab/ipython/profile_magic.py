"""`%%clprofile`."""

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.display import display

from cllab.engine.devices.profile import profile
from cllab.ipython.flags import Flags, variable_name

FLAGS = Flags(
    "%%clprofile",
    "Runs the cell, and draws its builds, transfers and kernels.",
    "%%clprofile --save trace.json\nadd(a, b, c)",
)
FLAGS.add_argument("--name", type=variable_name, help="keep the profile in this variable")
FLAGS.add_argument("--save", metavar="PATH", help="write it as Chrome trace JSON")


@magics_class
class ProfileMagics(Magics):
    @no_var_expand
    @cell_magic
    def clprofile(self, line: str, cell: str) -> None:
        assert self.shell
        flags = FLAGS.read(line, self.shell.user_ns)
        with profile() as recorded:
            if flags.name:
                self.shell.user_ns[flags.name] = recorded
            _run_body(self.shell, cell)
        display(recorded.timeline(), recorded.summary())
        if flags.save:
            recorded.save(flags.save)

    clprofile.__doc__ = FLAGS.format_help()


def _run_body(shell: InteractiveShell, cell: str) -> None:
    """Blank lines stand in for the magic's, so that line numbers stay those of the cell."""
    body = cell.lstrip("\n")
    padding = "\n" * (len(cell) - len(body) + 1)
    if body.startswith("%%"):
        first, _, rest = body.partition("\n")
        magic, _, line = first[2:].partition(" ")
        shell.run_cell_magic(magic, line, padding + rest)
        return
    code = padding + shell.transform_cell(body)
    exec(shell.compile(code, shell.compile.cache(code), "exec"), shell.user_ns)
