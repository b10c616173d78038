"""A camera on loopback that needs no other program, and the rules that every event log obeys."""

import contextlib
import itertools
import json
import time

import cv2

from gpu_bgs.evaluation.synthetic import Scene, Walker
from tests.loopback import serving

PAIRS = {
    "motion_start": ("motion_end", ["id"]),
    "object_start": ("object_end", ["object"]),
    "zone_enter": ("zone_leave", ["object", "zone"]),
}


@contextlib.contextmanager
def mjpeg_camera():
    """Yields its URL. It shows an empty room for a second, and then someone who paces, at 20 frames/s."""
    walker = Walker([(1, 0.1, 0.9), (2.5, 0.9, 0.9), (4, 0.1, 0.9)])
    shots = Scene([walker], size=(160, 120)).film(4, fps=20)
    jpegs = [cv2.imencode(".jpg", shot.frame)[1].tobytes() for shot in shots]

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=edge")
        handler.end_headers()
        head = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
        for jpeg in itertools.chain(jpegs[:20], itertools.cycle(jpegs[20:])):
            handler.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
            time.sleep(0.05)

    with serving(respond) as address:
        yield f"http://{address}/"


def assert_sound(events):
    """Nothing is there twice, each start has one end after it, no id returns, and no duration is negative."""
    lines = [json.dumps(event) for event in events if not event["type"].startswith("camera_")]
    assert len(set(lines)) == len(lines)
    assert all(event.get("duration", 0) >= 0 for event in events)
    for start, (end, keys) in PAIRS.items():
        turns = {}
        for event in events:
            if event["type"] in (start, end):
                turns.setdefault((event["camera"], *map(event.get, keys)), []).append(event["type"])
        for key, kinds in turns.items():
            assert kinds == [start, end] * (max(len(kinds) // 2, 1) if start == "zone_enter" else 1), key


def assert_read_once(events):
    """A recording's motion events never go back to an earlier frame."""
    frames = [event["frame"] for event in events if event["type"] in ("motion_start", "motion_update")]
    assert frames == sorted(set(frames))
