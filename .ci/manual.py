"""The cells that the manual tells a new user to run."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def cell_in(page: str, start: str) -> str:
    text = (CHECKOUT / page).read_text("utf-8")
    return next(each for each in re.findall(r"(?ms)^```\w+\n(.*?)^```", text) if start in each)


def readme_cell() -> str:
    return cell_in("README.md", "%%clkernel")
