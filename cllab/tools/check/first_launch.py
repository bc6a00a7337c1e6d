"""The check that a launch gets without being asked, and the one that explains its crash."""

import logging
import os
import sys
import time
import warnings
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FrameType

from cllab.engine.binding.arguments import FixedArgument
from cllab.engine.binding.markers import Out
from cllab.engine.binding.ranges import asked_sizes, guard_example
from cllab.engine.build.builds import BuiltKernel
from cllab.engine.devices.incoming import incoming
from cllab.engine.devices.spans import Label, host_span, unrecorded
from cllab.engine.launch.invocation import Invocation
from cllab.model.advice import in_cell
from cllab.model.errors import KernelFault, Notice
from cllab.model.finding import Finding, Place
from cllab.model.ndrange import format_sizes
from cllab.render.reports.check_report import finding_markup
from cllab.runtime.protocol import LocalBytes
from cllab.runtime.quirks import quirks_of
from cllab.tools.apart import explaining_stop
from cllab.tools.check.checker import Checker, Effort, Verdict
from cllab.tools.check.copies import copying_limit, nbytes_of, total_bytes
from cllab.tools.check.proof import is_proved_safe
from cllab.tools.check.slips import launch_remarks

_ON_CPU = Effort(
    seconds=5.0,
    copied_bytes=64 << 20,
    items=1 << 16,
    accesses=1 << 19,
    local_items=512,
    turns=1 << 20,
    turns_each=1 << 16,
    is_brief=True,
)
_ON_GPU = replace(_ON_CPU, turns=1 << 24)
_COMPILING_SECONDS = 25.0  # more, where a driver compiles in the launch
_AFTER_CRASH_SECONDS = 20.0

_SHARE = 0.07  # of a loop's time, that its checks may take
_FREE_CHECKS = 3  # that one call in the user's code gets before that applies
_MAX_KEPT = 4096
_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"

_log = logging.getLogger(__name__)


@dataclass
class _Caller:
    """One chain of calls that launches a kernel. In a loop, it is the same each time."""

    checks: int = 0
    rests_until: float = 0.0


@dataclass
class _History:
    """Of one build of a kernel."""

    forms: set[Hashable] = field(default_factory=set)
    callers: dict[Hashable, _Caller] = field(default_factory=dict)
    told: set[object] = field(default_factory=set)


_histories: weakref.WeakKeyDictionary[BuiltKernel, _History] = weakref.WeakKeyDictionary()


def is_due(call: Invocation, *, always: bool) -> bool:
    """Whether `check_first` has more to do than to read the launch's sizes."""
    history = _histories.get(call.built)
    if not call.ndrange.count or (history and _form(call) in history.forms and not always):
        return False
    return not (call.signature.stateful or is_proved_safe(call))


def check_first(call: Invocation, *, always: bool) -> bool:
    """Raises KernelFault if the launch must not run. Returns whether its like needs no check."""
    history = _histories.get(call.built) or _histories.setdefault(call.built, _History())
    form = _form(call)
    if not call.ndrange.count or (form in history.forms and not always):
        return True
    for remark in launch_remarks(call):
        _tell(history, "remark", remark.place, str(remark))
    if not (call.signature.stateful or is_proved_safe(call)):
        caller = history.callers.setdefault(_call_chain(), _Caller())
        start = time.monotonic()
        if start < caller.rests_until and not always:
            return False
        verdict = _first_verdict(call)
        if verdict and verdict.faults:
            raise _fault(call, verdict)
        caller.checks += 1
        if caller.checks >= _FREE_CHECKS:
            caller.rests_until = start + (time.monotonic() - start) / _SHARE
        if verdict is None:
            return False
        _apply(call, verdict, history)
    if len(history.forms) + len(history.callers) > _MAX_KEPT:
        history.forms, history.callers = set(), {}
    history.forms.add(form)
    return not always


def explain_fault(fault: KernelFault, call: Invocation, *, has_data: bool) -> None:
    """Adds the line, if a check of the launch that failed finds one."""
    limit = copying_limit(call.backend.info)
    effort = Effort(_AFTER_CRASH_SECONDS, limit, items=1 << 26, accesses=0, turns=1 << 28)
    if call.signature.stateful or not (verdict := _verdict(call, effort)).faults:
        return
    data = "" if has_data else ", with zeros in place of the arrays that were lost,"
    fault.findings = verdict.findings
    fault.details = f"A check of the launch{data} finds:\n{_listed(verdict.findings)}"


