"""Runs the README's cell on the installed cllab, outside the checkout, and checks its array."""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from manual import readme_cell


def main() -> None:
    shell = InteractiveShell.instance()
    with contextlib.chdir(tempfile.gettempdir()):
        for source in ("%load_ext cllab", readme_cell()):
            shell.run_cell(source).raise_error()
    assert Path(shell.user_ns["cllab"].__file__).is_relative_to(sys.prefix)
    y, x = np.indices((512, 512))
    expected = np.sin(np.hypot(x - 256, y - 256) / 8)
    np.testing.assert_allclose(shell.user_ns["img"], expected, atol=1e-4)


if __name__ == "__main__":
    main()
