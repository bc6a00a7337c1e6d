import copy
import gc

import numpy as np
import pytest

import cllab
from tests.kernels import floats
from tests.systems import open_files

pytestmark = pytest.mark.usefixtures("device")


def random_index(rng, shape):
    def part(size):
        if rng.random() < 0.2:
            return int(rng.integers(-size, size))
        start, stop = sorted(rng.integers(0, size + 1, 2).tolist())
        step = int(rng.choice([1, 1, 2, 3, -1]))
        return slice(start, stop, step) if step > 0 else slice(None, None, step)

    return tuple(part(size) for size in shape[: rng.integers(1, len(shape) + 1)])


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "c16", "u1,u2"])
def test_slices_read_and_write_as_in_numpy(dtype):
    rng = np.random.default_rng(1)
    model = rng.integers(0, 100, (4, 5, 6)).astype(dtype)
    resident = cllab.array(model)
    for _ in range(40):
        index = random_index(rng, model.shape)
        assert np.array_equal(resident[index], model[index])
        shape = np.shape(model[index])
        value = rng.integers(0, 100, shape[rng.integers(len(shape) + 1) :]).astype(dtype)
        resident[index] = model[index] = value
        assert np.array_equal(resident.numpy(), model)


def test_overlapping_assignment_reads_before_it_writes():
    resident = cllab.array(floats(1000))
    resident[1:] = resident[:-1]
    assert np.array_equal(resident[1:], floats(999))


@pytest.mark.parametrize("index", [np.s_[:256], np.s_[256:512], np.s_[3:7], np.s_[::-5]])
def test_a_kernel_writes_through_any_view(kernels, index):
    model = floats(600)
    resident = cllab.array(model)
    view = resident[index]
    launch = kernels.twice.over(len(view))
    launch(view)
    launch(view)
    model[index] *= 4
    assert np.array_equal(resident, model)


def test_new_arrays_have_the_shape_and_dtype_asked_for():
    assert np.array_equal(cllab.zeros((2, 3), np.int16).numpy(), np.zeros((2, 3)))
    assert cllab.empty(5, (np.float32, 4)).shape == (5, 4)
    assert cllab.array(floats().astype(">f4")).dtype == np.float32
    assert cllab.array([1, 2], np.uint8).numpy().tolist() == [1, 2]
    assert cllab.array(np.float32(3)).numpy() == 3
    assert cllab.zeros((0, 3)).numpy().shape == (0, 3)
    assert list(copy.deepcopy(cllab.array(floats(2)))) == [0, 1]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda: cllab.zeros(-1), "A shape is whole numbers from 0"),
        (lambda: cllab.zeros(2.5), "A shape is whole numbers from 0"),
        (lambda: cllab.zeros(2, "float3"), "is not a dtype"),
        (lambda: cllab.array(["a"]), "A device holds numbers"),
        (lambda: cllab.array([[1], [1, 2]]), "cannot make an array"),
        (lambda: cllab.zeros(4)[[0, 1]], "indexed by integers and slices"),
        (lambda: cllab.zeros(4)[::2].reshape(1, 2), "strided view cannot be reshaped"),
        (lambda: cllab.zeros(4, "i4").__setitem__(0, 2.5), "do not all fit int32"),
        (lambda: cllab.zeros(4, "u1").__setitem__(0, 256), "do not all fit uint8"),
        (lambda: cllab.zeros(4).__setitem__(..., [1, 2]), "cannot be assigned"),
        (lambda: cllab.copy(cllab.zeros(4)[2:6], floats(4)), r"shape \(2,\), but the source has"),
        (lambda: cllab.copy(cllab.zeros(4), np.zeros(4)), "float32, but the source is float64"),
        (lambda: cllab.copy([0], cllab.zeros(1)), "the destination is a list"),
        (lambda: cllab.copy(floats(), floats()), "both sides are numpy arrays"),
        (lambda: cllab.copy(cllab.zeros(8), floats(), after=[3]), "after= takes what a launch"),
    ],
)
def test_mistakes_are_explained(mistake, said):
    with pytest.raises(cllab.ArgumentError, match=said):
        mistake()


def test_a_view_in_another_byte_order_is_refused():
    with pytest.raises(cllab.ArgumentError, match="byte order"):
        cllab.zeros(2).view(np.dtype(np.float32).newbyteorder())


