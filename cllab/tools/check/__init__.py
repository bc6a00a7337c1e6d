"""`.check(...)`: a launch's checking twin, run on copies, and the bugs that it shows."""

import math

from cllab.engine.launch.invocation import Invocation
from cllab.model.accesses import group_grid
from cllab.model.dialect import worded
from cllab.model.errors import LaunchError
from cllab.model.units import format_bytes
from cllab.tools.check.checker import Checker, Effort
from cllab.tools.check.copies import copying_limit, total_bytes
from cllab.tools.check.report import Report
from cllab.tools.check.slips import launch_remarks, source_remarks

__all__ = ["Report", "check"]

MAX_SECONDS = 120.0  # unless the device has a timeout
MAX_ITEMS = 1 << 26

_GROUP_CHOSEN = "The launch gives no local size, so the check chose one."


def check(call: Invocation, *, strict: bool = False) -> Report:
    """If `strict`, waivers are ignored, and storing the same value in one element is a race too."""
    name, limit = call.kernel.name, copying_limit(call.backend.info)
    if not call.ndrange.count:
        return Report(f"{name}, over {call.ndrange}", [])
    if (nbytes := total_bytes(call.arguments)) > limit:
        raise LaunchError(
            f"{name}: a check copies up to {format_bytes(limit)} on this device, but these arrays "
            f"take {format_bytes(nbytes)}.",
            "Check a smaller problem.",
        )
    effort = Effort(call.backend.timeout or MAX_SECONDS, limit, MAX_ITEMS)
    checker = Checker(call, effort, strict=strict)
    verdict, ndrange = checker.verdict(), checker.call.ndrange
    if math.prod(group_grid(ndrange)) > len(checker.groups):
        verdict.unchecked.append(
            f"most work-groups, since a check samples a range of over {MAX_ITEMS:,} work-items."
        )
    language = call.signature.language
    return Report(
        f"{name}, over {ndrange}",
        verdict.findings,
        [worded(each, language) for each in verdict.unchecked],
        [] if call.ndrange.local else [worded(_GROUP_CHOSEN, language)],
        [*source_remarks(call), *launch_remarks(call), *verdict.remarks],
        timed_out=verdict.timed_out,
    )
