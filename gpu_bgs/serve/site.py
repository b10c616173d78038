"""A running site: it places the cameras on workers, logs their events and saves their models."""

import contextlib
import itertools
import logging
import random
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Self

from gpu_bgs.events import Event
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.delivery import Delivery
from gpu_bgs.serve.journal import Journal
from gpu_bgs.serve.model_store import ModelStore
from gpu_bgs.serve.preview import Preview
from gpu_bgs.serve.workers.balance import spread
from gpu_bgs.serve.workers.driver import Driver
from gpu_bgs.serve.workers.overload import DropMeter
from gpu_bgs.serve.workers.pool import Pool
from gpu_bgs.serve.workers.worker import Checkpoint, Results, WorkerLike, WorkerLostError

log = logging.getLogger(__name__)

TICK = 0.25
STALLED_AFTER = 10.0
PICTURE_TIMEOUT = 5.0
MODELS_IN_FLIGHT = 8
"""Workers hand models over faster than a disk takes them, and all of a cluster's would not fit in memory."""


@dataclass(eq=False)
class SiteCamera:
    """What the server keeps of one camera."""

    settings: CameraSettings
    state: CameraState
    resume: bool = True
    """Whether the saved model, if there is one, shows this camera's view."""
    driver: Driver | None = None
    free_at: float = 0.0
    """After its worker was lost: when that has certainly stopped reading the camera."""
    unsaved_model: bytes | None = None
    """Carries the model to the next worker when the state folder could not take it."""
    save_at: float = 0.0

    @property
    def worker_name(self) -> str | None:
        return driver.worker.name if (driver := self.driver) else None


