"""A camera on loopback that needs no other program, and the rules that every event log obeys."""

import http.server
import itertools
import json
import threading
import time

import cv2

from gpu_bgs.evaluation.synthetic import Scene, Walker

PAIRS = {
    "motion_start": ("motion_end", ["id"]),
    "object_start": ("object_end", ["object"]),
    "zone_enter": ("zone_leave", ["object", "zone"]),
}


class MjpegCamera:
    """Shows an empty room for a second, and then someone who paces up and down, at 20 frames/s."""

    def __init__(self):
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

        methods = {"do_GET": respond, "log_message": lambda *arguments: None}
        handler = type("Handler", (http.server.BaseHTTPRequestHandler,), methods)
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.handle_error = lambda *arguments: None  # Clients hang up when they have had enough.
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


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
