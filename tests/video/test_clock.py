"""When a recording was made."""

from datetime import UTC, datetime

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs.video.clock import Clock, recorded_at

LOCAL = datetime(2024, 5, 1, 14, 30, 5).timestamp()
GREENWICH = datetime(2024, 5, 1, 14, 30, 5, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ch01_20240501143005.mp4", LOCAL),
        ("NVR_ch1_main_20240501143005_20240501150000.dav", LOCAL),
        ("VID_20240501_143005123.mp4", LOCAL),
        ("door 2024-05-01T14-30-05.mkv", LOCAL),
        ("Recording 2024-05-01 at 2.30.05 PM.mov", LOCAL),
        ("2024-05-01/14.30.05-14.35.00[M].dav", LOCAL),
        ("20240501T143005Z.ts", GREENWICH),
        ("20241301143005.mp4", None),
        ("serial 99202405011430059.mp4", None),
        ("2024-05-01.mp4", None),
    ],
)
def test_names(name, expected, tmp_path):
    assert recorded_at(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("name", "tag", "expected"),
    [
        ("a.mp4", "2024-05-01T14:30:05Z", GREENWICH),
        ("a.mkv", "2024-05-01T16:30:05+02:00", GREENWICH),
        ("a.mp4", "1970-01-01T00:00:07Z", None),
        ("20240501_143005.mp4", "2025-01-01T00:00:00Z", LOCAL),
    ],
)
def test_tags(name, tag, expected, tmp_path):
    with av.open(tmp_path / name, "w") as container:
        container.metadata["creation_time"] = tag
        stream = container.add_stream("mpeg4", 10, width=64, height=48)
        container.mux(stream.encode(av.VideoFrame(64, 48, "yuv420p")) + stream.encode())
    assert recorded_at(tmp_path / name) == expected


@settings(derandomize=True, max_examples=50)
@given(st.floats(0, 59), st.floats(0, 3600))
def test_each_joined_file_keeps_its_own_clock(time, pause):
    clock = Clock([(0, LOCAL), (60, LOCAL + 60 + pause)])
    assert clock.at(time).timestamp() == pytest.approx(LOCAL + time, abs=1e-3)
    assert clock.at(60 + time).timestamp() == pytest.approx(LOCAL + 60 + pause + time, abs=1e-3)
