import av
import numpy as np
import pytest

from gpu_bgs.video.clips import Span, cut_clips
from gpu_bgs.video.sources import open_source
from tests.video.footage import COLOUR_VIDEOS


def pictures(path):
    with open_source(path) as source:
        return [frame.image.tobytes() for frame in source]


@pytest.mark.parametrize("name", COLOUR_VIDEOS)
def test_clips_hold_the_very_pictures_of_their_spans(video, tmp_path, name):
    """Equal pixels show that nothing was encoded again. The spans overlap, and one passes the end."""
    spans = [(-1, 0.5), (2.5, 4.2), (3.4, 3.8), (5.5, 9)]
    paths = cut_clips(
        video(name), [Span(*span, tmp_path / f"clip.{index}") for index, span in enumerate(spans)]
    )
    whole = pictures(video(name))
    assert sorted(tmp_path.iterdir()) == paths
    for (start, end), path in zip(spans, paths, strict=True):
        clip = pictures(path)
        wanted = whole[max(0, round(start * 10)) : round(end * 10) + 1]
        assert b"".join(wanted) in b"".join(clip)
        assert len(clip) <= len(wanted) + 15


@pytest.mark.parametrize("name", ["sound-first.mp4", "telephone-sound.mov"])
def test_sound_comes_along_in_step(video, tmp_path, name):
    (path,) = cut_clips(video(name), [Span(2.5, 4, tmp_path / "clip")])
    with av.open(path) as clip:
        frames = list(clip.decode(audio=0))
        assert clip.streams.video[0].start_time == 0
    assert frames[0].time == pytest.approx(0, abs=0.15)
    assert sum(frame.samples for frame in frames) / 48000 == pytest.approx(2, abs=0.3)
    assert np.ptp(frames[2].to_ndarray()) > 0
