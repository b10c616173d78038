import errno
import io
import json
import os
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_bgs import BackgroundSubtractor, InputError, ModelFileError
from tests.core.scenes import FRAMES, ZONES, assert_same, clip, masks_of, subtractor


def trained(frames=8, backend="numpy", **options):
    masks_of(model := subtractor(backend=backend, **options), FRAMES[:frames])
    return model


def bytes_of(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def saved():
    return bytes_of(trained())


@pytest.mark.parametrize("frames", [0, 2, 10])
@pytest.mark.parametrize(
    "options", [{}, {"zones": ZONES, "max_fps": 2, "max_height": 50}], ids=["plain", "options"]
)
def test_a_loaded_model_gives_exactly_the_next_masks(backend, method, frames, options, tmp_path):
    model = trained(frames, backend, method=method, **options)
    model.save(tmp_path / "door é.model")
    assert [path.name for path in tmp_path.iterdir()] == ["door é.model"]
    copies = [
        BackgroundSubtractor.load(tmp_path / "door é.model", backend=backend),
        pickle.loads(pickle.dumps(model)),
    ]
    background, expected = model.getBackgroundImage(), masks_of(model, FRAMES[frames:])
    for copy in copies:
        assert (copy.options, copy.backend) == (model.options, model.backend)
        assert_same([copy.getBackgroundImage()], [background])
        assert_same(masks_of(copy, FRAMES[frames:]), expected)


def test_a_model_moves_between_backends(backend, method):
    for source, target in ((backend, "numpy"), ("numpy", backend)):
        model = trained(backend=source, method=method)
        masks = masks_of(BackgroundSubtractor.load(io.BytesIO(bytes_of(model)), backend=target), FRAMES[8:])
        assert masks[-1].any()
        assert np.not_equal(masks, masks_of(model, FRAMES[8:])).mean() < 0.002


@pytest.mark.parametrize(
    "file", ["1-adaptive.npz", "1-paper.npz", "1-adaptive.pickle", "2-adaptive.npz", "2-paper.npz"]
)
def test_a_stored_model_still_opens(backend, file):
    """The files hold the first six frames of `clip((64, 48))`, with the options below."""
    path = Path(__file__).with_name(f"version-{file}")
    name = path.stem.split("-")[-1]
    model = (
        pickle.loads(path.read_bytes())
        if path.suffix == ".pickle"
        else BackgroundSubtractor.load(path, backend=backend)
    )
    assert (model.options.method, model.options.max_height, model.options.zones) == (name, 24, ZONES)
    frames = clip((64, 48))
    assert np.median(np.abs(model.getBackgroundImage().astype(int) - frames[5])) < 8
    assert not model.apply(frames[5]).any()
    assert model.detect(frames[8]).zones


def test_a_version_1_model_keeps_the_object_that_it_held(backend):
    """The file holds the first nine frames of `clip((64, 48))`, in which somebody walks in."""
    model = BackgroundSubtractor.load(Path(__file__).with_name("version-1-holding.npz"), backend=backend)
    frames = clip((64, 48))
    assert np.percentile(np.abs(model.getBackgroundImage().astype(int) - frames[0]), 99) < 12
    assert all(len(model.detect(frames[8]).boxes) == 1 for _ in range(25))


def test_a_version_1_model_of_a_4k_camera_moves_to_finer_cells():
    """The file, compressed afterwards, holds three frames of the tiles below, in cells of 8 pixels."""
    model = BackgroundSubtractor.load(Path(__file__).with_name("version-1-4k.npz"))
    frame = np.tile(np.kron(np.uint8([[70, 150], [150, 110]]), np.ones((20, 20), np.uint8)), (54, 96))
    assert np.abs(model.getBackgroundImage().astype(int) - frame).max() < 5
    assert not model.apply(frame).any()
    frame[1000:1300, 2000:2150] = 20
    assert len(model.detect(frame).boxes) == 1


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_learns_what_a_wider_zone_adds(backend, version):
    path = Path(__file__).with_name(f"version-{version}-adaptive.npz")
    model, frames = BackgroundSubtractor.load(path, backend=backend, zones=None), clip((64, 48))
    found = [model.detect(frame) for frame in frames[:6]]
    assert not any(each.light_changed or each.mask.any() for each in found)
    assert model.getBackgroundImage().min() > 0


def test_mask_images_travel_with_the_model():
    mask = np.tri(30, 41, dtype=np.uint8) * 255
    model = trained(zones={"mask array": mask}, exclude=mask[::-1])
    assert pickle.loads(pickle.dumps(model)).options == model.options


def test_the_file_holds_no_pickle(saved):
    with np.load(io.BytesIO(saved), allow_pickle=False) as archive:
        assert all(archive[name].dtype != object for name in archive)
        assert json.loads(str(archive["header"]))["version"] == 2


def test_options_may_be_replaced_if_the_model_can_serve_them(saved):
    assert BackgroundSubtractor.load(io.BytesIO(saved), sensitivity=0.9).options.sensitivity == 0.9
    for options in ({"max_height": 20}, {"white": 100}):
        with pytest.raises(ModelFileError, match=next(iter(options))):
            BackgroundSubtractor.load(io.BytesIO(saved), **options)
    with pytest.raises(InputError, match="Did you mean 'fps'"):
        BackgroundSubtractor.load(io.BytesIO(saved), fsp=9)


def rewritten(saved, change):
    arrays = dict(np.load(io.BytesIO(saved)))
    header = json.loads(str(arrays.pop("header")))
    change(header, arrays)
    np.savez(file := io.BytesIO(), header=json.dumps(header), **arrays)
    return file.getvalue()


def archive_of(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def declaring(saved, shape):
    """The file with one more array, whose header alone is there."""
    with (
        zipfile.ZipFile(file := io.BytesIO(saved), "a") as archive,
        archive.open("state.x.npy", "w") as member,
    ):
        np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


def with_huge_zone(header, arrays):
    arrays["mask.0"] = np.ones(8, np.uint8)
    header["options"]["exclude"] = {"mask array": "mask.0", "shape": [10**6, 10**6]}


DAMAGE = {
    "NaN": lambda saved: rewritten(saved, lambda _, arrays: arrays["state.background"].put(5, np.nan)),
    "infinity": lambda saved: rewritten(saved, lambda _, arrays: arrays["state.scene"].put(0, np.inf)),
    "NaN time": lambda saved: rewritten(saved, lambda header, _: header["progress"].update(time=np.nan)),
    "huge array": lambda saved: declaring(saved, (10**7, 10**7)),
    "huge frame": lambda saved: rewritten(
        saved, lambda header, _: header["frame"].update(height=16384, width=16384)
    ),
    "huge zone": lambda saved: rewritten(saved, with_huge_zone),
    "empty": lambda saved: b"",
    "text": lambda saved: b"not a model",
    "cut short": lambda saved: saved[: len(saved) // 2],
    "another archive": lambda saved: archive_of(weights=np.zeros(3)),
    "a pickle": lambda saved: archive_of(header=np.array({}, object)),
    "no levels": lambda saved: rewritten(saved, lambda header, _: header.pop("levels")),
    "no options": lambda saved: rewritten(saved, lambda header, _: header.pop("options")),
    "wrong type": lambda saved: rewritten(saved, lambda header, _: header["frame"].update(dtype="text")),
    "wrong size": lambda saved: rewritten(saved, lambda header, _: header["frame"].update(height=0)),
    "wrong count": lambda saved: rewritten(saved, lambda header, _: header["progress"].update(learned="x")),
    "missing array": lambda saved: rewritten(saved, lambda _, arrays: arrays.popitem()),
    "short array": lambda saved: rewritten(
        saved, lambda _, arrays: arrays.update({"state.background": np.zeros(3, np.float32)})
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_refused_by_name_and_left_alone(saved, damage, tmp_path):
    (path := tmp_path / "door.npz").write_bytes(content := DAMAGE[damage](saved))
    with pytest.raises(ModelFileError, match=re.escape(str(path))):
        BackgroundSubtractor.load(path, backend="numpy")
    assert path.read_bytes() == content


@given(data=st.data())
def test_a_flipped_bit_is_refused_or_harmless(saved, data):
    place = data.draw(st.integers(0, len(saved) - 1) | st.integers(len(saved) - 800, len(saved) - 1))
    damaged = bytearray(saved)
    damaged[place] ^= 1 << data.draw(st.integers(0, 7))
    try:
        loaded = BackgroundSubtractor.load(io.BytesIO(damaged), backend="numpy")
    except ModelFileError:
        return
    assert_same(*(list(np.load(io.BytesIO(content)).values()) for content in (bytes_of(loaded), saved)))


def test_a_newer_file_asks_for_an_upgrade(saved, tmp_path):
    (tmp_path / "door.npz").write_bytes(
        rewritten(saved, lambda header, _: header.update(version=99, options=None))
    )
    with pytest.raises(ModelFileError, match=r"door\.npz has format version 99.*Upgrade"):
        BackgroundSubtractor.load(tmp_path / "door.npz")


def test_a_failed_save_keeps_the_earlier_file(saved, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "door.npz").write_bytes(saved)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*door\.npz"):
        trained(2).save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == saved
