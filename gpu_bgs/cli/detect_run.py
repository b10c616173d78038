"""Working through the sources of `gpu-bgs detect`, several at once."""

import itertools
import logging
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from gpu_bgs.backends.host import available_cores
from gpu_bgs.cli.detect_live import follow
from gpu_bgs.cli.detect_plan import Job
from gpu_bgs.cli.messages import Advance, progress, report_error
from gpu_bgs.errors import CameraMemoryError, InputError
from gpu_bgs.events import Event, to_json_line
from gpu_bgs.pipeline.analysis import Step, analyse
from gpu_bgs.pipeline.sinks.results import ResultWriter
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.addresses import is_live
from gpu_bgs.video.clips import Span, cut_clips
from gpu_bgs.video.frames import Source
from gpu_bgs.video.sources import open_source

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 8
_MOST_DECODERS = 16


class EventOutput:
    """Writes whole lines from any thread. An earlier file stays until there is something to replace it."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._whole = 0
        self._lock = threading.Lock()

    def write(self, events: list[Event]) -> None:
        text = "".join(map(to_json_line, events))
        with self._lock:
            if self._path is None:
                if text:
                    sys.stdout.write(text)
                    sys.stdout.flush()
                return
            self._file = self._file or self._path.open("wb", buffering=0)
            data = text.encode()
            try:
                while data:
                    data = data[self._file.write(data) :]
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(self._whole)
                raise OSError(error.errno, error.strerror, str(self._path)) from None
            self._whole += len(text)

    def close(self) -> None:
        if self._file:
            self._file.close()


@dataclass
class Run:
    """The settings that every source shares."""

    devices: list[str]
    """The backends that the sources take in turn."""
    threads: int | None
    background: Any
    options: dict[str, Any]
    start: float
    end: float
    before: float
    after: float
    _stop: threading.Event = field(default_factory=threading.Event)

    def all(self, jobs: list[Job], events: Path | None, at_once: int | None) -> bool:
        """Whether every source could be used. A bad source is skipped; a failure to write stops them all."""
        cores = self.threads or available_cores()
        jobs = sorted(jobs, key=lambda job: not is_live(job.source))  # A camera cannot wait its turn.
        cameras = sum(is_live(job.source) for job in jobs)
        at_once = min(at_once or min(cores, _MOST_AT_ONCE), len(jobs) - cameras) + cameras
        decoders = min(max(cores // at_once, 1), _MOST_DECODERS)
        with (
            closing(EventOutput(events)) as output,
            progress("Detecting", None if cameras else len(jobs)) as advance,
            self._stopping_on_signals(),
            ThreadPoolExecutor(at_once) as pool,
        ):

            def attempt(job: Job, device: str) -> bool:
                try:
                    if not self._stop.is_set():
                        self._one(job, device, decoders, output, advance)
                except (InputError, CameraMemoryError) as error:
                    report_error(error)
                    return False
                except BaseException:
                    self._stop.set()
                    raise
                return True

            return all(list(pool.map(attempt, jobs, itertools.cycle(self.devices))))

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """Ctrl-C or SIGTERM ends the work in good order, then the process. A second ends it at once."""
        caught = []

        def stop(number: int, frame: object) -> None:
            caught.append(number)
            self._stop.set()
            signal.signal(number, signal.SIG_DFL)

        with ExitStack() as restore:
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, stop))
            yield
        if caught:
            sys.exit(128 + caught[0])

    def _one(self, job: Job, device: str, decoders: int, output: EventOutput, advance: Advance) -> None:
        began, frames, shown = time.monotonic(), 0, 0.0
        counts: Counter[str] = Counter()
        passages: list[Event] = []
        with (
            open_source(
                job.source,
                device=device,
                threads=decoders,
                fps=self.options.get("fps"),
                start=self.start,
                end=self.end,
            ) as source,
            ResultWriter(masks=job.masks, overlay=job.overlay, fps=source.fps) as results,
            self._steps(job, source, device) as steps,
        ):
            length = min(source.duration or 0, self.end) - self.start
            for step in steps:
                if step.frame or step.events:
                    output.write(step.events)
                counts.update(event["type"] for event in step.events)
                passages += [event for event in step.events if job.clips and event["type"] == "motion_end"]
                results.write(step)
                frames += step.frame is not None
                if step.frame and length > 0:
                    done = min((step.frame.time - self.start) / length, 1)
                    advance(done - shown)
                    shown = done
        advance(1 - shown)
        if not (frames or self._stop.is_set()):
            raise InputError(f"{source.name} has no frames from {self.start:g} s on.")
        if passages:
            self._cut_clips(job, passages)
        rate = frames / (time.monotonic() - began)
        log.info(
            f"{source.name}: motion events {counts['motion_start']}, light changes {counts['light_change']}, "
            f"frames {frames} ({rate:.0f} a second, decoded on {source.decoder})"
        )

    def _steps(self, job: Job, source: Source, device: str) -> AbstractContextManager[Iterator[Step]]:
        if not source.is_live:
            return analyse(source, partial(self._subtractor, device), self._stop.is_set)
        if self.start:
            raise InputError(f"--start is for recordings, and {source.name} is live.")
        source.close()  # It has shown that the address works; the worker makes its own connections.
        subtractor, fps = self._subtractor(device), self.options.get("fps")
        return closing(
            follow(
                job.source,
                subtractor,
                threads=self.threads,
                fps=fps,
                seconds=self.end,
                stopped=self._stop.is_set,
            )
        )

    def _subtractor(self, device: str, **changes: Any) -> BackgroundSubtractor:
        arguments = {"background": self.background, **self.options, **changes}
        return BackgroundSubtractor(backend=device, threads=self.threads, **arguments)

    def _cut_clips(self, job: Job, passages: list[Event]) -> None:
        spans = [
            Span(event["start"] - self.before, event["time"] + self.after, Path(f"{job.clips}-{count:03d}"))
            for count, event in enumerate(passages, 1)
        ]
        cut_clips(job.source, spans, fps=self.options.get("fps"))
