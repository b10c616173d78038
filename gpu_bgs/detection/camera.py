"""One camera's model and clock, and the step that advances any number of cameras together."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gpu_bgs.backends import Backend
from gpu_bgs.backends.images import check_values, checked_image, colour_channels, fills_range, levels_of
from gpu_bgs.backends.launch import Array, Launch
from gpu_bgs.detection.adaptive import AdaptiveDetector
from gpu_bgs.detection.base import Detector, Step
from gpu_bgs.detection.grid import FrameFormat, report_length
from gpu_bgs.detection.pacing import next_due
from gpu_bgs.detection.paper import PaperDetector
from gpu_bgs.errors import CameraMemoryError, GpuBgsError, InputError
from gpu_bgs.options import Options, checked_number

_DETECTORS: dict[str, type[Detector]] = {"adaptive": AdaptiveDetector, "paper": PaperDetector}


@dataclass(frozen=True, eq=False)
class Detection:
    """What was found in one frame."""

    mask: Array
    """uint8, height x width, 0 or 255. On the GPU if the frame was."""
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.int32))
    """N x 4 int32 on the host: x, y, width and height in source pixels."""
    light_changed: bool = False
    zones: tuple[str, ...] = ()
    """The names of the zones with motion."""
    skipped: bool = False
    """The frame came too soon for `max_fps`, so this repeats the last result."""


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
    """A frame has shown that the default `white` is right."""


class Request(NamedTuple):
    camera: "Camera"
    frame: Any
    time: float | None = None
    hold: Any = None
    rate: float | None = None
    name: str | None = None


class _Work(NamedTuple):
    """A checked frame with all its memory. Nothing has changed yet, and running it cannot fail."""

    request: Request
    detector: Detector
    progress: Progress
    plan: list[Launch]
    mask: Array
    skipped: bool


class Camera:
    def __init__(self, backend: Backend, options: Options) -> None:
        self.backend, self.options = backend, options
        self.detector: Detector | None = None
        self.progress = Progress()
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

    def prepare(self, request: Request, report: Array | None) -> _Work:
        backend, options = self.backend, self.options
        image = checked_image(request.frame, backend)
        frame = FrameFormat(image.shape[0], image.shape[1], colour_channels(image), image.dtype.type.__name__)
        detector = None if request.rate == 1 else self.detector
        if self.detector and frame != self.detector.grid.frame:
            raise InputError(
                f"Expected a frame like the earlier ones, {self.detector.grid.frame}, got {frame}. "
                "Call reset() to start again with the new format."
            )
        check_values(image, levels_of(image.dtype, options.white, options.black))
        trusted = self.progress.range_trusted or options.white is not None or fills_range(image)
        step, progress = self._tick(request, restart=detector is None)

        backend.follow(self.queued)
        detector = detector or self.make_detector(frame)
        hold = None if request.hold is None else self._held_cells(request.hold, detector)
        plan = detector.stages(backend.upload(image), step._replace(hold=hold)) if step else []
        mask = backend.xp.empty(frame[:2], np.uint8)
        plan += detector.outputs(mask, report)
        backend.prepare(plan)
        return _Work(request, detector, replace(progress, range_trusted=trusted), plan, mask, step is None)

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
        step = Step(
            learned, time - before.looked_at if went_on else period, request.rate if learned else None
        )
        return step, Progress(learned + (step.rate != 0), time, time, due)

    def _held_cells(self, hold: Any, detector: Detector) -> Array:
        expected = detector.grid.frame[:2]
        if tuple(getattr(hold, "shape", ())) != expected:
            came = f"shape {tuple(hold.shape)}" if hasattr(hold, "shape") else type(hold).__name__
            raise InputError(f"Expected hold as a mask of shape {expected}, got {came}.")
        return self.backend.upload(detector.grid.any_in_cell(self.backend.view(hold) != 0).view(np.uint8))


def advance(backend: Backend, requests: Sequence[Request], *, boxes: bool) -> list[Detection]:
    """Give each camera its frame. If any frame is refused, no camera changes."""
    size = backend.wave_size([request.frame for request in requests]) or 1
    waves = [requests[first : first + size] for first in range(0, len(requests), size)]
    inputs = [[array for request in wave for array in (request.frame, request.hold)] for wave in waves]
    with ExitStack() as locks:
        for camera in sorted((request.camera for request in requests), key=id):
            locks.enter_context(camera.lock)

        prepared = []
        for lane, wave in enumerate(waves):
            with backend.scope(inputs[lane], lane):
                reports = backend.xp.empty((len(wave), report_length()), np.int32) if boxes else None
                prepared.append(
                    (reports, [_prepare(request, reports, row) for row, request in enumerate(wave)])
                )

        queued = []
        for lane, (reports, works) in enumerate(prepared):
            with backend.scope(inputs[lane], lane):
                backend.run([work.plan for work in works])
                mark = backend.mark()
                for work in works:
                    camera = work.request.camera
                    camera.detector, camera.progress, camera.queued = work.detector, work.progress, mark
                masks = [backend.result(work.mask, like=work.request.frame) for work in works]
                queued.append((works, masks, None if reports is None else backend.fetch(reports)))

    found = []
    for works, masks, fetched in queued:
        reports = fetched() if fetched else None
        for row, (work, mask) in enumerate(zip(works, masks, strict=True)):
            report = {} if reports is None else work.detector.grid.read_report(reports[row])._asdict()
            if work.skipped:
                report["light_changed"] = False
            found.append(Detection(mask(), **report, skipped=work.skipped))
    return found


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
