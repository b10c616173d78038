"""The record of the recordings that a run has finished, from which `--resume` goes on."""

import hashlib
import json
import os
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpu_bgs.errors import InputError
from gpu_bgs.files import append_whole, replacing
from gpu_bgs.pipeline.report.review import Review
from gpu_bgs.pipeline.sinks.event_table import as_text, is_table, rows_of

PROGRESS_NAME = ".gpu-bgs-progress"


@dataclass(frozen=True)
class Finished:
    """One recording that was read to its end."""

    source: str
    path: str
    """The source's `full_name`."""
    name: str
    """What its outputs are named after."""
    stamp: str
    """As `stamp_of` gave it before the reading began."""
    lines: int
    """How many it has in the event file."""
    review: Review


def full_name(source: str) -> str:
    """One name for a file or folder however its path is spelt. A link to it counts as another."""
    path = Path(source)
    return (
        os.path.realpath(path)
        if path.name in ("", "..")
        else str(Path(os.path.realpath(path.parent), path.name))
    )


def stamp_of(files: Sequence[str]) -> str:
    """Changes when one of the files does, as the file that a recorder is still writing will."""
    found = []
    for name in files:
        with suppress(OSError):  # Reading it will give the error.
            status = Path(name).stat()
            found.append((status.st_size, status.st_mtime_ns))
    return _digest(found)


class Progress:
    """A file of JSON lines: the run's settings, then each recording as it is finished."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path = path
        self.finished: dict[str, Finished] = {}
        """By `full_name`: what the earlier run has finished, and this one keeps."""
        self.events = ""
        """Their lines of the event file."""
        self.order: list[str] = []
        """The sources that are kept or to be read, as one uninterrupted run would have had them."""
        self.is_resumed = False
        self._settings = {name: _digest(value) for name, value in settings.items()}
        self._lock = threading.Lock()

    def load(self) -> None:
        """Take in the earlier run, if there was one."""
        if not self.path.exists():
            return
        try:
            # A kill may have cut the last line short.
            settings, *entries = map(json.loads, self.path.read_bytes().split(b"\n")[:-1])
            changed = [name for name, value in self._settings.items() if settings.get(name) != value]
            for entry in entries:
                self.finished[entry["path"]] = Finished(
                    **entry | {"review": Review.from_json(entry["review"])}
                )
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{self.path} is damaged, so the run cannot go on. Start it afresh.") from None
        if changed:
            flags = ", ".join("--" + name.replace("_", "-") for name in changed)
            raise InputError(f"--resume needs the flags of the earlier run, and these differ: {flags}.")
        self.is_resumed = True

    def select(self, stamps: Mapping[str, str], events: Path | None) -> list[str]:
        """Of the sources in `stamps`, those to read: the new, the changed, and those whose events are lost.

        What is known of a finished recording is kept even if that is no longer among the sources.
        """
        paths = {full_name(source): source for source in stamps}
        for path in paths.keys() & self.finished.keys():
            if self.finished[path].stamp != stamps[paths[path]]:
                del self.finished[path]
        if events and self.finished:
            self._keep_events(events)
        kept = {path: entry.source for path, entry in self.finished.items()}
        self.order = [kept[path] for path in kept if path not in paths]
        self.order += [kept.get(path, source) for path, source in paths.items()]
        return [source for source in stamps if full_name(source) not in kept]

    def begin(self) -> None:
        with replacing(self.path) as file:
            file.writelines(map(_to_line, [self._settings, *map(asdict, self.finished.values())]))

    def add(self, entry: Finished) -> None:
        with self._lock, self.path.open("ab", buffering=0) as file:
            append_whole(file, _to_line(asdict(entry)))

    def _keep_events(self, events: Path) -> None:
        lines = _lines_by_camera(events) if events.exists() else []
        cell = as_text if is_table(events) else str
        cameras = {path: cell(entry.review.camera) for path, entry in self.finished.items()}
        counts = Counter(camera for camera, _ in lines)
        self.finished = {path: e for path, e in self.finished.items() if counts[cameras[path]] == e.lines}
        kept = {cameras[path] for path in self.finished}
        self.events = "".join(line for camera, line in lines if camera in kept)


def _lines_by_camera(events: Path) -> list[tuple[str, str]]:
    if is_table(events):
        return rows_of(events)
    found = []
    for line in events.read_text("utf-8-sig", "replace").split("\n")[:-1]:
        with suppress(ValueError, TypeError, KeyError):
            found.append((json.loads(line)["camera"], line + "\n"))
    return found


def _to_line(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _digest(value: Any) -> str:
    def spell(item: Any) -> str:
        return hashlib.sha256(item.tobytes()).hexdigest() if isinstance(item, np.ndarray) else str(item)

    return hashlib.sha256(json.dumps(value, default=spell).encode()).hexdigest()[:16]
