"""`gpu-bgs serve --ray` on a real cluster."""

import contextlib
import os
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

pytest.importorskip("prometheus_client", reason="The cluster tests need the extra `cluster`.")

import gpu_bgs
from tests.serve.live import assert_read_once, assert_sound
from tests.serve.rig import RtspServer, Server, film, free_port, process_of


def workers(server):
    return {camera["worker"] for camera in server.cameras().values()}


def test_files_give_the_events_of_one_machine(cluster, add_node, tmp_path):
    add_node(), add_node()
    sizes = {"a": (160, 120), "b": (160, 120), "c": (320, 180), "d": (128, 72)}
    files = {name: film(tmp_path / f"{name}.mp4", size=size, seed=ord(name)) for name, size in sizes.items()}
    items = [
        item
        for batch in gpu_bgs.watch({"cameras": {name: {"source": files[name]} for name in files}})
        for item in batch
    ]
    with Server(tmp_path, files, "--ray", cluster.address) as server:
        server.wait_for_state("ended")
        # A file that ends just as it is moved is left with no worker, and so with no picture.
        assert len(workers(server) - {None}) == 2
        assert [sample.value for sample in server.samples("gpu_bgs_frames_total")] == [80] * 4
        assert any(server.get(f"/picture?camera={name}")[1].startswith(b"\xff\xd8") for name in files)
        assert server.get("/healthz")[0] == 200
        server.stop()
    for name, (width, height) in sizes.items():
        expected = [event for item in items if item.camera == name for event in item.events]
        events = server.events(name)
        snapshots = [event.pop("snapshot") for event in events if event["type"] == "motion_end"]
        assert expected and events == expected
        assert all((tmp_path / "media" / path).read_bytes().startswith(b"\xff\xd8") for path in snapshots)
        assert gpu_bgs.BackgroundSubtractor.load(tmp_path / f"state/{name}.npz").frame_shape[:2] == (
            height,
            width,
        )


def test_a_file_goes_on_where_its_killed_actor_left_it(cluster, add_node, tmp_path):
    add_node()
    once = film(tmp_path / "once.h264").read_bytes()
    (tmp_path / "long.h264").write_bytes(once * 40)
    with Server(tmp_path, {"a": tmp_path / "long.h264"}, "--ray", cluster.address, save_every=0.2) as server:
        server.wait_for(lambda: (tmp_path / "state/a.npz").exists() and server.events("a", "motion_start"))
        os.kill(process_of(server.cameras()["a"]["worker"]), signal.SIGKILL)
        server.wait_for(lambda: "Too little capacity" in str(server.get("/healthz")))
        server.wait_for_state("ended")
        assert server.cameras()["a"]["frames"] == 80 * 40
    assert "a resumed its saved model" in server.log
    assert [event["type"] for event in server.events("a", "camera_down", "camera_up")] == [
        "camera_down",
        "camera_up",
    ]
    assert_sound(server.events())
    assert_read_once(server.events())


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="This test needs mediamtx on the PATH.")
def test_live_cameras_follow_nodes_that_come_and_go(cluster, add_node, tmp_path):
    def recover(harm, victims):
        began, resumed = time.monotonic(), server.log.count("resumed its saved model")
        harm()
        server.wait_for_state("down", *victims)
        server.wait_for_state("up")
        print(f"Back after {time.monotonic() - began:.0f} s.")
        assert time.monotonic() - began < 60
        assert server.log.count("resumed its saved model") >= resumed + len(victims)
        for name in victims:
            down, up = server.events(name, "camera_down", "camera_up")[-2:]
            assert "was lost" in down["reason"] and up["type"] == "camera_up"

    def cameras_of(process):
        return [name for name, camera in server.cameras().items() if process_of(camera["worker"]) == process]

    video = film(tmp_path / "pacing.mp4", fps=5, seconds=4, walks=[(0.5, 4)])
    with contextlib.closing(RtspServer(tmp_path)) as rtsp:
        cameras = {name: rtsp.publish(name, video) for name in "abcd"}
        with Server(tmp_path, cameras, "--ray", cluster.address, save_every=1) as server:
            server.wait_for_state("down")
            assert server.get("/healthz")[0] == 503 and "No worker" in server.cameras()["a"]["reason"]

            first_node = add_node()
            server.wait_for_state("up")
            first = process_of(server.cameras()["a"]["worker"])
            add_node()
            server.wait_for(lambda: len(workers(server) - {None}) == 2 and None not in workers(server))
            server.wait_for(
                lambda: len(cameras_of(first)) == 2 and len(list(tmp_path.glob("state/*.npz"))) == 4
            )
            assert server.get("/healthz")[0] == 200

            (second,) = {process_of(camera["worker"]) for camera in server.cameras().values()} - {first}
            spared = {name: len(server.events(name, "camera_down")) for name in cameras_of(first)}
            recover(lambda: os.kill(second, signal.SIGKILL), cameras_of(second))
            assert spared == {name: len(server.events(name, "camera_down")) for name in spared}

            server.wait_for(lambda: len(workers(server) - {None}) == 2 and None not in workers(server))
            (third,) = {process_of(camera["worker"]) for camera in server.cameras().values()} - {first}
            recover(lambda: os.kill(third, signal.SIGSTOP), cameras_of(third))
            server.wait_for(lambda: server.samples("gpu_bgs_workers")[0].value == 2)

            recover(lambda: cluster.remove_node(first_node, allow_graceful=False), cameras_of(first))
            assert len(workers(server)) == 1
            server.stop()
    for name in cameras:
        assert_sound(server.events(name))
    assert "w0rd" not in server.log + str(server.events())


def test_an_actor_that_is_cut_off_from_the_server_lets_go(cluster, add_node, tmp_path):
    add_node()
    with Server(tmp_path, {"a": f"rtsp://127.0.0.1:{free_port()}/a"}, "--ray", cluster.address) as server:
        server.wait_for(lambda: "refused" in server.cameras()["a"]["reason"])
        actor = process_of(server.cameras()["a"]["worker"])
        server.process.send_signal(signal.SIGSTOP)
        server.wait_for(lambda: not Path(f"/proc/{actor}/fd/0").exists(), 20)
        server.process.send_signal(signal.SIGCONT)
        server.wait_for(lambda: "was lost" in server.log and None not in workers(server))


@pytest.mark.parametrize("case", ["closed", "silent", "token", "local", "auto", "ray://127.0.0.1:10001"])
def test_a_wrong_address_is_a_clear_error(case, cluster, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = {"closed": free_port(), "silent": silent.getsockname()[1]}
        address = f"127.0.0.1:{ports[case]}" if case in ports else case
        if case == "token":
            address = cluster.address
            monkeypatch.setenv("RAY_AUTH_TOKEN", "another")
        with Server(tmp_path, {"a": "a.mp4"}, "--ray", address) as server:
            assert server.process.wait(30) == 1
    print(server.log)
    assert "Traceback" not in server.log
    assert any(line.startswith("Error: ") and address in line for line in server.log.splitlines())
