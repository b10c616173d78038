"""The reader, the monitor and their sinks, on sources that are made here."""

import contextlib
import itertools
import threading
import time

import numpy as np
import pytest

from gpu_bgs.errors import InputError
from gpu_bgs.options import Options
from gpu_bgs.pipeline import reader
from gpu_bgs.pipeline.clock import LiveClock
from gpu_bgs.pipeline.group import MonitorGroup
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.sinks.queued import QueuedSink
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.video.frames import Frame, Source

WALL = np.random.default_rng(0).integers(60, 120, (48, 64), np.uint8)


class Wall(Source):
    name, fps = "wall", 10

    def __init__(self, frames, live=False):
        self._frames, self.is_live = frames, live

    def __iter__(self):
        return (Frame(index + 1, index / 10, WALL.copy) for index in range(self._frames))


class Keeping(Sink):
    def __init__(self, before=lambda: None):
        self.items, self._before = [], before

    def write(self, item):
        self._before()
        self.items.append(item)


def run(source, sinks, until=lambda monitor: monitor.state.finished, **options):
    settings = CameraSettings("wall", "wall", "wall", Options(**options))
    state, deadline = CameraState.begin(settings), time.monotonic() + 60
    state.live = source.is_live
    with contextlib.closing(MonitorGroup("auto", None)) as group:
        monitor = group.add(settings, state, sinks, group.make_subtractor(settings), source)
        while not until(monitor):
            assert time.monotonic() < deadline
            group.step(0.01)
    return monitor


def test_a_sink_that_fails_is_reported_and_harms_no_other():
    good, bad = Keeping(), Keeping(lambda: 1 / 0)
    monitor = run(Wall(5), [bad, good])
    assert [item.frame for item in good.items] == [1, 2, 3, 4, 5]
    assert monitor.state.problem == "wall: an output fails: division by zero"


def test_a_recording_waits_for_a_slow_sink():
    slow = Keeping(lambda: time.sleep(0.005))
    run(Wall(30), [QueuedSink(slow, limit=2)])
    assert [item.frame for item in slow.items] == list(range(1, 31))


def test_a_full_queue_drops_frames_but_no_events():
    go_on = threading.Event()
    stuck = Keeping(go_on.wait)
    queued = QueuedSink(stuck, limit=2)
    queued.wake = lambda: None
    for number in range(1, 21):
        queued.write(Item("wall", number, [number] * (number % 5 == 0), number))
    go_on.set()
    queued.close()
    assert [event for item in stuck.items for event in item.events] == [5, 10, 15, 20]
    assert sum(bool(item.frame) for item in stuck.items) == 20 - queued.dropped <= 3


def test_only_sinks_that_ask_get_the_frames_that_max_fps_skips():
    usual, thorough = Keeping(), Keeping()
    thorough.every_frame = True
    run(Wall(6), [usual, thorough], max_fps=5)
    assert [item.frame for item in usual.items] == [1, 3, 5]
    assert [item.detection is not None for item in thorough.items] == [True, False] * 3


@pytest.mark.parametrize(("frames", "expected"), [(3, [1, 1, 1, 1, 1]), (0, [1, 2, 4, 8, 16])])
def test_only_attempts_that_bring_no_picture_lengthen_the_wait(frames, expected, monkeypatch):
    pauses = []

    class NoWait(threading.Event):
        def wait(self, seconds):
            pauses.append(seconds / reader.FIRST_BACKOFF)
            return len(pauses) > len(expected)

    def connect():
        if not frames:
            raise InputError("Connection refused.")
        return Wall(frames, live=True)

    monkeypatch.setattr(reader.random, "uniform", max)
    settings = CameraSettings("wall", "rtsp://camera.example/", "wall", Options())
    dropping = reader.Reader(settings, CameraState.begin(settings), [], None, lambda: None)
    dropping._stopped = NoWait()
    dropping.start(connect, delay=0, seen_until=0).join(60)
    assert pauses[1:] == expected


def test_live_times_keep_the_spacing_of_frames_that_come_bunched():
    clock = LiveClock()
    arrivals = [100.0, 100.1, 100.5, 100.5, 100.5, 100.5, 100.6, 109.0]
    times = [clock.place(0.1, now) for now in arrivals]
    assert times == pytest.approx([100.0, 100.1, 100.2, 100.3, 100.4, 100.5, 100.6, 109.0], abs=0.005)


def test_live_times_keep_the_spacing_of_video_that_comes_six_seconds_at_a_time():
    clock = LiveClock()
    times = [clock.place(0.5, 100.0 + 6 * segment) for segment in range(5) for _ in range(12)]
    assert np.diff(times[24:]) == pytest.approx(0.5, abs=0.07)
    assert times[-1] == 124


def test_live_times_follow_a_wall_clock_that_is_set():
    clock = LiveClock()
    arrivals = list(itertools.accumulate([5000, 0.1, 3600, 0.1, 20, 0.1, -3600, 0.1]))
    assert [clock.place(0.1, now) for now in arrivals] == pytest.approx(arrivals)
