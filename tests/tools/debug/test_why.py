"""Where an element came from. The expected inputs are worked out from each algorithm."""

import numpy as np
import pytest

import cllab

TILED = """#define T 2
kernel void k(global const float *a, global const float *b, global float *c, int n) {
    local float ta[T][T], tb[T][T];
    int x = get_global_id(0), y = get_global_id(1), u = get_local_id(0), v = get_local_id(1);
    float sum = 0;
    for (int t = 0; t < n; t += T) {
        ta[v][u] = a[y * n + t + u];
        tb[v][u] = b[(t + v) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < T; j++) sum += ta[v][j] * tb[j][u];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[y * n + x] = sum;
}"""

REDUCTION = """kernel void k(global const int *x, global int *y, local int *t) {
    int l = get_local_id(0);
    t[l] = x[get_global_id(0)];
    for (int s = get_local_size(0) / 2; s; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) t[l] += t[l + s];
    }
    if (!l) y[get_group_id(0)] = t[0];
}"""


def of(name, *indices):
    return tuple((name, index) for index in indices)


def product(debugged, source, n):
    a, b = np.random.default_rng(0).integers(0, 9, (2, n, n)).astype(np.float32)
    return debugged(source, (n, n), a, b, np.zeros_like(a), n, local=(2, 2)), a @ b


def test_a_tiled_product_reads_a_row_and_a_column(debugged):
    debug, expected = product(debugged, TILED, 4)
    why = debug.why("c", (1, 2))
    assert (why.item, why.line, why.value, why.notes) == ((2, 1), 13, expected[1, 2], ())
    assert why.inputs == of("a", 4, 5, 6, 7) + of("b", 2, 6, 10, 14)
    assert debug.steps(why.item)[why.step].writes[0].label == "c[1, 2]"
    assert why.masks["a"][1].all() and why.masks["b"][:, 2].all()
    assert repr(why).endswith("From 4 elements of a: a[1, :]\nFrom 4 elements of b: b[:, 2]")
    assert why.show()._repr_png_().startswith(b"\x89PNG")
    assert debug.why("c", 6).inputs == debug.why("c", (-3, -2)).inputs == why.inputs


def test_a_wrong_tile_index_shows_in_the_inputs(debugged):
    debug, _ = product(debugged, TILED.replace("tb[j][u]", "tb[u][j]"), 4)
    assert debug.why("c", (1, 2)).inputs == of("a", 4, 5, 6, 7) + of("b", 2, 3, 10, 11)


def test_a_large_product_records_only_the_group_that_is_asked_about(debugged):
    debug, expected = product(debugged, TILED, 48)
    why = debug.why("c", (40, 7))
    assert (why.item, why.value, why.notes) == ((7, 40), expected[40, 7], ())
    assert why.inputs == of("a", *range(40 * 48, 41 * 48)) + of("b", *range(7, 48 * 48, 48))
    assert debug.steps(why.item)[why.step].line == 13


@pytest.mark.parametrize(
    ("start", "inputs"), [("/ 2; s", range(8, 16)), ("/ 4; s", range(8, 12))], ids=["right", "late"]
)
def test_a_reduction(debugged, start, inputs):
    x, source = np.arange(24, dtype=np.int32), REDUCTION.replace("/ 2; s", start)
    why = debugged(source, 24, x, np.zeros(3, np.int32), cllab.local(8), local=8).why("y", 1)
    assert (why.item, why.line, why.value, why.inputs) == ((8,), 8, sum(inputs), of("x", *inputs))


