"""Webhooks and MQTT, fed with made-up events. `test_delivery.py` feeds them from cameras."""

import json
import re
import shutil
import signal
import subprocess
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_bgs.errors import InputError
from gpu_bgs.events import make_event, to_json_line
from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.delivery import Delivery
from gpu_bgs.serve.names import safe_name
from gpu_bgs.serve.receivers import sender
from gpu_bgs.serve.stores.media_parcels import SentMedia
from tests.serve.receivers import Broker, Hook, first_of_each
from tests.serve.rig import PASSWORD, free_port, wait_for

SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
DOOR = {"source": "rtsp://door.example/", "zones": {"porch": SQUARE}, "lines": {"gate": [[0, 0], [1, 1]]}}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_RETRY", 0.02)
    monkeypatch.setattr(sender, "LONGEST_RETRY", 0.05)
    monkeypatch.setenv("BROKER_PASSWORD", PASSWORD)


@pytest.fixture
def hook():
    with closing(Hook()) as hook:
        yield hook


@pytest.fixture
def broker(tmp_path_factory, request):
    if not shutil.which("mosquitto"):
        pytest.skip("These tests need mosquitto, an MQTT broker, on the PATH.")
    with closing(Broker(tmp_path_factory.mktemp("broker"), *getattr(request, "param", ()))) as broker:
        yield broker


@pytest.fixture
def configure(tmp_path):
    folders = {"state_dir": tmp_path, "media": tmp_path / "media"}
    return lambda **tables: load_config({"cameras": {"door": DOOR}, **folders, **tables})


@pytest.fixture
def site(configure):
    return lambda **tables: closing(Delivery(configure(**tables)))


def numbered(*numbers):
    return [make_event("door", "light_change", number, frame=number) for number in numbers]


def event(kind, **fields):
    return make_event("door", kind, time.time(), **fields)


def with_snapshot(delivery, picture):
    files = SentMedia("door", delivery.receive)
    files.replace(files.create(1, ".jpg"), picture)
    wait_for(lambda: delivery.media.files.size == len(picture))
    delivery.annotate(events := [event("motion_end", id=1)])
    return events


def test_a_webhook_gets_its_types_with_its_headers_on_one_connection(site, hook, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "s3cret")
    picky = {"url": hook.url, "types": ["light_change"], "headers": {"Authorization": "Bearer ${HOOK_TOKEN}"}}
    with site(webhooks=[picky]) as delivery:
        delivery.write([*numbered(1), event("camera_up"), *numbered(2)])
        wait_for(lambda: len(hook.events) == 2)
    assert hook.events == numbered(1, 2)
    (_, first, address), (_, second, same_address) = hook.requests
    assert first["Authorization"] == "Bearer s3cret" and first["Content-Type"] == "application/json"
    assert first["Idempotency-Key"] != second["Idempotency-Key"] and address == same_address


def test_a_webhook_gets_all_in_order_across_an_outage_and_a_restart(site, hook):
    hook.status = lambda event: 200 if event["frame"] < 3 else 503
    with site(webhooks=[{"url": hook.url}]) as delivery:
        delivery.write([*numbered(1, 2, 3, 4), event("motion_update")])
        wait_for(lambda: delivery.problems == ["Cannot deliver to webhook 1: it answers 503."])
        assert (delivery.senders[0].waiting, delivery.senders[0].delivered) == (2, 2)
    hook.status = lambda event: 200
    with site(webhooks=[{"url": hook.url}], keep_days=1e-9) as delivery:
        delivery.write(numbered(5))
        wait_for(lambda: len(hook.events) >= 5 and not delivery.problems)
    assert hook.events == numbered(1, 2, 3, 4, 5)
    assert len({headers["Idempotency-Key"] for _, headers, _ in hook.requests}) == 5


def test_a_new_webhook_is_not_sent_the_past(site, hook):
    with site() as delivery:
        delivery.write(numbered(1))
    with site(webhooks=[{"url": hook.url}]) as delivery:
        delivery.write(numbered(2))
        wait_for(lambda: hook.events)
    assert hook.events == numbered(2)


@pytest.mark.parametrize(("keep_days", "kept"), [(None, 2), (30, 1)])
def test_an_old_log_is_taken_in_as_far_as_keep_days_allows_and_not_sent(
    site, hook, tmp_path, keep_days, kept
):
    events = [make_event("door", "camera_up", time.time() - days * 86_400) for days in (40, 20)]
    (log := tmp_path / "events.jsonl").write_text("".join(map(to_json_line, events)))
    with site(events=log, keep_days=keep_days, webhooks=[{"url": hook.url}]) as delivery:
        found = delivery.find()["events"]
        delivery.write(numbered(1))
        wait_for(lambda: hook.events)
    assert [event["time"] for event in found] == [event["time"] for event in events[::-1][:kept]]
    assert hook.events == numbered(1)


