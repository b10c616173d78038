"""Real parts on loopback: an RTSP server, cameras that publish to it, and `gpu-bgs serve` as a process."""

import contextlib
import itertools
import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from fractions import Fraction
from pathlib import Path

import av
from prometheus_client.parser import text_string_to_metric_families

from gpu_bgs.evaluation.synthetic import Scene, Walker

USER, PASSWORD = "viewer", "p@ss#w0rd&42"
MEDIAMTX_CONFIG = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
readTimeout: 60s
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: {user}, pass: "{password}", permissions: [{{action: read}}]}}
paths: {{all_others: }}
"""
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=60):
    """The condition's first true value. The limit is generous, since a loaded machine is no failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Not within {seconds} s."
        time.sleep(0.05)
    return value


def process_of(worker):
    return int(worker.rpartition("/")[2])


def get(url, headers=None):
    """The status and the body."""
    try:
        with _HTTP.open(urllib.request.Request(url, headers=headers or {}), timeout=30) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def film(path, *, size=(160, 120), fps=10, seconds=8, walks=((3.0, 5.0),), seed=0, kbits=None):
    """H.264 as a camera makes it, of a room that someone crosses during each of `walks`."""
    walkers = [Walker([(start, 0.1, 0.9), (end, 0.9, 0.9)]) for start, end in walks]
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "bf": "0", "g": str(max(fps, 2))}
        options |= {"b": f"{kbits}k"} if kbits else {"crf": "23"}
        stream = container.add_stream("libx264", fps, options, width=size[0], height=size[1])
        for shot in Scene(walkers, size=size, seed=seed).film(seconds, fps=fps):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(shot.frame, "bgr24")))
        container.mux(stream.encode(None))
    return Path(path)


class RtspServer:
    """mediamtx. Watching needs the password."""

    def __init__(self, folder):
        self.port = free_port()
        self._config = Path(folder) / "mediamtx.yml"
        self._config.write_text(MEDIAMTX_CONFIG.format(port=self.port, user=USER, password=PASSWORD))
        self._publishers = {}
        self.start()

    def start(self):
        self.process = subprocess.Popen(["mediamtx", self._config], cwd=self._config.parent)
        wait_for(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def source(self, name):
        """For a config, whose reader needs `Server.ENVIRONMENT`."""
        return f"rtsp://{USER}:${{CAMERA_PASSWORD}}@127.0.0.1:{self.port}/{name}"

    def publish(self, name, video, *, sound=False):
        """Play a video in a loop as the camera `name`, in place of any earlier one. Returns its source."""
        if name in self._publishers:
            self._publishers.pop(name).stop()
        self._publishers[name] = Publisher(f"rtsp://127.0.0.1:{self.port}/{name}", video, sound)
        return self.source(name)

    def wait_for_cameras(self):
        wait_for(lambda: all(publisher.sending for publisher in self._publishers.values()))

    def close(self):
        self.kill()
        for publisher in self._publishers.values():
            publisher.stopped.set()
        for publisher in self._publishers.values():
            publisher.stop()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Publisher:
    """A camera: it sends a video's packets at their own pace, for ever, and reconnects."""

    def __init__(self, url, video, sound=False):
        self.sending, self._sound = False, sound
        self.stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(url, video), daemon=True)
        self._thread.start()

    def stop(self):
        self.stopped.set()
        self._thread.join()

    def _run(self, url, video):
        # Cameras are not in step with each other.
        while not self.stopped.wait(random.uniform(0.05, 1)):
            with contextlib.suppress(av.FFmpegError):
                self._send(url, video)
            self.sending = False

    def _send(self, url, video):
        with av.open(video) as source, av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
            template = source.streams.video[0]
            stream, period = output.add_stream_from_template(template), 1 / Fraction(template.average_rate)
            microphone = self._sound and output.add_stream("pcm_alaw", 8000, layout="mono")
            packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]
            began = time.monotonic()
            for number, (data, is_key) in enumerate(itertools.cycle(packets)):
                if self.stopped.wait(began + float(number * period) - time.monotonic()):
                    return
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, period, is_key
                packet.pts = packet.dts = number
                output.mux(packet)
                if microphone:
                    packet = av.Packet(random.randbytes(int(8000 * period)))
                    packet.stream, packet.time_base = microphone, period
                    packet.pts = packet.dts = number
                    output.mux(packet)
                self.sending = True


def write_config(path, cameras, **settings):
    """`cameras` maps names to a source, or to a table with one."""

    def lines(table):
        return [f"{key} = {toml(value)}" for key, value in table.items()]

    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
        return (
            f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value, default=str)
        )

    text = lines(settings)
    for name, camera in cameras.items():
        table = camera if isinstance(camera, dict) else {"source": camera}
        text += [f"[cameras.{json.dumps(name, ensure_ascii=False)}]", *lines(table)]
    Path(path).write_text("\n".join(text) + "\n", "utf-8")
    return Path(path)


def read_events(path):
    """Each whole line. One may be being written."""
    lines = Path(path).read_text().splitlines(keepends=True) if Path(path).exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


class Server:
    """`gpu-bgs serve` on a config in `folder`."""

    ENVIRONMENT = (("CAMERA_PASSWORD", PASSWORD), ("PYTHONPATH", str(Path(__file__).parents[2])))

    def __init__(self, folder, cameras, *arguments, **settings):
        self.folder = Path(folder)
        self._settings = {"listen": f"127.0.0.1:{free_port()}", **settings}
        self.url = f"http://{self._settings['listen']}"
        self.config = write_config(self.folder / "site.toml", cameras, **self._settings)
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "gpu_bgs", "serve", self.config, *arguments],
                stdout=log,
                stderr=log,
                env=os.environ | dict(self.ENVIRONMENT),
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        if exception[0]:
            print(self.log)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def wait_for(self, condition, seconds=60):
        """As `wait_for`, once the server listens and for as long as it runs."""

        def checked():
            assert self.process.poll() is None, self.log
            return "Status page" in self.log and condition()

        return wait_for(checked, seconds)

    def wait_for_state(self, state, *names):
        """Wait until these cameras, or all, are in a state."""
        self.wait_for(lambda: {self.cameras()[name]["state"] for name in names or self.cameras()} == {state})

    def get(self, route, headers=None):
        return get(self.url + route, headers)

    def cameras(self):
        return {camera["name"]: camera for camera in json.loads(self.get("/status")[1])["cameras"]}

    def samples(self, name):
        families = text_string_to_metric_families(self.get("/metrics")[1].decode())
        return [sample for family in families for sample in family.samples if sample.name == name]

    def events(self, camera=None, *kinds):
        events = read_events(self.folder / "events.jsonl")
        return [e for e in events if camera in (None, e["camera"]) and (not kinds or e["type"] in kinds)]

    def stream(self):
        """The live events from now on."""
        response = _HTTP.open(self.url + "/events", timeout=60)

        def events():
            with response:
                yield from (json.loads(line[5:]) for line in response if line.startswith(b"data:"))

        return events()

    def reload(self, cameras):
        write_config(self.config, cameras, **self._settings)
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log
