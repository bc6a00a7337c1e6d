"""What `--emit` shows: a program as SPIR-V, as OpenCL C, or as the driver built it."""

import html

from cllab.api.program import Program, builds_of
from cllab.model.units import format_bytes
from cllab.render.html_blocks import preformatted
from cllab.render.view import Markup, paragraph
from cllab.spirv import Module


def emitted(program: Program, form: str | None) -> Module | Markup | None:
    if form == "spirv":
        return builds_of(program).front_end.to_spirv()
    if form == "source":
        return _listing(builds_of(program).front_end.opencl_text())
    return _binary(program) if form == "binary" else None


def _binary(program: Program) -> Markup:
    built = builds_of(program).latest.compiled.program
    with built.session as session:
        data = session.runtime.binary(built.handle).rstrip(b"\0")
    if data and b"\0" not in data:
        return _listing(data.decode(errors="replace"))
    return paragraph(
        f"{session.info.name} built {format_bytes(len(data))} that are not text, so there is "
        "nothing to read. NVIDIA's driver gives PTX; --emit spirv works on every device."
    )


def _listing(text: str) -> Markup:
    return Markup(text, preformatted(html.escape(text), "max-height:40em;overflow:auto"))
