"""One camera's model and clock, and the step that advances any number of cameras together."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.base import Start
from gpu_bgs.backends.launch import Array, Launch
from gpu_bgs.detection.adaptive import AdaptiveDetector
from gpu_bgs.detection.base import Detector, Step
from gpu_bgs.detection.boxes import LEAST_CAPACITY, capacity_of, report_length
from gpu_bgs.detection.enlarging import keep
from gpu_bgs.detection.grid import FrameFormat
from gpu_bgs.detection.hold import held_cells
from gpu_bgs.detection.ingest import checked_frame
from gpu_bgs.detection.objects.crops import MAX_SIZE, cut_crops
from gpu_bgs.detection.objects.gate import Gate
from gpu_bgs.detection.objects.tracked_object import TrackedObject
from gpu_bgs.detection.objects.tracker import ObjectTracker
from gpu_bgs.detection.pacing import next_due
from gpu_bgs.detection.paper import PaperDetector
from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import CameraMemoryError, GpuBgsError, InputError
from gpu_bgs.options import Options, checked_number
from gpu_bgs.pixels.yuv import as_yuv, first_plane

_DETECTORS: dict[str, type[Detector]] = {"adaptive": AdaptiveDetector, "paper": PaperDetector}


@dataclass(frozen=True)
class Progress:
    """What a camera remembers on the host."""

    learned: int = 0
    """Frames in the model."""
    time: float | None = None
    """Of the last frame, skipped or not."""
    looked_at: float = 0.0
    """The time of the last frame that was not skipped."""
    due: float = 0.0
    """When `max_fps` allows the next frame."""
    range_trusted: bool = False
    """A frame has shown that its floats run from 0 to 1."""


class Request(NamedTuple):
    camera: "Camera"
    frame: Any
    time: float | None = None
    hold: Any = None
    rate: float | None = None
    name: str | None = None
    is_background: bool = False
    """A background image may be BGR where frames are YUV, since `getBackgroundImage` gives that."""


class _Work(NamedTuple):
    """A checked frame with all its memory. Nothing has changed yet, and running it cannot fail."""

    request: Request
    detector: Detector
    progress: Progress
    plan: list[Launch]
    output: Array
    """The mask; or, if boxes are wanted, the cells that it can be made from later."""
    skipped: bool


class Camera:
    def __init__(self, backend: Backend, options: Options) -> None:
        self.backend, self.options = backend, options
        self.detector: Detector | None = None
        self.progress = Progress()
        self.tracker, self.gate = ObjectTracker(), Gate()
        self.capacity = LEAST_CAPACITY
        """Blobs that the next frame's report has room for."""
        self.lock = threading.RLock()
        self.queued: Any = None
        """The backend's mark after the last work on the model."""

    def make_detector(self, frame: FrameFormat) -> Detector:
        return _DETECTORS[self.options.method](self.backend, self.options, frame)

    @contextmanager
    def model_access(self) -> Iterator[None]:
        """For reading or writing the model outside `advance`."""
        with self.lock, self.backend.scope():
            self.backend.follow(self.queued)
            yield
            self.queued = self.backend.mark()

    def restart(self) -> None:
        self.detector, self.progress = None, Progress()
        self.tracker.forget()

    def configure(self, options: Options) -> None:
        """Change the options, and keep the model or, failing that, the background that it has learned."""
        with self.model_access():
            if earlier := self.detector:
                detector = _DETECTORS[options.method](self.backend, options, earlier.grid.frame)
                self.detector = detector if detector.take_over(earlier) else None
            if options.max_fps != self.options.max_fps:
                self.progress = replace(self.progress, due=self.progress.looked_at)
            self.options = options
            if self.detector or not earlier or not to_host(earlier.grid.visible).all():
                return
            background = earlier.ingest.as_frame(earlier.background())
        with suppress(InputError):  # If the new `white` does not fit it, the next frame starts the model.
            self.start_from(background)

    def start_from(self, background: Any) -> None:
        """Make the model from an image of the empty scene. No time passes."""
        before = self.progress
        advance(self.backend, [Request(self, background, rate=1, is_background=True)], boxes=False)
        assert self.detector
        learned, trusted = self.detector.settled_after, self.progress.range_trusted
        self.progress = replace(before, learned=learned, range_trusted=trusted)

    def peek(self, frame: Any, time: float | None) -> Detection:
        """Judge a frame as the next, and then put the model back as it was."""
        with self.lock:
            with self.model_access():
                state = self.detector.state if self.detector else {}
                saved = {name: array.copy() for name, array in state.items()}
            trial = copy.copy(self)
            trial.tracker, trial.progress = ObjectTracker(), replace(self.progress, due=-np.inf)
            (found,) = advance(self.backend, [Request(trial, frame, time)], boxes=True)
            self.queued = trial.queued
            with self.model_access():
                for name, array in saved.items():
                    state[name][...] = array
            return found

    def crops(
        self, found: Detection | None, frame: Callable[[], Any], size: int, like: Any
    ) -> tuple[list[TrackedObject], Array]:
        """Return the objects that are due, and their pictures where `like` is. Few calls need the frame."""
        size = checked_number("size", size, 1, MAX_SIZE, whole=True)
        due, squares = [], []
        if found and not found.skipped:
            with self.lock:
                due = self.gate.due(found.objects, found.hidden, found.time)
            squares = [found.square_around(thing) for thing in due]
        return due, cut_crops(self.backend, self.options, frame() if due else None, squares, size, like)

    def prepare(self, request: Request, report: Array | None) -> _Work:
        backend, options = self.backend, self.options
        earlier = self.detector.grid.frame if self.detector else None
        is_bgr = request.is_background and tuple(getattr(request.frame, "shape", ()))[2:] == (3,)
        given = request.frame if is_bgr else as_yuv(request.frame, options.pixel_format, backend)
        image, frame, trusted = checked_frame(given, backend, options, earlier, self.progress.range_trusted)
        detector = None if request.rate == 1 or frame != earlier else self.detector
        step, progress = self._tick(request, restart=detector is None)

        backend.follow(self.queued)
        detector = detector or self.make_detector(frame)
        hold = held_cells(detector.grid, request.hold, self.tracker)
        plan = detector.stages(image, step._replace(hold=hold)) if step else []
        if report is None:
            output = backend.xp.empty(frame[:2], np.uint8)
            plan += detector.into_mask(output)
        else:
            output = backend.xp.empty((1 + (detector.confidence is not None), *detector.grid.shape), np.uint8)
            plan.append(detector.boxes.launch(report, output))
        backend.prepare(plan)
        if trusted:
            progress = replace(progress, range_trusted=True)
        return _Work(request, detector, progress, plan, output, step is None)

    def _tick(self, request: Request, *, restart: bool) -> tuple[Step | None, Progress]:
        """Return the step for a frame, or None if `max_fps` skips it, and the progress after it."""
        before, period = self.progress, 1 / self.options.fps
        if request.time is not None:
            time = checked_number("time", request.time, -np.inf)
        else:
            time = 0.0 if before.time is None else before.time + period
        learned = 0 if restart else before.learned
        went_on = before.time is not None and time >= before.time and not restart
        due = next_due(time, before.due if went_on else -np.inf, self.options.max_fps)
        if due is None:
            return None, replace(before, time=time)
        seconds = time - before.looked_at if went_on else period
        if learned and before.time is None:
            # A given background is from another time, so nothing can be seen to move in from it.
            seconds = max(seconds, 1.0)
        step = Step(learned, seconds, request.rate if learned else None)
        return step, Progress(learned + (step.rate != 0), time, time, due)

    def commit(self, work: _Work, queued: Any) -> None:
        self.detector, self.progress, self.queued = work.detector, work.progress, queued
        if self.tracker.to_learn and not work.skipped:
            self.tracker.to_learn = []

    def describe(self, work: _Work, report: np.ndarray) -> Detection:
        """Follow the objects into a frame whose report has arrived."""
        detector, tracker, count = work.detector, self.tracker, report.item(0)
        grid = detector.grid
        if count > capacity_of(report):
            with self.model_access():
                larger = self.backend.xp.empty(report_length(count), np.int32)
                self.backend.run([[detector.boxes.launch(larger)]])
                fetched = self.backend.fetch(larger)
            report = fetched()
        self.capacity = max(LEAST_CAPACITY, 2 * count)
        blobs = detector.boxes.read(report)
        boxes, rows, zones = blobs[:, :4].copy(), blobs.tolist(), 0
        if rows:
            boxes[:, 2:] -= boxes[:, :2]
            for row in rows:
                zones |= row[5]
        if not work.skipped:
            tracker.update(rows, work.progress.looked_at, grid.places, self.options)
        return Detection(
            keep(grid.enlarger, work.output, first_plane(work.request.frame)),
            boxes,
            bool(report.item(1)) and not work.skipped,
            grid.places.names(zones),
            work.skipped,
            tracker.time,
            tuple(thing._replace(crossed=()) for thing in tracker.in_view)
            if work.skipped
            else tracker.in_view,
            tracker.hidden,
        )