class Site:
    """Runs in its own threads after `start`. Leaving its `with` block ends open events and saves models."""

    def __init__(self, config: Config, open_pool: Callable[[Config], Pool]) -> None:
        self.config = config
        """Assign another to apply its cameras."""
        self.cameras: dict[str, SiteCamera] = {}
        self.listeners: list[Callable[[Results], None]] = []
        """Called in the workers' threads, after the events are logged. They must not block."""
        self.error: Exception | None = None
        self.stopped = threading.Event()
        """Set to stop the site; it also stops itself, with `error`."""
        self.drivers: list[Driver] = []
        self._applied: Config | None = None
        self._has_new_worker = False
        self._drops = DropMeter()
        self._thread = threading.Thread(target=self._run, name="site", daemon=True)
        with contextlib.ExitStack() as resources:
            self._store = ModelStore(config.state_dir) if config.state_dir else None
            if self._store:
                resources.callback(self._store.close)
            self.journal = resources.enter_context(contextlib.closing(Journal(config)))
            self.delivery = next(sink for sink in self.journal.sinks if isinstance(sink, Delivery))
            self.pool = resources.enter_context(contextlib.closing(open_pool(config)))
            self._apply_config()
            self._resources = resources.pop_all()

    def start(self) -> None:
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopped.set()
        with self._resources:
            if self._thread.is_alive():
                self._thread.join()
        if self.error:
            raise self.error

    def problems(self) -> list[str]:
        """What keeps the server itself from doing its job. A camera that is down is not among them."""
        now = time.monotonic()
        state_dir = self._store and (self._store.problem or self.journal.ledger.problem)
        found = [*self.journal.problems, state_dir, self.pool.problem, self._drops.problem]
        found += [camera.state.problem for camera in self.cameras.values()]
        found += [
            f"Worker {driver.worker.name} has analysed nothing for {now - driver.stepped_at:.0f} s."
            for driver in self.drivers
            if now - driver.stepped_at > STALLED_AFTER
        ]
        if waiting := sum(not camera.driver and camera.state.status == "down" for camera in self._running()):
            found.append(f"Too little capacity: no worker runs {waiting} of the cameras.")
        return [problem for problem in found if problem]

    def preview(self, name: str, side: int, marked: bool) -> Preview | None:
        if (camera := self.cameras.get(name)) and (driver := camera.driver):
            with contextlib.suppress(TimeoutError, WorkerLostError):
                return driver.call(partial(driver.worker.preview, name, side, marked)).result(PICTURE_TIMEOUT)
        return None

    def _run(self) -> None:
        try:
            try:
                while not self.stopped.is_set():
                    self._apply_config()
                    self._tend_workers()
                    self._place()
                    self._drops.update(
                        (name, camera.state) for camera in self._running() if (name := camera.worker_name)
                    )
                    self.journal.emit([], [])  # Retries what a full disk held up.
                    if self._store:
                        self._save_due_models(until=time.monotonic() + 4 * TICK)
                    self.stopped.wait(TICK)
            finally:
                self.stopped.set()
                self._shut_down()
        except Exception as error:
            self.error = error

    def _shut_down(self) -> None:
        for driver in self.drivers:
            driver.stop_stepping()
        cameras = list(self.cameras.values())
        self._take_back(cameras, finish=True)
        for camera in cameras:
            if camera.driver:
                log.warning("%s: the model is not saved. %s", camera.settings.name, camera.driver.error)
        for driver in self.drivers:
            driver.close()
        self._emit(cameras, lambda state: state.tracker.finish())

    def _running(self) -> list[SiteCamera]:
        return [camera for camera in self.cameras.values() if not camera.state.finished]

    def _emit(self, cameras: Iterable[SiteCamera], change: Callable[[CameraState], list[Event]]) -> None:
        """Change the states of cameras that no worker runs, and log the events of that."""
        changes = [(camera.state, events) for camera in cameras if (events := change(camera.state))]
        self.journal.emit([event for _, events in changes for event in events], [s for s, _ in changes])

    def _record(self, results: Results) -> None:
        for name, state in results.states.items():
            self.cameras[name].state = state
        if results.states or results.parcels:
            names = {event["camera"] for event in results.events}
            self.journal.emit(results.events, [results.states[name] for name in names], results.parcels)
        for listener in self.listeners:
            listener(results)

    def _tend_workers(self) -> None:
        for driver in self.drivers:
            if (error := driver.error) is None:
                continue
            if not isinstance(error, WorkerLostError):
                raise error
            log.warning("%s", error)
            self.drivers = [other for other in self.drivers if other is not driver]
            driver.close()
            orphans = [camera for camera in self.cameras.values() if camera.driver is driver]
            for camera in orphans:
                camera.driver, camera.free_at = None, time.monotonic() + error.grace
            running = (camera for camera in orphans if not camera.state.finished)
            self._emit(running, partial(CameraState.go_down, reason=str(error)))
        known = {driver.worker for driver in self.drivers}
        for worker in self.pool.workers(len(self.cameras)):
            if worker not in known:
                log.info("Worker %s is ready.", worker.name)
                self.drivers, self._has_new_worker = [*self.drivers, Driver(worker, self._record)], True

    def _apply_config(self) -> None:
        config, cameras = self.config, self.cameras
        if config is self._applied:
            return
        changed = [each for name, each in cameras.items() if config.cameras.get(name) != each.settings]
        # A recording that has ended may have grown, or have been replaced.
        retried = [each for each in cameras.values() if each.state.status == "down" or each.state.finished]
        self._take_back(list(dict.fromkeys(changed + retried)), finish=True)
        if any(camera.driver for camera in changed + retried):
            return  # A worker was lost meanwhile. That is dealt with first.
        self._emit(changed, lambda state: state.tracker.finish())
        for camera in retried:
            camera.state.finished = False
        self.cameras = {name: self._camera_for(settings) for name, settings in config.cameras.items()}
        if self._applied:
            added, removed = config.cameras.keys() - cameras.keys(), cameras.keys() - config.cameras.keys()
            counts = len(added), len(changed) - len(removed), len(removed)
            log.info("Applied the config: %d cameras added, %d changed, %d removed.", *counts)
            self.journal.configure(config)
            if self._store:
                for name in removed:
                    self._store.forget_failure(name)
        self._applied = config

    def _camera_for(self, settings: CameraSettings) -> SiteCamera:
        old = self.cameras.get(settings.name)
        if old and old.settings == settings:
            return old
        camera = SiteCamera(settings, self.journal.first_state(settings))
        if old:
            camera.resume, camera.free_at = old.resume and old.settings.view == settings.view, old.free_at
        return camera

    def _place(self) -> None:
        now, running = time.monotonic(), self._running()
        if self.pool.starting:
            return
        free = {camera.settings.name: camera for camera in running if now >= camera.free_at}
        if not self.drivers:
            self._emit(free.values(), partial(CameraState.go_down, reason="No worker is free."))
            return
        usual = statistics.fmean([rate for each in free.values() if (rate := each.state.pixel_rate)] or [1])
        plan = spread(
            {name: camera.state.pixel_rate or usual for name, camera in free.items()},
            {name: camera.driver for name, camera in free.items() if camera.driver},
            self.drivers,
        )
        # While a lost worker's cameras wait, its successor only seems idle.
        if len(free) == len(running):
            # A recording runs as fast as it can wherever it is, so only a new worker is a reason to move it.
            movable = {name: each for name, each in free.items() if each.state.live or self._has_new_worker}
            moving = [camera for name, camera in movable.items() if camera.driver not in (None, plan[name])]
            self._take_back(moving, finish=False)
            self._has_new_worker = False
        starts = []
        for name, camera in free.items():
            if camera.driver is None and not camera.state.finished:
                # Cameras that start together do not all save together.
                camera.save_at = now + self.config.save_every * random.uniform(0.5, 1)
                camera.driver = plan[name]
                starts.append(plan[name].call(partial(self._start, camera, plan[name].worker)))
        for start in starts:
            start.exception()  # Waits. A failure is the driver's, and `_tend_workers` finds it there.

    def _start(self, camera: SiteCamera, worker: WorkerLike) -> None:
        name, store = camera.settings.name, self._store
        if camera.unsaved_model or not (store and camera.resume):
            worker.add(camera.settings, camera.state, [camera.unsaved_model] if camera.unsaved_model else [])
            camera.unsaved_model = None
        else:
            models = store.load(name)
            store.resumed(name, list(models), worker.add(camera.settings, camera.state, [*models.values()]))
        camera.state.tracks = None  # The worker has them now.

    def _take_back(self, cameras: list[SiteCamera], *, finish: bool) -> None:
        for camera, model in self._fetch_models(cameras, lambda worker, name: worker.remove(name, finish)):
            camera.driver = None
            if not self._save(camera, model):
                camera.unsaved_model = model

    def _save_due_models(self, until: float) -> None:
        now = time.monotonic()
        due = sorted(
            (each for each in self.cameras.values() if now >= each.save_at), key=attrgetter("save_at")
        )
        in_time = itertools.takewhile(lambda _: time.monotonic() < until, due)
        for camera, model in self._fetch_models(in_time, lambda worker, name: worker.checkpoint(name)):
            self._save(camera, model)

    def _fetch_models(
        self, cameras: Iterable[SiteCamera], ask: Callable[[WorkerLike, str], Checkpoint]
    ) -> Iterator[tuple[SiteCamera, bytes | None]]:
        """Yield each camera with its model. One whose worker has failed is left out."""

        def fetch(camera: SiteCamera, worker: WorkerLike) -> bytes | None:
            results, model = ask(worker, camera.settings.name)
            # In the driver's thread, in order with the steps: the ledger must not be older than the model.
            camera.state = results.states[camera.settings.name]
            self.journal.emit(results.events, [camera.state], results.parcels)
            return model

        unasked = (
            (camera, driver.call(partial(fetch, camera, driver.worker)))
            for camera in cameras
            if (driver := camera.driver)
        )
        calls = deque(itertools.islice(unasked, MODELS_IN_FLIGHT))
        while calls:
            camera, call = calls.popleft()
            if call.exception() is None:
                yield camera, call.result()
            calls.extend(itertools.islice(unasked, 1))

    def _save(self, camera: SiteCamera, model: bytes | None) -> bool:
        camera.save_at = time.monotonic() + self.config.save_every
        saved = bool(self._store and model and self._store.save(camera.settings.name, model))
        camera.resume |= saved
        return saved
