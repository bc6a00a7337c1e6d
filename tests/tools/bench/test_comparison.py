import numpy as np
import pandas as pd
import pytest

import cllab
from cllab.model.estimate import Estimate, Standing
from cllab.tools.bench import comparison


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(comparison, "_SECONDS_EACH", 0.05)


def test_far_more_work_is_slower(program):
    x, launch = np.zeros(8, np.float32), program.churn.over(8)
    result = cllab.compare({"long": (launch, (x, 2_000_000)), "short": launch}, (x, 1))
    assert result.winner == "short" and not x.any()
    assert pd.DataFrame(result.results).verdict.tolist() == ["slower", "fastest"]


def test_launches_that_share_an_array_do_not_see_each_others_output(program):
    launches = [program.once.over(1), program.once.over(1, local=1), program.once.over(1)]
    result = cllab.compare(launches, {"x": np.zeros(1, np.int64)})
    assert [row["name"] for row in result.results] == ["once (1)", "once, local 1", "once (3)"]


def test_a_tie_has_no_winner_and_names_stay_text():
    seconds = Estimate(2e-3, 1.9e-3, 2.1e-3)
    standings = {
        "<b>": Standing(seconds, Estimate(1, 1, 1), "fastest", 8),
        "other": Standing(seconds, Estimate(1.01, 0.98, 1.03), "no difference", 8),
    }
    result = cllab.Comparison("H100", standings)
    assert result.winner is None and result._repr_html_().count("&lt;b&gt;") == 2
    assert repr(result).endswith(
        "other     2 ms  1.9 to 2.1 ms  no difference: 1.01× (0.98 to 1.03)\n\n"
        "There is no difference between <b> and other."
    )


def test_mistakes(program):
    x = np.zeros(1, np.int64)
    for launches, args, message in [
        (
            [program.once],
            (x,),
            "cllab.compare takes two or more launches, then their arguments, as in "
            "cllab.compare([naive.over(n), tiled.over(n)], (a, b, c)).",
        ),
        (
            [1.0, 2.0],
            (x,),
            "cllab.compare takes kernels or launches, not float. Pass kernel.over(...) without "
            "calling it.",
        ),
        (
            [program.once, program.once],
            x,
            "args holds all of the kernel's arguments: a tuple such as (a, b, c) or (x,), or a "
            "dict by name, not ndarray.",
        ),
    ]:
        with pytest.raises(cllab.ArgumentError) as caught:
            cllab.compare(launches, args)
        assert str(caught.value) == message
