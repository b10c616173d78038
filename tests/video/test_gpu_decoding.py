"""GPU decoding. Its arithmetic and its fall-back run anywhere; the decoder itself needs a GPU."""

from contextlib import nullcontext

import numpy as np
import pytest

av = pytest.importorskip("av")

from gpu_bgs.backends import gpu_count, to_host  # noqa: E402
from gpu_bgs.video.nvdec import planes_to_bgr  # noqa: E402
from gpu_bgs.video.pictures import Converter  # noqa: E402
from gpu_bgs.video.sources import open_source  # noqa: E402
from tests.video.footage import COUNT, encode, scene  # noqa: E402


def levels_apart(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(float) - theirs) * 255 / np.iinfo(ours.dtype).max


@pytest.mark.parametrize("colorspace", [1, 2, 5, 9])
@pytest.mark.parametrize("color_range", [0, 1, 2])
@pytest.mark.parametrize(("planar", "interleaved"), [("yuv420p", "nv12"), ("yuv420p10le", "p010le")])
def test_colours_match_the_cpu_decoders(planar, interleaved, color_range, colorspace):
    # Wide patches, because the two ways interpolate chroma differently at an edge.
    colours = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    colours[0, :2] = [[0], [255]]
    picture = av.VideoFrame.from_ndarray(colours.repeat(16, 0).repeat(16, 1), "bgr24").reformat(format=planar)
    picture.color_range, picture.colorspace = color_range, colorspace
    luma, chroma = (np.from_dlpack(Plane(plane)) for plane in picture.reformat(format=interleaved).planes)
    apart = levels_apart(planes_to_bgr(np, luma, chroma, picture), Converter()(picture))
    assert apart[8::16, 8::16].max() <= 3


class Plane:
    """Adapts a plane to NumPy, which passes arguments that PyAV's `__dlpack__` lacks."""

    def __init__(self, plane):
        self.__dlpack_device__, self._plane = plane.__dlpack_device__, plane

    def __dlpack__(self, **arguments):
        return self._plane.__dlpack__()


@pytest.mark.parametrize("name", ["turned-90.mp4", "turned-270.mp4"])
def test_rotation_matches_the_cpu_decoders(video, name):
    with av.open(video(name)) as container:
        picture = next(container.decode(video=0))
    luma, chroma = (np.from_dlpack(Plane(plane)) for plane in picture.reformat(format="nv12").planes)
    assert levels_apart(planes_to_bgr(np, luma, chroma, picture), Converter()(picture)).max() <= 3


def test_a_gpu_that_is_not_there_leaves_it_to_the_cpu(video, caplog):
    with open_source(video("plain.mp4"), device="cuda:99") as source:
        assert len(list(source)) == COUNT
    assert source.decoder == "cpu" and "decoded on the CPU" in caplog.text


@pytest.mark.parametrize("good_frames", [0, 1, 25])
def test_a_gpu_that_fails_midway_loses_and_repeats_no_frame(video, monkeypatch, good_frames):
    class FailingDecoder:
        hwaccel, current, left = None, nullcontext, good_frames

        def convert(self, picture):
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


@pytest.mark.skipif(not gpu_count(), reason="needs an NVIDIA GPU")
def test_the_gpu_decodes_what_the_cpu_does(tmp_path):
    path = encode(tmp_path / "large-enough.mp4", scene(320, 240))
    with open_source(path, device="cuda:0") as source, open_source(path) as plain:
        for ours, theirs in zip(source, plain, strict=True):
            assert not isinstance(ours.image, np.ndarray) and ours.time == theirs.time
            assert levels_apart(to_host(ours.image), theirs.image).max() <= 3
        assert source.decoder == "cuda:0"