def test_a_hung_webhook_shows_as_slow_and_holds_up_no_other(site, hook, monkeypatch):
    monkeypatch.setattr(sender, "LATE_AFTER", 0.1)
    with closing(Hook()) as hung, site(webhooks=[{"url": hung.url}, {"url": hook.url}]) as delivery:
        hung.open.clear()
        delivery.write(numbered(1, 2))
        wait_for(lambda: len(hook.events) == 2 and "webhook 1 is slow" in str(delivery.problems))
        hung.open.set()
        wait_for(lambda: hung.events == numbered(1, 2) and not delivery.problems)


def test_the_backlog_is_bounded_and_what_is_given_up_is_counted(site, hook, monkeypatch):
    monkeypatch.setattr(sender, "BACKLOG", 3)
    hook.status = lambda event: 500
    with site(webhooks=[{"url": hook.url}]) as delivery:
        delivery.write(numbered(*range(10)))
        wait_for(lambda: delivery.senders[0].lost == 7)
        hook.status = lambda event: 200
        wait_for(lambda: hook.events == numbered(7, 8, 9))


def test_an_event_that_is_always_refused_does_not_block_the_rest(site, hook):
    hook.status = lambda event: 400 if event["frame"] == 2 else 200
    with site(webhooks=[{"url": hook.url}]) as delivery:
        delivery.write(numbered(1, 2, 3))
        wait_for(lambda: delivery.senders[0].delivered == 2)
        assert hook.events == numbered(1, 3) and delivery.senders[0].lost == 1


def test_a_redirect_is_not_followed(site, hook):
    hook.status = lambda event: 302
    with site(webhooks=[{"url": hook.url.replace("//", "//me:p@ss#1@")}]) as delivery:
        delivery.write(numbered(1))
        wait_for(lambda: "redirect" in str(delivery.problems))
    assert {(path, headers["Authorization"]) for path, headers, _ in hook.requests} == {
        ("/hook", "Basic bWU6cEBzcyMx")
    }


def test_failures_show_no_secret(site, hook, broker, caplog):
    urls = [
        f"http://me:s3cret@127.0.0.1:{free_port()}/s3cret?a=s3cret",
        hook.url.replace("p:", "ps:") + "s3cret",
    ]
    mqtt = {"url": broker.url.replace("${BROKER_PASSWORD}", "s3cret")}
    with site(webhooks=[{"url": url, "headers": {"Key": "s3cret"}} for url in urls], mqtt=mqtt) as delivery:
        delivery.write(numbered(1))
        problems = wait_for(lambda: len(found := delivery.problems) == 3 and found)
    assert "no connection" in problems[0] and "TLS" in problems[1] and "Not authorized" in problems[2]
    assert "s3cret" not in f"{problems} {caplog.text} {delivery._config}"


def test_mqtt_delivers_in_order_across_an_outage_and_a_restart_and_counts_once(site, broker):
    crossings = [event("line_cross", object=number, line="gate", direction="left") for number in range(300)]
    subscriber = broker.subscribe()
    with site(mqtt={"url": broker.url}) as delivery:
        delivery.write(crossings[:100])
        wait_for(lambda: len(subscriber.events()) == 100)
        broker.process.send_signal(signal.SIGSTOP)
        delivery.write(crossings[100:150])
        broker.process.send_signal(signal.SIGTERM)
        broker.process.send_signal(signal.SIGCONT)
        broker.process.wait()
        delivery.write(crossings[150:200])
        wait_for(lambda: "Cannot deliver to mqtt" in str(delivery.problems))
    with site(mqtt={"url": broker.url}) as delivery:
        delivery.write(crossings[200:])
        broker.start()
        wait_for(lambda: crossings[-1] in subscriber.events() and not delivery.problems)
        assert subscriber.last()["gpu-bgs/door/lines/gate/left"] == b"300"
    assert first_of_each(subscriber.events()) == crossings
    wait_for(lambda: subscriber.last()["gpu-bgs/status"] == b"offline")


def test_mqtt_over_tls_needs_a_certificate_that_it_trusts(site, tmp_path):
    if not (shutil.which("mosquitto") and shutil.which("openssl")):
        pytest.skip("This test needs mosquitto and openssl on the PATH.")
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    listener = f"listener {port} 127.0.0.1", f"keyfile {key}", f"certfile {certificate}"
    with closing(Broker(tmp_path, *listener)) as broker:
        subscriber, url = (
            broker.subscribe(),
            broker.url.replace("mqtt", "mqtts").replace(str(broker.port), str(port)),
        )
        with site(mqtt={"url": url}) as delivery:
            delivery.write(numbered(1))
            wait_for(lambda: "TLS failed" in str(delivery.problems))
        with site(mqtt={"url": url, "ca_file": certificate}):
            wait_for(lambda: subscriber.events() == numbered(1))


