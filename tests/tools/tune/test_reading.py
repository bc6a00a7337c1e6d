"""What a sweep's tables say."""

import itertools
import random

import pytest

from cllab.model.estimate import Estimate
from cllab.model.outcome import RANKS, Outcome, Result, SweepRecord, median_of
from cllab.render.reports.sweep_plot import sweep_plot
from cllab.render.reports.sweep_tables import progress_bar, sweep_report
from cllab.tools.tune.effects import effects
from cllab.tools.tune.rank_notes import with_rank_notes


def timed(seconds, rank="dropped", flops=None, **config):
    return Result(config, "GPU", Outcome("ok", "", Estimate(*[seconds] * 3), 1), rank, flops)


def failed(status, message, **config):
    return Result(config, "GPU", Outcome(status, message))


def test_a_report_folds_what_is_shared_and_explains_its_ranks():
    results = [
        timed(44e-6, "best", 88e6, T=8, W=1, N=5),
        timed(37e-6, "slower", 88e6, T=16, W=1, N=5),
        failed("wrong", "c[3] is 1.5, not 2.0.", T=8, W=2, N=5),
        failed("wrong", "c[70] is -1e-05, not 9.0.", T=16, W=2, N=5),
        failed("build failed", "line 3: no", T=32, W=1, N=5),
        failed("build failed", "line 4: no", T=32, W=2, N=5),
    ]
    record = SweepRecord("k", with_rank_notes(results), True, {"GPU": {"T": 2, "W": 1.01}}, 9000)
    assert sweep_report(record, 10).text.split("\n\n") == [
        "k on GPU\n"
        " T  median          rate  interval  runs  rank\n"
        " 8   44 µs     2 TFLOP/s               1  best\n"
        "16   37 µs  2.38 TFLOP/s               1  slower*",
        "In all of these, W=1, N=5.",
        "* It lost round by round, and left the race. A row above it has a longer median because "
        "that one's times varied more, or include later rounds when the device was slower.",
        "Failures on GPU\n"
        "count  status        why\n"
        "    2  wrong         With W=2. For example: c[3] is 1.5, not 2.0.\n"
        "    1  build failed  With T=32, W=1. line 3: no\n"
        "    1  build failed  With T=32, W=2. line 4: no",
        "The search measured 6 of 9,000 combinations, and the best was number 1. From worst value "
        "to best, these matter most: T 2×.",
        "Best: T=8, W=1, N=5 (2 ok, 2 wrong, 2 build failed).",
    ]
    assert "With T=16, W=2. c[70] is" in sweep_report(record, None).text


def test_exactly_the_rows_that_contradict_their_rank_say_why():
    rng = random.Random(0)
    for _ in range(100):
        ranks = ["best", *rng.choices(RANKS[1:4], k=5)]
        results = with_rank_notes([timed(rng.randint(1, 9), rank) for rank in ranks])
        for row in results:
            above = [each for each in results if RANKS.index(each.rank) < RANKS.index(row.rank)]
            contradicts = any(median_of(each) > median_of(row) for each in above)
            assert bool(row.outcome.message) == contradicts


def test_an_effect_is_not_credited_to_a_setting_that_was_tried_beside_it():
    grid = itertools.product([1, 2, 4], ["x", "y"], [0, 1])
    results = [
        timed(size * (1.5 if kind == "y" else 1), SIZE=size, KIND=kind, IDLE=idle)
        for size, kind, idle in grid
        for _ in range(20 if (size == 1) == idle else 2)
    ]
    found = effects(results, ["IDLE", "KIND", "SIZE"])
    assert list(found) == ["SIZE", "KIND", "IDLE"]
    assert list(found.values()) == pytest.approx([4, 1.5, 1], rel=0.03)
    assert effects([results[0], results[-1]], ["IDLE", "KIND", "SIZE"]) == {}


def test_a_users_text_stays_text():
    odd = "<b>$\\x$"
    results = [
        timed(1, "best", **{odd: 1, "B": odd}),
        timed(2, **{odd: 2, "B": odd}),
        failed("wrong", odd, **{odd: 3, "B": odd}),
    ]
    record = SweepRecord(odd, results, True, {"GPU": {odd: 2, "B": 1}}, 9)
    assert "<b>$" not in sweep_report(record, 10).html
    assert sweep_plot(record)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("total", "allowed", "shown"),
    [(None, 10, "#" * 12 + " " * 12 + "] 3 in"), (4, 10, "#" * 18 + " " * 6 + "] 3/4 in")],
)
def test_the_bar_follows_the_nearer_limit(total, allowed, shown):
    assert progress_bar(3, total, 5, "best", allowed).text == f"[{shown} 5 s, best"
