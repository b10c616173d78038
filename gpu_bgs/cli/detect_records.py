"""What one run of `gpu-bgs detect` writes about all of its sources together."""

from collections import Counter
from collections.abc import Sequence

from gpu_bgs.cli.detect_plan import REPORT_PICTURES, Outputs, SourcePlan
from gpu_bgs.cli.detect_resume import Finished, Progress, full_name
from gpu_bgs.events import Event, to_json_line
from gpu_bgs.files import replacing
from gpu_bgs.pipeline.report.review import Review
from gpu_bgs.pipeline.report.writing import Report
from gpu_bgs.pipeline.sinks.event_file import EventFile
from gpu_bgs.pipeline.sinks.event_table import HEADER, is_table, to_row


class Records:
    """The event file, the record for `--resume`, and the report. Each source may call from its own thread."""

    def __init__(
        self, plans: list[SourcePlan], outputs: Outputs, progress: Progress | None, report: Report | None
    ) -> None:
        self._plans, self._progress, self._report = plans, progress, report
        earlier = progress.finished if progress else {}
        self._done = {entry.source for entry in earlier.values()}
        self._reviews = {entry.source: entry.review for entry in earlier.values()}
        self._lines: Counter[str] = Counter()
        self._failures: dict[str, str] = {}
        self._is_table = bool(outputs.events and is_table(outputs.events))
        header = HEADER if self._is_table else ""
        if progress:
            progress.begin()
        if progress and earlier and outputs.events:
            with replacing(outputs.events) as file:
                file.write((header + progress.events).encode())
        self._events = EventFile(outputs.events, self._format, header, append=bool(earlier))
        self._by_camera: dict[str, Review] = {}

    def begin(self, plan: SourcePlan, review: Review) -> None:
        """`review` is filled in as the source is read."""
        self._reviews[plan.source] = self._by_camera[review.camera] = review
        if plan.report:
            (plan.report / REPORT_PICTURES).mkdir(exist_ok=True)

    def write(self, events: list[Event]) -> None:
        self._events.write(events)

    def finish(self, plan: SourcePlan, problems: Sequence[str]) -> None:
        """The source was read to its end, with these `problems`, and all of its outputs are written."""
        review = self._reviews[plan.source]
        review.problems += problems
        self._done.add(plan.source)
        if self._progress:
            path, lines = full_name(plan.source), self._lines[review.camera]
            self._progress.add(Finished(plan.source, path, plan.name, plan.stamp, lines, review))

    def fail(self, plan: SourcePlan, error: Exception) -> None:
        self._failures[plan.source] = str(error)

    def close(self) -> None:
        self._events.close()
        if not (self._report and self._reviews):  # A mistyped source leaves the folder free for the next try.
            return
        sources = [plan.source for plan in self._plans]
        problems = [self._failures[source] for source in sources if source in self._failures]
        if self._progress and (left := len(set(sources) - self._done - self._failures.keys())):
            problems.append(f"The run stopped with {left} of its recordings unfinished. --resume goes on.")
        order = self._progress.order if self._progress else sources
        self._report.write([self._reviews[source] for source in order if source in self._reviews], problems)

    def _format(self, event: Event) -> str:
        camera = event["camera"]
        line = to_row(event, self._by_camera[camera].clock) if self._is_table else to_json_line(event)
        self._lines[camera] += bool(line)
        return line
