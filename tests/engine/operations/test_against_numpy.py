"""Every array operation against numpy, on random dtypes, shapes, views and values.

Each case builds a kernel, so a run takes a third of the operations for each dtype. Three seeds in a
row take them all.
"""

import operator
import os

import numpy as np
import pytest

import cllab
from cllab.engine.operations import tiles

DTYPES = list(
    map(
        np.dtype,
        ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"],
    )
)
SEEDS = range(int(os.environ.get("CLLAB_TEST_SEEDS", "1")))
SHAPES = [(0,), (3, 0), (), (1,), (7,), (257,), (5, 13), (3, 4, 5), (1001,)]
ARITHMETIC = ["add", "sub", "mul", "truediv", "and_", "or_", "xor"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
REDUCTIONS = ["sum", "mean", "min", "max", "any", "all", "cumsum", "dot"]
OPERATIONS = [
    *ARITHMETIC,
    *COMPARISONS,
    *(f"i{name.rstrip('_')}" for name in ARITHMETIC),
    *["neg", "abs", "invert", "astype", "copy", "fill", "assign"],
    *REDUCTIONS,
]


def values(rng, shape, dtype, *, special=True):
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = rng.choice(np.array([low, high, 0, 1, 2], dtype), shape)
        return np.where(rng.random(shape) < 0.4, edges, rng.integers(low, high, shape, dtype))
    data = np.asarray(
        rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)
    )
    if special and dtype.kind == "f":
        odd = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0], shape)
        data = np.where(rng.random(shape) < 0.2, odd, data)
    elif special:
        data = np.where(rng.random(shape) < 0.2, rng.choice([np.nan, 0, 1j], shape), data)
    return data.astype(dtype)


def placed(rng, data):
    """The whole on the host, the whole on the device, and how to get the data from either."""
    how = rng.choice(["whole", "whole", "offset", "strided", "field"]) if data.ndim else "whole"
    if how == "field":  # of a packed struct, so it is not aligned
        host = np.zeros(data.shape, [("flag", "u1"), ("it", data.dtype)])
        index = "it"
    else:
        step = {"whole": np.s_[:], "offset": np.s_[1:], "strided": np.s_[::-2]}[how]
        sizes = [{"whole": n, "offset": n + 1, "strided": 2 * n}[how] for n in data.shape]
        host, index = np.ones(sizes, data.dtype), (*[step] * data.ndim, ...)
    host[index] = data
    resident = cllab.array(host)
    return host, resident, lambda whole: whole[index] if data.ndim else whole


def other_operand(rng, shape, dtype):
    """As numpy gets it, and as cllab does."""
    kind = rng.choice(["array", "array", "one", "numpy", "python"])
    data = values(rng, shape if kind == "array" else (), dtype)
    if kind == "numpy":
        return data[()], data[()]
    if kind == "python":
        return data.item(), data.item()
    host, resident, view = placed(rng, data)
    return view(host), view(resident)


def assert_same(got, expected, *, scale=None):
    expected = np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if scale is None and expected.dtype.kind == "c":
        scale = np.nan_to_num(abs(expected), nan=0, posinf=0)
    if scale is None or expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(got.numpy(), expected)
        return
    finite, got = np.isfinite(expected), got.numpy()
    assert np.array_equal(np.isfinite(got), finite)
    if expected.dtype.kind == "f":
        np.testing.assert_array_equal(got[~finite], expected[~finite])
    allowed = np.broadcast_to(8 * np.finfo(expected.dtype).eps * scale, got.shape)
    assert (abs(got[finite] - expected[finite]) <= allowed[finite]).all()


def check_reduction(rng, name, dtype, size=None):
    shape = (size,) if size else SHAPES[rng.integers(len(SHAPES))]
    shape = (int(np.prod(shape)),) if name == "dot" else shape
    data = values(rng, shape, dtype, special=rng.random() < 0.3)
    host, resident, view = placed(rng, data)
    theirs = ours = ()
    if name == "dot":
        other = values(rng, shape, rng.choice([dtype, rng.choice(DTYPES)]), special=False)
        theirs, ours = (other,), (cllab.array(other),)
    if name in ("min", "max") and (dtype.kind == "c" or not data.size):
        with pytest.raises(cllab.ArgumentError, match=r"have no order|An empty array has no"):
            getattr(view(resident), name)()
        return None
    got, expected = getattr(view(resident), name)(*ours), getattr(view(host), name)(*theirs)
    if expected.dtype.kind not in "fc" or name in ("min", "max"):
        return assert_same(got, expected)
    # numpy's own sums round too, so the reference is computed in more digits.
    wide = np.clongdouble if expected.dtype.kind == "c" else np.longdouble
    exact = getattr(data.astype(wide), name)(*(each.astype(wide) for each in theirs))
    scale = getattr(abs(data.astype(wide)), name)(*(abs(each.astype(wide)) for each in theirs))
    return assert_same(got, np.asarray(exact).astype(expected.dtype), scale=scale)