def _first_verdict(call: Invocation) -> Verdict | None:
    """None if it cannot be checked without waiting."""
    info, session = call.backend.info, call.built.session
    effort = _ON_GPU if info.kind == "gpu" else _ON_CPU
    if quirks_of(info).compiles_at_first_launch:
        effort = replace(effort, seconds=effort.seconds + _COMPILING_SECONDS)
    images = sum(nbytes_of(each) for each in call.arguments if each.slot.param.kind == "image")
    session.settle()
    is_pending = bool(session.busy or incoming)
    if images and (is_pending or images > 4 * effort.copied_bytes):
        return None if is_pending else Verdict()
    # Zeros stand in for data that is large or not there yet. What shows then is looked at again.
    verdict = _verdict(call, replace(effort, copied_bytes=-1) if is_pending else effort)
    if verdict.had_all_data or not (verdict.findings or verdict.remarks):
        return verdict
    limit = copying_limit(info)
    fits = total_bytes(call.arguments) <= limit
    return _verdict(call, replace(effort, copied_bytes=limit)) if fits else Verdict()


def _verdict(call: Invocation, effort: Effort) -> Verdict:
    name, device = call.signature.name, call.backend.info.name
    with (
        explaining_stop(f"The check of {name}", call.backend),
        host_span(Label(f"{name}, checked", "build"), device),
        unrecorded(),
    ):
        checker = Checker(call, effort)  # a failure of earlier work may be raised here
        try:
            verdict = checker.verdict()
        except Exception:  # whatever goes wrong in a check, the launch still runs
            _log.debug("the check of %s failed", name, exc_info=True)
            return Verdict()
    _log.debug("the check of %s left out: %s", name, verdict.unchecked)
    return verdict


def _apply(call: Invocation, verdict: Verdict, history: _History) -> None:
    for argument, unset in verdict.left_unset.items():
        argument.unset_after = unset
    for finding in verdict.findings:
        text = f"{call.signature.name} is run, but its check finds:\n{_listed([finding])}"
        _tell(history, finding.kind, finding.places[0], text)
    for remark in verdict.remarks:
        _tell(history, "remark", remark.place, str(remark))


def _tell(history: _History, kind: str, place: Place | None, text: str) -> None:
    """Once for each build. Python's own memory of warnings would hide it after a rebuild too."""
    if (kind, place) in history.told:
        return
    frame = sys._getframe()  # noqa: SLF001
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    if in_cell():
        file, line = "<cell>", place.line if place else 1
    warnings.warn_explicit(text, Notice, file, line, frame.f_globals.get("__name__", file))
    history.told.add((kind, place))


def _fault(call: Invocation, verdict: Verdict) -> KernelFault:
    fault = KernelFault(f"{call.signature.name} was not run, and nothing has changed.")
    fault.findings = verdict.findings
    fault.details = f"Its check over {verdict.ndrange} finds:\n{_listed(verdict.findings)}"
    if call.request.rounds_up and any(each.kind == "out-of-bounds" for each in verdict.faults):
        asked = asked_sizes(call.request, call.signature, call.arguments)
        if asked != call.ndrange.sizes:
            fault.details += (
                f"\n\nThe range was rounded up from {format_sizes(asked)}. The kernel must skip "
                f"the work-items past that, as in {guard_example(asked)}."
            )
    return fault


def _listed(findings: Sequence[Finding]) -> str:
    return "\n\n".join(finding_markup(finding).text for finding in findings)


def _form(call: Invocation) -> Hashable:
    """The range and the sizes, and which arguments are one array, null or `cllab.out`."""
    return call.ndrange, *(
        (each.shape, each.owner.slot.position, isinstance(given, Out))
        if not isinstance(each, FixedArgument)
        else isinstance(each.packed, LocalBytes) and each.packed
        for each, given in zip(call.arguments, call.values, strict=True)
    )


def _call_chain() -> Hashable:
    frame: FrameType | None = sys._getframe()  # noqa: SLF001
    chain = []
    while frame:
        chain.append((id(frame.f_code), frame.f_lasti))
        frame = frame.f_back
    return hash(tuple(chain))
