import numpy as np
import pytest

import cllab


def floats(count=8):
    return np.arange(1, count + 1, dtype=np.float32)


def test_a_reduction_is_read_as_a_number(device):
    total = cllab.array(floats()).sum()
    assert (float(total), int(total), complex(total), total.item()) == (36,) * 4
    assert total > 35 and not total > 36
    assert f"{total:.1f}" == "36.0"
    assert repr(total) == f"<Array 36.0 float32, on {device.name}>"
    assert np.sum(cllab.array(floats())).item() == 36


def test_operands_that_overlap_the_result_are_read_first(device):
    model, x = floats(1000), cllab.array(floats(1000))
    for each in (model, x):
        each[1:] += each[:-1]
        each /= each[3:4]
        each[...] = each[::-1]
        each *= each
    assert np.array_equal(x, model)


def test_integers_are_compared_exactly(device):
    small, signed = np.array([0, 200], np.uint8), np.array([-1, 5], np.int64)
    unsigned = np.array([2**64 - 1, 5], np.uint64)
    for number in (300, -1, 2**70):
        assert np.array_equal(cllab.array(small) < number, small < number)
        assert np.array_equal(number != cllab.array(small), number != small)
    assert np.array_equal(cllab.array(signed) == cllab.array(unsigned), signed == unsigned)
    assert np.array_equal(cllab.array(unsigned) > cllab.array(signed), unsigned > signed)


def test_any_byte_that_a_kernel_leaves_in_a_bool_is_true(device):
    flags = cllab.array(np.array([0, 2, 255], np.uint8)).view(bool)
    assert (
        flags.sum().item() == 2 and flags[1] and (~flags).numpy().tolist() == [True, False, False]
    )


def test_assignment_repeats_converts_and_copies_structs(device):
    grid = cllab.zeros((2, 8), np.float64)
    grid[...] = cllab.array(floats())
    assert np.array_equal(grid, [floats()] * 2)
    points = np.array([(1, 2.5), (3, 4.5), (5, 6.5)], [("n", "u1"), ("x", "f8")])
    resident = cllab.array(points)
    resident[::2].fill((7, 8.5))
    assert resident[::-1].copy().numpy().tolist() == [(7, 8.5), (3, 4.5), (7, 8.5)]


def test_new_arrays_take_after_others(device):
    model = np.ones((2, 3), np.int16)
    for like in (model, cllab.array(model), cllab.array(model)[:, ::-1]):
        for made in (cllab.zeros_like(like), cllab.empty_like(like)):
            assert (made.shape, made.dtype) == ((2, 3), np.int16)
    assert cllab.zeros_like(model, np.float32).numpy().tolist() == [[0.0] * 3] * 2
    for value in (7, 0.5, True, np.float32(2), [1, 2]):
        made, expected = cllab.full((3, 2), value), np.full((3, 2), value)
        assert made.dtype == expected.dtype and np.array_equal(made, expected)


def test_operations_show_in_a_profile(device):
    x = cllab.array(floats())
    with cllab.profile() as recorded, cllab.queued():
        total = (x + x).sum()
    assert total.item() == 72
    assert [span.name for span in recorded.spans if span.kind == "kernel"] == [
        "array +",
        "array sum",
    ]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda x: x + floats(), r"not a ndarray. Convert that with cllab.array\(y\)"),
        (lambda x: floats() * x, r"not a ndarray. Convert that with cllab.array\(y\)"),
        (lambda x: x + x[:4], r"arrays of one shape, not \(8,\) and \(4,\)"),
        (np.sqrt, r"np.sqrt cannot do this on the device. .* x.numpy\(\)"),
        (lambda x: floats().__iadd__(x), "np.add cannot do this"),
        (lambda x: x**2, r"A square is x \* x"),
        (lambda x: x @ x, r"use x.dot\(y\)"),
        (lambda x: x & x, "does not take float32 and float32"),
        (lambda x: x.sum(axis=0), r"no axis .* x.numpy\(\)"),
        (lambda x: x.reshape(2, 4).dot(x.reshape(2, 4)), r"write \(x \* y\).sum\(\)"),
        (lambda x: x[:1].__iadd__(x), r"result of shape \(8,\) in an array of shape \(1,\)"),
        (lambda x: cllab.zeros(2, "i4").__itruediv__(2), "gives float64, which an array of int32"),
        (lambda x: cllab.zeros(2, "u1") + 256, "does not fit uint8"),
        (lambda x: cllab.zeros(2, "f4,f4") + 1, r'x\["field"\]'),
        (lambda x: cllab.zeros(2, "c8").astype("f4"), "would drop the imaginary parts"),
        (lambda x: cllab.zeros(8, "i4").__setitem__(..., x[:1] / 2), "do not all fit int32"),
        (lambda x: x.__setitem__(..., x[:3]), r"shape \(3,\) cannot be assigned"),
        (lambda x: x.fill(x), "fill takes one value"),
        (lambda x: float(x), r"shape \(8,\) is not a number"),
    ],
)
def test_the_rest_is_refused_with_the_way_to_do_it(device, mistake, said):
    x = cllab.array(floats())
    with pytest.raises(cllab.ArgumentError, match=said):
        mistake(x)
    assert np.array_equal(x, floats())


def test_numpys_other_attributes_are_missing_with_the_way_to_them(device):
    for name, said in {"T": r"use x.numpy\(\).T", "get": r"x.numpy\(\)", "sun": "'sun'$"}.items():
        with pytest.raises(AttributeError, match=said):
            getattr(cllab.zeros(2), name)


def test_a_reduction_serves_as_a_number(kernels):
    x = cllab.array(floats())
    count = (x > 2.5).sum()
    assert (str(count), round(x.max() / 3, 1), range(count)) == ("6", 2.7, range(6))
    assert cllab.zeros(count).shape == x[:count].shape == (6,)
    kernels.twice.over(count)(x)
    assert np.array_equal(+x, [2, 4, 6, 8, 10, 12, 7, 8])


def test_a_freed_array_is_refused_even_where_its_like_was_used(device):
    x, y = cllab.array(floats()), cllab.array(floats())
    uses = [lambda: x + y, lambda: y + x, lambda: x.dot(y), y.sum, y.copy, lambda: y.fill(1)]
    for use in uses:
        use()
    y.free()
    for use in uses:
        with pytest.raises(cllab.DataLost, match="was freed"):
            use()


def test_arrays_of_two_devices_do_not_mix(device, simulator):
    here, there = cllab.zeros(4), cllab.zeros(4, device=simulator)
    assert not (here + here).any() and not (there + there).any()
    with pytest.raises(cllab.ArgumentError, match=r"Bring one over with cllab.array\(x\)"):
        here + there
