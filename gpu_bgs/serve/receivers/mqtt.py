"""A receiver that publishes events to an MQTT broker, and keeps each camera's status in retained topics."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gpu_bgs.serve.names import safe_name
from gpu_bgs.serve.receivers.base import DeliveryError, Receiver
from gpu_bgs.serve.receivers.broker import BrokerConnection
from gpu_bgs.serve.receivers.camera_status import CameraLayout, CameraStatus, line_topic
from gpu_bgs.serve.receivers.home_assistant import discovery_messages
from gpu_bgs.serve.receivers.settings import MqttSettings
from gpu_bgs.serve.stores.history import Entry, History

# The history's notes that outlast a restart.
_CROSSINGS, _SNAPSHOTS, _RETAINED_TOPICS = "mqtt crossings", "mqtt snapshots", "mqtt topics"


class Mqtt(Receiver):
    """The status follows the events as they are delivered, so the two never disagree."""

    name = key = "mqtt"

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        history: History,
        find_media: Callable[[str], Path | None],
    ) -> None:
        self.types = settings.types
        self.cameras: Mapping[str, CameraLayout] = {}
        """Assign another, from any thread, to announce that instead."""
        self._settings, self._client_id = settings, client_id
        self._history, self._find_media = history, find_media
        self._status_topic = f"{settings.topic}/status"
        self._statuses: defaultdict[str, CameraStatus] = defaultdict(CameraStatus)
        self._applied = 0
        self._broker: BrokerConnection | None = None
        self._announced: Mapping[str, CameraLayout] = {}
        self._retained: dict[str, str] = {}
        self._snapshot_unconfirmed = False

    def deliver(self, entries: list[Entry]) -> Iterator[int]:
        try:
            if self._broker is None or self._announced != self.cameras:
                self._broker = self._broker or BrokerConnection(
                    self._settings, self._client_id, self._status_topic
                )
                self._announce(self._broker)
            for entry in entries:
                self._publish(self._broker, entry)
            self._broker.wait()
        except DeliveryError:
            self._disconnect()
            raise
        self._snapshot_unconfirmed = False
        if entries:
            yield entries[-1].number

    def pass_over(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._apply(entry)
        self._announced = {}

    def close(self) -> None:
        if self._broker:
            with suppress(DeliveryError):
                self._broker.publish(self._status_topic, "offline", retain=True)
                self._broker.wait(2)
        self._disconnect()

    def _disconnect(self) -> None:
        if self._broker:
            self._broker.close()
        self._broker, self._retained = None, {}

    def _announce(self, broker: BrokerConnection) -> None:
        """Publish all that the broker should retain, and clear the topics that are no longer ours."""
        settings, cameras = self._settings, self.cameras
        payloads: dict[str, str] = {}
        for camera, layout in cameras.items():
            if settings.discovery_prefix:
                payloads |= discovery_messages(settings.discovery_prefix, settings.topic, camera, layout)
            payloads |= self._status_payloads(camera, layout)
        with_snapshots = [camera for camera, layout in cameras.items() if layout.has_snapshots]
        topics = [*payloads, *(self._topic(camera, "snapshot") for camera in with_snapshots)]
        gone = dict.fromkeys(set(self._history.note(_RETAINED_TOPICS) or ()).difference(topics), "")
        self._retain(broker, gone | payloads | {self._status_topic: "online"})
        broker.wait()
        self._history.set_note(_RETAINED_TOPICS, topics)
        # Some brokers hang up on a message that is too large. Events must get through the next time.
        if not self._snapshot_unconfirmed:
            for camera in with_snapshots:
                self._publish_snapshot(broker, camera)
        self._announced = cameras

    def _publish(self, broker: BrokerConnection, entry: Entry) -> None:
        camera = entry.event["camera"]
        if self._apply(entry) and camera in self._announced:
            # First, so that whoever acts on the event finds its picture.
            if "snapshot" in entry.event and self._announced[camera].has_snapshots:
                self._publish_snapshot(broker, camera)
            self._retain(broker, self._status_payloads(camera, self._announced[camera]))
        if entry.event["type"] in self.types:
            broker.publish(self._topic(camera, "events"), entry.line, retain=False)

    def _apply(self, entry: Entry) -> bool:
        """Update the camera's status, unless this is a repeat."""
        if entry.number <= self._applied:
            return False
        self._applied, event, camera = entry.number, entry.event, entry.event["camera"]
        self._statuses[camera].apply(event)
        if "snapshot" in event:
            self._history.set_note(
                _SNAPSHOTS, (self._history.note(_SNAPSHOTS) or {}) | {camera: event["snapshot"]}
            )
        counted, crossings = self._crossings()
        # A kill can also repeat events, and the counts outlast it.
        if event["type"] == "line_cross" and entry.number > counted:
            counts, topic = dict(crossings.get(camera, {})), line_topic(event["line"], event["direction"])
            counts[topic] = counts.get(topic, 0) + 1
            self._history.set_note(_CROSSINGS, [entry.number, crossings | {camera: counts}])
        return True

    def _crossings(self) -> tuple[int, dict[str, dict[str, int]]]:
        """The number of the last event that was counted, and each camera's counts."""
        return self._history.note(_CROSSINGS) or (0, {})

    def _status_payloads(self, camera: str, layout: CameraLayout) -> dict[str, str]:
        payloads = self._statuses[camera].payloads(layout, self._crossings()[1].get(camera, {}))
        return {self._topic(camera, topic): payload for topic, payload in payloads.items()}

    def _retain(self, broker: BrokerConnection, payloads: dict[str, str]) -> None:
        for topic, payload in payloads.items():
            if self._retained.get(topic) != payload:
                broker.publish(topic, payload, retain=True)
                self._retained[topic] = payload

    def _publish_snapshot(self, broker: BrokerConnection, camera: str) -> None:
        name = (self._history.note(_SNAPSHOTS) or {}).get(camera)
        with suppress(OSError):  # It has just been deleted.
            if name and (path := self._find_media(name)) and (picture := path.read_bytes()):
                self._snapshot_unconfirmed = True
                broker.publish(self._topic(camera, "snapshot"), picture, retain=True)

    def _topic(self, camera: str, subtopic: str) -> str:
        return f"{self._settings.topic}/{safe_name(camera)}/{subtopic}"
