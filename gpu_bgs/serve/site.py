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

from gpu_bgs.pipeline.settings import Camera
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.serve.config import Config
from gpu_bgs.serve.journal import Journal
from gpu_bgs.serve.model_store import ModelStore
from gpu_bgs.serve.workers.balance import spread
from gpu_bgs.serve.workers.driver import Runner
from gpu_bgs.serve.workers.local import Report, Snapshot, WorkerLike, WorkerLostError
from gpu_bgs.serve.workers.overload import DropMeter
from gpu_bgs.serve.workers.pool import LocalPool, Pool

log = logging.getLogger(__name__)

TICK = 0.25
STALLED_AFTER = 10.0
MODELS_IN_FLIGHT = 8
"""Workers hand models over faster than a disk takes them, and all of a cluster's would not fit in memory."""


@dataclass(eq=False)
class Post:
    """One camera of the site."""

    camera: Camera
    state: CameraState
    resume: bool = True
    """Whether the saved model, if there is one, shows this camera's view."""
    runner: Runner | None = None
    free_at: float = 0.0
    """After its worker was lost: when that has certainly stopped reading the camera."""
    learned: int = 0
    """The last frame that the saved model has seen."""
    unsaved_model: bytes | None = None
    """Carries the model to the next worker when the state folder could not take it."""
    save_at: float = 0.0


