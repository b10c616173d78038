"""`gpu-bgs detect` on a camera: an MJPEG server on loopback."""

import json
import signal
import threading
import time

import av
import cv2
import pytest

from tests.video.footage import scene, sending
from tests.video.test_outputs import count_frames, start


def send_frames(handler, frames):
    head = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    for frame in frames:
        jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
        handler.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
        time.sleep(0.04)


def start_stream(handler):
    sending(b"", "multipart/x-mixed-replace; boundary=edge")(handler)


def test_a_camera_that_drops_is_reported_and_reconnected(serve_http, tmp_path):
    moving, connections = threading.Event(), []

    def camera(handler):
        connections.append(handler.path)
        if len(connections) == 2:
            return handler.send_error(503)
        start_stream(handler)
        while not moving.is_set() or len(connections) > 1:
            send_frames(handler, scene()[:50])

    began, events = time.time(), []
    with start(f"http://me:hunter2@{serve_http(camera)}/", "--overlay", tmp_path / "o.mp4") as process:
        for line in process.stdout:
            events.append(json.loads(line))
            kinds = [event["type"] for event in events if event["type"].startswith("camera")]
            if events[-1]["type"] == "motion_start":
                moving.set()
            if events[-1]["type"] == "camera_up" and len(kinds) > 1:
                process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert process.returncode == 130
    assert kinds == ["camera_up", "camera_down", "camera_up"] and len(connections) == 3
    before_the_drop = [event["type"] for event in events]
    assert before_the_drop[before_the_drop.index("camera_down") - 1] == "motion_end"
    assert all(began <= event["time"] <= time.time() for event in events)
    assert "hunter2" not in json.dumps(events) + errors
    assert count_frames(tmp_path / "o.mp4") > 10


def test_a_camera_that_answers_once_with_a_still_is_tried_again(serve_http):
    connections = []

    def camera(handler):
        connections.append(handler.path)
        if len(connections) != 3:
            start_stream(handler)
            return send_frames(handler, scene()[:5])
        jpeg = cv2.imencode(".jpg", scene()[0])[1].tobytes()
        handler.send_response(200)
        handler.send_header("Content-Length", len(jpeg))
        handler.end_headers()
        handler.wfile.write(jpeg)

    with start(f"http://{serve_http(camera)}/") as process:
        for _ in process.stdout:
            if len(connections) > 3:
                process.kill()
    assert len(connections) > 3


def test_end_stops_a_camera_even_while_it_is_down(command, serve_http):
    answers = [True]

    def camera(handler):
        if not answers:
            return handler.send_error(503)
        answers.pop()
        start_stream(handler)
        send_frames(handler, scene()[:10])

    outcome = command("detect", f"http://{serve_http(camera)}/", "--end", 2)
    assert outcome.status == 0
    assert [event["type"] for event in outcome.events()] == ["camera_up", "camera_down"]


def test_a_wrong_password_fails_at_once(command, serve_http):
    host = serve_http(lambda handler: handler.send_error(401))
    outcome = command("detect", f"http://me:hunter2@{host}/")
    assert "401 Unauthorized" in outcome.error and "hunter2" not in outcome.err


def test_a_missing_webcam(command):
    assert "99" in command("detect", "99").error


@pytest.mark.parametrize("begins_as_a_still", [False, True])
def test_clips_of_a_stream(serve_http, tmp_path, begins_as_a_still):
    jpegs, connections = {cv2.imencode(".jpg", frame)[1].tobytes() for frame in scene()}, []

    def camera(handler):
        connections.append(handler.path)
        if begins_as_a_still and len(connections) == 1:
            return sending(cv2.imencode(".png", scene()[0])[1].tobytes(), "image/png")(handler)
        start_stream(handler)
        send_frames(handler, [*scene()[:35], *scene()])
        while True:
            send_frames(handler, scene()[:35])

    flags = "--clips", tmp_path / "clips", "--before", 1, "--after", 0.5
    with start(f"http://me:hunter2@{serve_http(camera)}/", *flags) as process:
        end = next(event for event in map(json.loads, process.stdout) if event["type"] == "motion_end")
        process.send_signal(signal.SIGINT)
        process.communicate()
    (path,) = (tmp_path / "clips").iterdir()
    assert path.name == end["clip"] and "hunter2" not in path.name
    with av.open(path) as clip:
        packets = [bytes(packet) for packet in clip.demux() if packet.size]
        assert clip.duration / av.time_base >= end["duration"] + 1
    assert (
        {cv2.imencode(".jpg", scene()[index])[1].tobytes() for index in range(34, 51)}
        <= set(packets)
        <= jpegs
    )
