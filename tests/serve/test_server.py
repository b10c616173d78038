"""`gpu-bgs serve` as a process, on files."""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np
import pytest

import gpu_bgs
from tests.serve.rig import Server, free_port, read_events, wait_for, write_config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These tests use Linux's signals and limits.")

ODD_NAME = '../<img src=x onerror="document.title=1"> & {"é"}\\'
ROUTES = (
    "/",
    "/page.js",
    "/status",
    "/metrics",
    "/healthz",
    "/history",
    "/view?camera=door",
    "/picture?camera=door",
)


@pytest.fixture(scope="module")
def server(tmp_path_factory, walk):
    cameras = {"door": walk, ODD_NAME: walk, "dead": f"rtsp://me:hunter2@127.0.0.1:{free_port()}/a"}
    with Server(tmp_path_factory.mktemp("site"), cameras, save_every=0.1) as server:
        server.wait_for_state("ended", "door", ODD_NAME)
        server.wait_for_state("down", "dead")
        yield server


def test_it_stays_up_and_healthy_after_files_end_and_beside_a_dead_camera(server):
    status, body = server.get("/healthz")
    assert (status, json.loads(body)["cameras"]) == (200, {"ended": 2, "down": 1})
    assert server.events("door")[0]["type"] == "motion_start"
    for odd, plain in zip(server.events(ODD_NAME), server.events("door"), strict=True):
        assert odd | {"camera": "door", "snapshot": None} == plain | {"snapshot": None}


def test_metrics(server):
    def by_camera(metric):
        return {sample.labels["camera"]: sample.value for sample in server.samples(metric)}

    assert by_camera("gpu_bgs_frames_total") == {"door": 80, ODD_NAME: 80, "dead": 0}
    assert by_camera("gpu_bgs_latency_seconds_count") == by_camera("gpu_bgs_frames_total")
    assert set(by_camera("gpu_bgs_dropped_frames_total").values()) == {0}
    states = {
        s.labels["camera"]: s.labels["state"] for s in server.samples("gpu_bgs_camera_state") if s.value
    }
    assert states == {"door": "ended", ODD_NAME: "ended", "dead": "down"}
    server.wait_for(lambda: by_camera("gpu_bgs_reconnects_total")["dead"] >= 2)
    assert len(server.events("dead")) == 1


def test_models_are_saved_while_it_runs(server):
    server.wait_for(lambda: len(list(server.folder.rglob("*.npz"))) == 2)
    for path in server.folder.rglob("*.npz"):
        assert path.parent == server.folder / "state"
        assert gpu_bgs.BackgroundSubtractor.load(path).frame_shape == (120, 160, 3)


