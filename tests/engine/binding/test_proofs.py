"""Uploads and guards are left out only on proof."""

import numpy as np
import pytest

import cllab

# The guard, and the elements of a (h, w) array that pass it.
GUARDS = [
    ("1", lambda x, y, n: x >= 0),
    ("x < n", lambda x, y, n: x < n),
    ("x <= n && y < 5", lambda x, y, n: (x <= n) & (y < 5)),
    ("i < n * 4", lambda x, y, n: y * x.shape[1] + x < n * 4),
    ("x < w && y < n", lambda x, y, n: y < n),
    ("x >= n", lambda x, y, n: x >= n),
    ("x < n || y < 2", lambda x, y, n: (x < n) | (y < 2)),
    ("x + 1 < n", lambda x, y, n: x + 1 < n),
    ("(uchar)(x + 250) >= 250", lambda x, y, n: x < 6),
]
OTHERS = """
kernel void copy(global const int *a, global int *c) { int i = get_global_id(0); c[i] = a[i] + 0; }
kernel void lane(global int2 *c) { c[get_global_id(0)].x = 1; }
kernel void three(global int3 *c) { c[get_global_id(0)] = 1; }
kernel void stencil(global const float *u, global float *v) {
    int x = get_global_id(0), y = get_global_id(1), i = y * 16 + x;
    if (x > 0 && x < 15) v[i] = u[i - 1] + u[i + 1];
}
kernel void pairs(global float *v, int stride) {
    int i = get_global_id(0);
    v[stride * i] = v[stride * i + 1] = 1;
}
"""


@pytest.fixture(scope="module")
def program(chosen_device):
    cllab.use(chosen_device)
    head = "(global int *c, int w, int n) { int x = get_global_id(0), y = get_global_id(1);"
    return cllab.compile(
        OTHERS
        + "".join(
            f"kernel void k{at}{head} int i = y * w + x; if ({guard}) c[i] = 7; }}"
            for at, (guard, _) in enumerate(GUARDS)
        )
    )


@pytest.mark.usefixtures("each_transfer_path")
@pytest.mark.parametrize("at", range(len(GUARDS)))
def test_an_element_that_is_not_written_keeps_its_value(program, at):
    rng = np.random.default_rng(at)
    for _ in range(60):  # few forms, so that most launches repeat one with another n
        (h, w), n = [(4, 8), (6, 5)][rng.integers(2)], int(rng.choice([0, 3, 5, 8, 40]))
        rows, start = [(h, 0), (h, 0), (h - 1, 0), (h - 1, 1)][rng.integers(4)]
        c = rng.integers(100, 1000, (h, w), np.int32)
        y, x = np.indices(c.shape)
        expected = np.where(GUARDS[at][1](x, y, n) & (y >= start) & (y < start + rows), 7, c)
        getattr(program, f"k{at}").over(w, rows, offset=(0, start))(c, w, n)
        np.testing.assert_array_equal(c, expected)


def uploads(launch, *args):
    with cllab.profile() as profile:
        launch(*args)
    return {span.name for span in profile.spans if span.kind == "upload"}


@pytest.mark.usefixtures("each_transfer_path")
def test_only_an_array_that_is_wholly_overwritten_stays_behind(program):
    a, c = np.arange(16, dtype=np.int32), np.zeros(16, np.int32)
    assert uploads(program.copy, a, c) == {"a"} and np.array_equal(a, c)
    assert uploads(program.copy.over(15), a, c) == {"a", "c"}
    program.copy(c, c)
    assert np.array_equal(c, np.arange(16))
    assert uploads(program.lane, c.reshape(8, 2)) == {"c"}
    assert uploads(program.three, c.reshape(4, 4)) == {"c"}


def exposed(launch, *args):
    return [each.slot.name for each in launch.prepare(args, {}).exposed()]


def test_a_stencils_output_needs_no_guard_where_its_range_fits(device, program):
    u, v = cllab.zeros((9, 16)), cllab.zeros((8, 16))
    assert exposed(program.stencil.over(16, 8), u, v) == []
    assert exposed(program.stencil.over(17, 8), u, v) == ["v"]
    with pytest.raises(cllab.KernelFault, match="past the end of v"):
        program.stencil.over(16, 9)(u, v)


def test_a_repeat_with_another_stride_is_proved_again(device, program):
    v, launch = cllab.zeros(16), program.pairs.over(8)
    assert [exposed(launch, v, stride) for stride in (2, 3, -1)] == [[], ["v"], ["v"]]
    for _ in range(2):
        launch(v, 2)
    with pytest.raises(cllab.KernelFault, match="past the end of v"):
        launch(v, 3)
