"""What the server's own process costs at a cluster's scale. Prints the rows of a table in docs/cluster.md.

    python -m benchmarks.serve_scale

No cluster and no video are involved: stand-in workers send pickled results at the pace of real actors, with
one camera in ten in motion. Ray's own cost per call and the saving of models are not included.
"""

import argparse
import pickle
import tempfile
import time
from pathlib import Path

from prometheus_client import generate_latest

from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.site import Site
from gpu_bgs.serve.web.metrics import registry_for
from gpu_bgs.serve.workers.pool import Pool
from gpu_bgs.serve.workers.worker import Checkpoint, Results

CAMERAS_PER_WORKER = 100


class StandIn:
    def __init__(self, name):
        self.name, self.states, self._steps, self._pickled = name, {}, 0, None

    def add(self, camera, state, models):
        state.status, state.width, state.height, state.fps = "up", 1920, 1080, 15.0
        self.states[camera.name] = state

    def remove(self, name, finish):
        return Checkpoint(Results(states={name: self.states.pop(name)}), None)

    def step(self, wait):
        if not wait or len(self.states) < CAMERAS_PER_WORKER:
            time.sleep(wait)
            return Results()
        if self._pickled is None:
            name, state = next(iter(self.states.items()))
            events = [state.event("motion_update", frame=1, boxes=[[10, 20, 30, 40]] * 3, zones=[])]
            self._pickled = [pickle.dumps(Results([], events, s)) for s in ({name: state}, self.states)]
        time.sleep(wait)
        self._steps += 1
        return pickle.loads(self._pickled[self._steps % round(1 / wait) == 0])

    def close(self):
        pass


class StandInPool(Pool):
    def __init__(self, config):
        self._workers = [StandIn(str(n)) for n in range(len(config.cameras) // CAMERAS_PER_WORKER)]

    def workers(self, cameras):
        return self._workers


def measure(count, seconds, folder):
    cameras = {f"camera{n}": {"source": f"rtsp://camera{n}.example/"} for n in range(count)}
    with Site(load_config({"cameras": cameras, "events": folder / "events"}), StandInPool) as site:
        site.start()
        while not all(camera.state.status == "up" for camera in site.cameras.values()):
            time.sleep(0.2)
        time.sleep(1)
        began = time.process_time()
        time.sleep(seconds)
        cores = (time.process_time() - began) / seconds
        began = time.thread_time()
        text = generate_latest(registry_for(site))
        scrape = time.thread_time() - began
    return f"{count:,}", f"{cores:.3f}", f"{scrape:.2f} s, {len(text) / 1e6:.1f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=10, help="of each run")
    seconds = parser.parse_args().seconds
    print("| Cameras | Cores busy | One scrape of `/metrics` |\n|---|---|---|")
    for count in (100, 1_000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(measure(count, seconds, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
