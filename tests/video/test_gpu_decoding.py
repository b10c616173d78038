"""GPU decoding. Its arithmetic and its fall-back run anywhere; the decoder itself needs a GPU."""

import ctypes
from contextlib import nullcontext

import numpy as np
import pytest

av = pytest.importorskip("av")

from gpu_bgs.backends import get_backend, to_host  # noqa: E402
from gpu_bgs.pixels.reading import convert, upload  # noqa: E402
from gpu_bgs.video.pictures import Converter, host_planes  # noqa: E402
from gpu_bgs.video.sources import open_source  # noqa: E402
from tests.conftest import why_unavailable  # noqa: E402
from tests.video.footage import COUNT, encode, scene  # noqa: E402


def levels_apart(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(float) - theirs) * 255 / np.iinfo(ours.dtype).max


def by_the_kernel(name, picture):
    backend = get_backend(name)
    with backend.scope():
        planes = upload(host_planes(picture).checked(backend), backend)
        image = backend.xp.empty(planes.shape, planes.dtype)
        backend.run([[convert(planes, image)]])
        return to_host(image)


@pytest.mark.parametrize(("planar", "interleaved"), [("yuv420p", "nv12"), ("yuv420p10le", "p010le")])
def test_colours_match_the_cpu_decoders(backend, planar, interleaved):
    # Wide patches, because the two ways interpolate chroma differently at an edge.
    colours = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    colours[0, :2] = [[0], [255]]
    picture = av.VideoFrame.from_ndarray(colours.repeat(16, 0).repeat(16, 1), "bgr24").reformat(format=planar)
    for picture.color_range in (0, 1, 2):
        for picture.colorspace in (1, 2, 4, 5, 7, 9):
            for layout in (picture, picture.reformat(format=interleaved)):
                assert (
                    levels_apart(by_the_kernel(backend, layout), Converter()(picture))[8::16, 8::16].max()
                    <= 3
                )


@pytest.mark.parametrize("name", ["turned-90.mp4", "turned-180.mov", "turned-270.mp4"])
def test_rotation_matches_the_cpu_decoders(backend, video, name):
    with av.open(video(name)) as container:
        picture = next(container.decode(video=0))
    assert levels_apart(by_the_kernel(backend, picture), Converter()(picture)).max() <= 3


def test_a_gpu_that_is_not_there_leaves_it_to_the_cpu(video, caplog):
    with open_source(video("plain.mp4"), device="cuda:99") as source:
        assert len(list(source)) == COUNT
    assert source.decoder == "cpu" and "decoded on the CPU" in caplog.text


def test_a_missing_decoding_library_is_named(video, caplog, monkeypatch):
    monkeypatch.setattr("gpu_bgs.video.nvdec.get_backend", lambda device: None)
    load = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name: load(f"/nowhere/{name}"))
    with open_source(video("plain.mp4"), device="cuda:0") as source:
        assert source.decoder == "cpu" and "libnvcuvid.so.1 is missing" in caplog.text


@pytest.mark.parametrize("good_frames", [0, 1, 25])
def test_a_gpu_that_fails_midway_loses_and_repeats_no_frame(video, monkeypatch, good_frames):
    class FailingDecoder:
        hwaccel, current, left, to_bgr = None, nullcontext, good_frames, staticmethod(np.asarray)

        def planes(self, picture, width, height):
            self.left -= 1
            if self.left < 0:
                raise MemoryError("out of device memory")
            return Converter()(picture)

    monkeypatch.setattr("gpu_bgs.video.decoding.GpuDecoder", lambda device: FailingDecoder())
    with open_source(video("plain.mp4"), device="cuda:0") as source, open_source(video("plain.mp4")) as plain:
        assert source.decoder == "cuda:0"
        for ours, theirs in zip(source, plain, strict=True):
            assert (ours.number, ours.time) == (theirs.number, theirs.time)
            assert np.array_equal(ours.image, theirs.image)
        assert source.decoder == "cpu"


@pytest.mark.gpu
def test_the_gpu_decodes_every_frame_and_keeps_it(tmp_path):
    """`benchmarks/gpu_decoding.py` compares the pictures with the CPU's."""
    if reason := why_unavailable("cuda"):
        pytest.skip(reason)
    path = encode(tmp_path / "large-enough.mp4", scene(320, 240))
    with open_source(path, device="cuda:0") as source, open_source(path) as plain:
        for ours, theirs in zip(source, plain, strict=True):
            assert (ours.time, ours.pixels.shape) == (theirs.time, theirs.image.shape)
        assert source.decoder == "cuda:0" and not isinstance(ours.image, np.ndarray)
