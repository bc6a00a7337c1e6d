import contextlib
import threading

import numpy as np
import pytest

import cllab
from tests.kernels import FAR, floats


def take_steps(kernels, seed, make):
    """Random work on three arrays. Returns all that was read on the way, and the arrays."""
    rng, seen = np.random.default_rng(seed), []
    arrays = [make(floats(64) + at) for at in range(3)]
    with cllab.Stream() as stream:
        for _ in range(150):
            at, other = rng.permutation(3)[:2]
            x, y, choice = arrays[at], arrays[other], rng.integers(11)
            if choice == 0:
                kernels.saxpy(0.5, y, x)
            elif choice == 1:
                kernels.twice(x[1::2])
            elif choice == 2:
                arrays[at] = 0.25 * x + 0.25 * y
            elif choice == 3:
                x -= y.max()
            elif choice == 4:
                arrays[at] = (np if make is np.array else cllab).zeros(64, np.float32)
            elif choice == 5:
                x[8:16] = floats()
            elif choice == 6:
                seen.append(float(x[int(rng.integers(64))]))
            elif choice == 7:
                kernels.assign(x, host := floats(64))
                seen.append(host.tolist())
            elif choice == 8:
                kernels.saxpy.over(64, stream=None if make is np.array else stream)(0.25, y, x)
            elif choice == 9:
                x[...] = y
            else:
                kernels.poke.over(1)(x, int(rng.integers(64)))
    return seen, [np.asarray(each).tolist() for each in arrays]


@pytest.mark.parametrize("seed", range(3))
def test_the_same_code_gives_the_same_results(kernels, seed):
    expected = take_steps(kernels, seed, np.array)
    assert take_steps(kernels, seed, cllab.array) == expected
    with cllab.queued():
        assert take_steps(kernels, seed, cllab.array) == expected


def test_work_returns_at_once_and_the_block_waits_for_it(kernels):
    x = cllab.array(floats())
    with cllab.queued():
        with cllab.queued():
            kernels.twice(x)
        runs = [kernels.twice(x) for _ in range(2)]
        copied = cllab.copy(x[:4], x[4:])
        assert all("queued on" in repr(each) for each in (*runs, copied))
        elsewhere = threading.Thread(target=lambda: runs.append(repr(kernels.twice(x))))
        elsewhere.start()
        elsewhere.join()
        assert "queued" not in runs.pop()
        runs.append(kernels.twice(x))
    assert all(run.seconds > 0 and "queued" not in repr(run) for run in runs)
    assert x.numpy().tolist() == [128, 160, 192, 224] * 2


@pytest.mark.parametrize("reads", [False, True])
def test_an_overrun_is_raised_by_a_read_or_at_the_end(kernels, reads):
    x, launch, seen = cllab.zeros(8), kernels.poke.over(1), []
    launch(x, 0)
    with pytest.raises(cllab.KernelFault, match=r"poke wrote to x\[8\]"), cllab.queued():
        launch(x, 8)
        if reads:
            seen.append(x[0])
    assert not seen and x[0] == 1


def test_a_crash_names_its_kernel(kernels):
    x = cllab.zeros(8)
    with pytest.raises(cllab.KernelFault, match=r"^poke crashed"), cllab.queued():
        x += 1
        kernels.poke.over(1)(x, FAR)
    with cllab.queued():
        assert cllab.zeros(8).sum().item() == 0


def test_a_failure_does_not_hide_pythons_own(kernels):
    with pytest.raises(ZeroDivisionError) as caught, cllab.queued():
        kernels.poke.over(1)(cllab.zeros(8), 8)
        raise ZeroDivisionError
    assert "poke wrote to x[8]" in caught.value.__notes__[0]


def test_a_timeout_still_applies(kernels, device):
    flag = cllab.zeros(2, np.int32)
    cllab.use(device, timeout=0.5, check="never")
    with pytest.raises(cllab.KernelTimeout), cllab.queued():
        kernels.spin.over(1)(flag)
        flag[1]


def test_stop_ends_an_endless_kernel_but_keeps_the_arrays_of_a_short_one(kernels):
    x = cllab.array(floats())
    with pytest.raises(KeyboardInterrupt), cllab.queued():
        kernels.twice(x)
        raise KeyboardInterrupt
    assert np.array_equal(x, 2 * floats())
    with pytest.raises(KeyboardInterrupt), cllab.queued():
        kernels.spin.over(1)(cllab.zeros(2, np.int32))
        raise KeyboardInterrupt
    with pytest.raises(cllab.DataLost, match="spin was stopped"):
        x.numpy()


@pytest.mark.parametrize("block", [contextlib.nullcontext, cllab.queued])
def test_a_first_check_sees_the_data_that_earlier_work_gives(kernels, checking, block):
    data = cllab.array(np.arange(5 + (block is cllab.queued), dtype=np.int32))
    with pytest.raises(cllab.KernelFault, match="was not run"), block():
        kernels.histogram.over(data)(data + 4, cllab.zeros(8, np.int32))
