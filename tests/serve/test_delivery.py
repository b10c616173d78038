"""From cameras to pictures, clips and receivers, through a real server."""

import json
import shutil
from contextlib import closing

import av
import cv2
import numpy as np
import pytest

import gpu_bgs
from gpu_bgs.video.sources import open_source
from tests.serve.receivers import Broker, Hook, first_of_each
from tests.serve.rig import PASSWORD, Server, film, wait_for


def pictures(path):
    with open_source(path) as source:
        return [frame.image.copy() for frame in source]


def watched(tmp_path, source, **keys):
    config = {"media": tmp_path, "cameras": {"door": {"source": source, **keys}}}
    events = [event for batch in gpu_bgs.watch(config) for item in batch for event in item.events]
    return [event for event in events if event["type"] == "motion_end"]


def test_the_snapshot_shows_the_walker_whole_and_the_clip_has_its_margins(walk, tmp_path):
    (end,) = watched(tmp_path, walk, clips=True, before=1, after=0.5)
    whole, snapshot = pictures(walk), cv2.imread(tmp_path / end["snapshot"])
    shown = np.argmin([cv2.absdiff(frame, snapshot).mean() for frame in whole])
    sizes = [(cv2.absdiff(frame, whole[0]).max(axis=2) > 30).sum() for frame in whole]
    assert sizes[shown] > 0.8 * max(sizes)

    clip = pictures(tmp_path / end["clip"])
    first = next(index for index, frame in enumerate(whole) if np.array_equal(frame, clip[0]))
    assert np.array_equal(clip, whole[first : round((end["time"] + 0.5) * 10) + 1])
    assert end["start"] - 2 < first / 10 <= end["start"] - 1


def test_a_long_event_is_cut_into_pieces(tmp_path):
    busy = film(tmp_path / "busy.mp4", seconds=12, walks=[(3, 6), (5, 8), (7, 10)])
    (end,) = watched(tmp_path, busy, clips=True, before=0, after=0, clip_length=2, snapshots=False)
    pieces = [pictures(tmp_path / name) for name in end["clips"]]
    assert len(pieces) == 4 and "snapshot" not in end
    assert np.array_equal(np.concatenate(pieces), pictures(busy)[30 : round(end["time"] * 10) + 1])


def test_a_mapping_with_no_folders_writes_nothing(walk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list(gpu_bgs.watch({"cameras": {"door": {"source": walk}}})) and not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_written_is_refused_unless_no_camera_needs_it(walk, tmp_path):
    (tmp_path / "media").write_text("")
    config = {"cameras": {"door": {"source": walk}}, "media": tmp_path / "media"}
    with pytest.raises(gpu_bgs.InputError, match="media: cannot write"):
        next(gpu_bgs.watch(config))
    assert list(gpu_bgs.watch(config | {"defaults": {"snapshots": False}}))


def test_a_kill_in_motion_leaves_a_clip_with_sound_and_loses_no_delivery(start_rtsp, tmp_path):
    if not shutil.which("mosquitto"):
        pytest.skip("This test needs mosquitto on the PATH.")
    busy = film(tmp_path / "busy.mp4", seconds=12, walks=[(3, 6), (5, 8), (7, 10)])
    rtsp = start_rtsp()
    cameras = {"door": {"source": rtsp.publish("door", busy, sound=True), "clips": True}}
    with closing(Broker(tmp_path)) as broker, closing(Hook()) as hook:
        subscriber, hook.status = broker.subscribe(), lambda event: 503
        settings = {"webhooks": [{"url": hook.url}], "mqtt": {"url": broker.url.replace("BROKER", "CAMERA")}}

        def is_amid_motion():
            events = server.events("door", "motion_start", "motion_update", "motion_end")
            return [event["type"] for event in events[-2:]] == ["motion_update"] * 2

        with Server(tmp_path, cameras, **settings) as server:
            server.wait_for(lambda: "webhook 1" in server.get("/healthz")[1].decode())
            health = {
                sample.labels["receiver"]: sample.value for sample in server.samples("gpu_bgs_receiver_up")
            }
            assert health == {"webhook 1": 0, "mqtt": 1}
            server.wait_for(is_amid_motion)
        wait_for(lambda: subscriber.last()["gpu-bgs/status"] == b"offline")
        motion, hook.status = server.events("door", "motion_start")[-1]["id"], lambda event: 200
        with Server(tmp_path, cameras, **settings) as server:
            (end,) = server.wait_for(
                lambda: [e for e in server.events("door", "motion_end") if e["id"] == motion]
            )
            wait_for(lambda: end in hook.events and end in subscriber.events())
            server.stop()
        logged = [event for event in server.events() if event["type"] != "motion_update"]
        wait_for(lambda: first_of_each(subscriber.events()) == first_of_each(hook.events) == logged)

    assert (tmp_path / "media" / end["snapshot"]).read_bytes() in subscriber.payloads("gpu-bgs/door/snapshot")
    sent = {frame.tobytes() for frame in pictures(busy)}
    clip = pictures(tmp_path / "media" / end["clip"])
    assert len(clip) >= 10 and {frame.tobytes() for frame in clip} <= sent
    with av.open(tmp_path / "media" / end["clip"]) as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) / 8000 > len(clip) / 10 - 1.2
    assert PASSWORD not in server.log + json.dumps(logged)
