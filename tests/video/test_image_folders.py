"""Still images, and folders of them as people really keep them."""

import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from gpu_bgs.errors import InputError
from gpu_bgs.video.sources import open_source
from gpu_bgs.video.stills import read_image, write_image
from tests.video.footage import save_images, scene, with_exif_rotation


def flat(level):
    return np.full((8, 12, 3), level, np.uint8)


def test_natural_order_across_kinds_and_letter_case_without_strays(tmp_path):
    folder = tmp_path / "caméra n° 1"
    names = ["shot 1.jpg", "Shot 2.PNG", "shot 3.tif", "SHOT 10.JPEG", "shot 11.bmp", "shot 100.webp"]
    for level, name in enumerate(names):
        save_images(folder, [flat(40 * level)], name)
    for stray in [".DS_Store", "._shot 1.jpg", "Thumbs.db", "notes.txt"]:
        (folder / stray).write_text("stray")
    (folder / "more.png").mkdir()
    with open_source(folder, fps=2) as source:
        seen = [(frame.number, frame.time, round(frame.image.mean() / 40)) for frame in source]
    assert seen == [(index + 1, index / 2, index) for index in range(6)]
    assert not source.problems


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_an_unreadable_image_is_reported_and_keeps_its_number(tmp_path, suffix, kept):
    bad = save_images(tmp_path, scene()[:3], "{}" + suffix) / f"2{suffix}"
    bad.write_bytes(bad.read_bytes()[: int(bad.stat().st_size * kept)])
    with open_source(tmp_path) as source:
        assert [frame.number for frame in source] == [1, 3]
    assert bad.name in source.problems[0]


def test_a_folder_with_no_readable_image_is_refused(tmp_path):
    with pytest.raises(InputError, match="no images"):
        open_source(tmp_path)
    (tmp_path / "1.png").write_text("Not a picture.")
    with pytest.raises(InputError, match="None of the images"):
        list(open_source(tmp_path))


def test_grey_colour_and_alpha_in_one_folder_agree(tmp_path):
    save_images(tmp_path, [flat(90), flat(90)[..., 0], np.dstack([flat(90), flat(7)[..., 0]])])
    assert [np.array_equal(frame.image, flat(90)) for frame in open_source(tmp_path)] == [True] * 3


def test_a_stretch_of_a_folder(tmp_path):
    save_images(tmp_path, [flat(0)] * 9)
    assert [frame.number for frame in open_source(tmp_path, fps=10, start=0.3, end=0.6)] == [4, 5, 6]


def dated(folder, clocks, suffix=".jpg"):
    for number, clock in enumerate(clocks):
        exif = Image.Exif()
        if clock:
            exif[0x8769] = dict(zip([0x9003, 0x9291], f"2024:06:{clock}".split("."), strict=False))
        Image.fromarray(flat(0)).save(folder / f"{number}{suffix}", exif=exif.tobytes())
    return folder


@pytest.mark.parametrize(
    ("clocks", "times"),
    [
        (["01 23:59:30", "02 00:00:00", "02 01:00:00"], [0, 30, 3630]),
        (["01 10:00:00.25", "01 10:00:00.500", "01 10:00:02"], [0, 0.25, 1.75]),
        (["01 10:00:00", "01 10:00:00", "01 10:00:09"], [0, 0.5, 9]),  # a burst
        (["01 10:00:00", None, "01 10:01:00", "00 00:00:00"], [0, 1, 60, 61]),
        (["01 10:00:00", "01 09:00:00", "01 09:00:10"], [0, 1, 11]),  # the clock was set back
        (["01 00:00:00"] * 3, [0, 1, 2]),  # or never set
        ([None] * 3, [0, 1, 2]),
    ],
)
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_stills_take_their_times_from_exif(tmp_path, clocks, times, suffix):
    assert [frame.time for frame in open_source(dated(tmp_path, clocks, suffix))] == times
    assert [frame.time for frame in open_source(tmp_path, fps=4)][:2] == [0, 0.25]


def test_with_no_times_one_picture_is_an_event(tmp_path, command):
    folder = save_images(tmp_path / "card", [*scene()[:12], scene()[40], *scene()[12:18]], "{}.jpg")
    assert [event["frame"] for event in command("detect", folder).events("motion_start")] == [13]


@pytest.mark.parametrize("keep_alpha", [False, True])
def test_exif_rotation(tmp_path, keep_alpha):
    (tmp_path / "phone.jpg").write_bytes(with_exif_rotation(scene()[40]))
    assert cv2.absdiff(read_image(tmp_path / "phone.jpg", keep_alpha=keep_alpha), scene()[40]).mean() < 3


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize(
    ("suffix", "dtype"), [(".png", "u1"), (".png", "u2"), (".TIF", "u1"), (".tiff", "u2")]
)
def test_images_come_back_as_written(tmp_path, suffix, dtype, channels):
    image = np.random.default_rng(0).integers(0, 256 ** int(dtype[1]), (5, 7, *channels)).astype(dtype)
    path = tmp_path / f"été 1{suffix}"
    write_image(path, image)
    assert np.array_equal(read_image(path, keep_alpha=True), image)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["deep.jpg", "deep.xyz"])
def test_depth_is_never_dropped_silently(tmp_path, name):
    with pytest.raises(InputError, match=r"uint16.*\.png"):
        write_image(tmp_path / name, np.zeros((4, 4), np.uint16))


def claiming(suffix, side):
    data = bytearray(cv2.imencode(suffix, flat(0))[1])
    if suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif suffix == ".bmp":
        struct.pack_into("<ii", data, 18, side, -side)
    else:
        first_tag = struct.unpack_from("<I", data, 4)[0] + 2
        for tag in (first_tag, first_tag + 12):
            struct.pack_into("<H", data, tag + 8, side)
    return data


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
def test_an_enormous_image_is_refused_before_it_is_decoded(tmp_path, monkeypatch, suffix):
    (tmp_path / f"huge{suffix}").write_bytes(claiming(suffix, 30000))
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="30000 x 30000"):
        read_image(tmp_path / f"huge{suffix}")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_stored_as_a_negative_comes_as_it_is_shown(tmp_path, dtype):
    shown = np.arange(48, dtype=dtype).reshape(6, 8)
    tifffile.imwrite(tmp_path / "film.tif", ~shown, photometric="miniswhite")
    np.testing.assert_array_equal(read_image(tmp_path / "film.tif"), shown)


def test_a_tiffs_preview_is_passed_over(tmp_path):
    image = np.arange(48, dtype=np.uint16).reshape(6, 8)
    with tifffile.TiffWriter(tmp_path / "scan.tif") as tiff:
        tiff.write(image)
        tiff.write(image[::2, ::2], subfiletype=1)
    np.testing.assert_array_equal(read_image(tmp_path / "scan.tif"), image)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"photometric": "minisblack"}, "several images"),
        ({"photometric": "rgb", "planarconfig": "separate"}, "separate planes"),
    ],
)
def test_a_tiff_that_would_be_misread_is_refused(tmp_path, tags, cause):
    tifffile.imwrite(tmp_path / "deep.tif", np.zeros((3, 6, 8), np.uint16), **tags)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / "deep.tif")
