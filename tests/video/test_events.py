import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs.events import EventTracker, to_json_line
from gpu_bgs.options import Options


def track(script, fps=10, **options):
    """One character per frame: `m` motion, `l` light, `b` both, `s` skipped, `.` nothing."""
    tracker = EventTracker("door", Options(**options))
    events = []
    for index, mark in enumerate(script):
        boxes = np.array([[index, 2, 3, 4]] if mark in "mbs" else [], np.int32).reshape(-1, 4)
        found = SimpleNamespace(boxes=boxes, zones=("gate",), light_changed=mark in "lb", skipped=mark == "s")
        events += tracker.update(found, index / fps, index + 1)
    return events + tracker.finish()


def outline(events):
    return [(event["type"], event["time"]) for event in events]


def test_the_lines_of_one_passage():
    lines = [json.loads(to_json_line(event)) for event in track("....." + "m" * 15 + "." * 30)]
    common = {"camera": "door", "zones": ["gate"]}
    assert lines == [
        common | {"type": "motion_start", "time": 0.5, "frame": 6, "boxes": [[5, 2, 3, 4]]},
        common | {"type": "motion_update", "time": 1.5, "frame": 16, "boxes": [[15, 2, 3, 4]]},
        {"camera": "door", "type": "motion_end", "time": 1.9, "start": 0.5, "duration": 1.4},
    ]


def test_flicker_shorter_than_min_duration_is_no_event():
    assert track("..m..m.m...") == track(".mmmmm.mmmmm.", min_duration=0.5) == track("mssss.") == []


def test_flicker_does_not_prolong_an_event():
    assert outline(track("mmm" + "........m" * 5)) == [("motion_start", 0), ("motion_end", 0.2)]


def test_one_frame_of_a_slow_camera_is_an_event():
    assert outline(track("..m..", fps=1)) == [("motion_start", 2), ("motion_end", 2)]


@pytest.mark.parametrize(("pause", "passages"), [(19, 1), (20, 2)])
def test_event_gap_of_quiet_ends_an_event(pause, passages):
    kinds = [event["type"] for event in track("mm" + "." * pause + "mm")]
    assert kinds.count("motion_start") == kinds.count("motion_end") == passages


def test_updates_come_each_second_without_drift():
    times = [event["time"] for event in track("m" * 3000, fps=29.97) if event["type"] == "motion_update"]
    assert times == pytest.approx(range(1, 101), abs=1 / 29.97)


def test_a_ramp_of_light_is_one_event_even_with_pauses():
    ramps = "..." + "l" * 30 + "....l.l" + "." * 15 + "ll"
    assert outline(track(ramps)) == [("light_change", 0.3), ("light_change", 5.5)]


def test_a_ramp_on_a_slow_camera_is_one_event():
    assert outline(track(".llll..", fps=0.5)) == [("light_change", 2)]


def test_light_does_not_interrupt_motion():
    assert outline(track("mmmbbmmm")) == [("motion_start", 0), ("light_change", 0.3), ("motion_end", 0.7)]


@settings(derandomize=True, deadline=None)
@given(st.text("m.lbs", max_size=200), st.sampled_from([0.5, 5, 30]), st.floats(0, 3), st.floats(0, 3))
def test_motion_events_nest_and_keep_time(script, fps, min_duration, event_gap):
    events = track(script, fps, min_duration=min_duration, event_gap=event_gap)
    motion = [event for event in events if event["type"] != "light_change"]
    assert [event["time"] for event in motion] == sorted(event["time"] for event in motion)
    start = None
    for event in motion:
        assert (start is None) == (event["type"] == "motion_start")
        if event["type"] == "motion_start":
            start = event["time"]
        elif event["type"] == "motion_end":
            assert event["start"] == start and event["duration"] == pytest.approx(event["time"] - start)
            start = None
    assert start is None