def test_a_byte_view_gives_byte_offsets():
    resident = cllab.zeros(2, np.uint32)
    cllab.copy(resident.view(np.uint8)[3:5], np.array([1, 2], np.uint8))
    assert resident.numpy().tolist() == [1 << 24, 2]


def test_large_arrays_round_trip():
    model = np.random.default_rng(0).integers(0, 1 << 62, (150 << 17) + 1)
    assert np.array_equal(cllab.array(model).numpy(), model)


def test_memory_is_given_back_by_free_or_collection(kernels, device):
    gc.collect()
    before = device.memory_in_use
    first, second = cllab.zeros(100), cllab.zeros(1000)
    view, launch = first[:8], kernels.twice.over(8)
    launch(view)
    assert device.memory_in_use == before + 4400
    first.free()
    first.free()
    del second
    assert device.memory_in_use == before
    for use in (first.numpy, view.numpy, lambda: launch(view), lambda: cllab.copy(view, floats())):
        with pytest.raises(cllab.DataLost, match="was freed"):
            use()


def test_running_out_of_memory_names_the_limit_and_the_lab_goes_on(kernels, device):
    with pytest.raises(cllab.DeviceError, match=r"needs 4 TiB, but .* allows [\d.]+ .iB in one"):
        cllab.empty(1 << 40)
    kept, held = cllab.array(floats()), []
    with pytest.raises(cllab.DeviceError, match=r"out of memory: .* more does not fit, with .* of"):
        for _ in range(64):
            held.append(cllab.empty(device.info.max_allocation // 2, np.uint8))
    held.clear()
    kernels.twice(kept)
    assert np.array_equal(kept, 2 * floats())


@pytest.mark.usefixtures("each_transfer_path")
@pytest.mark.parametrize("index", [np.s_[:], np.s_[32:64], np.s_[1:9], np.s_[::2]])
def test_pinned_arrays_and_their_views_bind(kernels, index):
    pinned, model = cllab.pinned(100), floats(100)
    pinned[:] = model
    kernels.twice(pinned[index])
    model[index] *= 2
    assert np.array_equal(pinned, model)


def test_a_pinned_array_is_not_copied_on_a_cpu(kernels, device):
    with cllab.profile() as recorded:
        kernels.twice(cllab.pinned(100))
    kinds = [span.kind for span in recorded.spans if span.kind != "build"]
    assert kinds == (["kernel"] if device.kind == "cpu" else ["upload", "kernel", "download"])


def test_pinned_memory_is_given_back_and_its_address_can_be_reused(kernels):
    kernels.twice(floats())
    descriptors = open_files()
    for value in range(30):
        pinned = cllab.pinned(1 << 16)
        pinned[:] = value
        kernels.twice(pinned)
        assert (pinned == 2 * value).all()
    del pinned
    assert open_files() <= descriptors


def test_two_devices_work_at_once(kernels, device, simulator):
    here, there = cllab.array(floats()), cllab.zeros(8, device=simulator)
    with cllab.Stream(device=simulator) as stream:
        cllab.copy(there, here, stream=stream)
        done = kernels.twice.over(8, stream=stream)(there)
        cllab.copy(here, there, after=done)
        with pytest.raises(cllab.ArgumentError, match="Use a stream of the same device"):
            cllab.copy(here, floats(), stream=stream)
    assert np.array_equal(here, 2 * floats())
    with pytest.raises(cllab.ArgumentError, match=r"Bring it over with cllab.array\(x\)"):
        kernels.twice(there)
    assert np.array_equal(cllab.array(there), here)


def test_comparisons_and_truth_are_never_silently_wrong(device):
    flag, x = cllab.zeros(1, np.int32), cllab.zeros((2, 2))
    assert not flag
    flag[0] = 1
    assert flag
    with pytest.raises(cllab.ArgumentError, match=r"shape \(2, 2\) is not true or false"):
        bool(x == 0)
    image = cllab.image(shape=(2, 2))
    for data in (x, image):
        assert data in {data} and data != "x"
    for other in (0, np.zeros((2, 2))):
        with pytest.raises(cllab.ArgumentError, match=r"Compare x\.numpy\(\)"):
            assert other != image


@pytest.mark.parametrize("value", [None, 1j, np.ma.masked_array([1.0, 2.0], [True, False])])
def test_assignment_drops_no_part_of_a_value(device, value):
    with pytest.raises(cllab.ArgumentError, match=r"is not real|has no masks"):
        cllab.zeros(2)[:] = value