class Site:
    """Runs in its own threads after `start`. Leaving its `with` block ends open events and saves the models.

    Report listeners are called in the workers' threads; one that blocks holds that worker up.
    """

    def __init__(self, config: Config, open_pool: Callable[[Config], Pool] = LocalPool) -> None:
        self.config = config
        """Assign another to apply its cameras."""
        self.posts: dict[str, Post] = {}
        self.report_listeners: list[Callable[[Report], None]] = []
        self.error: Exception | None = None
        self.stopped = threading.Event()
        """Set to stop the site; it also stops itself, with `error`."""
        self.runners: list[Runner] = []
        self._applied: Config | None = None
        self._drops = DropMeter()
        self._thread = threading.Thread(target=self._run, name="site", daemon=True)
        with contextlib.ExitStack() as resources:
            self._store = ModelStore(config.state_dir) if config.state_dir else None
            if self._store:
                resources.callback(self._store.close)
            self.journal = resources.enter_context(contextlib.closing(Journal(config.events)))
            self._pool = open_pool(config)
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
        now, runners = time.monotonic(), self.runners
        found = [part.problem for part in (self.journal.file, self._store, self._pool, self._drops) if part]
        found += [
            f"Worker {runner.worker.name} has analysed nothing for {now - runner.stepped_at:.0f} s."
            for runner in runners
            if now - runner.stepped_at > STALLED_AFTER
        ]
        if waiting := sum(not post.runner and post.state.status == "down" for post in self._unfinished()):
            found.append(f"Too little capacity: no worker runs {waiting} of the cameras.")
        return [problem for problem in found if problem]

    def picture(self, name: str) -> bytes | None:
        post = self.posts.get(name)
        runner = post.runner if post else None
        return runner.worker.picture(name) if runner else None

    def _run(self) -> None:
        try:
            try:
                while not self.stopped.is_set():
                    self._tend_workers()
                    self._apply_config()
                    self._place()
                    self._drops.update(
                        (post.runner.worker.name, post.state) for post in self.posts.values() if post.runner
                    )
                    self.journal.emit([])  # Retries the events that a full disk held up.
                    if self._store:
                        self._save_due_models(until=time.monotonic() + 4 * TICK)
                    self.stopped.wait(TICK)
            finally:
                self.stopped.set()
                self._shut_down()
        except Exception as error:
            self.error = error

    def _shut_down(self) -> None:
        for runner in self.runners:
            runner.stop_stepping()
        self._take_back(list(self.posts.values()))
        for post in self.posts.values():
            if post.runner:
                log.warning("%s: the model is not saved. %s", post.camera.name, post.runner.error)
        for runner in self.runners:
            runner.close()
        self.journal.emit([event for post in self.posts.values() for event in post.state.tracker.finish()])

    def _unfinished(self) -> list[Post]:
        return [post for post in self.posts.values() if not post.state.finished]

    def _record(self, report: Report) -> None:
        for name, state in report.states.items():
            self.posts[name].state = state
        if report.events:
            self.journal.emit(report.events)
        for listener in self.report_listeners:
            listener(report)

    def _tend_workers(self) -> None:
        for runner in self.runners:
            if runner.error is None:
                continue
            if not isinstance(runner.error, WorkerLostError):
                raise runner.error
            log.warning("%s", runner.error)
            self.runners = [other for other in self.runners if other is not runner]
            runner.close()
            for post in self.posts.values():
                if post.runner is runner:
                    post.runner, post.free_at = None, time.monotonic() + runner.error.grace
                    if not post.state.finished:
                        self.journal.emit(post.state.go_down(str(runner.error)))
        known = {runner.worker for runner in self.runners}
        for worker in self._pool.workers(len(self.posts)):
            if worker not in known:
                log.info("Worker %s is ready.", worker.name)
                self.runners = [*self.runners, Runner(worker, self._record)]

    def _apply_config(self) -> None:
        config = self.config
        if config is self._applied:
            return
        changed = [post for name, post in self.posts.items() if config.cameras.get(name) != post.camera]
        self._take_back(changed)
        if any(post.runner for post in changed):
            return  # A worker was lost meanwhile. That is dealt with first.
        self.journal.emit([event for post in changed for event in post.state.tracker.finish()])
        posts = {}
        for name, camera in config.cameras.items():
            posts[name] = old = self.posts.get(name) or Post(camera, camera.new_state())
            if old.camera != camera:
                same_view = old.resume and old.camera.shown == camera.shown
                posts[name] = Post(camera, camera.new_state(), resume=same_view, free_at=old.free_at)
        if self._applied:
            added, removed = posts.keys() - self.posts.keys(), self.posts.keys() - posts.keys()
            counts = len(added), len(changed) - len(removed), len(removed)
            log.info("Applied the config: %d cameras added, %d changed, %d removed.", *counts)
            if self._store:
                for name in removed:
                    self._store.forget_failure(name)
        self.posts, self._applied = posts, config

    def _place(self) -> None:
        now = time.monotonic()
        posts = {post.camera.name: post for post in self._unfinished() if now >= post.free_at}
        if not self.runners:
            self.journal.emit(
                [event for post in posts.values() for event in post.state.go_down("No worker is free.")]
            )
            return
        usual = statistics.fmean([rate for post in posts.values() if (rate := post.state.pixel_rate)] or [1])
        plan = spread(
            {name: post.state.pixel_rate or usual for name, post in posts.items()},
            {name: post.runner for name, post in posts.items() if post.runner},
            self.runners,
        )
        self._take_back([post for name, post in posts.items() if post.runner not in (None, plan[name])])
        starts = []
        for name, post in posts.items():
            if post.runner is None and not post.state.finished:
                # Cameras that start together do not all save together.
                post.runner, post.save_at = plan[name], now + self.config.save_every * random.uniform(0.5, 1)
                starts.append(plan[name].call(partial(self._start, post, plan[name].worker)))
        for start in starts:
            start.exception()  # Waits. A failure is the runner's, and `_tend_workers` finds it there.

    def _start(self, post: Post, worker: WorkerLike) -> None:
        name, store = post.camera.name, self._store
        model, post.unsaved_model = post.unsaved_model, None
        if model is None and store and post.resume:
            model = store.load(name)
        refusal = worker.add(post.camera, post.state, model, post.learned)
        if store and refusal:
            store.refuse(name, refusal)
        elif model is not None:
            log.info("%s resumed its saved model.", name)

    def _take_back(self, posts: list[Post]) -> None:
        for post, snapshot in self._ask(posts, "remove"):
            post.runner = None
            if not self._save(post, snapshot):
                post.unsaved_model, post.learned = snapshot.model, snapshot.learned

    def _save_due_models(self, until: float) -> None:
        now = time.monotonic()
        due = sorted((post for post in self.posts.values() if now >= post.save_at), key=attrgetter("save_at"))
        in_time = itertools.takewhile(lambda _: time.monotonic() < until, due)
        for post, snapshot in self._ask(in_time, "snapshot"):
            self._save(post, snapshot)

    def _ask(self, posts: Iterable[Post], method: str) -> Iterator[tuple[Post, Snapshot]]:
        """Yield each camera's answer. A worker that has failed gives none."""

        def ask(post: Post, worker: WorkerLike) -> Snapshot:
            snapshot: Snapshot = getattr(worker, method)(post.camera.name)
            # Here, in order with the steps: the state must never be older than the saved model.
            post.state = snapshot.state
            return snapshot

        unasked = (
            (post, runner.call(partial(ask, post, runner.worker)))
            for post in posts
            if (runner := post.runner)
        )
        calls = deque(itertools.islice(unasked, MODELS_IN_FLIGHT))
        while calls:
            post, call = calls.popleft()
            if call.exception() is None:
                yield post, call.result()
            calls.extend(itertools.islice(unasked, 1))

    def _save(self, post: Post, snapshot: Snapshot) -> bool:
        post.save_at = time.monotonic() + self.config.save_every
        if not (self._store and snapshot.model and self._store.save(post.camera.name, snapshot.model)):
            return False
        post.resume, post.learned = True, snapshot.learned
        return True
