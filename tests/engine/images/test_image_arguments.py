from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import cllab
from cllab.engine.devices.selection import active_backend
from tests.refusals import refusal
from tests.shells import fresh_shell

DTYPES = {
    "UNORM_INT8": np.uint8,
    "UNORM_INT16": np.uint16,
    "SNORM_INT8": np.int8,
    "SNORM_INT16": np.int16,
    "UNSIGNED_INT8": np.uint8,
    "UNSIGNED_INT16": np.uint16,
    "UNSIGNED_INT32": np.uint32,
    "SIGNED_INT8": np.int8,
    "SIGNED_INT16": np.int16,
    "SIGNED_INT32": np.int32,
    "HALF_FLOAT": np.float16,
    "FLOAT": np.float32,
}


def seen_by(kernel, img):
    """The four lanes that the kernel reads for each pixel."""
    seen = np.zeros((*img.shape[:2], 4), kernel.params[1].dtype.base)
    kernel.over(*img.shape[1::-1])(img, seen)
    return seen


def complaint(kernel, *args):
    return refusal(cllab.ArgumentError, kernel.over(1, 1), *args).splitlines()[0]


@pytest.mark.parametrize("make", [np.array, cllab.image])
@pytest.mark.parametrize("channels", [np.s_[:], 0])
def test_rgb_and_grey_photos_come_back_as_they_went(kernels, rgb, make, channels):
    photo = rgb[..., channels]
    result = make(0 * photo)
    kernels.invert(make(photo), result)
    np.testing.assert_array_equal(np.asarray(result), 255 - photo, strict=True)


def test_uint8_pixels_suit_each_kernel_in_turn(kernels, rgb, device):
    img, opaque = cllab.image(rgb), np.dstack([rgb, np.full((5, 7), 255)])
    in_use = device.memory_in_use
    for given in (rgb, img, img):
        np.testing.assert_allclose(seen_by(kernels.floats, given), opaque / 255, atol=1e-6)
        np.testing.assert_array_equal(seen_by(kernels.uints, given), opaque)
    assert device.memory_in_use <= in_use
    with cllab.profile() as profile:
        seen_by(kernels.uints, img)
    assert "copy" not in [span.kind for span in profile.spans]


def test_channel_types_alternate_on_a_stream(kernels, rgb):
    first, second = cllab.image(rgb), cllab.image(0 * rgb)
    with cllab.Stream() as stream:
        for _ in range(3):
            kernels.mirror.over(first, stream=stream)(first, second)
            kernels.invert.over(first, stream=stream)(second, first)
    np.testing.assert_array_equal(first.numpy(), 255 - rgb[:, ::-1])


def test_a_recording_takes_images_of_one_channel_type(kernels, rgb):
    rgb = rgb[..., [0, 1, 2, 0]]
    first, second = cllab.image(rgb), cllab.image(0 * rgb)
    with cllab.record() as step:
        kernels.mirror.over(first)(first, second)
    kernels.invert(first, first)
    step.replay()
    np.testing.assert_array_equal(second.numpy(), 255 - rgb[:, ::-1])
    with step:
        kernels.invert(second, first)
    with pytest.raises(cllab.ArgumentError, match="read as floats by every launch or as integers"):
        step.replay()


@pytest.mark.parametrize("channel_type", DTYPES)
def test_every_channel_type_that_the_device_lists(kernels, device, rng, channel_type):
    dtype, listed = DTYPES[channel_type], device.info.images.formats["image2d_t"]
    kind = {"UNSIGNED": "ui", "SIGNED": "i"}.get(channel_type.split("_")[0], "f")
    reader = {"f": kernels.floats, "i": kernels.ints, "ui": kernels.uints}[kind]
    scale = np.iinfo(dtype).max if "NORM" in channel_type else 1
    for order in ("R", "RG", "RGBA"):
        if (order, channel_type) not in listed["write_only"]:
            continue
        pixels = rng.integers(0 if channel_type[0] == "U" else -127, 128, (3, 5, len(order)))
        pixels = pixels.astype(dtype)
        img = cllab.image(pixels, format=(order, channel_type))
        seen = seen_by(reader, img)[..., : len(order)]
        np.testing.assert_allclose(seen, pixels / scale, atol=1e-6)
        copied = np.zeros_like(pixels)
        kernels.kernels[f"copy{kind}"].over(img)(img, cllab.out(copied))
        np.testing.assert_array_equal(copied, pixels)


def test_a_named_order_says_how_the_array_is_read(kernels, rng):
    bgra = rng.integers(0, 256, (3, 5, 4), np.uint8)
    img = cllab.image(bgra, format=("BGRA", "UNORM_INT8"))
    np.testing.assert_allclose(
        seen_by(kernels.floats, img), bgra[..., [2, 1, 0, 3]] / 255, atol=1e-6
    )
    np.testing.assert_array_equal(img.numpy(), bgra)


