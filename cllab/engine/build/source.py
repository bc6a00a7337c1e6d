"""A program as one OpenCL C text."""

from cllab.analysis.source.joining import RENAME, Clash, joined
from cllab.frontends.interface import Build, Compiler, FrontEnd
from cllab.model.errors import BuildError
from cllab.runtime.protocol import BuildRequest, Unit


def whole_source(front_end: FrontEnd, build: Build, compiler: Compiler) -> str:
    """What the driver was given, with each #if still open, or else what the tools work on."""
    units = build.compiled.request.units
    texts = [unit.code for unit in units if isinstance(unit.code, str)]
    if not texts:
        return front_end.lowered(next(iter(build.signatures.values())).name, build).texts[0]
    if len(texts) == 1:
        return texts[0]
    try:
        if len({_meaningful(unit.flags) for unit in units}) > 1:
            raise Clash("they are built with different options", "Give all the same options")
        text = joined(texts)
        result = compiler.compile(BuildRequest((Unit(text, units[0].flags),)), "source").result
        if result.failure:
            errors = (line for line in result.log.splitlines() if "error" in line)
            raise Clash(next(errors, result.failure).rpartition(": ")[2].strip(), RENAME)
    except Clash as clash:
        cause, cure = clash.args
        raise BuildError(
            f"The program and its libraries cannot be one text: {cause}. {cure}, or use "
            "launch.export(...), which keeps them in separate files."
        ) from None
    return text


def _meaningful(flags: tuple[str, ...]) -> frozenset[str]:
    return frozenset(flags) - {"-w", "-Werror"}