def test_a_scan(debugged):
    source = """kernel void k(global const int *x, global int *y) {
        local int t[2][8];
        int l = get_local_id(0), from = 0;
        t[0][l] = x[get_global_id(0)];
        for (int s = 1; s < 8; s *= 2, from ^= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            t[!from][l] = t[from][l] + (l >= s ? t[from][l - s] : 0);
        }
        y[get_global_id(0)] = t[from][l];
    }"""
    debug = debugged(source, 16, np.ones(16, np.int32), np.zeros(16, np.int32), local=8)
    for index in range(16):
        assert debug.why("y", index).inputs == of("x", *range(index // 8 * 8, index + 1))


def test_a_stencil_through_helpers(debugged):
    source = """constant float taps[2] = {0.5f, 0.125f};
    float at(global const float *p, int x, int y) { return p[clamp(y, 0, 3) * 6 + clamp(x, 0, 5)]; }
    void add(float *sum, float term) { *sum += term; }
    kernel void k(global const float *u, global float *v) {
        int x = get_global_id(0), y = get_global_id(1);
        float around[4] = {at(u, x - 1, y), at(u, x + 1, y), at(u, x, y - 1), at(u, x, y + 1)};
        float unused = at(u, x + 1, y + 1), sum = 0;
        for (int j = 0; j < 4; j++) add(&sum, around[j]);
        v[y * 6 + x] = taps[0] * at(u, x, y) + taps[1] * sum;
    }"""
    debug = debugged(source, (6, 4), *np.ones((2, 4, 6), np.float32))
    assert debug.why("v", (1, 2)).inputs == of("u", 2, 7, 8, 9, 14)
    assert debug.why("v", (0, 0)).inputs == of("u", 0, 1, 6)


def test_values_are_followed_by_lane_field_and_element(debugged):
    source = """typedef struct { float a; float2 b; } Pair;
    Pair swapped(Pair p) { Pair q = {p.b.y, (float2)(p.b.x, p.a)}; return q; }
    kernel void k(global const float *x, global const int *at, global float *y, global float4 *z) {
        float4 v = vload4(0, x) * 2 + sqrt(vload4(1, x));
        float w[3] = {x[8], x[9], x[10]}, t = x[11];
        y[0] = v.z;
        y[1] = w[1];
        t = x[12], v.yw = (float2)(t, t);
        y[2] = v.x + v.w;
        Pair p = {x[0], (float2)(x[1], x[2])}, q = swapped(p);
        y[3] = q.a;
        y[4] = x[at[2]];
        y[5] = y[1] + y[6];
        if (x[3] > 0) y[6] = 1;
        vstore2(v.wz, 4, y);
        z[0] = v;
        y[10] = t = w[0] + 1;
        float3 part;
        for (int j = 0; j < 3; j++) part[j] = x[j];
        y[11] = part[1] + part.z;
    }"""
    x, at = np.arange(16, dtype=np.float32), np.array([0, 0, 5], np.int32)
    debug = debugged(source, 1, x, at, np.zeros(12, np.float32), np.zeros((1, 4), np.float32))
    assert [debug.why("y", index).inputs for index in (0, 1, 2, 3, 4, 5, 6, 10, 11)] == [
        of("x", 2, 6),
        of("x", 9),
        of("x", 0, 4, 12),
        of("x", 2),
        of("x", 5) + of("at", 2),
        of("x", 9) + of("y", 6),
        (),
        of("x", 8),
        of("x", 1, 2),
    ]
    assert set(debug.why("y", 8).inputs) == set(of("x", 2, 6, 12))
    lane = debug.why("z", (0, 1))
    assert (lane.label, lane.value, lane.inputs) == ("z[0].y", 12, of("x", 12))
    assert debug.why("z", 0).value.tolist() == debug.results["z"][0].tolist()


def test_atomics_gather_from_every_group(debugged):
    source = """kernel void k(global const int *x, global int *bins) {
        atomic_inc(&bins[x[get_global_id(0)] % 4]);
    }"""
    x = np.arange(32, dtype=np.int32)
    why = debugged(source, 32, x, np.zeros(4, np.int32), local=8).why("bins", 1)
    assert (why.value, why.inputs) == (8, of("x", *range(1, 32, 4)) + of("bins", 1))


def test_a_group_copy_is_followed(debugged):
    source = """kernel void k(global const float *x, global float *y) {
        local float t[8];
        event_t copied = async_work_group_copy(t, x + 2, 8, 0);
        wait_group_events(1, &copied);
        y[get_global_id(0)] = t[7 - get_local_id(0)];
    }"""
    debug = debugged(source, 4, np.arange(10, dtype=np.float32), np.zeros(4, np.float32), local=4)
    assert debug.why("y", 1).inputs == of("x", 8)


def test_what_cannot_be_followed_is_named(debugged):
    source = """kernel void k(global const float *x, global float *y, image2d_array_t layers) {
        local float t[2];
        const sampler_t smooth = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        float never;
        y[0] = x[0] + never;
        y[1] = x[1] + t[1];
        y[2] = x[2] + x[9];
        y[3] = x[3] + read_imagef(layers, smooth, (float4)0).x;
    }"""
    x, y = np.ones(4, np.float32), np.full(5, 3, np.float32)
    debug = debugged(source, 1, x, y, np.ones((2, 2, 2, 4), np.float32))
    said = ["never is read before", "t[1] is read before", "x[9] is read, which is out", "pixels"]
    for index, words in enumerate(said):
        why = debug.why("y", index)
        assert why.inputs == of("x", index) and words in why.notes[0]
    nobody = debug.why("y", 4)
    assert (nobody.written, nobody.item, nobody.line, nobody.value) == (False, None, None, 3)
    assert repr(nobody).startswith("No work-item wrote y[4]. It is still 3.0.")


def test_one_array_under_two_names_is_one_memory(debugged):
    source = """kernel void k(global int *p, global int *q) { p[1] = p[0] + 1; q[2] = q[1]; }"""
    data = np.zeros(3, np.int32)
    why = debugged(source, 1, data, data).why("p", 2)
    assert (why.value, why.inputs) == (1, of("p", 0))


def test_pixels_are_followed_as_elements_are(debugged):
    source = """constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    float4 left(read_only image2d_t from, int2 at) {
        return read_imagef(from, edge, (float2)(at.x - 0.5f, at.y));
    }
    kernel void k(read_only image2d_t photo, write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        int2 to = at + (int2)(at.x / 3, 0);
        if (at.y) write_imagef(out, to, left(photo, at) + read_imagef(photo, at));
    }"""
    photo = np.random.default_rng(0).integers(0, 100, (2, 4, 4)).astype(np.uint8)
    debug = debugged(source, (4, 2), photo, np.zeros_like(photo))
    why = debug.why("out", (1, 2))
    assert (why.item, why.inputs, why.notes) == ((2, 1), of("photo", 5, 6), ())
    assert why.value.tolist() == (photo[1, 1] + photo[1, 2]).tolist()
    assert [each.label for each in debug.steps(why.item)[why.step].writes] == ["out[1, 2]"]
    green = debug.why("out", (1, 0, 1))
    assert (green.value, green.inputs) == (2 * photo[1, 0, 1], of("photo", 4))
    assert not debug.why("out", (1, 3)).written and not debug.results["out"][0].any()


@pytest.mark.parametrize(
    ("sampler", "pixels"),
    [
        ({"filter": "linear"}, [(1, 2, 5, 6), (4,)]),
        ({"address": "clamp"}, [(6,), ()]),
        ({"address": "repeat", "normalized": True}, [(0,), (7,)]),
    ],
)
def test_a_sampler_says_which_pixels_flow_in(debugged, sampler, pixels):
    source = """kernel void k(read_only image2d_t photo, sampler_t how, global float *y) {
        y[0] = read_imagef(photo, how, (float2)(2, 1)).x;
        y[1] = read_imagef(photo, how, (float2)(-0.125f, 1.5f)).x;
    }"""
    photo, y = np.ones((2, 4, 4), np.float32), np.zeros(2, np.float32)
    debug = debugged(source, 1, photo, cllab.sampler(**sampler), y)
    assert [debug.why("y", at).inputs for at in (0, 1)] == [of("photo", *each) for each in pixels]
