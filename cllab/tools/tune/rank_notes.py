"""Why a row can show a shorter time than one that is ranked above it."""

from collections.abc import Sequence
from dataclasses import replace

from cllab.model.outcome import RANKS, Result, median_of

_NOTES = {
    "tie": (
        "Its median is below the best's, but the race compares them round by round, and there the "
        "difference was noise."
    ),
    "slower": (
        "It lost round by round, and left the race. A row above it has a longer median because "
        "that one's times varied more, or include later rounds when the device was slower."
    ),
    "dropped": (
        "It was timed only alone, when others were faster still. Rows above it were timed again "
        "in the race, when the device was slower."
    ),
}


def with_rank_notes(results: Sequence[Result]) -> list[Result]:
    """Each row whose time contradicts its rank gets the reason as its message."""
    longest: dict[tuple[str, str], float] = {}
    for result in results:
        if seconds := result.outcome.seconds:
            key = result.device, result.rank
            longest[key] = max(longest.get(key, 0), seconds.median)

    def noted(result: Result) -> Result:
        above = RANKS[: RANKS.index(result.rank)] if result.rank else ()
        bar = max((longest.get((result.device, rank), 0) for rank in above), default=0)
        if median_of(result) >= bar:
            return result
        return replace(result, outcome=replace(result.outcome, message=_NOTES[result.rank]))

    return list(map(noted, results))
