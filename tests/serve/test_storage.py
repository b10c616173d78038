"""The event log and the state folder."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_bgs.errors import InputError
from gpu_bgs.events import make_event, to_json_line
from gpu_bgs.serve import event_log
from gpu_bgs.serve.event_log import EventLog
from gpu_bgs.serve.model_store import ModelStore

LINES = [to_json_line(make_event("door", "light_change", time)) for time in range(4)]


@contextlib.contextmanager
def room_for(size):
    """No file can grow past this size. As on a full disk, the write that reaches it is cut short."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@given(st.integers(0, len(LINES[1]) - 1))
def test_a_half_written_event_is_dropped_at_the_next_start(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("log") / "events.jsonl"
    path.write_text(LINES[0] + LINES[1][:length])
    EventLog(path).append(LINES[2:3])
    complete = length == len(LINES[1]) - 1
    assert path.read_text() == LINES[0] + LINES[1] * complete + LINES[2]


def test_a_last_line_that_is_not_ours_is_kept(tmp_path):
    (tmp_path / "log").write_text("my notes")
    EventLog(tmp_path / "log").append(LINES[:1])
    assert (tmp_path / "log").read_text() == "my notes\n" + LINES[0]


def test_a_rotated_log_begins_again(tmp_path):
    log = EventLog(tmp_path / "log")
    log.append(LINES[:1])
    log.path.rename(tmp_path / "log.1")
    log.append(LINES[1:2])
    assert [(tmp_path / name).read_text() for name in ("log.1", "log")] == LINES[:2]


def test_events_wait_out_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(event_log, "BACKLOG", 2)
    log = EventLog(tmp_path / "log")
    with room_for(len(LINES[0]) + 10):
        for line in LINES:
            log.append([line])
    assert log.path.read_text() == LINES[0]
    assert "Cannot write events" in log.problem
    log.append()
    assert (log.path.read_text(), log.lost, log.problem) == ("".join(LINES[:3]), 1, None)


def test_a_full_disk_leaves_the_earlier_model(tmp_path):
    with contextlib.closing(ModelStore(tmp_path)) as store:
        assert store.save("door", b"early")
        with room_for(10):
            assert not store.save("door", b"late" * 10)
        assert "Cannot save models" in store.problem
        assert store.load("door") == {tmp_path / "door.npz": b"early"}
        assert {path.name for path in tmp_path.iterdir()} == {"door.npz", "server.lock"}
        assert store.save("door", b"late") and store.problem is None


NAMES = st.text(min_size=1, max_size=300) | st.sampled_from(["..", "../a", "/a", "a", "A", "a+1", "é" * 200])


@given(st.sets(NAMES, min_size=2, max_size=5))
def test_every_name_gets_its_own_file_inside_the_folder(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("state")
    with contextlib.closing(ModelStore(folder)) as store:
        assert all(store.save(name, name.encode()) for name in names)
        assert all([*store.load(name).values()] == [name.encode()] for name in names)
        assert {store.path(name).resolve().parent for name in names} == {folder.resolve()}


def test_one_server_at_a_time(tmp_path):
    with contextlib.closing(ModelStore(tmp_path)), pytest.raises(InputError, match="another server"):
        ModelStore(tmp_path)
    ModelStore(tmp_path).close()
