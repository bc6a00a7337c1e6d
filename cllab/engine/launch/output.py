"""Launches that may print: their text, and their failed assertions."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Protocol

from cllab.engine.devices.printing import show_printed
from cllab.engine.devices.session import Queue
from cllab.engine.devices.work import Completion, Run
from cllab.frontends.interface import Lowering
from cllab.model.assertion import MARKER, FailedAssertion
from cllab.model.errors import KernelFault
from cllab.model.finding import Finding, Place
from cllab.model.ndrange import NDRange
from cllab.model.signature import Signature
from cllab.model.units import format_bytes
from cllab.runtime.printed import MAX_OUTPUT_BYTES, Printed

_CURE = "Mend the kernel or its arguments. Defining NDEBUG turns assertions off."
_MAX_STATEMENT_LINES = 20


class Printer(Protocol):
    """An invocation of a kernel that may print."""

    ndrange: NDRange

    @property
    def signature(self) -> Signature: ...
    def lowered(self) -> Lowering: ...


def run_printing(queue: Queue, calls: Sequence[Printer], start: Callable[[Completion], Run]) -> Run:
    """`start` submits the work, with the completion that it is given as the first.

    It waits even on a stream, or the text would land under some later cell.
    """
    printed = Printed()
    try:
        with ExitStack() as capture:
            printed = capture.enter_context(queue.runtime.capture())
            run = start(_AssertionCheck(capture, printed, calls))
            if run.queue:
                queue.advance(run.event)  # which leaves a failure for the stream's next wait
    except KernelFault as fault:
        if printed.failures and not fault.findings:  # it went on, and then crashed
            failed = _fault(printed, calls)
            fault.cause, fault.advice, fault.findings = (
                failed.cause,
                f"Then {fault}",
                failed.findings,
            )
        raise
    finally:
        text = printed[:MAX_OUTPUT_BYTES].decode(errors="replace")
        if len(printed) > MAX_OUTPUT_BYTES:
            text += f"\n[output past {format_bytes(MAX_OUTPUT_BYTES)} was dropped]\n"
        show_printed(text)
    run.output = text
    return run


class _AssertionCheck(Completion):
    def __init__(self, capture: ExitStack, printed: Printed, calls: Sequence[Printer]) -> None:
        super().__init__()
        self._capture, self._printed, self._calls = capture, printed, calls

    def verify(self) -> None:
        self._capture.close()
        if self._printed.failures:
            raise _fault(self._printed, self._calls)


def _fault(printed: Printed, calls: Sequence[Printer]) -> KernelFault:
    lowerings = [call.lowered() for call in calls]
    axes = max(len(call.ndrange.sizes) for call in calls)
    failures = sorted(printed.failures.values(), key=lambda each: each.line)
    language = calls[0].signature.language
    findings = [_finding(each, lowerings, axes).in_words_of(language) for each in failures]
    kernels = " or ".join(dict.fromkeys(call.signature.name for call in calls))
    said = " ".join(f"{kernels}, {each.places[0]}: {each.message}" for each in findings[:3])
    fault = KernelFault(said, _CURE)
    fault.findings = findings
    return fault


def _finding(failure: FailedAssertion, lowerings: Sequence[Lowering], axes: int) -> Finding:
    item = failure.work_item[:axes]
    who = f" in work-item {item if len(item) > 1 else item[0]}" if item else ""
    often = f", and at least {failure.count:,} times in all" if failure.count > 1 else ""
    return Finding(
        "assertion",
        f"assert({failure.condition}) failed{who}{often}.",
        _CURE,
        (_place(failure, lowerings),),
        failure.count,
        (item,) if item else (),
    )


def _place(failure: FailedAssertion, lowerings: Sequence[Lowering]) -> Place:
    for lowering in lowerings:
        for unit, text in enumerate(() if lowering.is_translation else lowering.texts):
            if f"{MARKER} {failure.tag}:" in text:
                return lowering.locate((unit, _first_line(text, failure.line)))
    # A module has no text, and prints the line as it was written.
    return Place("source", failure.line, f"assert({failure.condition})")


def _first_line(text: str, last: int) -> int:
    """Of a macro's use that spans lines, a compiler gives the last."""
    lines, depth = text.split("\n", last), 0
    for number in range(last, max(last - _MAX_STATEMENT_LINES, 0), -1):
        code = lines[number - 1].partition("//")[0]
        depth += code.count(")") - code.count("(")
        if depth <= 0:
            return number
    return last