@pytest.mark.parametrize(
    ("kind", "shape"), [("1d", (6, 4)), ("1d_array", (3, 6)), ("2d_array", (2, 3, 6, 3))]
)
def test_other_image_types(kernels, rng, kind, shape):
    pixels, kernel = rng.random(shape, np.float32), kernels.kernels[f"copy_{kind}"]
    img, host = cllab.image(shape=shape, kind=kind), np.zeros_like(pixels)
    kernel.over(img)(pixels, img)
    kernel.over(img)(img, host)
    np.testing.assert_array_equal(host, pixels)


def test_volumes_stacks_and_layers_stand_in_for_each_other(kernels, rng):
    pixels = rng.random((2, 3, 6, 4), np.float32)
    stack = cllab.image(pixels, kind="2d_array")
    for given in (pixels, cllab.image(pixels), stack):
        seen = np.zeros_like(pixels)
        kernels.voxels.over(stack)(given, seen)
        np.testing.assert_array_equal(seen, pixels)
    np.testing.assert_array_equal(seen_by(kernels.floats, stack[1]), pixels[1])


def test_views_are_arguments(kernels, rgb):
    img, expected = cllab.image(rgb), rgb.copy()
    kernels.invert(img[:2, :3], img[3:, 4:])
    expected[3:, 4:] = 255 - expected[:2, :3]
    kernels.invert(img[..., 0], img[..., 2])
    expected[..., 2] = 255 - expected[..., 0]
    np.testing.assert_array_equal(img.numpy(), expected)
    for view in (img[::-1], cllab.image(cllab.array(rgb))):
        assert (seen_by(kernels.uints, view)[..., 3] == 255).all()


@pytest.mark.parametrize("make", [np.array, cllab.image])
def test_a_kernel_reads_the_old_pixels_of_an_image_that_it_writes(kernels, rgb, make):
    img = make(rgb)
    for expected in (rgb[:, ::-1], rgb):
        kernels.mirror.over(img)(img, img)
        np.testing.assert_array_equal(np.asarray(img), expected)
    assert complaint(kernels.pair, img, img[1:]) == (
        "pair: a and b overlap in memory, and both are written. Give each its own image."
    )


def test_pixels_that_are_not_written_keep_their_values(kernels, rgb):
    result = rgb.copy()
    kernels.invert.over(2, 1)(rgb, result)
    rgb[:1, :2] = 255 - rgb[:1, :2]
    np.testing.assert_array_equal(result, rgb)


def test_photos_lists_and_pinned_arrays_are_inputs(kernels, rgb, tmp_path):
    photo = PIL.Image.fromarray(rgb)
    photo.save(tmp_path / "photo.png")
    for given in (photo, tmp_path / "photo.png", (rgb / 255).tolist()):
        result = cllab.pinned((5, 7, 4), np.uint8)
        kernels.copyf.over(7, 5)(given, result)
        np.testing.assert_array_equal(result[..., :3], rgb)


