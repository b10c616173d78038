import numpy as np
import pytest

from gpu_bgs import InputError, Options
from tests.objects.stage import FLOOR, HALVES, UPRIGHT, Run, path, picture, subtractor


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_there_and_back(fps):
    lines = UPRIGHT | {"reversed": [[0.5, 1], [0.5, 0]], "short": [[0.5, 0], [0.5, 0.3]]}
    run = Run(path((0, 20, 100), (3, 280, 100), (4, 280, 100), (7, 20, 100)), seconds=7, fps=fps, lines=lines)
    # Looking down the picture, east is on the left.
    assert run.of("line_cross", "object", "line", "direction") == [
        (1, "gate", "left"),
        (1, "reversed", "right"),
        (1, "gate", "right"),
        (1, "reversed", "left"),
    ]
    assert run.of("line_cross")[0]["time"] == pytest.approx(1.5, abs=1.1 / fps)


@pytest.mark.parametrize(("leaves_to", "sides"), [(290, ["left"]), (148, ["left"]), (10, ["left", "right"])])
def test_dithering_counts_once(leaves_to, sides):
    dither = [(2 + turn / 2, 148 + 8 * (-1) ** turn, 100) for turn in range(11)]
    run = Run(path((0, 20, 100), *dither, (9, leaves_to + 2, 100)), seconds=9, lines=UPRIGHT)
    assert [event["direction"] for event in run.of("line_cross")] == sides


def test_a_crossing_before_confirmation_counts():
    run = Run(path((1, 140, 100), (3, 290, 100)), seconds=4, lines=UPRIGHT, min_duration=1)
    assert run.kinds[:3] == ["motion_start", "object_start", "line_cross"]


def test_going_back_and_vanishing_before_clear_of_the_line_counts():
    run = Run(path((0, 20, 100), (2, 154, 100), (3, 142, 100)), seconds=8, lines=UPRIGHT)
    assert run.of("line_cross", "direction") == [("left",), ("right",)]


def test_a_column_of_cars_is_counted():
    cars = [path((start, 100, -40), (start + 2, 100, 240), size=(40, 40)) for start in np.arange(12) / 2]
    run = Run(*cars, seconds=8, fps=25, lines={"road": [[0, 0.6], [1, 0.6]]})
    assert run.of("line_cross", "object", "direction") == [(number, "right") for number in range(1, 13)]


def test_zones_are_entered_and_left_by_the_foot():
    dither = [(2 + turn / 2, 148 + 3 * (-1) ** turn, 100) for turn in range(7)]
    run = Run(path((0, 20, 100), *dither, (7, 320, 100)), seconds=8, zones=HALVES)
    changes = [(event["type"], event["zone"]) for event in run.events if "zone" in event]
    assert changes == [(kind, zone) for zone in HALVES for kind in ("zone_enter", "zone_leave")]
    assert run.of("object_start", "zones") == [(["west"],)]
    assert run.of("object_end", "zones") == run.of("motion_end", "zones")[:1] == [(["west", "east"],)]
    assert run.found[20].zones == ("west", "east") and len(run.found[20].objects[0].zones) == 1


def test_something_larger_than_its_zone_is_motion():
    zones = {"mat": [[0.45, 0.5], [0.55, 0.5], [0.55, 0.6], [0.45, 0.6]]}
    run = Run(path((0, 0, 60), (4, 260, 60), size=(60, 120)), seconds=8, zones=zones, threshold=1000)
    assert run.ids == [1] and len(run.of("motion_start")) == 1


def test_a_zone_has_its_own_min_size(backend):
    zones = HALVES | {"east": {"points": HALVES["east"], "min_size": 30}}
    model = subtractor(backend=backend, zones=zones, min_size=5)
    found = model.detect(picture([(50, 50, 10, 10), (250, 50, 10, 10), (250, 150, 40, 40)]))
    assert found.boxes[:, :2].tolist() == [[49, 49], [249, 149]]
    assert not found.mask[:100, 160:].any()


@pytest.mark.parametrize(
    ("camera", "east", "seen"), [(0.5, 1, ("east",)), (1, 0.5, ("west",)), (0.5, 0.5, ())]
)
def test_a_zone_has_its_own_sensitivity(backend, camera, east, seen):
    zones = HALVES | {"east": {"points": HALVES["east"], "sensitivity": east}}
    frame = FLOOR.copy()
    for left in (50, 250):
        frame[50:80, left : left + 30] = 94 + 12 * (np.indices((30, 30)).sum(0) % 2)
    assert subtractor(backend=backend, zones=zones, sensitivity=camera).detect(frame).zones == seen


WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": [[0, 0.5], [1, 0.5]]}, "lines must be"),
        ({"lines": {"gate": [[0, 0.5]]}}, "lines.gate must be a line of two"),
        ({"lines": {"gate": [[0, 100], [320, 100]]}}, "lines.gate must be in fractions"),
        ({"lines": {"gate": [[0, 0.5], [1, float("nan")]]}}, "lines.gate must be in fractions"),
        ({"lines": {"gate": [[0.5, 0.5], [0.5, 0.5]]}}, "lines.gate has no length"),
        ({"lines": {"gate": [[0, 1], [1, 1]]}}, "lines.gate lies on the frame's edge"),
        ({"zones": {"door": {"sensitivity": 0.7}}}, "zones.door needs either"),
        ({"zones": {"door": {"points": WHOLE, "sensitivity": 7}}}, "zones.door.sensitivity must be"),
        ({"zones": {"door": {"points": WHOLE, "min_size": "big"}}}, "zones.door.min_size must be"),
        ({"zones": {"door": {"points": WHOLE, "fps": 3}}}, "zones.door.fps is not a known key"),
        ({"exclude": [WHOLE]}, "exclude covers the whole frame"),
        ({"exclude": list(HALVES.values())}, "exclude covers the whole frame"),
        ({"exclude": np.ones((9, 9), bool)}, "exclude covers the whole frame"),
        ({"zones": {"west": HALVES["west"]}, "exclude": [HALVES["west"]]}, "exclude covers every zone"),
        ({"min_size": 1e300}, "min_size must be"),
        ({"max_height": 10**400}, "max_height must be"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message) as caught:
        Options(**options)
    assert caught.value.option == message.split()[0].split(".")[0]
