"""Spreading cameras over several workers, as over several GPUs."""

import threading
import time
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import gpu_bgs
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.config import load_config
from gpu_bgs.serve.site import Site
from gpu_bgs.serve.workers import overload
from gpu_bgs.serve.workers.balance import WORTH_MOVING, spread
from gpu_bgs.serve.workers.pool import Pool
from gpu_bgs.serve.workers.worker import Worker
from tests.serve.rig import read_events, wait_for

LOADS = st.dictionaries(st.text(max_size=2), st.integers(1, 100), min_size=1, max_size=40)


@given(LOADS, st.integers(1, 5), st.integers(0, 3))
def test_loads_end_up_even_and_stay_put(loads, first, added):
    workers = range(first + added)
    plan = spread(loads, spread(loads, {}, range(first)), workers)
    totals = [sum(load for name, load in loads.items() if plan[name] == worker) for worker in workers]
    assert plan.keys() == loads.keys()
    assert max(totals) - min(totals) <= max(loads.values()) + WORTH_MOVING * max(totals)
    assert spread(loads, plan, workers) == plan


def test_a_large_camera_weighs_as_much_as_many_small():
    plan = spread({"large": 4, **dict.fromkeys("abcd", 1)}, {}, [0, 1])
    assert Counter(plan.values())[plan["large"]] == 1


def test_a_new_worker_takes_only_its_share():
    loads = dict.fromkeys("abcdef", 1)
    before = spread(loads, {}, [0, 1])
    after = spread(loads, before, [0, 1, 2])
    assert [after[name] for name in loads if after[name] != before[name]] == [2, 2]


def test_one_worker_that_falls_behind_is_named_among_many(monkeypatch):
    monkeypatch.setattr(overload, "WINDOW", 0)
    config = load_config({"cameras": {str(n): {"source": "rtsp://camera.example/"} for n in range(50)}})
    states = {name: CameraState.begin(camera) for name, camera in config.cameras.items()}
    meter = overload.DropMeter()
    for dropped, problem in [(100, "Too little capacity: worker 7 drops 50% of its frames."), (1, None)]:
        for state in states.values():
            state.frames += 100
        states["7"].dropped += dropped
        meter.update(states.items())
        assert meter.problem == problem


def test_a_camera_that_moves_in_mid_motion_gives_the_same_events(walk, tmp_path):
    cameras = {name: {"source": walk} for name in "ab"}
    alone = [
        event for batch in gpu_bgs.watch({"cameras": cameras}) for item in batch for event in item.events
    ]
    workers, moving = [Worker("auto", None), Worker("auto", None)], threading.Event()
    frames = Counter()

    class GrowingPool(Pool):
        def workers(self, cameras):
            return workers if moving.is_set() else workers[:1]

    def dawdle_until_moved(results):
        frames.update(item.camera for item in results.items)
        if any(event["type"] == "motion_start" for event in results.events):
            moving.set()
        if moving.is_set() and site.cameras["a"].driver is site.cameras["b"].driver:
            time.sleep(0.3)

    config = load_config({"cameras": cameras, "events": tmp_path / "events"})
    with Site(config, lambda config: GrowingPool()) as site:
        site.listeners.append(dawdle_until_moved)
        site.start()
        wait_for(lambda: all(camera.state.finished for camera in site.cameras.values()))
        assert {camera.driver.worker for camera in site.cameras.values()} == set(workers)

    def by_camera(events):
        return sorted(events, key=lambda event: event["camera"])

    assert by_camera(read_events(tmp_path / "events")) == by_camera(alone)
    assert frames == {"a": 80, "b": 80}
