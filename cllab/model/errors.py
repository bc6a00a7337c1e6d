"""Every error that cllab raises on purpose."""

import re
import traceback
from collections.abc import Iterable, Sequence

from cllab.model.diagnostic import Diagnostic
from cllab.model.dialect import Language, worded
from cllab.model.finding import Finding

_TOP_LEVEL = ("<module>", "<cell line:")  # the second is IPython 7's name for a cell
_CELL_FILE = re.compile(r"ipython-input-|ipykernel_\d+")


class Error(Exception):
    """The base of cllab's errors. Its message is `cause`, what went wrong, then `advice`, the fix.

    try:
        add(a, b, c)
    except cllab.Error as error:
        print(error.cause)
    """

    def __init__(self, cause: str = "", advice: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.advice = advice

    def add_advice(self, sentence: str) -> None:
        """Adds a sentence to `advice`."""
        self.advice = f"{self.advice} {sentence}".strip()

    def use_words_of(self, language: Language) -> None:
        """Says thread and block for work-item and work-group, if the `language` is "cuda"."""
        self.cause, self.advice = worded(self.cause, language), worded(self.advice, language)

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}" if self.advice else self.cause

    def __repr__(self) -> str:
        return f"{type(self).__name__}({Error.__str__(self)!r})"

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through cllab's own frames.
        return _brief(self, str(self), traceback.extract_tb(self.__traceback__))


def explain_stop(stop: BaseException, message: str) -> None:
    """Has a KeyboardInterrupt that is being raised show as cllab's errors do."""
    stop.add_note(message)
    vars(stop)["_render_traceback_"] = _brief(stop, message, traceback.extract_stack()).copy


def _brief(error: BaseException, message: str, frames: traceback.StackSummary) -> list[str]:
    lines = f"\x1b[31m{type(error).__name__}\x1b[0m: {message}".splitlines()
    calls = [
        f"{'' if frame.name.startswith(_TOP_LEVEL) else f'in {frame.name}, '}line {frame.lineno}: "
        f"{frame.line}"
        for frame in frames
        if _CELL_FILE.search(frame.filename) and "get_ipython()" not in (frame.line or "")
    ]
    return [*calls[-3:], *lines]


class DeviceError(Error):
    """No usable device, or the device cannot do what was asked."""


class _DiagnosedError(Error):
    def __init__(
        self, cause: str, diagnostics: Iterable[Diagnostic] = (), log: str = "", advice: str = ""
    ) -> None:
        super().__init__(cause, advice)
        self.diagnostics = tuple(diagnostics)
        self.log = log

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *map(str, self.diagnostics)])


class BuildError(_DiagnosedError):
    """Source did not build. `diagnostics` holds the compiler's messages, `log` its raw text."""


class ArgumentError(Error):
    """An argument does not fit its parameter. Nothing was launched."""


class LaunchError(Error):
    """The range, or the resources that it needs, do not fit the device."""


class KernelFault(Error):
    """A kernel crashed, went outside an array, missed a barrier or failed an assertion.

    `findings` has the lines, where a check found the cause. Ordinary numpy arguments are unchanged.
    """

    killed = False  # the system ended the worker, which says nothing against the kernel
    is_late = False  # it comes of an earlier launch than the one that raised it
    findings: Sequence[Finding] = ()  # where a check found the cause
    details = ""  # those, as text

    def __str__(self) -> str:
        return "\n".join(filter(None, [super().__str__(), self.details]))


class KernelTimeout(Error):
    """A launch outlasted the timeout and was ended. Ordinary numpy arguments are unchanged."""


class DataLost(Error):
    """Device memory was freed, or went with a worker that ended."""


class SpirvError(_DiagnosedError):
    """A SPIR-V module is malformed, invalid or unsupported. Tools' messages are `diagnostics`."""


class ExerciseFailed(Error, AssertionError):
    """A grade that had to pass did not. The message is its report."""


class Notice(UserWarning):
    """A warning of something worth knowing that did not stop the work. To make it an error:

    warnings.simplefilter("error", cllab.Notice)
    """
