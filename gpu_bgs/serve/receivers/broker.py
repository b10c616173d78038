"""One connection to an MQTT broker. It never reconnects, so that only the sender decides what is repeated."""

import socket
import ssl
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from gpu_bgs.serve.receivers.base import ANSWER_TIMEOUT, CONNECT_TIMEOUT, DeliveryError
from gpu_bgs.serve.receivers.settings import MqttSettings

_KEEP_ALIVE = 15


class BrokerConnection:
    """Publishes at QoS 1. If the connection breaks, the broker sets `status_topic` to "offline"."""

    def __init__(self, settings: MqttSettings, client_id: str, status_topic: str) -> None:
        self._failure: str | None = None
        self._is_accepted = False
        self._sent = self._confirmed = 0
        self._changed = threading.Condition()
        url = urlsplit(settings.url)
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.connect_timeout = CONNECT_TIMEOUT
        client.will_set(status_topic, "offline", qos=1, retain=True)
        if url.username is not None:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_socket_open = self._on_publish, _send_at_once
        try:
            if url.scheme == "mqtts":
                client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
            client.connect(
                url.hostname or "", url.port or (8883 if url.scheme == "mqtts" else 1883), _KEEP_ALIVE
            )
        except ssl.SSLError:
            raise DeliveryError("TLS failed; check its certificate and port") from None
        except (OSError, UnicodeError) as error:
            raise DeliveryError(getattr(error, "strerror", None) or "no answer in time") from None
        client.loop_start()

    def publish(self, topic: str, payload: str | bytes, *, retain: bool) -> None:
        """Does not wait for the broker's confirmation."""
        if not self._is_accepted:
            self.wait()
        self._sent += 1
        self._client.publish(topic, payload, qos=1, retain=retain)

    def wait(self, patience: float = ANSWER_TIMEOUT) -> None:
        """Wait for all confirmations. Raises `DeliveryError` if none comes for `patience` seconds."""
        with self._changed:
            while not self._failure and not (self._is_accepted and self._confirmed == self._sent):
                if not self._changed.wait(patience):
                    self._failure = "no answer in time"
            if self._failure:
                raise DeliveryError(self._failure)

    def close(self) -> None:
        self._client.disconnect()
        # A broker that has frozen would hold the client's thread until the keep-alive runs out.
        if self._failure and isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._client.loop_stop()
        # The callbacks refer to this object. Without them the client, and its sockets, are freed at once.
        self._client.on_connect = self._client.on_disconnect = self._client.on_publish = None

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        with self._changed:
            self._is_accepted = not reason.is_failure
            if reason.is_failure:
                self._failure = f"the broker refuses the connection ({reason})"
            self._changed.notify_all()

    def _on_disconnect(self, *details: Any) -> None:
        with self._changed:
            self._failure = self._failure or "the connection broke"
            self._changed.notify_all()

    def _on_publish(self, *details: Any) -> None:
        with self._changed:
            self._confirmed += 1
            self._changed.notify_all()


def _send_at_once(client: Client, data: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
