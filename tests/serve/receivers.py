"""Receivers on loopback: a real MQTT broker with a subscriber, and a web server that takes webhooks."""

import contextlib
import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.serve.rig import PASSWORD, USER, free_port, wait_for


def first_of_each(events):
    """The events without their repeats."""
    return [json.loads(text) for text in dict.fromkeys(map(json.dumps, events))]


class Broker:
    """mosquitto. It needs the password, and keeps subscriptions over a restart."""

    def __init__(self, folder, *settings):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://{USER}:${{BROKER_PASSWORD}}@127.0.0.1:{self.port}"
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", USER, PASSWORD], check=True)
        lines = [f"listener {self.port} 127.0.0.1", f"password_file {folder}/passwords", "user root"]
        lines += ["persistence true", f"persistence_location {folder}/", "log_type error", *settings]
        self._config.write_text("\n".join(lines) + "\n")
        self._subscribers = []
        self.start()

    def start(self):
        self.process = subprocess.Popen(["mosquitto", "-c", self._config])
        wait_for(self._answers)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def subscribe(self):
        self._subscribers.append(Subscriber(self.port, f"subscriber{len(self._subscribers)}"))
        return self._subscribers[-1]

    def close(self):
        self.process.kill()
        self.process.wait()
        for subscriber in self._subscribers:
            subscriber.client.disconnect()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    def __init__(self, port, name):
        self.messages, subscribed = [], threading.Event()
        client = self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(1, 1)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert subscribed.wait(60)

    def payloads(self, topic):
        return [payload for name, payload in self.messages if name == topic]

    def last(self):
        """By topic, as the broker retains them."""
        return {topic: payload for topic, payload in dict(self.messages).items() if payload}

    def events(self):
        return [json.loads(payload) for topic, payload in self.messages if topic.endswith("/events")]


class Hook:
    """Answers each POST with `status(event)`, once `open` is set. `events` are those that it took."""

    def __init__(self):
        self.events, self.requests, self.open = [], [], threading.Event()
        self.status = lambda event: 200
        self.open.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.requests.append((self.path, self.headers, self.client_address))
                hook.open.wait()
                if (status := hook.status(event)) == 200:
                    hook.events.append(event)
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    self.send_header("Location", "/elsewhere")
                    self.send_header("Content-Length", "0")
                    self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()
