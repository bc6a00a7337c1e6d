"""`__LINE__` and `__FILE__` as the user's own, though defines and headers have moved the lines."""

import json
from collections.abc import Sequence
from dataclasses import replace

from cllab.analysis.cuda.translation import Translation
from cllab.analysis.source.directives import SWITCHES_BRANCH, blank_comments, find_directives
from cllab.analysis.source.flattening import Source

_UNNAMED = "program.cu"


def with_line_directives(source: Source) -> tuple[str, list[int]]:
    """Its text, with a #line wherever the numbers jump, and the flat line of each line of that."""
    text = source.text
    # A #line counts for nothing in a branch that is left out, so one follows each branch too.
    after_branches = {
        text.count("\n", 0, each.end) + 2
        for each in find_directives(blank_comments(text))
        if each.word in (*SWITCHES_BRANCH, "endif")
    }
    rows, flat_lines, expected = [], [], None
    for number, row in enumerate(text.removesuffix("\n").split("\n"), 1):
        file, line, _ = source.locate(number)
        if (file, line) != expected or number in after_branches:
            rows.append(f"#line {line} {json.dumps(file or _UNNAMED, ensure_ascii=False)}")
            flat_lines.append(number)
        rows.append(row)
        flat_lines.append(number)
        expected = file, line + 1
    return "\n".join([*rows, ""]), flat_lines


def on_flat_lines(translation: Translation, flat_lines: Sequence[int]) -> Translation:
    """That of a text `with_line_directives`, as if it had none."""

    def flat(line: int) -> int:
        return line and flat_lines[min(line, len(flat_lines)) - 1]

    return replace(
        translation,
        messages=tuple(each._replace(line=flat(each.line)) for each in translation.messages),
        origins=tuple(map(flat, translation.origins)),
        skipped=tuple((name, flat(line)) for name, line in translation.skipped),
    )
