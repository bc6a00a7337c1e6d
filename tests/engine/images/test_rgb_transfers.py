"""Large RGB arrays are padded by the device, and must behave as small ones do."""

import numpy as np
import pytest

import cllab
from cllab.engine.images import rgb_transfers

equal = np.testing.assert_array_equal


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(rgb_transfers, "MIN_PIXELS", 1)


def test_a_photo_travels_as_three_channels(kernels, rng, each_transfer_path):
    photo = rng.integers(0, 256, (2161, 2591, 3), np.uint8)  # enough for the ring
    inverted = np.zeros_like(photo)
    with cllab.profile() as profile:
        kernels.invert(photo, cllab.out(inverted))
    assert np.array_equal(inverted, 255 - photo)
    for kind in ("upload", "download"):
        assert sum(span.nbytes for span in profile.spans if span.kind == kind) == photo.nbytes


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "f2", "u4", "i4", "f4"])
def test_every_channel_type_keeps_its_bits(device, all_large, rng, dtype):
    pixels = rng.integers(0, 256, (19, 17, 3 * np.dtype(dtype).itemsize), np.uint8).view(dtype)
    assert cllab.image(pixels).numpy().tobytes() == pixels.tobytes()


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "f2", "f4"])
def test_a_kernel_reads_opaque(kernels, device, all_large, rgb, dtype):
    formats = device.info.images.formats["image2d_t"]["read_only"]
    if dtype == "i1" and ("RGBA", "SNORM_INT8") not in formats:
        pytest.skip("the device has no such images")
    seen = np.zeros((*rgb.shape[:2], 4), np.float32)
    kernels.floats.over(rgb)(rgb.astype(dtype), seen)
    equal(seen[..., 3], 1)


def test_any_part_is_written_and_read_as_in_numpy(device, all_large, rng):
    model = rng.integers(0, 256, (4, 9, 11, 3), np.uint8)
    image = cllab.image(model, kind="2d_array")
    parts = [
        np.s_[1],
        np.s_[1:3, 2:, :5],
        np.s_[:, 3],
        np.s_[2, 4],
        np.s_[:, ::2],
        np.s_[..., ::-1],
    ]
    for _ in range(40):
        written, read = (parts[at] for at in rng.integers(len(parts), size=2))
        values = rng.integers(0, 256, model.shape, np.uint8)[written]
        image[written] = model[written] = values
        equal(image[read].numpy(), model[read])


@pytest.mark.parametrize("make", [np.zeros, cllab.pinned])
def test_results_reach_a_crop_in_order_on_a_stream(kernels, all_large, rgb, make):
    whole, again = make((9, 9, 3), np.uint8), make(rgb.shape, np.uint8)
    whole[:] = 7
    expected, crop = whole.copy(), np.s_[2:7, 1:8]
    expected[crop] = 255 - rgb
    with cllab.Stream() as stream:
        kernels.invert.over(rgb, stream=stream)(rgb, whole[crop])
        kernels.invert.over(rgb, stream=stream)(whole[crop], again)
    equal(whole, expected)
    equal(again, rgb)


def test_a_failed_launch_changes_no_pixel(kernels, all_large, rgb, each_transfer_path):
    pixels = rgb.copy()
    with pytest.raises(cllab.KernelFault, match="Numpy arrays are unchanged"):
        kernels.stray.over(pixels)(pixels, np.zeros(4, np.int32), 4)
    equal(pixels, rgb)
