import numpy as np
import pytest

import cllab
from tests.kernels import FAR, floats


def test_a_replay_does_what_the_loop_does(kernels):
    x, y = cllab.array(floats()), cllab.zeros(8)
    with cllab.record() as step:
        unrun = kernels.saxpy(1, x, y)
        kernels.saxpy.over(8)(a=2, x=x, y=y)
    assert not y.numpy().any()
    assert repr(step) == "<Recording of 2 launches: saxpy>"
    with cllab.profile() as recorded:
        run = step.replay(1500)
    assert np.array_equal(y, 4500 * floats())
    assert repr(run).startswith("saxpy: 3000 launches, ")
    assert [(span.name, span.seconds) for span in recorded.spans] == [
        ("saxpy × 1500", pytest.approx(run.seconds, abs=1e-8))
    ]
    assert run.seconds > 0
    with pytest.raises(cllab.ArgumentError, match="was recorded, not run"):
        unrun.wait()


def test_a_replay_keeps_its_place_among_streams(kernels):
    x, result = cllab.zeros(8), cllab.pinned(8)
    with cllab.record() as step:
        kernels.twice(x)
    with cllab.Stream() as first, cllab.Stream() as second:
        ready = cllab.copy(x, floats(), stream=first)
        step.replay(0, stream=second, after=ready)
        cllab.copy(result, x, stream=first, after=step.replay(10, stream=second))
    assert np.array_equal(result, 1024 * floats())


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda k, x: k.twice(floats()), "twice: x would be copied for each launch"),
        (lambda k, x: k.twice(x[::2]), "twice: x would be copied for each launch"),
        (lambda k, x: k.greet.over(1)(1), "may call printf"),
        (lambda k, x: x.numpy(), "holds only launches"),
        (lambda k, x: cllab.record().__enter__(), "do not nest"),
    ],
)
def test_what_cannot_be_recorded_is_refused(kernels, mistake, said):
    x = cllab.array(floats())
    with pytest.raises(cllab.ArgumentError, match=said), cllab.record() as step:
        kernels.twice(x)
        mistake(kernels, x)
    with pytest.raises(cllab.ArgumentError, match="Nothing was recorded"):
        step.replay()
    assert np.array_equal(x, floats())


def test_a_crash_in_a_replay_names_the_kernel_and_loses_its_arrays(kernels):
    x = cllab.zeros(8)
    with cllab.record() as step:
        kernels.poke.over(1)(x, FAR)
    with pytest.raises(cllab.KernelFault, match=r"^poke crashed"):
        step.replay(5000)
    with pytest.raises(cllab.DataLost):
        step.replay()


def test_a_repeated_launch_that_crashes_is_named(kernels):
    x, launch = cllab.zeros(8), kernels.poke.over(1)
    launch(x, 0)
    assert launch(x, 1).seconds > 0
    with pytest.raises(cllab.KernelFault, match=r"^poke crashed"):
        launch(x, FAR)
