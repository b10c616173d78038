import json
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_bgs.errors import InputError
from gpu_bgs.events import make_event, to_json_line
from gpu_bgs.serve.stores.history import History
from gpu_bgs.serve.stores.old_events import LogReader

CAMERAS, TYPES, ZONES = ["door", "o'; --", "é"], ["motion_start", "zone_enter"], ["porch", "%"]
ZONE_FIELDS = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"zone": st.sampled_from(ZONES)}),
    st.fixed_dictionaries({"zones": st.lists(st.sampled_from(ZONES), unique=True)}),
)
TIMES = st.integers(0, 9).map(lambda tenths: tenths / 10)
EVENTS = st.builds(
    lambda *head: make_event(*head[:3], **head[3]),
    *(st.sampled_from(CAMERAS), st.sampled_from(TYPES), TIMES, ZONE_FIELDS),
)


def opened(path=None):
    history = History(path)
    history.open()
    return closing(history)


def take_in(history, log, not_before=0):
    with closing(LogReader(log)) as reader:
        assert history.take_in(reader, not_before=not_before, as_new=False, stop=threading.Event())


def stored(history):
    return [entry.event for entry in history.after(0, 10_000)]


def numbered(numbers, moment=0):
    return [make_event("door", "light_change", moment + number, frame=number) for number in numbers]


@given(
    st.lists(EVENTS, max_size=40),
    st.lists(st.sampled_from(CAMERAS)),
    st.lists(st.sampled_from(TYPES)),
    st.none() | st.sampled_from(ZONES),
    st.none() | TIMES,
    st.none() | TIMES,
    st.integers(1, 5),
)
def test_pages_hold_each_matching_event_once_newest_first(events, cameras, types, zone, since, until, limit):
    expected = [
        event
        for event in events
        if event["camera"] in (cameras or CAMERAS) and event["type"] in (types or TYPES)
        if zone is None or zone in event.get("zones", [event.get("zone")])
        if (since or 0) <= event["time"] <= (1 if until is None else until)
    ]
    search = {
        "cameras": cameras,
        "types": types,
        "zone": zone,
        "since": since,
        "until": until,
        "limit": limit,
    }
    with opened() as history:
        history.add(events)
        found, cursor = history.find(**search)
        while cursor:
            page, cursor = history.find(**search, cursor=cursor)
            assert 1 <= len(page) <= limit
            found += page
    assert [entry.event for entry in found] == sorted(expected, key=lambda event: event["time"])[::-1]


@pytest.mark.parametrize(
    "search", [{"limit": 0}, {"cursor": "x"}, {"cursor": "nan_1"}, {"cursor": "1_" + "9" * 30}]
)
def test_a_bad_search_is_named(search):
    with opened() as history, pytest.raises(InputError, match=next(iter(search))):
        history.find(**search)


def test_a_log_is_taken_in_once_and_whole_however_it_was_saved(tmp_path):
    log, events = tmp_path / "events.jsonl", [*numbered(range(5)), *numbered([4])]
    lines = [json.dumps(event).encode() + b"\r\n" for event in events]
    junk = [
        b"\n",
        b"notes \xff\n",
        b"[1]\n",
        b'{"camera": 1, "type": "x", "time": 2}\n',
        b'{"camera": "a", "ty\n',
    ]
    log.write_bytes(b"".join([b"\xef\xbb\xbf", *lines[:2], *junk, *lines[2:]]))
    for _ in range(2):
        with opened(tmp_path / "history.sqlite") as history:
            take_in(history, log)
            assert stored(history) == events


def test_secrets_that_the_first_release_logged_are_not_taken_in(tmp_path):
    def outage(address):
        return make_event("door", "camera_down", 1, reason=f"Cannot open {address}: Connection refused.")

    (log := tmp_path / "events.jsonl").write_text(to_json_line(outage("rtsp://***@cam:554/token?jwt=key")))
    for _ in range(2):
        with opened(tmp_path / "history.sqlite") as history:
            take_in(history, log)
            assert stored(history) == [outage("rtsp://***@cam:554/***")]


@pytest.mark.parametrize("logged", [range(8), range(5, 8), [0, 1, 2, 5, 6, 7]])
def test_it_catches_up_with_a_log_that_grew_was_rotated_or_lost_lines(tmp_path, logged):
    with opened(tmp_path / "history.sqlite") as history:
        history.add(numbered(range(5)))
        history.flush()
    (log := tmp_path / "events.jsonl").write_text("".join(map(to_json_line, numbered(logged))))
    with opened(tmp_path / "history.sqlite") as history:
        take_in(history, log)
        history.add(numbered([7, 8]), may_repeat=True)
        assert stored(history) == numbered(range(9))


def test_old_events_expire_but_a_recordings_time_is_no_date(tmp_path):
    now = round(time.time())
    old, recent, recorded = numbered([1, 2], now - 1000), numbered([3], now - 10), numbered([4])
    (log := tmp_path / "events.jsonl").write_text("".join(map(to_json_line, old + recent + recorded)))
    with opened() as history:
        take_in(history, log)
        history.expire(now - 100, up_to_number=1)
        assert stored(history) == old[1:] + recent + recorded
        history.expire(now - 100, up_to_number=4)
        assert [entry.event for entry in history.find()[0]] == recent + recorded


def test_events_wait_while_the_disk_is_full_and_can_still_be_delivered(tmp_path):
    def allow_pages(count):
        with history._database.transaction() as database:
            database.execute(f"PRAGMA max_page_count = {count}")

    events = numbered(range(500))
    with opened(tmp_path / "history.sqlite") as history:
        allow_pages(1)
        history.add(events)
        assert stored(history) == events and "full" in history.problem
        allow_pages(1000)
        history.flush()
        assert history.problem is None
    with opened(tmp_path / "history.sqlite") as history:
        assert [entry.event for entry in history.find(limit=1000)[0]] == events[::-1]


def test_a_damaged_file_is_kept_aside(tmp_path):
    (path := tmp_path / "history.sqlite").write_bytes(b"not a database" * 100)
    with closing(History(path)) as history:
        with pytest.raises(sqlite3.DatabaseError):
            history.open()
        history.open()
        history.add(numbered([1]))
        assert stored(history) == numbered([1])
    assert next(tmp_path.glob("*.damaged-*")).read_bytes() == b"not a database" * 100
