"""Worker processes on one machine."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

import gpu_bgs
from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.site import Site
from gpu_bgs.serve.workers.process import ProcessLink
from gpu_bgs.serve.workers.process_pool import ProcessPool
from tests.serve.live import assert_sound
from tests.serve.rig import Server, process_of, read_events, wait_for


def is_running(process):
    return Path(f"/proc/{process}/fd/0").exists()


def resident_bytes(process):
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def test_processes_give_the_events_of_one_thread(walk, tmp_path):
    items = [item for batch in gpu_bgs.watch({"cameras": {"a": {"source": walk}}}) for item in batch]
    cameras = {name: {"source": walk, "snapshots": False} for name in "abc"}
    with Server(tmp_path, cameras, workers=2) as server:
        server.wait_for_state("ended")
        processes = {process_of(camera["worker"]) for camera in server.cameras().values()}
        assert len(processes - {server.process.pid}) == 2
        (memory,) = server.samples("process_resident_memory_bytes")
        assert memory.value > resident_bytes(server.process.pid) + max(map(resident_bytes, processes))
    for name in "abc":
        assert server.events(name) == [event | {"camera": name} for item in items for event in item.events]
    wait_for(lambda: not any(map(is_running, processes)))  # They do not outlive a killed server.


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_that_dies_or_hangs_costs_only_its_own_cameras(harm, live_url, tmp_path, monkeypatch):
    cameras = {name: {"source": live_url, "timeout": 60} for name in "ab"}
    config = load_config({"cameras": cameras, "workers": 2, "events": tmp_path / "log"})

    def outages(name):
        events = read_events(config.events)
        return [e["type"] for e in events if e["camera"] == name and e["type"].startswith("camera_")]

    with Site(config, ProcessPool) as site:
        site.start()
        wait_for(lambda: all(camera.state.tracker.in_motion for camera in site.cameras.values()))
        victim, spared = (site.cameras[name].worker_name for name in "ab")
        monkeypatch.setattr(site.cameras["a"].driver.worker._link, "timeout", ProcessLink.timeout / 10)
        time.sleep(0.3)  # The call that is under way has the long timeout.
        os.kill(process_of(victim), harm)
        wait_for(lambda: outages("a") == ["camera_up", "camera_down", "camera_up"])
        assert site.cameras["a"].worker_name not in (victim, spared) and not is_running(process_of(victim))
        assert site.cameras["b"].worker_name == spared and outages("b") == ["camera_up"]
    assert_sound(read_events(config.events))


def test_a_signal_to_every_process_still_saves_the_models(live_url, tmp_path):
    with Server(tmp_path, {"door": live_url}) as server:
        server.wait_for_state("up")
        os.kill(process_of(server.cameras()["door"]["worker"]), signal.SIGTERM)
        server.stop()
    assert (tmp_path / "state/door.npz").exists() and not server.events("door", "camera_down")


def test_a_backend_that_cannot_run_stops_the_server(walk, tmp_path):
    with Server(tmp_path, {"door": walk}, backend="cuda:99") as server:
        assert server.process.wait(60) == 1
    assert "GPU" in server.log.splitlines()[-1] and "Traceback" not in server.log


def test_a_slow_caller_of_watch_gets_the_newest_frame_and_every_event(live_url, tmp_path, caplog):
    config = {"cameras": {"a": {"source": live_url}}, "events": tmp_path / "log"}
    events = []
    with contextlib.closing(gpu_bgs.watch(config)) as batches:
        for kind in ("camera_up", "motion_start", "motion_update"):
            if events:
                wait_for(lambda kind=kind: kind in config["events"].read_text())
            logged = read_events(config["events"])
            time.sleep(0.2)
            (item,) = next(batches)
            events += item.events
            assert events[: len(logged)] == logged and all(item.time >= e["time"] - 0.001 for e in logged)
    assert item.frame > 20 and "capacity" not in caplog.text
