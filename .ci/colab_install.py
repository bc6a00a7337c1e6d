"""Starts as a student on Colab does: the manual's install cell, then the README's, in one kernel.

Run it in an environment that lacks cllab. It fails if a package that was there has changed.
"""

import sys
from importlib import invalidate_caches, metadata
from tempfile import TemporaryDirectory

from manual import CHECKOUT, cell_in, readme_cell
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

IS_INSTALLED = "import sys; assert cllab.__file__.startswith(sys.prefix), cllab.__file__"


def packages() -> set[str]:
    invalidate_caches()
    return {f"{each.name} {each.version}" for each in metadata.distributions()}


def main() -> None:
    install = cell_in("docs/hosting.md", '%pip install -q "cllab[pocl')
    sources = [
        install.replace("git+URL", f"git+{CHECKOUT.as_uri()}"),
        "%load_ext cllab",
        IS_INSTALLED,
        readme_cell(),
    ]
    notebook, before = new_notebook(cells=[*map(new_code_cell, sources)]), packages()
    try:
        with TemporaryDirectory() as folder:
            NotebookClient(notebook, kernel_name="python3", timeout=600).execute(cwd=folder)
    finally:
        # A %pip that fails raises nothing, so its words are the only clue.
        print(*(output.get("text", "") for output in notebook.cells[0].outputs), sep="")
    print("Added:", ", ".join(sorted(packages() - before)))
    if changed := before - packages():
        sys.exit(f"Installing cllab replaced {', '.join(sorted(changed))}.")
    if not any("image/png" in output.get("data", ()) for output in notebook.cells[-1].outputs):
        sys.exit(f"The README's cell drew nothing: {notebook.cells[-1].outputs}")


if __name__ == "__main__":
    main()
