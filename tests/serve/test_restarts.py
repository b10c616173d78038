"""No event is lost or repeated when the server is killed, restarted or reloaded."""

import contextlib
import os
import random
import shutil
import signal
import time

import pytest

import gpu_bgs
from gpu_bgs.events import make_event, to_json_line
from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.journal import Journal
from tests.serve.live import assert_read_once, assert_sound
from tests.serve.rig import Server, film, process_of, read_events

EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def watch(folder, source, until=None, **options):
    """The frames' numbers and the events of one run."""
    config = {"cameras": {"door": {"source": source, **options}}, "state_dir": folder}
    frames, events = [], []
    with contextlib.closing(gpu_bgs.watch(config | {"events": folder / "log"})) as batches:
        for (item,) in batches:
            frames += [item.frame] * bool(item.frame)
            events += [event["type"] for event in item.events]
            if until in events:
                break
    return frames, events


def test_motion_that_a_kill_cut_off_ends_at_the_next_start(live_url, tmp_path):
    cameras = {"door": {"source": live_url, "zones.all": EVERYWHERE}, "gone": live_url}
    with Server(tmp_path, cameras) as server:
        server.wait_for(lambda: all(server.events(name, "motion_update") for name in cameras))
    killed_at = time.time()
    with Server(tmp_path, {"door": live_url}) as server:
        server.wait_for(lambda: len(server.events("door", "motion_start")) == 2)
        server.stop()
    assert_sound(server.events())
    for name in cameras:
        end = server.events(name, "motion_end")[0]
        assert end["duration"] > 0.9 and end["time"] < killed_at


@pytest.mark.parametrize("logged", range(4))
def test_events_that_a_kill_kept_from_the_log_are_written_once(logged, walk, tmp_path):
    config = load_config(
        {"cameras": {"a": {"source": walk}}, "state_dir": tmp_path, "events": tmp_path / "e"}
    )
    lines = [to_json_line(make_event("a", "light_change", moment)) for moment in range(3)]
    with contextlib.closing(Journal(config)) as journal:
        journal.ledger.record({"a": journal.first_state(config.cameras["a"]).save()}, lines)
        journal.file.append(lines[:logged])
    Journal(config).close()
    assert config.events.read_text() == "".join(lines)
    config.events.unlink()  # It is rotated.
    Journal(config).close()
    assert not config.events.read_text()


def test_a_recording_goes_on_where_it_stopped_and_is_not_read_again(walk, tmp_path):
    first = watch(tmp_path, walk, until="motion_start")[0]
    second = watch(tmp_path, walk)[0]
    assert first[-1] < second[0] <= first[-1] + 4 and second[-1] == 80
    assert watch(tmp_path, walk) == watch(tmp_path, walk, sensitivity=0.6) == ([], [])
    assert_sound(read_events(tmp_path / "log"))
    assert_read_once(read_events(tmp_path / "log"))


def test_a_recording_that_grew_goes_on_and_one_that_was_replaced_begins_again(tmp_path):
    (path := tmp_path / "door.h264").touch()
    assert watch(tmp_path, path)[1] == ["camera_down"]
    film(path, seconds=1)
    assert watch(tmp_path, path)[0] == list(range(1, 11))
    path.write_bytes(path.read_bytes() * 2)
    assert watch(tmp_path, path)[0] == list(range(11, 21))
    film(path, seconds=3, seed=1)
    assert watch(tmp_path, path)[0] == list(range(1, 31))


def test_a_damaged_ledger_is_set_aside(walk, tmp_path, caplog):
    (tmp_path / "ledger.sqlite").write_bytes(b"rubbish" * 100)
    assert "motion_end" in watch(tmp_path, walk)[1]
    assert "ledger.sqlite is damaged" in caplog.text and (tmp_path / "ledger.damaged").exists()


def test_options_that_change_back_find_their_model_again(walk, tmp_path, caplog):
    caplog.set_level("INFO")
    for run, max_height in enumerate([30, 60, 30, 60, 30]):
        caplog.clear()
        watch(tmp_path, walk, max_height=max_height)
        assert ("resumed its saved model" in caplog.text) == (run >= 2)
    assert {path.name for path in tmp_path.glob("*.npz")} == {"door.npz", "door+1.npz"}


def test_a_reload_tries_a_missing_file_again_and_repeats_no_other(walk, tmp_path):
    cameras = {"late": tmp_path / "late.mp4", "done": walk}
    with Server(tmp_path, cameras) as server:
        server.wait_for_state("down", "late")
        server.wait_for_state("ended", "done")
        before = server.events("done")
        shutil.copy(walk, cameras["late"])
        server.reload(cameras)
        server.wait_for_state("ended")
        server.stop()
    assert server.events("late", "motion_end") and server.events("done") == before


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_a_site_that_is_killed_frozen_reloaded_and_restarted_at_random(seed, live_url, tmp_path):
    draw = random.Random(seed)
    long = tmp_path / "long.h264"
    long.write_bytes(film(tmp_path / "once.h264").read_bytes() * 2000)

    def cameras():
        options = {"zones.all": EVERYWHERE, "sensitivity": draw.choice([0.5, 0.6])}
        return {"live": {"source": live_url, **options}, "file": {"source": long, **options}}

    def freeze(process):
        os.kill(process, signal.SIGSTOP)
        time.sleep(draw.uniform(0.1, 1))
        os.kill(process, signal.SIGCONT)

    def a_worker():
        name = draw.choice(["live", "file"])
        return process_of(
            server.wait_for(lambda: (c := server.cameras()[name])["state"] == "up" and c["worker"])
        )

    harms = [
        lambda: server.reload(cameras()),
        lambda: freeze(server.process.pid),
        lambda: freeze(a_worker()),
        lambda: os.kill(a_worker(), signal.SIGKILL),
    ]
    for ending in [*draw.sample(["kill", "kill", "stop"], 3), "stop"]:
        with Server(tmp_path, cameras(), workers=2, save_every=draw.choice([0.2, 300])) as server:
            for harm in [*draw.sample(harms, 2), lambda: None]:
                count = len(server.events("file", "motion_start"))
                server.wait_for(lambda count=count: len(server.events("file", "motion_start")) > count)
                time.sleep(draw.uniform(0, 1))
                with contextlib.suppress(ProcessLookupError):
                    harm()
            if ending == "stop":
                server.stop()
    assert (tmp_path / "events.jsonl").read_text().endswith("}\n")
    assert_sound(server.events())
    assert_read_once(server.events("file"))
    # Someone crosses once in every 8 s of the recording, and no crossing was passed over.
    crossings = {event["time"] // 8 for event in server.events("file", "motion_start")}
    assert crossings == set(range(len(crossings)))
    assert server.events("live", "motion_start")