def check_elementwise(rng, name, dtype):
    shape = SHAPES[rng.integers(len(SHAPES))]
    host, resident, view = placed(rng, values(rng, shape, dtype))
    second = rng.choice([dtype, rng.choice(DTYPES)])
    theirs, ours = other_operand(rng, shape, second)
    if name == "astype":
        second = rng.choice([each for each in DTYPES if dtype.kind != "c" or each.kind in "cb"])
        if dtype.kind == "f" and second.kind in "iu":  # numpy leaves the rest undefined
            data = rng.uniform(0 if second.kind == "u" else -100, 100, shape).astype(dtype)
            host, resident, view = placed(rng, np.asarray(data))
        return assert_same(view(resident).astype(second), view(host).astype(second))
    if name == "copy":
        return assert_same(view(resident).copy(), view(host))
    if name in ("fill", "assign"):
        theirs, ours = other_operand(rng, shape if name == "assign" else (), dtype)
        view(host)[...] = theirs
        view(resident).fill(ours) if name == "fill" else view(resident).__setitem__(..., ours)
        return np.testing.assert_array_equal(view(resident).numpy(), view(host))
    function = getattr(operator, name)
    pairs = [(view(host), view(resident))] + [(theirs, ours)] * (
        name not in ("neg", "abs", "invert")
    )
    if name in ARITHMETIC + COMPARISONS and rng.random() < 0.5:
        pairs.reverse()
    theirs, ours = zip(*pairs, strict=True)
    try:
        if name in COMPARISONS[2:] and any(map(np.iscomplexobj, theirs)):
            raise TypeError("numpy orders these by their real parts, and cllab does not")
        expected = function(*theirs)
    except (TypeError, OverflowError):
        with pytest.raises(cllab.ArgumentError):
            function(*ours)
    else:
        is_rounded = name == "abs" and dtype.kind == "c"
        assert_same(function(*ours), expected, scale=expected if is_rounded else None)
    if not np.iscomplexobj(view(host)):  # whose products are not exact
        for field in host.dtype.names or [...]:  # nothing beside the view has changed
            np.testing.assert_array_equal(resident.numpy()[field], host[field])
    return None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_operations_follow_numpy(device, dtype, seed):
    if not device.info.doubles:
        pytest.skip("needs doubles")
    for name in OPERATIONS[(DTYPES.index(dtype) + seed) % 3 :: 3]:
        rng = np.random.default_rng([seed, DTYPES.index(dtype), OPERATIONS.index(name)])
        try:
            (check_reduction if name in REDUCTIONS else check_elementwise)(rng, name, dtype)
        except BaseException as error:
            error.add_note(f"in {name}")
            raise


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("group", [1, 64], ids=["as on a CPU", "as on a GPU"])
def test_reductions_over_many_tiles(device, monkeypatch, group):
    monkeypatch.setattr(tiles, "TILE", 512)
    monkeypatch.setattr(tiles, "group_size", lambda info: group)
    rng, plans = np.random.default_rng(group), cllab.zeros(1).region.session.plans
    for name, dtype in [
        ("sum", "f4"),
        ("min", "i2"),
        ("dot", "c8"),
        ("cumsum", "u1"),
        ("mean", "f2"),
    ]:
        plans.clear()
        check_reduction(rng, name, np.dtype(dtype), 512 * 512 + 1)
    x = rng.integers(0, 9, 1025)
    for size in (511, 512, 513, 1024, 1025):
        assert cllab.array(x[:size]).sum().item() == x[:size].sum()
        assert np.array_equal(cllab.array(x[:size]).cumsum(), x[:size].cumsum())
    plans.clear()


def test_a_long_sum_keeps_its_digits(device):
    x = cllab.full(20_000_001, 0.1, np.float32)
    assert float(x.sum()) == pytest.approx(20_000_001 * float(np.float32(0.1)), rel=1e-5)
    x[-1] = np.nan
    assert np.isnan(x.max().item())
