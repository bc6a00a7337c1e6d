import re
import weakref

import numpy as np
import pytest

import cllab
from tests.kernels import floats
from tests.refusals import refusal


def ids(shape, offset=(0, 0, 0)):
    z, y, x = np.indices((1, 1, *shape)[-3:])
    return (x + offset[0] + 100 * (y + offset[1]) + 10000 * (z + offset[2])).reshape(shape)


@pytest.mark.parametrize("shape", [(6,), (4, 6), (2, 4, 6)])
def test_sizes_go_x_first(kernels, shape):
    for launch in (
        lambda out: kernels.ids.over(*shape[::-1]),
        lambda out: kernels.ids.over(out),
        lambda out: kernels.ids.over(groups=[n // 2 for n in shape[::-1]], local=[2] * len(shape)),
    ):
        out = np.zeros(shape, np.int32)
        launch(out)(out)
        assert np.array_equal(out, ids(shape))


def test_an_offset_moves_the_ids(kernels):
    out = np.zeros((2, 3), np.int32)
    kernels.ids.over(3, 2, offset=(5, 7))(out)
    assert np.array_equal(out, ids((2, 3), (5, 7, 0)))


def test_a_certain_range_is_inferred(kernels):
    matrix = floats(6).reshape(2, 3)
    assert "6 work-items" in repr(kernels.twice(matrix))
    assert "6 work-items" in repr(kernels.twice.over(matrix)(matrix))
    assert np.array_equal(matrix.ravel(), 4 * floats(6))
    for out in (np.zeros((2, 3), np.int32), np.zeros(6, np.int32)):
        assert "3 × 2 work-items" in repr(kernels.plane(out, 3))
        assert np.array_equal(out.reshape(2, 3), ids((2, 3)))


def test_colour_channels_are_not_a_dimension(device):
    program = cllab.compile("""
        kernel void red(global float *rgb) {
            rgb[3 * (get_global_id(1) * get_global_size(0) + get_global_id(0))] += 1;
        }
        kernel void vectors(global uchar4 *p) {
            p[get_global_id(1) * get_global_size(0) + get_global_id(0)] = 1;
        }""")
    rgb, rgba = np.zeros((2, 5, 3), np.float32), np.zeros((2, 5, 4), np.uint8)
    assert "5 × 2 work-items" in repr(program.red.over(rgb)(rgb))
    assert "5 × 2 work-items" in repr(program.vectors.over(rgba)(rgba))
    assert rgb.sum(axis=(0, 1)).tolist() == [10, 0, 0]


def test_an_uncertain_range_is_asked_for(kernels):
    data, bins = np.arange(1000, dtype=np.int32) % 16, np.zeros(16, np.int32)
    assert refusal(cllab.LaunchError, lambda: kernels.histogram(data, bins)) == (
        "histogram needs a range, since it cannot be told from the source. Perhaps one of:\n"
        "  histogram.over(1000)(...) for one work-item for each element of data\n"
        "  histogram.over(16)(...) for one work-item for each element of bins"
    )
    assert "needs a range" in refusal(cllab.LaunchError, lambda: kernels.histogram(data[:16], bins))
    assert "differ in size" in refusal(
        cllab.LaunchError, lambda: kernels.assign(floats(4), floats(8))
    )
    assert "needs a range" in refusal(
        cllab.LaunchError, lambda: kernels.plane(np.zeros((2, 3), np.int32), 2)
    )
    assert "greet.over(8)" in refusal(cllab.LaunchError, lambda: kernels.greet(1))
    kernels.histogram.over(data)(data, bins)
    assert np.array_equal(bins, np.bincount(data))


def test_a_local_size_that_does_not_divide_gives_sizes_that_do(kernels):
    assert refusal(cllab.LaunchError, lambda: kernels.twice.over(100, local=64)(floats(100))) == (
        "twice: the range 100 is not a multiple of the local size 64. Use local=50, or add "
        "round_up=True to run 128 work-items. The kernel must then skip those past the end, as in "
        "if (i < n)."
    )


def test_the_local_size_offered_for_one_too_large_works(kernels, device):
    limit = device.info.max_group_size
    x = floats(2 * limit)
    message = refusal(cllab.LaunchError, lambda: kernels.twice.over(x, local=2 * limit)(x))
    assert f"allows {limit} work-items" in message
    kernels.twice.over(x, local=int(re.search(r"local=(\d+) would work", message)[1]))(x)
    assert np.array_equal(x, 2 * floats(2 * limit))


def test_the_local_memory_offered_for_too_much_works(kernels, device):
    launch, x = kernels.reverse.over(8, local=8), cllab.array(floats())
    launch(x, cllab.local(8))
    message = refusal(cllab.LaunchError, lambda: launch(x, cllab.local(1 << 28)))
    assert f"has {device.info.local_memory} " in message
    launch(x, cllab.local(int(re.search(r"cllab.local\((\d+)\) at most", message)[1])))
    assert np.array_equal(x, floats())


def test_a_required_group_size_is_the_default(device):
    kernel = cllab.compile("""
        kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k(global int *n) {
            n[get_global_id(0)] = get_local_size(0);
        }""").k
    sizes = np.zeros(8, np.int32)
    kernel.over(8)(sizes)
    assert (sizes == 4).all()
    assert "reqd_work_group_size(4, 1, 1)" in refusal(
        cllab.LaunchError, lambda: kernel.over(8, local=2)(sizes)
    )


@pytest.mark.parametrize(
    ("sizes", "settings", "said"),
    [
        ([(480, 640)], {}, "For an array of shape (480, 640), write .over(640, 480)"),
        ([8 / 2], {}, "not 4.0. Divide with //, not /."),
        ([-1], {}, "whole numbers from 0"),
        ([1, 1, 1, 1], {}, "one to three"),
        (["8"], {}, "one to three"),
        ([2**30, 2**30], {}, "over the limit of 2**48"),
        ([8], {"local": 0}, "local takes one to three whole numbers from 1"),
        ([4, 2], {"local": 2}, "the range is 4 × 2, but local is 2"),
        ([], {"groups": 2}, "needs local="),
    ],
)
def test_a_malformed_range_is_explained(kernels, sizes, settings, said):
    assert said in refusal(
        cllab.LaunchError, lambda: kernels.twice.over(*sizes, **settings)(floats())
    )


def test_a_width_that_does_not_fit_the_array_is_named(kernels):
    assert refusal(
        cllab.LaunchError, lambda: kernels.plane(np.zeros((2, 3), np.int32), 2)
    ).startswith(
        "plane needs a range, since it indexes out in 2 dimensions with width = 2, but out has "
        "shape (2, 3). Perhaps"
    )
    assert "since an offset is given" in refusal(
        cllab.LaunchError, lambda: kernels.twice.over(offset=1)(floats())
    )


@pytest.fixture
def vectors(device):
    return cllab.compile("""
        kernel void spread(global const float4 *p, global float *d) {
            d[get_global_id(0)] = p[get_global_id(0) / 4].x;
        }
        kernel void grow(global float4 *p) { p[get_global_id(0)] += 1; }""")


def count_of(run):
    return int(re.search(r"(\d+) work-item", repr(run))[1])


@pytest.mark.parametrize("place", [np.array, cllab.array])
def test_an_array_gives_its_own_range_among_others_of_its_shape(vectors, place):
    spread, p, d = vectors.spread, place(floats(16)), place(floats(16))
    for _ in range(3):
        assert count_of(spread.over(p)(p, d)) == 4
        assert count_of(spread.over(d)(p, d)) == 16
        assert count_of(spread.over(p)(d, p)) == 16
        assert count_of(spread.over(cllab.out(d))(d=cllab.out(d), p=p)) == 16
        assert count_of(spread.over(d[:8])(p[:8], d[:8])) == 8
    spread.over(d)(place(floats(16)), d)
    assert np.array_equal(d, floats(16)[::4].repeat(4))
    assert "16 work-items" in repr(spread.over(d).trace(p, d))
    assert spread.over(d).bench(p, d).median > 0


@pytest.mark.parametrize("place", [np.array, cllab.array])
def test_a_launch_keeps_its_arrays_range_for_other_arrays(vectors, place):
    p, d, other = (place(floats(16)) for _ in range(3))
    by_scalars, by_vectors = vectors.spread.over(d), vectors.spread.over(p)
    assert refusal(cllab.LaunchError, by_scalars, p, other).endswith(
        "Give the size: .over(4) as p takes it or .over(16) as d takes it."
    )
    by_scalars(p, d), by_vectors(p, d)
    assert count_of(by_scalars(p, other)) == 16
    assert count_of(by_vectors(place(floats(64)), other)) == 4
    assert count_of(vectors.grow.over(p)(other)) == 4
    rows = place(floats(32).reshape(8, 4))
    assert count_of(vectors.grow.over(rows[:2])(rows)) == 2


def test_a_launch_does_not_keep_its_array_alive(kernels, device):
    on_host, on_device, before = floats(), cllab.zeros(8), device.memory_in_use
    launches = [kernels.twice.over(each[:4]) for each in (on_host, on_device)]
    launches[0](on_host), launches[1](on_device)
    reference = weakref.ref(on_host)
    del on_host, on_device
    assert reference() is None and device.memory_in_use <= before - 32
    assert [count_of(launch(floats())) for launch in launches] == [4, 4]


def test_the_last_group_may_be_smaller_where_the_build_and_the_device_allow(device):
    source = "kernel void k(global int *x) { x[get_global_id(0)] = get_local_size(0); }"
    info, x = device.info, np.zeros(5, np.int32)
    newer = f"-cl-std={max(each for each in info.c_versions if each <= 'CL3.0')}"
    builds = {"": False, newer: info.uneven_groups}
    if info.uneven_groups:
        builds[f"{newer} -cl-uniform-work-group-size"] = False
    for options, allowed in builds.items():
        launch = cllab.compile(source, options=options).k.over(5, local=4)
        if allowed:
            launch(x)
            assert x.tolist() == [4, 4, 4, 4, 1]
        else:
            assert "not a multiple of the local size" in refusal(cllab.LaunchError, launch, x)


def test_another_view_of_an_argument_counts_as_that_argument_does(device):
    kernel = cllab.compile("""kernel void k(global const float4 *p, global int *d) {
        d[get_global_id(0)] = 1;
    }""").k
    p, d = floats(16), np.zeros(20, np.int32)
    assert count_of(kernel.over(d[:16])(p, d)) == 16
    with pytest.raises(cllab.LaunchError, match="differently"):
        kernel.over(np.zeros(16, np.int32))(p, d)
