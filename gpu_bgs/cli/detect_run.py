"""Working through the sources of `gpu-bgs detect`, several at once."""

import itertools
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace

from gpu_bgs.backends.threads import available_cores
from gpu_bgs.cli.detect_plan import REPORT_PICTURES, SourcePlan
from gpu_bgs.cli.detect_records import Records
from gpu_bgs.cli.messages import Advance, progress, report_error
from gpu_bgs.cli.signals import stopping_on_signals
from gpu_bgs.errors import CameraMemoryError, InputError
from gpu_bgs.pipeline.group import MonitorGroup
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.monitor import Monitor
from gpu_bgs.pipeline.report.review import Review
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.sinks.clips import Clips
from gpu_bgs.pipeline.sinks.masks import MaskSink
from gpu_bgs.pipeline.sinks.media_files import MediaFolder
from gpu_bgs.pipeline.sinks.overlay import OverlaySink
from gpu_bgs.pipeline.sinks.queued import QueuedSink
from gpu_bgs.pipeline.sinks.review import PICTURE_SIDE, ReviewSink
from gpu_bgs.pipeline.sinks.snapshots import Snapshots
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.video.addresses import distinct_names, is_live
from gpu_bgs.video.frames import Source
from gpu_bgs.video.joined import JoinedSource

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 8
_MOST_DECODERS = 16
_POLL = 0.1


@dataclass
class Run:
    """What every source shares."""

    devices: list[str]
    """The backends that the sources take in turn."""
    threads: int | None
    settings: CameraSettings
    """Each source's, but for its name and address."""
    _stop: threading.Event = field(default_factory=threading.Event)

    def all(self, plans: list[SourcePlan], records: Records, at_once: int | None) -> bool:
        """Whether every source could be used. A bad source is skipped; a failure to write stops them all."""
        cores = self.threads or available_cores()
        plans = sorted(plans, key=lambda plan: not is_live(plan.source))  # A camera cannot wait its turn.
        cameras = sum(is_live(plan.source) for plan in plans)
        at_once = min(at_once or min(cores, _MOST_AT_ONCE), len(plans) - cameras) + cameras or 1
        decoders = min(max(cores // at_once, 1), _MOST_DECODERS)
        with (
            stopping_on_signals(self._stop),
            closing(records),
            progress("Detecting", None if cameras else len(plans)) as advance,
            ThreadPoolExecutor(at_once) as pool,
        ):

            def attempt(plan: SourcePlan, name: str, device: str) -> bool:
                threads = 1 if is_live(plan.source) else decoders
                settings = replace(
                    self.settings, name=name, source=plan.source, shown=name, decoder_threads=threads
                )
                try:
                    if not self._stop.is_set():
                        self._one(plan, settings, device, records, advance)
                except (InputError, CameraMemoryError) as error:
                    report_error(error)
                    records.fail(plan, error)
                    return False
                except BaseException:
                    self._stop.set()
                    raise
                return True

            names = distinct_names([plan.source for plan in plans])
            return all(list(pool.map(attempt, plans, names, itertools.cycle(self.devices))))

    def _sinks(self, plan: SourcePlan, source: Source, review: Review) -> list[Sink]:
        sinks: list[Sink] = []
        if plan.masks:
            sinks.append(QueuedSink(MaskSink(plan.masks, source.fps)))
        if plan.overlay:
            sinks.append(QueuedSink(OverlaySink(plan.overlay, source.fps)))
        if plan.clips:
            # A recording's own length bounds its clips.
            media = (
                self.settings.media if source.is_live else replace(self.settings.media, clip_length=math.inf)
            )
            files = MediaFolder(plan.clips, plan.name)
            sinks.append(Clips(files, media, merge=True, for_browser=source.is_live or bool(plan.report)))
        if plan.report:
            pictures = MediaFolder(plan.report, f"{REPORT_PICTURES}/{plan.name}")
            sinks.append(Snapshots(pictures, longest_side=PICTURE_SIDE))
            sinks.append(ReviewSink(review, plan.report, f"{REPORT_PICTURES}/{plan.name}-heat.jpg"))
        return sinks

    def _one(
        self, plan: SourcePlan, settings: CameraSettings, device: str, records: Records, advance: Advance
    ) -> None:
        began, shown = time.monotonic(), 0.0
        counts: Counter[str] = Counter()
        with closing(MonitorGroup(device, self.threads)) as group:
            monitor, source = self._start(group, plan, settings, records)
            length = min(source.duration or 0, settings.end) - settings.start
            for item in self._items(group, monitor):
                # A recording that fails is an error, and not an outage.
                events = [e for e in item.events if source.is_live or e["type"] != "camera_down"]
                if events or (item.frame and not counts["frame"]):
                    records.write(events)
                    counts.update(["frame", *(event["type"] for event in events)])
                if length > 0 and (done := min((item.time - settings.start) / length, 1)) > shown:
                    advance(done - shown)
                    shown = done
        advance(1 - shown)
        for error in monitor.sink_errors.values():
            raise error
        if monitor.error and not source.is_live:
            raise monitor.error
        state = monitor.state
        if not (state.frames or state.corrupt or self._stop.is_set()):
            raise InputError(f"{settings.name} has no frames from {settings.start:g} s on.")
        if state.finished:
            records.finish(plan, source.problems)
        if lost := state.dropped + sum(getattr(sink, "dropped", 0) for sink in monitor.sinks):
            log.warning("%s: %d frames were dropped. Try --max-fps or --max-height.", settings.name, lost)
        log.info(
            f"{settings.name}: motion events {counts['motion_start']}, "
            f"light changes {counts['light_change']}, frames {state.frames} "
            f"({state.frames / (time.monotonic() - began):.0f} a second, decoded on {state.decoder})"
        )

    def _start(
        self, group: MonitorGroup, plan: SourcePlan, settings: CameraSettings, records: Records
    ) -> tuple[Monitor, Source]:
        """The first connection is made here, so that a wrong address is an error and not an outage."""
        subtractor = group.make_subtractor(settings)
        source = _open(plan, settings, group.backend)
        if source.is_live and settings.start:
            source.close()
            raise InputError(f"--start is for recordings, and {settings.name} is live.")
        state = CameraState.begin(settings)
        state.live = source.is_live
        review = Review.begin(settings, source)
        records.begin(plan, review)
        return group.add(settings, state, self._sinks(plan, source, review), subtractor, source), source

    def _items(self, group: MonitorGroup, monitor: Monitor) -> Iterator[Item]:
        """Until the source ends or something fails or stops it. The last item ends the open events."""
        state = monitor.state
        deadline = time.monotonic() + (monitor.settings.end if state.live else math.inf)
        while not (state.finished or self._stop.is_set()) and time.monotonic() < deadline:
            yield from group.step(_POLL)
            if monitor.sink_errors or (monitor.error and not state.live):
                break
        if last := group.remove(monitor.settings.name, finish=True):
            yield last


def _open(plan: SourcePlan, settings: CameraSettings, device: str) -> Source:
    if len(plan.pieces) == 1:
        return settings.open(device)

    def open_piece(path: str, start: float) -> Source:
        return replace(settings, name=path, source=path, start=start, end=math.inf).open(device)

    return JoinedSource(plan.pieces, open_piece, start=settings.start, end=settings.end)