def advance(backend: Backend, requests: Sequence[Request], *, boxes: bool) -> list[Any]:
    """Give each camera its frame. If any frame is refused, no camera changes.

    Returns:
        With `boxes`, a `Detection` for each request; without, its mask.
    """
    size = backend.wave_size([first_plane(request.frame) for request in requests]) or 1
    waves = [requests[first : first + size] for first in range(0, len(requests), size)]
    inputs = [
        [array for request in wave for array in (first_plane(request.frame), request.hold)] for wave in waves
    ]
    with ExitStack() as locks:
        for camera in sorted((request.camera for request in requests), key=id):
            locks.enter_context(camera.lock)

        prepared = []
        for lane, wave in enumerate(waves):
            with backend.scope(inputs[lane], lane):
                length = report_length(max([request.camera.capacity for request in wave]))
                reports = backend.xp.empty((len(wave), length), np.int32) if boxes else None
                works = [_prepare(request, reports, row) for row, request in enumerate(wave)]
                wanted = [(work.output, first_plane(work.request.frame)) for work in works]
                plans = [work.plan for work in works]
                prepared.append((works, _schedule(backend, plans, [(reports, None)] if boxes else wanted)))

        queued = []
        for lane, (works, start) in enumerate(prepared):
            with backend.scope(inputs[lane], lane):
                queued.append((works, start()))
                mark = backend.mark()
                for work in works:
                    work.request.camera.commit(work, mark)

        if not boxes:
            return [mask() for _, masks in queued for mask in masks]
        return [
            work.request.camera.describe(work, report)
            for works, (fetched,) in queued
            for work, report in zip(works, fetched(), strict=True)
        ]


def _schedule(backend: Backend, plans: list[list[Launch]], results: list[tuple[Array, Any]]) -> Start:
    try:
        return backend.schedule(plans, results)
    except MemoryError as error:
        raise blame(error, None) from None


def _prepare(request: Request, reports: Array | None, row: int) -> _Work:
    try:
        return request.camera.prepare(request, None if reports is None else reports[row])
    except (GpuBgsError, MemoryError) as error:
        raise blame(error, request.name) from error.__cause__


def blame(error: GpuBgsError | MemoryError, camera: str | None) -> GpuBgsError:
    """Return an error as this package's, naming the camera if it has a name."""
    if not isinstance(error, GpuBgsError):
        error = CameraMemoryError(f"Out of memory ({error}). Lower max_height, or run fewer cameras here.")
    if camera is not None:
        error.args, error.camera = (f"Camera {camera!r}: {error}",), camera
    return error
