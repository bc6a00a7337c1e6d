"""What nbgrader has to be told about cells that hold kernels."""

import re
from typing import Any

from cllab.model.commands import shell_command
from cllab.model.errors import ArgumentError, Error

_MAGIC = re.compile(r"\s*%%(clkernel|cl_kernel|cudakernel|clspirv)\b.*")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_KERNEL_HEAD = re.compile(r"\b(?:kernel|__kernel|__global__)\b[^;{}]*(?=\{)")
_STUB = "YOUR CODE HERE"


def configure_nbgrader(config: Any) -> None:
    """Has `nbgrader generate_assignment` clear the answers from kernel cells in their own language.

    Call it in nbgrader_config.py, with that file's `config`:

        import cllab
        c = get_config()
        cllab.configure_nbgrader(c)

    The lines from `// BEGIN SOLUTION` to `// END SOLUTION` become `// YOUR CODE HERE`. An answer
    cell with no such lines keeps its magic, and the head of each kernel.
    """
    try:
        from nbgrader.converters import GenerateAssignment
        from nbgrader.preprocessors import ClearSolutions
    except ModuleNotFoundError:
        install = shell_command("pip", "install", "nbgrader")
        raise Error(f"nbgrader is not installed. Run: {install}") from None
    if not hasattr(config, "has_key"):
        raise ArgumentError(
            "Pass nbgrader's configuration: cllab.configure_nbgrader(get_config())."
        )

    class ClearKernelSolutions(ClearSolutions):  # type: ignore[misc]
        def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> Any:
            magic = _MAGIC.match(cell.source) if cell.cell_type == "code" else None
            if not magic:
                return super().preprocess_cell(cell, resources, cell_index)
            is_answer = cell.metadata.get("nbgrader", {}).get("solution")
            stub = f"; {_STUB}" if magic[1] == "clspirv" else f"// {_STUB}"
            if is_answer and self.begin_solution_delimeter not in cell.source:
                body = _COMMENT.sub("", cell.source[magic.end() :])
                heads = [f"{head}{{\n    {stub}\n}}" for head in _KERNEL_HEAD.findall(body)]
                cell.source = magic[0].lstrip() + "\n" + ("\n\n".join(heads) or stub)
                return cell, resources
            usual = self.code_stub  # type: ignore[has-type]
            self.code_stub = {resources["language"]: stub}
            try:
                return super().preprocess_cell(cell, resources, cell_index)
            finally:
                self.code_stub = usual

    settings = config.GenerateAssignment
    steps = settings.get("preprocessors")
    if not isinstance(steps, list):
        steps = GenerateAssignment.preprocessors.default()
    names = (ClearSolutions, "nbgrader.preprocessors.ClearSolutions")
    settings.preprocessors = [ClearKernelSolutions if step in names else step for step in steps]
