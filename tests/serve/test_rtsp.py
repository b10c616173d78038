"""Live cameras behind a real RTSP server."""

import signal
import time

import pytest

from gpu_bgs.pipeline.settings import DEFAULT_TIMEOUT
from tests.serve.rig import Server, film


@pytest.fixture(scope="module")
def pacing(tmp_path_factory):
    """Motion nearly all the time."""
    return film(tmp_path_factory.mktemp("films") / "pacing.mp4", seconds=4, walks=[(0.5, 4)])


def test_a_server_that_is_killed_frozen_and_restarted(start_rtsp, pacing, tmp_path):
    shaky, steady = start_rtsp(), start_rtsp()
    cameras = {"shaky": shaky.publish("a", pacing), "steady": steady.publish("a", pacing)}
    shaky.wait_for_cameras()
    steady.wait_for_cameras()

    def seconds_until_down(harm):
        stream, began = server.stream(), time.time()
        harm()
        while (event := next(stream))["type"] != "camera_down":
            pass
        return event["time"] - began

    with Server(tmp_path, cameras) as server:
        server.wait_for(lambda: server.cameras()["shaky"]["motion"])
        server.wait_for_state("up")
        first = len(server.events("steady", "camera_up", "camera_down"))

        assert seconds_until_down(shaky.kill) < 10
        assert [event["type"] for event in server.events("shaky")[-2:]] == ["motion_end", "camera_down"]
        shaky.start()
        server.wait_for_state("up")

        before = server.cameras()["steady"]["frames"]
        assert seconds_until_down(lambda: shaky.process.send_signal(signal.SIGSTOP)) < 10
        assert server.cameras()["steady"]["frames"] - before > DEFAULT_TIMEOUT
        shaky.process.send_signal(signal.SIGCONT)
        server.wait_for_state("up")

        assert server.cameras()["shaky"]["reconnects"] >= 1
        shown = str([server.get("/status"), server.get("/metrics")])
        shaky.process.send_signal(signal.SIGSTOP)  # A frozen camera does not hold up the end either.
        server.stop()

    outages = [event["type"] for event in server.events("shaky", "camera_up", "camera_down")]
    assert outages[-5:] == ["camera_up", "camera_down"] * 2 + ["camera_up"]
    assert len(server.events("steady", "camera_up", "camera_down")) == first
    assert server.events("steady", "motion_start", "motion_end")[-1]["type"] == "motion_end"
    assert abs(server.events()[-1]["time"] - time.time()) < 60
    assert "w0rd" not in shown + server.log + str(server.events())


def test_a_changed_config_a_new_resolution_and_a_restart(start_rtsp, pacing, tmp_path):
    rtsp = start_rtsp()
    sources = {name: rtsp.publish(name, pacing) for name in ("kept", "changed", "removed", "added")}
    rtsp.wait_for_cameras()
    with Server(tmp_path, {name: sources[name] for name in ("kept", "changed", "removed")}) as server:
        server.wait_for_state("up")
        kept = server.cameras()["kept"]
        ups = len(server.events("kept", "camera_up"))

        server.reload({"kept": {"source": sources["kept"], "zone": 1}})
        server.wait_for(lambda: "The running config is kept" in server.log)
        assert len(server.cameras()) == 3

        cameras = {name: {"source": sources[name]} for name in ("kept", "changed", "added")}
        cameras["changed"]["sensitivity"] = 0.6
        server.reload(cameras)
        server.wait_for(lambda: server.cameras().keys() == cameras.keys())
        server.wait_for_state("up")
        assert "changed resumed" in server.log and (tmp_path / "state/removed.npz").exists()

        rtsp.publish("added", film(tmp_path / "wide.mp4", size=(192, 108), seconds=1))
        server.wait_for(lambda: server.cameras()["added"]["width"] == 192)
        now = server.cameras()["kept"]
        assert now["frames"] > kept["frames"] and now["reconnects"] == kept["reconnects"]
        server.stop()
    assert [event["camera"] for event in server.events(None, "camera_reset")] == ["added"]
    assert len(server.events("kept", "camera_up")) == ups

    before = server.events()
    with Server(tmp_path, cameras) as server:
        server.wait_for(lambda: server.log.count("resumed its saved model") == 3)
        server.wait_for(lambda: len(server.events()) > len(before))
    # That one was killed.
    assert server.events()[: len(before)] == before
    assert (tmp_path / "events.jsonl").read_text().endswith("}\n")


def test_frames_that_max_fps_skips_keep_a_camera_up(start_rtsp, pacing, tmp_path):
    rtsp = start_rtsp()
    camera = {"source": rtsp.publish("a", pacing), "max_fps": 0.2, "timeout": 4}
    rtsp.wait_for_cameras()
    with Server(tmp_path, {"a": camera}) as server:
        server.wait_for(lambda: server.cameras()["a"]["frames"] >= 2)
        assert len(server.events("a", "camera_up")) == 1 and server.cameras()["a"]["dropped"] == 0