def test_mqtt_keeps_each_cameras_status(site, broker):
    subscriber = broker.subscribe()
    with site(mqtt={"url": broker.url, "topic": "home/cameras/"}) as delivery:

        def after(*events):
            delivery.write(list(events))
            wait_for(lambda: subscriber.events()[-1:] == [events[-1]])
            status = subscriber.last().items()
            return {topic.removeprefix("home/cameras/door/") for topic, text in status if text == b"ON"}

        arrives = event("motion_start", id=1, zones=[]), event("object_start", object=7)
        assert after(event("camera_up"), *arrives) == {"motion", "occupancy"}
        in_porch = {"occupancy", "zones/porch/occupancy"}
        assert after(event("zone_enter", object=7, zone="porch")) == in_porch | {
            "motion",
            "zones/porch/motion",
        }
        assert after(event("object_stop", object=7), *with_snapshot(delivery, b"picture")) == in_porch
        assert after(event("object_end", object=7), event("camera_down")) == set()
        assert subscriber.payloads("home/cameras/door/availability") == [b"offline", b"online", b"offline"]
        late = broker.subscribe()
        wait_for(lambda: late.last().get("home/cameras/door/snapshot") == b"picture")
    assert not any(topic.startswith("homeassistant") for topic in subscriber.last())


@pytest.mark.parametrize("broker", [["max_packet_size 5000"]], indirect=True)
def test_a_snapshot_that_the_broker_refuses_blocks_no_event(site, broker):
    subscriber = broker.subscribe()
    with site(mqtt={"url": broker.url}) as delivery:
        delivery.write(events := with_snapshot(delivery, bytes(10_000)) + numbered(1))
        wait_for(lambda: subscriber.events() == events)


def test_discovery_names_real_topics_and_withdraws_what_is_gone(site, configure, broker):
    subscriber, mqtt = broker.subscribe(), {"url": broker.url, "home_assistant": True}
    odd = DOOR | {"zones": {"a/#": SQUARE, "a/+": SQUARE}, "snapshots": False}

    def announced():
        last = subscriber.last()
        return {topic: json.loads(last[topic]) for topic in last if topic.startswith("homeassistant/")}

    with site(mqtt=mqtt, cameras={"door": DOOR, "../+/# é": odd, "status": odd}) as delivery:
        delivery.write(with_snapshot(delivery, b"picture"))
        wait_for(subscriber.events)
        entities = announced()
        assert len({config["unique_id"] for config in entities.values()}) == 7 + 8 + 8
        for topic, config in entities.items():
            assert re.fullmatch(
                r"homeassistant/(binary_sensor|sensor|image)/[\w-]+/[\w-]+/config", topic, re.ASCII
            )
            named = [
                config.get("state_topic") or config["image_topic"],
                *(a["topic"] for a in config["availability"]),
            ]
            assert set(named) <= subscriber.last().keys()
        delivery.configure(configure(mqtt=mqtt, cameras={"door": DOOR, "status": odd}))
        wait_for(lambda: len(announced()) == 7 + 8)
    with site(mqtt=mqtt):
        wait_for(lambda: len(announced()) == 7 and "gpu-bgs/status/motion" not in subscriber.last())


@given(st.text(), st.text())
def test_names_stay_one_part_of_a_path_or_topic_and_stay_apart(first, second):
    assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", safe_name(first))
    assert (safe_name(first) == safe_name(second)) == (first == second)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"webhooks": {"url": "http://s3cret"}}, r"\[\[webhooks\]\]"),
        ({"webhooks": [{}]}, "webhooks.1.url should be an address"),
        ({"webhooks": [{"url": "hooks.example/s3cret"}]}, "begins with https:// or http://"),
        ({"webhooks": [{"url": "http://a:s3cret/"}]}, "webhooks.1.url"),
        ({"webhooks": [{"url": "http://a", "type": ["x"]}]}, "Did you mean 'types'"),
        ({"webhooks": [{"url": "http://a", "types": ["motion-start"]}]}, "Did you mean 'motion_start'"),
        (
            {"webhooks": [{"url": "http://a", "headers": {"Key": "s3cret\nOther: 1"}}]},
            "headers.Key should be one line",
        ),
        ({"webhooks": [{"url": "http://a", "headers": {"Key: s3cret": ""}}]}, "no header's name"),
        ({"webhooks": [{"url": "http://a", "headers": {"Key": "${UNSET}"}}]}, "UNSET, which is not set"),
        ({"mqtt": {"url": "http://me:s3cret@a"}}, "begins with mqtt:// or mqtts://"),
        ({"mqtt": {"url": "mqtt://a", "topic": "home/#"}}, "mqtt.topic"),
        ({"mqtt": {"url": "mqtts://a", "ca_file": "missing.pem"}}, "mqtt.ca_file"),
        ({"mqtt": {"url": "mqtt://a", "homeassistant": True}}, "Did you mean 'home_assistant'"),
        ({"keep_gb": 0}, "keep_gb should be greater than 0"),
        ({"keep_days": float("nan")}, "keep_days"),
        ({"clips": True}, r"under \[defaults\]"),
        ({"defaults": {"before": -1}}, "defaults.before"),
        ({"defaults": {"clips": True}, "media": None}, "need a folder"),
    ],
)
def test_a_mistake_in_the_config_is_named(configure, tables, message):
    with pytest.raises(InputError, match=message) as error:
        configure(**tables)
    assert "s3cret" not in str(error.value)