def test_read_write_images(device, rgb):
    source = """
    kernel void bump(read_write image2d_t img) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(img, at, read_imageui(img, at) / 2);
    }"""
    if device.info.images.max_args["read_write"]:
        result = rgb.copy()
        cllab.compile(source, options="-cl-std=CL3.0").bump(result)
        np.testing.assert_array_equal(result, rgb // 2)
    else:
        with pytest.raises((cllab.BuildError, cllab.ArgumentError)):
            cllab.compile(source, options="-cl-std=CL2.0").bump(rgb)


def test_a_failed_launch_changes_no_numpy_array(kernels, rgb):
    given = rgb.copy()
    with pytest.raises(cllab.KernelFault):
        kernels.stray.over(given)(given, np.zeros(4, np.int32), 4)
    np.testing.assert_array_equal(given, rgb)


def test_a_crash_loses_images_but_not_samplers(kernels, rgb):
    img, given, how, y = cllab.image(rgb), rgb.copy(), cllab.sampler(), np.zeros(1, np.uint32)
    kernels.sample_whole.over(1)(img, how, y)
    with pytest.raises(cllab.KernelFault):
        kernels.stray.over(given)(given, np.zeros(4, np.int32), 1 << 44)
    np.testing.assert_array_equal(given, rgb)
    assert repr(img) == "<Image 2d (5, 7, 3) uint8, lost>"
    with fresh_shell() as shell:
        shell.ns["img"] = img
        assert shell.run("display(img)").text == repr(img)
    with pytest.raises(cllab.DataLost) as error:
        kernels.sample_whole.over(1)(img, how, y)
    assert str(error.value) == (
        "sample_whole: src was lost when stray crashed. Make it again; numpy arrays survive that."
    )
    kernels.sample_whole.over(1)(255 - rgb, how, y)
    assert y[0] == 255 - rgb[0, 0, 0]


def test_what_does_not_fit_an_image_parameter(kernels, rgb):
    def problem(src):
        message = complaint(kernels.floats, src, np.zeros((1, 4), np.float32))
        return message.removeprefix('floats: src is "read_only image2d_t", but ')

    assert problem(rgb / 255) == "no image holds float64 pixels. Pass src.astype(np.float32)."
    assert problem(rgb > 0) == "no image holds bool pixels. Pass src.astype(np.uint8)."
    assert problem(rgb.astype(np.int32)) == (
        "its pixels are int32, which read/write_imagef would garble. Use read/write_imagei, or "
        "pass src.astype(np.float32)."
    )
    assert problem(cllab.image(rgb[..., 0], format=("R", "UNSIGNED_INT8"))) == (
        "the image's format is ('R', 'UNSIGNED_INT8'), which read/write_imagef would garble. Use "
        "read/write_imageui, or make the image in another format."
    )
    assert problem(rgb.T) == (
        "the array has shape (3, 7, 5). Pass shape (height, width), or (height, width, channels) "
        "with 1 to 4 channels."
    )
    assert problem(rgb[:0]) == "the array has shape (0, 7, 3). An image needs at least one pixel."
    assert problem(cllab.image(rgb, kind="3d")) == (
        'the image is 3d, with shape (5, 7, 3). Make it with cllab.image(..., kind="2d").'
    )
    assert problem(None) == "it was given None. Pass a numpy array, or cllab.image(...)."
    bytes_ = cllab.array(rgb)
    kernels.untyped.over(1)(bytes_)
    assert problem(bytes_) == "it was given a device array. Pass cllab.image(src)."


def test_outputs_that_cannot_take_results(kernels, rgb):
    start = 'invert: dst is "write_only image2d_t", but '
    assert complaint(kernels.invert, rgb, PIL.Image.fromarray(rgb)) == (
        f"{start}a file or PIL image cannot take results. Pass cllab.image(dst)."
    )
    rgb.flags.writeable = False
    assert complaint(kernels.invert, rgb, rgb) == f"{start}the array is read-only. Pass dst.copy()."


def test_an_image_is_not_a_pointer(kernels, rgb):
    assert complaint(kernels.floats, rgb, cllab.image(rgb)) == (
        'floats: seen is "global float4 *", but it was given an image. Declare it image2d_t, or '
        "pass seen.numpy()."
    )


def test_a_kernel_that_reads_both_ways_needs_a_named_format(kernels):
    pixels, seen = np.full((1, 1), 51, np.uint8), np.zeros(1, np.float32)
    assert complaint(kernels.either, pixels, seen) == (
        'either: src is "read_only image2d_t", but the kernel may use read/write_imagef or '
        "read/write_imageui on it, and uint8 pixels suit one at a time. Use one, or choose with "
        "cllab.image(src, format=('R', 'UNORM_INT8'))."
    )
    for channel_type, expected in (("UNORM_INT8", 0.2), ("UNSIGNED_INT8", 51)):
        kernels.either.over(1, 1)(cllab.image(pixels, format=("R", channel_type)), seen)
        assert seen[0] == pytest.approx(expected)


def test_more_images_than_the_device_allows(kernels, device, rgb, monkeypatch):
    info = device.info
    limits = replace(info.images, max_args={**info.images.max_args, "write_only": 1})
    monkeypatch.setattr(active_backend().session(), "info", replace(info, images=limits))
    with pytest.raises(cllab.LaunchError) as error:
        kernels.pair.over(rgb)(rgb, rgb.copy())
    assert str(error.value) == (
        f"pair takes 2 write_only images, but {device.name} allows 1. Use fewer, or an image array."
    )


def test_a_cell_makes_and_shows_a_missing_image(shell):
    cell = """
        %%clkernel --over {} --show img
        kernel void paint(write_only image2d_t img) {{
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(img, at, (uint4)(100 * at.x, at.y, 0, 255));
        }}"""
    for width in (3, 6):
        assert len(shell.run(cell.format(f"{width},2")).pictures) == 1
        assert shell.ns["img"].shape == (2, width, 4)
    assert shell.ns["img"][1, 5].tolist() == [500, 1, 0, 255]
    assert str(shell.attempt(cell.format(8)).error) == (
        'paint: img is "write_only image2d_t", but a range of 8 gives no shape to make it in. '
        "Give the range as width,height, or define img first."
    )
