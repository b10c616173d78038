"""The media folder: what it names, what it deletes, and what it does when the disk is full."""

import os
import shutil
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from gpu_bgs.serve.stores import media
from gpu_bgs.serve.stores.media import MediaStore
from gpu_bgs.serve.stores.media_parcels import FileData, NewFile, SentMedia
from gpu_bgs.serve.stores.own_files import OwnFiles
from tests.serve.rig import wait_for


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "_TIDY_EVERY", 0.02)
    monkeypatch.setattr(media, "_CROWDING_LASTS", 0.5)
    monkeypatch.setattr(media, "_LONGEST_WAIT", 60)
    return tmp_path / "media"


def opened(folder, keep_days=1, keep_gb=1):
    return closing(MediaStore(folder, folder.parent / "media.sqlite", keep_days=keep_days, keep_gb=keep_gb))


def send(store, motion, *suffixes, size=1000, camera="door"):
    files = SentMedia(camera, store.receive)
    for suffix in suffixes:
        files.write(files.create(motion, suffix), 0, bytes(size))


def end(store, motion, camera="door"):
    store.name_files(event := {"camera": camera, "id": motion})
    return event


def picture(store, motion, **options):
    send(store, motion, ".jpg", **options)
    return end(store, motion, options.get("camera", "door")).get("snapshot")


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_an_end_names_its_own_files_also_after_a_restart(folder):
    with opened(folder) as store:
        send(store, 1, ".jpg", ".mp4")
        send(store, 2, ".jpg", ".mp4", ".mp4")
        first = end(store, 1)
    with opened(folder) as store:
        second = end(store, 2)
        assert end(store, 3) == {"camera": "door", "id": 3}
    assert "clips" not in first and second["clip"] == second["clips"][0]
    assert files_in(folder) == {first["snapshot"], first["clip"], second["snapshot"], *second["clips"]}
    assert len(files_in(folder)) == 5


@pytest.mark.parametrize("camera", ["..", "../../x", "/etc", "é" * 300, ".", "a\\b"])
def test_a_cameras_name_stays_inside_the_folder(folder, camera):
    with opened(folder) as store:
        name = picture(store, 1, camera=camera)
    assert files_in(folder) == {name} and name.count("/") == 2


def test_the_oldest_go_first_and_only_the_servers_own(folder):
    with opened(folder, keep_gb=3500e-9) as store:
        names = [picture(store, 1)]
        foreign = {"notes.txt", names[0].replace("-1.jpg", "-0.jpg")}
        for name in foreign:
            (folder / name).write_bytes(bytes(10_000))
            os.utime(folder / name, (0, 0))
        names += [picture(store, motion) for motion in range(2, 7)]
        assert files_in(folder) == {*names[-3:], *foreign} and store.files.size == 3000
        assert not any(map(store.files.path, [*foreign, names[0], "../media.sqlite"]))
    os.utime(folder / names[-1], (0, time.time() - 2 * 86_400))
    (folder / names[-2]).unlink()
    with opened(folder) as store:
        wait_for(lambda: files_in(folder) == {names[-3], *foreign} and store.files.size == 1000)
        store.keep_days = 1e-9
        wait_for(lambda: files_in(folder) == foreign)


def test_a_foreign_file_is_not_overwritten(folder):
    (folder / "door/day").mkdir(parents=True)
    (folder / "door/day/1.jpg").write_text("mine")
    with opened(folder) as store:
        store.receive(NewFile("door", 1, "door/day/1.jpg"))
        store.receive(FileData("door/day/1.jpg", b"picture", None))
        assert "snapshot" not in end(store, 1) and store.failures == 1
    assert (folder / "door/day/1.jpg").read_text() == "mine"


def test_a_filling_disk_costs_old_pictures_and_then_new_ones(folder, monkeypatch):
    others = 0

    def disk_usage(path):
        pictures = sum(file.stat().st_size for file in folder.rglob("*.jpg"))
        return SimpleNamespace(total=10_000, free=10_000 - others - pictures)

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    with opened(folder) as store:
        names = [picture(store, motion) for motion in range(4)]
        others = 7000
        wait_for(lambda: files_in(folder) == set(names[2:]))
        others = 9500
        assert picture(store, 5) is None and not files_in(folder) and "nearly full" in store.problem
        others = 0
        assert picture(store, 6)
        wait_for(lambda: store.problem is None)


def test_room_is_made_although_the_list_of_files_cannot_be_written(folder):
    with opened(folder) as store:
        names = [picture(store, motion) for motion in range(3)]
        with store.files._database.transaction() as database:
            database.execute("PRAGMA query_only = ON")
        store.keep_gb = 1500e-9
        wait_for(lambda: len(files_in(folder)) == 1 and files_in(folder) < set(names))


def test_a_hung_disk_holds_no_event_up_and_its_queue_is_bounded(folder, monkeypatch):
    resumed, write = threading.Event(), OwnFiles.write
    monkeypatch.setattr(OwnFiles, "write", lambda *arguments: resumed.wait() and write(*arguments))
    monkeypatch.setattr(media, "_LONGEST_WAIT", 0.01)
    monkeypatch.setattr(media, "MOST_WAITING_BYTES", 2500)
    with opened(folder) as store:
        names = [picture(store, motion) for motion in range(3)]
        assert names[2] is None and "too slow" in store.problem
        resumed.set()
    assert files_in(folder) == set(names[:2])
