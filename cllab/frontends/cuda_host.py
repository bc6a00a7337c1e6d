"""The notice that a CUDA file's host code was skipped, with the Python that takes its place."""

from keyword import iskeyword

from cllab.analysis.cuda.translation import CudaKernel, HostLaunch, Translation
from cllab.analysis.source.flat_source import Source
from cllab.model.finding import Place

_MOST_LISTED = 6


def host_notice(translation: Translation, source: Source) -> list[str]:
    """Empty if there is no host code."""
    if not translation.skipped:
        return []
    places = [(name, Place(*source.locate(line))) for name, line in translation.skipped]
    listed = [f"{name} ({place})" if name else str(place) for name, place in places]
    more = f" and {len(listed) - _MOST_LISTED} more" * (len(listed) > _MOST_LISTED)
    notice = f"Host code is skipped: {', '.join(listed[:_MOST_LISTED])}{more}."
    launched = {each.kernel: each for each in reversed(translation.launches)}
    calls = [_call(each, launched.get(each.name)) for each in translation.kernels[:_MOST_LISTED]]
    if calls:
        notice += " Launch from Python, with numpy arrays in place of cudaMalloc and cudaMemcpy: "
    return [notice + ", ".join(calls)]


def _call(kernel: CudaKernel, launch: HostLaunch | None) -> str:
    grid, block = (launch and launch.grid) or "grid", (launch and launch.block) or "block"
    arguments = (
        "cllab.local(count)"
        if each.declared.startswith("extern")
        else each.name + "_" * iskeyword(each.name)
        for each in kernel.params
    )
    return f"{kernel.name}.over(groups={grid}, local={block})({', '.join(arguments)})"