def test_pictures(server):
    picture = cv2.imdecode(np.frombuffer(server.get("/picture?camera=door")[1], np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (120, 160, 3)
    assert server.get("/picture?camera=dead")[0] == server.get("/picture?camera=none")[0] == 404


def test_no_password_is_shown(server):
    shown = [server.get(route)[1] for route in ROUTES] + [server.log, server.events()]
    assert "hunter2" not in str(shown) and "rtsp://***@" in str(shown)


def test_without_a_token_it_answers_only_to_its_own_name(server):
    assert server.get("/status", {"Host": "localhost:1"})[0] == 200
    assert server.get("/status", {"Host": "rebound.example"})[0] == 403


def test_history_and_media(server):
    def history(query):
        return json.loads(server.get(f"/history?{query}")[1])

    logged = server.events("door", "motion_start", "motion_end")
    first = server.wait_for(lambda: history("camera=door&type=motion_start,motion_end&zone=&since=&limit=1"))
    second = history(f"camera=door&type=motion_start&type=motion_end&cursor={quote(first['next'])}")
    (end,), (start,) = first["events"], second["events"]
    assert logged[0].items() < start.items() and logged[1].items() < end.items()
    for since in ("2020-01-01T00:00Z", "2020-01-01T00:00+01:00", "2020-01-01+00:00"):
        assert [event["camera"] for event in history(f"since={since}")["events"]] == ["dead"]
    assert (
        server.get(f"/media/{end['snapshot']}")[1] == (server.folder / "media" / end["snapshot"]).read_bytes()
    )
    assert server.get(f"/media/{end['snapshot']}", {"Range": "bytes=0-1"}) == (206, b"\xff\xd8")
    small = server.get(f"/media/{end['snapshot']}?size=40")[1]
    assert cv2.imdecode(np.frombuffer(small, np.uint8), cv2.IMREAD_COLOR).shape == (30, 40, 3)


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=x", "since=nan", "until=noon", "cursor=x", "cmaera=door"]
)
def test_a_mistake_in_a_search_is_named(server, query):
    status, body = server.get(f"/history?{query}")
    assert status == 400 and query.partition("=")[0] in body.decode()


def test_media_gives_only_the_server_s_own_pictures_and_clips(server):
    (server.folder / "media/mine.jpg").write_bytes(b"private")
    for name in ("mine.jpg", "door", "..%2Fsite.toml", "../site.toml", f"{server.config}", "a%00.jpg"):
        assert server.get(f"/media/{name}")[0] == 404


def test_a_second_server_on_the_same_state_is_refused(server, walk, tmp_path):
    with Server(tmp_path, {"door": walk}, state_dir=server.folder / "state") as second:
        assert second.process.wait(60) == 1 and "another server" in second.log


def test_a_port_in_use_is_one_line(walk, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        with Server(tmp_path, {"door": walk}, listen=listen) as server:
            assert server.process.wait(60) == 1
    assert server.log.splitlines()[-1].startswith(f"Error: listen: cannot use {listen}")
    assert "Traceback" not in server.log and not server.events()


def test_a_mistake_stops_it_before_anything_is_written(walk, tmp_path):
    with Server(tmp_path, {"door": {"source": walk, "sensitivty": 1}}) as server:
        assert server.process.wait(60) == 1
    assert len(server.log.splitlines()) == 1 and "Did you mean 'sensitivity'?" in server.log
    assert {path.name for path in tmp_path.iterdir()} == {"site.toml", "server.log"}


def test_check_starts_nothing_and_points_out_a_missing_file(walk, tmp_path):
    with Server(tmp_path, {"door": walk, "typo": "wlak.mp4"}, "--check") as server:
        assert server.process.wait(60) == 0
    assert [line.split(":")[0] for line in server.log.splitlines() if "not found" in line] == ["typo"]
    assert {path.name for path in tmp_path.iterdir()} == {"site.toml", "server.log"}


def test_it_runs_on_when_its_own_log_is_on_a_full_disk(walk, tmp_path):
    config = write_config(tmp_path / "site.toml", {"door": walk}, listen=f"127.0.0.1:{free_port()}")
    command = [sys.executable, "-m", "gpu_bgs", "serve", config]
    with Path("/dev/full").open("w") as full:
        process = subprocess.Popen(command, stderr=full, env=os.environ | dict(Server.ENVIRONMENT))
    try:
        wait_for(lambda: process.poll() is not None or read_events(tmp_path / "events.jsonl"))
    finally:
        process.terminate()
        process.wait(60)
    assert read_events(tmp_path / "events.jsonl")[-1]["type"] == "motion_end"
    assert (tmp_path / "state/door.npz").exists()


def test_a_token_guards_every_route(walk, tmp_path):
    basic = "Basic " + base64.b64encode("anyone:sésame".encode()).decode()
    with Server(tmp_path, {"door": walk}, token="sésame") as server:
        server.wait_for(lambda: server.get(ROUTES[-1], {"Authorization": basic})[0] == 200)
        for route in (*ROUTES, "/events", "/media/a.jpg"):
            for wrong in ("", "Bearer", "Bearer sesame", "Basic ???"):
                assert server.get(route, {"Authorization": wrong})[0] == 401
        for route in ROUTES:
            assert server.get(route, {"Authorization": "Bearer sésame".encode()})[0] == 200


def test_the_stream_and_a_full_disk(walk, tmp_path):
    import resource

    def limit_files(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    (tmp_path / "events.jsonl").write_text('{"camera": "old", "type": "camera_up", "time": 0}\n' * 200)
    with Server(tmp_path, {"first": walk}, save_every=0.1) as server:
        server.wait_for_state("ended")
        server.wait_for((tmp_path / "state/first.npz").exists)
        before, stream = server.events(), server.stream()

        limit_files((tmp_path / "events.jsonl").stat().st_size + 20)
        server.reload({"first": walk, "second": walk})
        streamed = [next(stream) for _ in server.events("first")]
        server.wait_for(lambda: len(json.loads(server.get("/healthz")[1])["problems"]) == 4)
        assert server.get("/healthz")[0] == 503 and "Cannot write events" in server.log
        assert server.events() == before
        assert gpu_bgs.BackgroundSubtractor.load(tmp_path / "state/first.npz").frame_shape

        limit_files(resource.RLIM_INFINITY)
        server.wait_for(lambda: server.get("/healthz")[0] == 200)
        assert server.events() == before + streamed
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0 and list(stream) == []
