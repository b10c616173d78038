import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs.events import EventTracker, to_json_line
from gpu_bgs.options import Options
from tests.objects.stage import HALVES, UPRIGHT, Run, path

WALKER = path((0.5, 20, 100), (2, 95, 100), size=(20, 40))


def test_the_lines_of_one_passage():
    run = Run(WALKER, seconds=6, zones={"gate": HALVES["west"]})
    motion, thing = {"camera": "stage", "id": 1, "zones": ["gate"]}, {"camera": "stage", "object": 1}
    span = {"time": 2.0, "start": 0.5, "duration": 1.5}
    assert [json.loads(to_json_line(event)) for event in run.events] == [
        motion | {"type": "motion_start", "time": 0.5, "frame": 6, "boxes": [[19, 99, 22, 42]]},
        thing | {"type": "object_start", "time": 0.5, "box": [29, 99, 22, 42], "zones": ["gate"]},
        thing | {"type": "zone_enter", "time": 0.7, "zone": "gate"},
        motion | {"type": "motion_update", "time": 1.5, "frame": 16, "boxes": [[69, 99, 22, 42]]},
        motion | span | {"type": "motion_end", "objects": [1]},
        thing | {"type": "zone_leave", "time": 2.0, "zone": "gate"},
        thing
        | span
        | {"type": "object_end", "zones": ["gate"], "label": None, "frame": 8, "box": [29, 99, 22, 42]},
    ]


def test_the_best_frame_has_the_largest_whole_view():
    run = Run(lambda t: [(60 * t - 30, 100, 30, 70 - 10 * abs(t - 3))], seconds=6)
    assert run.of("object_end", "frame") == [(31,)]
    assert np.argmax([found.view for found in run.found]) == 30


def test_motion_briefer_than_min_duration_is_no_event():
    assert Run(WALKER, seconds=4, min_duration=1.6).events == []
    assert Run(WALKER, seconds=4, min_duration=1.5).of("motion_start", "time") == [(0.5,)]


@pytest.mark.parametrize(("pause", "events"), [(1.5, 1), (2.5, 2)])
def test_event_gap_of_quiet_ends_an_event(pause, events):
    second = path((2 + pause, 250, 10), (4 + pause, 150, 10))
    ends = Run(WALKER, second, seconds=8).of("motion_end")
    assert [end["id"] for end in ends] == [1, 2][:events]
    assert [number for end in ends for number in end["objects"]] == [1, 2]


def test_updates_come_each_second_without_drift():
    run = Run(lambda t: [(150 + 100 * np.cos(t), 100 + 80 * np.sin(t), 20, 20)], seconds=20.5, fps=9.99)
    assert [event["time"] for event in run.of("motion_update")] == pytest.approx(range(1, 21), abs=0.11)


@pytest.mark.parametrize("jump", [-3600, -1, 30, 8 * 3600])
def test_a_jump_of_the_clock_ends_what_is_open(jump):
    run = Run(path((0, 0, 100), (6, 290, 100)), seconds=6, clock=lambda t: 5000 + t + jump * (t >= 3))
    for kind in ("motion_end", "object_end"):
        assert run.of(kind, "start", "duration") == [(5000, 2.9), (5003 + jump, 2.9)]


def test_the_trackers_own_clock_may_jump_alone():
    found, tracker = Run(path((0, 0, 100), (6, 290, 100)), seconds=6).found, EventTracker("", Options())
    events = [e for i, each in enumerate(found) for e in tracker.update(each, i / 10 - 99 * (i >= 30), i + 1)]
    check_pairs(events + tracker.finish())


def test_a_saved_tracker_ends_what_was_open_and_numbers_on():
    saved = []
    run = Run(
        WALKER, seconds=2, zones=HALVES, each=lambda run, *_: saved.append(json.dumps(run.tracker.save()))
    )
    restored = EventTracker("stage", run.subtractor.options)
    restored.restore(json.loads(saved[-1]))
    assert run.before_finish + restored.finish() == run.events
    assert (restored.next_id, restored.next_object_id) == (2, 2)


def light_changes(script, fps):
    tracker, quiet = EventTracker("", Options()), {"boxes": (), "objects": (), "skipped": False, "time": 0}
    found = (SimpleNamespace(light_changed=mark == "l", **quiet) for mark in script)
    return [event["time"] for i, each in enumerate(found) for event in tracker.update(each, i / fps, i + 1)]


def test_a_ramp_of_light_is_one_event_even_with_pauses():
    assert light_changes("..." + "l" * 30 + "....l.l" + "." * 15 + "ll", 10) == [0.3, 5.5]
    assert light_changes(".llll..", 0.5) == [2]
    assert light_changes(".llll..", 1 / 3600) == [3600]


def check_pairs(events):
    """Everything that starts ends once, and an object's other events lie between, in order."""
    motion, objects, inside, ended = None, {}, set(), set()
    for event in events:
        kind, number = event["type"], event.get("object")
        assert event.get("duration", 0) >= 0
        if kind.startswith("motion"):
            assert (motion is None) == (kind == "motion_start")
            assert motion is None or (event["id"] == motion["id"] and event["time"] >= motion["time"])
            motion = None if kind == "motion_end" else event
            continue
        assert (number not in objects) == (kind == "object_start") and number not in ended
        assert event["time"] >= objects.get(number, event["time"])
        objects[number] = event["time"]
        if "zone" in event:
            assert ((number, event["zone"]) in inside) == (kind == "zone_leave")
            inside ^= {(number, event["zone"])}
        if kind == "object_end":
            ended.add(number)
    assert motion is None and not inside and ended == set(objects)


@settings(max_examples=30)
@given(st.integers(0, 2**16), st.sampled_from([0.5, 2, 5, 12]), st.floats(0, 1), st.floats(0, 3))
def test_events_pair_up_in_any_crowd(seed, fps, min_duration, event_gap):
    random = np.random.default_rng(seed)
    seconds, jump = 60 / fps, random.choice([0, -0.2, -50, 5000])

    def wanderer():
        times = np.sort(random.uniform(0, seconds, 4))
        return path(
            *np.column_stack([times, random.uniform(-40, 300, (4, 2))]), size=random.integers(2, 70, 2)
        )

    def dismiss_some(run, t, found):
        for thing in found.objects * (random.random() < 0.03):
            run.subtractor.dismiss(thing.id)

    options = {"min_duration": min_duration, "event_gap": event_gap, "zones": HALVES, "lines": UPRIGHT}
    run = Run(
        *(wanderer() for _ in range(6)),
        seconds=seconds,
        fps=fps,
        clock=lambda t: t + jump * (t > seconds / 2),
        each=dismiss_some,
        **options,
    )
    check_pairs(run.events)
    json.dumps(run.events, allow_nan=False)
