"""What `gpu-bgs detect` will read, and where each source's results go."""

import logging
import os
import re
from collections import Counter
from dataclasses import astuple, dataclass
from pathlib import Path

from gpu_bgs.cli.detect_resume import PROGRESS_NAME, Progress, stamp_of
from gpu_bgs.cli.outputs import prepare_outputs
from gpu_bgs.errors import InputError
from gpu_bgs.pipeline.sinks.event_file import holds_events
from gpu_bgs.pipeline.sinks.masks import is_mask_video
from gpu_bgs.video.addresses import is_live, redact
from gpu_bgs.video.sources import VIDEO_SUFFIXES
from gpu_bgs.video.stills import IMAGE_SUFFIXES
from gpu_bgs.video.writer import check_video_suffix, is_foreign_video

log = logging.getLogger(__name__)

REPORT_PICTURES = "pictures"
"""The folder, inside a report's, for its snapshots and heat maps."""
# With a number and a suffix, a name must stay within the 255 bytes that file systems allow.
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Outputs:
    """The paths that the flags name."""

    masks: Path | None
    overlay: Path | None
    events: Path | None
    clips: Path | None
    report: Path | None

    def __post_init__(self) -> None:
        masks, events = self.masks, self.events
        if masks and masks.suffix.lower() in VIDEO_SUFFIXES - {".mkv"} | IMAGE_SUFFIXES:
            raise InputError(f"--masks takes a folder or a lossless .mkv video, not {masks}.")
        if events and events.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
            raise InputError(f"--events takes a text file such as events.jsonl or events.csv, not {events}.")
        if self.report and self.report.suffix.lower() in (".html", ".htm"):
            raise InputError(f"--report takes a folder, in which it writes index.html; not {self.report}.")
        if self.overlay:
            check_video_suffix(self.overlay)

    @property
    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path]

    @property
    def progress(self) -> Path | None:
        """Where the record for `--resume` goes: in the report, or beside an event file that is no device."""
        if self.report:
            return self.report / PROGRESS_NAME
        if not (events := self.events):
            return None
        if events.exists() and not (events.is_file() and os.access(events.parent, os.W_OK)):
            return None
        return events.with_name(f".{events.name}{PROGRESS_NAME}")


@dataclass(frozen=True)
class SourcePlan:
    source: str
    pieces: list[str]
    """The source alone, or with `--join` all the files that make it up."""
    name: str
    """What its outputs are named after."""
    stamp: str
    masks: Path | None
    overlay: Path | None
    clips: Path | None
    report: Path | None


def make_plans(
    sources: list[str], outputs: Outputs, *, join: bool, progress: Progress | None, other_inputs: list[str]
) -> list[SourcePlan]:
    """One plan per source that is still to be read, with its outputs checked and their folders made."""
    if join and (streams := list(filter(is_live, sources))):
        raise InputError(f"--join is for files, and {redact(streams[0])} is not one.")
    masks, overlay, clips = outputs.masks, outputs.overlay, outputs.clips
    if clips and (unfit := [source for source in sources if not is_live(source) and Path(source).is_dir()]):
        raise InputError(f"--clips copies out of videos and streams, and {unfit[0]} is a folder of images.")

    pieces = {sources[0]: sources} if join else {source: [source] for source in sources}
    stamps = {source: stamp_of(files) for source, files in pieces.items()}
    to_read = progress.select(stamps, outputs.events) if progress else list(pieces)
    taken = {entry.name.lower() for entry in progress.finished.values()} if progress else set()
    stems, alone = _stems(list(pieces)), len(to_read) + len(taken) == 1
    plans = []
    for source in to_read:
        name = _unused(stems[source], taken)
        taken.add(name.lower())
        own_masks = masks if alone else _for_one_of_many(masks, name, folder=True)
        own_overlay = overlay if alone else _for_one_of_many(overlay, name)
        paths = own_masks, own_overlay, clips, outputs.report
        plans.append(SourcePlan(source, pieces[source], name, stamps[source], *paths))
    _prepare(plans, outputs, [name for name in (*sources, *other_inputs) if not is_live(name)], progress)
    if progress and progress.is_resumed:
        log.info(
            "Resuming. Recordings finished: %d; still to read: %d.", len(pieces) - len(plans), len(plans)
        )
    return plans


def _prepare(plans: list[SourcePlan], outputs: Outputs, inputs: list[str], progress: Progress | None) -> None:
    masks, events, report = outputs.masks, outputs.events, outputs.report
    mask_paths = [plan.masks for plan in plans if plan.masks]
    videos = [plan.overlay for plan in plans if plan.overlay] + list(filter(is_mask_video, mask_paths))
    mask_folders = [masks, *mask_paths] if masks and not is_mask_video(masks) else []
    prepare_outputs(
        inputs,
        files=[events, *videos, *([report / "index.html", report / "events.csv"] if report else [])],
        folders=[report, outputs.clips, *dict.fromkeys(mask_folders)],
        resuming=bool(progress and progress.is_resumed),
        advice=" Or go on with the earlier run: --resume." if progress and progress.path.exists() else "",
    )
    if foreign := next(filter(is_foreign_video, videos), None):  # As `--overlay *.mp4` would make it.
        raise InputError(f"{foreign} is a video that gpu-bgs did not write. Delete it, or use another name.")
    if events and events.is_file() and not holds_events(events):
        raise InputError(f"{events} is not an event log, and is left alone. Delete it, or use another name.")


def _stems(sources: list[str]) -> dict[str, str]:
    """Each source's name without its suffix. Those of one name in different folders get the folders' too."""
    stems = {}
    paths = {source: Path(source).absolute() for source in sources if not is_live(source)}
    paths |= {source: path.resolve() for source, path in paths.items() if path.is_dir()}  # Such as `.`
    folders = Counter(stem for stem, _ in {(path.stem.lower(), path.parent) for path in paths.values()})
    shared = len(Path(os.path.commonpath([path.parent for path in paths.values()] or [Path()])).parts)
    for source in sources:
        if path := paths.get(source):
            inner = path.parent.parts[shared:] if folders[path.stem.lower()] > 1 else ()
            stem = "-".join([*inner, path.stem])
        else:
            stem = re.sub(r"\W+", "-", redact(source).partition("?")[0]).strip("-")
        stems[source] = os.fsencode(stem)[-_LONGEST_NAME:].decode(errors="ignore")
    return stems


def _unused(stem: str, taken: set[str]) -> str:
    """A name that is unique even on a file system that ignores letter case."""
    name, count = stem, 1
    while name.lower() in taken:
        count += 1
        name = f"{stem}_{count}"
    return name


def _for_one_of_many(path: Path | None, name: str, *, folder: bool = False) -> Path | None:
    if path is None:
        return None
    return path / name if folder and not is_mask_video(path) else path.with_stem(f"{path.stem}-{name}")
