import array
import dataclasses

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pyopencl import cltypes

from cllab.engine.binding.host_arrays import adapt, element_shape
from cllab.model.errors import ArgumentError
from tests.engine.binding.params import SCALARS, STRUCTS, TAGGED, pointer, struct

PACKED = np.dtype([("tag", "u1"), ("w", "f4")])
FROM_PARAM = "the dtype of the parameter, from kernel.params."


def bind(type_name, value, **more):
    return adapt("k: x", pointer(type_name, **more), value)


def scattered(rng, shape, dtype):
    """A zeroed view with random steps and axis order, and the array that owns its memory."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, -1, 2, -2], len(shape))
    owner = np.zeros([shape[axis] * abs(steps[axis]) for axis in order], dtype)
    view = owner.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    return view, owner


def test_a_plain_array_is_not_copied():
    x = np.arange(6, dtype="f4").reshape(2, 3)
    host = bind("float", x)
    assert (host.shape, host.nbytes, host.unwritable) == ((2, 3), 24, "")
    assert host.array is x and host.pack() is host.raw and np.shares_memory(host.raw, x)


@pytest.mark.parametrize("seed", range(100))
def test_random_layouts_round_trip(seed):
    rng = np.random.default_rng(seed)
    name, lanes = rng.choice(list(SCALARS)), int(rng.choice([1, 1, 2, 3, 4, 8, 16]))
    shape = tuple(map(int, rng.integers(1, 5, rng.integers(1, 4))))
    x, owner = scattered(
        rng, (*shape, lanes) if lanes > 1 else shape, rng.choice(["<", ">"]) + SCALARS[name]
    )
    x[...] = rng.integers(1, 50, x.shape)
    before = x.copy()
    host = bind(f"{name}{lanes if lanes > 1 else ''}", x)
    on_device = host.pack().copy().view(SCALARS[name]).reshape(*shape, -1)
    assert (host.shape, host.nbytes, host.unwritable) == (shape, on_device.nbytes, "")
    assert np.array_equal(on_device[..., :lanes].reshape(x.shape), before)
    assert not on_device[..., lanes:].any()
    host.unpack((on_device + 1).ravel().view("u1"))
    assert np.array_equal(x, before + 1) and np.count_nonzero(owner) == x.size


def random_struct(rng, depth=0):
    """An aligned device type, and a packed and shuffled host type with the same fields."""
    device, host = [], []
    for index in range(rng.integers(1, 5)):
        shape = [(), (), (2,), (3,), (2, 4)][rng.integers(5)]
        if depth < 2 and rng.random() < 0.3:
            (ours, theirs), host_shape = random_struct(rng, depth + 1), shape
        else:
            ours = rng.choice(list(SCALARS.values()))
            theirs = rng.choice(["<", ">"]) + ours
            host_shape = (2, int(rng.choice([3, 4]))) if shape == (2, 4) else shape
        device.append((f"f{index}", ours, shape))
        host.append((f"f{index}", theirs, host_shape))
    return np.dtype(device, align=True), np.dtype([host[i] for i in rng.permutation(len(host))])


def leaves(host, device):
    if host.dtype.names is None:
        yield host, device[..., : host.shape[-1]]
    for name in host.dtype.names or ():
        yield from leaves(host[name], device[name])


@pytest.mark.parametrize("seed", range(100))
def test_random_structs_round_trip(seed):
    rng = np.random.default_rng(seed)
    device_type, host_type = random_struct(rng)
    param = dataclasses.replace(pointer("Tagged"), dtype=device_type)
    x, _ = scattered(rng, (3, 2), host_type)
    expected = np.zeros((3, 2), device_type)
    for ours, theirs in leaves(x, expected):
        ours[...] = theirs[...] = rng.integers(1, 50, ours.shape)
    host = adapt("k: x", param, x)
    assert host.pack().tobytes() == expected.ravel().view("u1").tobytes()
    assert adapt("k: x", param, [list(row) for row in x]).pack().tobytes() == host.pack().tobytes()
    for _, theirs in leaves(x, expected):
        theirs += 1
    host.unpack(expected.ravel().view("u1"))
    assert all(np.array_equal(ours, theirs) for ours, theirs in leaves(x, expected))


@pytest.mark.parametrize(
    ("type_name", "value", "shape", "floats"),
    [
        ("float2", np.float32([1, 2, 3, 4]), (2,), [1, 2, 3, 4]),
        ("float2", np.complex64([1 + 2j, 0, 3 + 4j])[::2], (2,), [1, 2, 3, 4]),
        ("float2", np.array([1 + 2j], ">c8"), (1,), [1, 2]),
        ("float2", [1 + 2j], (1,), [1, 2]),
        ("float3", np.float32([1, 2, 3, 4, 5, 6]), (2,), [1, 2, 3, 0, 4, 5, 6, 0]),
        ("float3", np.float32([1, 2, 3, 0, 4, 5, 6, 0]), (2,), [1, 2, 3, 0, 4, 5, 6, 0]),
        ("float3", np.float32([[1, 2, 3, 9]]), (1,), [1, 2, 3, 9]),
        ("float3", np.array([cltypes.make_float3(1, 2, 3)] * 3)[::2], (2,), [1, 2, 3, 0] * 2),
        ("float3", np.ones(1, [(lane, "f4") for lane in "xyz"]), (1,), [1, 1, 1, 0]),
        ("float3", [(1, 2, 3)], (1,), [1, 2, 3, 0]),
        ("float3", [], (0,), []),
        ("float4", [cltypes.make_float4(1, 2, 3, 4)], (1,), [1, 2, 3, 4]),
        ("float", range(3), (3,), [0, 1, 2]),
        ("float", np.zeros((0, 3), ">f4"), (0, 3), []),
        ("float", np.array(2, ">f4"), (), [2]),
        ("float", np.ma.array(np.float32([1, 2])), (2,), [1, 2]),
        ("void", np.array([1, 2], ">f4"), (2,), [1, 2]),
    ],
)
def test_forms_of_floats(type_name, value, shape, floats):
    host = bind(type_name, value)
    assert (host.shape, host.pack().view("f4").tolist()) == (shape, floats)
    if not host.unwritable:
        host.unpack((np.float32(floats) * 2).view("u1"))
        assert bind(type_name, value).pack().view("f4").tolist() == [2 * f for f in floats]


def test_bools_come_back_valid():
    x = np.array([True, False, False])
    host = bind("uchar", x)
    assert host.raw is None and host.pack().tolist() == [1, 0, 0]
    host.unpack(np.uint8([0, 255, 2]))
    assert x.view("u1").tolist() == [0, 1, 1]


def test_signless_integers_keep_their_bits():
    for value in (np.int32([-1, 0, -1])[::2], [-1, 2**32 - 1]):
        assert bind("uint", value, signless=True).pack().tobytes() == b"\xff" * 8


def test_large_integers_among_floats_stay_exact():
    assert bind("long", [2**60 + 1, 2.0]).pack().view("i8").tolist() == [2**60 + 1, 2]


def test_struct_forms():
    expected = (b"\7\0\0\0" + np.float32(1.5).tobytes()) * 2
    frame = pd.DataFrame({"w": np.float32([1.5, 1.5]), "tag": np.uint8([7, 7])})
    for value in (np.array([(7, 1.5)] * 2, PACKED), [(7, 1.5), {"w": 1.5, "tag": 7}], frame):
        assert bind("Tagged", value).pack().tobytes() == expected
    assert bind("Tagged", {"tag": 7, "w": 1.5}).pack().tobytes() == expected[:8]
    assert bind("Number", np.ones(1, [("f", "f4")])).pack().view("f4") == 1
    assert bind("Number", np.zeros(2, STRUCTS["Number"])[::-1]).nbytes == 8


def test_fields_that_the_device_lacks_are_left_alone():
    x = np.array([(9, 1, 2)], [("mine", "i8"), *PACKED.descr])
    bind("Tagged", x).unpack(np.zeros(8, "u1"))
    assert x.tolist() == [(9, 0, 0)]


@pytest.mark.parametrize("pos", [("f4", 3), ("f4", 4), cltypes.float3])
def test_three_lane_fields(pos):
    x = np.zeros(2, [("inner", PACKED), ("pos", pos), ("path", cltypes.float3, 2)])
    host = bind("Body", x)
    data = np.zeros(2, STRUCTS["Body"])
    data["pos"], data["path"][..., :3], data["inner"] = (1, 2, 3), (4, 5, 6), (7, 1.5)
    host.unpack(data.view("u1"))
    assert list(x["pos"][1].tolist()[:3]) == [1, 2, 3] and x["path"]["z"].tolist() == [[6, 6]] * 2
    assert host.pack().tobytes() == data.view("u1").tobytes()


class Tensor:
    def __init__(self, data):
        self.__dlpack__, self.__dlpack_device__ = data.__dlpack__, data.__dlpack_device__


class Copier:
    def __array__(self, dtype=None, copy=None):
        return np.zeros(2, "u1")


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_results_reach_other_containers(tmp_path):
    mapped = np.memmap(tmp_path / "data", "u1", "w+", shape=2)
    behind = np.zeros(2, "u1")
    others = (array.array("B", [0, 0]), bytearray(2), mapped, np.matrix([[0], [0]], "u1"))
    for value, memory in [*zip(others, others, strict=True), (Tensor(behind), behind)]:
        host = bind("uchar", value)
        assert host.unwritable == ""
        host.unpack(np.uint8([1, 2]))
        assert bytes(memory) == b"\1\2"


def foreign(what, copy="np.array(x)"):
    return (
        f"it is {what}, whose memory numpy cannot write to. "
        f"Pass a copy made with {copy}, and read the results from that."
    )


SHARED = "its elements share memory, as in a broadcast view. Pass x.copy()."


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ([0, 0], "it is a list, which cannot take results. Pass np.array(x, dtype=np.uint8)."),
        (np.frombuffer(b"\0\0", "u1"), "the array is read-only. Pass x.copy()."),
        (np.broadcast_to(np.uint8(0), 2), SHARED),
        (np.lib.stride_tricks.as_strided(np.zeros(3, "u1"), (2, 2), (1, 1)), SHARED),
        (b"\0\0", foreign("a bytes", "bytearray(x)")),
        (Image.new("L", (2, 1)), foreign("an Image")),
        (pd.Series([0, 0], dtype="u1"), foreign("a Series")),
        (Copier(), foreign("a Copier")),
    ],
)
def test_inputs_that_cannot_take_results(value, reason):
    host = bind("uchar", value)
    assert host.unwritable == reason
    assert host.pack().tobytes() == bytes(host.nbytes) != b""


@pytest.mark.parametrize(
    ("type_name", "value", "message"),
    [
        ("float", np.arange(8.0), "the array is float64. Pass x.astype(np.float32)."),
        ("uint", np.int32([1]), "the array is int32. Pass x.astype(np.uint32)."),
        ("float2", np.zeros(2, complex), "the array is complex128. Pass x.astype(np.complex64)."),
        ("float", np.zeros(2, "c8"), "the array is complex64. Pass an array of float32."),
        (
            "float4",
            np.zeros(2, cltypes.float3),
            "the array is a struct of s0, s1, s2, padding0. "
            "Pass an array of float32 with shape (..., 4).",
        ),
        ("float", 2, "the value is 2. Pass a numpy array of float32."),
        ("float", np.float32(2), "the value is 2.0. Pass a numpy array of float32."),
        ("float", None, "the value is None. Pass a numpy array of float32."),
        ("char", "text", "the value is a str. Pass x.encode()."),
        ("float", bytes(4), "the value is raw bytes. Pass np.frombuffer(x, np.float32)."),
        (
            "float",
            np.array([None]),
            "the array holds Python objects. Pass np.array(x, dtype=np.float32).",
        ),
        (
            "float",
            np.ma.masked_equal(np.float32([0, 1]), 0),
            "the array has masked values. Pass x.filled(0), or another filler.",
        ),
        ("uchar", [[0], [256]], "item [1][0] is 256. Pass a whole number from 0 to 255."),
        ("uchar", [1, 0.5], "item [1] is 0.5. Pass a whole number from 0 to 255."),
        ("half", [1e5], "item [0] is 100000.0, which overflows it. Pass a number within ±65504."),
        ("float", [1, "2"], "item [1] is a str. Pass one real number."),
        ("float", [[1], [1, 2]], "its rows differ in length. Pass rows of one length."),
        ("float4", np.zeros((4, 3), "f4"), "the array has shape (4, 3). Pass shape (..., 4)."),
        (
            "float4",
            np.zeros(6, "f4"),
            "the array has 6 values, which is not a multiple of 4. Pass shape (..., 4).",
        ),
        (
            "float3",
            np.zeros(12, "f4"),
            "12 values in a flat array could be 4 vectors, or 3 padded ones. "
            "Pass x.reshape(-1, 3) or x.reshape(-1, 4).",
        ),
        (
            "Tagged",
            np.zeros(1, [("tags", "u1"), ("w", "f4")]),
            'field "tag" is missing. Rename "tags" to "tag".',
        ),
        (
            "Tagged",
            np.zeros(1, [("tag", "u1"), ("w", "f8")]),
            'field "w" is float64 in the array and float32 on the device. '
            f"Make the array with {FROM_PARAM}",
        ),
        (
            "Tagged",
            np.zeros(2, "f4"),
            "the array is float32. Pass a structured array with the fields tag, w, "
            f"such as one with {FROM_PARAM}",
        ),
        (
            "Number",
            np.zeros(1, [("i", "i4"), ("f", "f4")]),
            'fields "i" and "f" share memory in a union. Give only one of them.',
        ),
    ],
)
def test_refusals(type_name, value, message):
    with pytest.raises(ArgumentError) as caught:
        bind(type_name, value)
    assert str(caught.value) == f'k: x is "global {type_name} *", but {message}'


@pytest.mark.parametrize(
    ("type_name", "dtype", "shape", "elements"),
    [
        ("float", "f4", (2, 3), (2, 3)),
        ("float3", "f4", (5, 4), (5,)),
        ("float3", ("f4", 4), (5,), (5,)),
        ("float3", cltypes.float3, (5,), (5,)),
        ("float2", "c8", (5,), (5,)),
        ("uchar", "?", (5,), (5,)),
        ("Tagged", struct(8, w=("f4", 4), tag=("u1", 0)), (5,), (5,)),
        ("void", TAGGED, (5,), (5,)),
    ],
)
def test_device_arrays_that_fit(type_name, dtype, shape, elements):
    assert element_shape("k: x", pointer(type_name), np.dtype(dtype), shape) == elements


@pytest.mark.parametrize(
    ("type_name", "dtype", "message"),
    [
        ("float", "f8", " is float64. Pass x.astype(np.float32)."),
        (
            "float3",
            "f4",
            " has 3 lanes, and the device stores these vectors in 4. Make it with shape (5, 4).",
        ),
        (
            "Tagged",
            PACKED,
            "'s layout differs from the device's, and it cannot be converted there. "
            f"Make it with {FROM_PARAM}",
        ),
    ],
)
def test_device_arrays_that_do_not_fit(type_name, dtype, message):
    with pytest.raises(ArgumentError) as caught:
        element_shape("k: x", pointer(type_name), np.dtype(dtype), (5, 3))
    assert str(caught.value) == f'k: x is "global {type_name} *", but the device array{message}'
