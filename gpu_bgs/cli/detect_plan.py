"""What `gpu-bgs detect` will read, and where each source's results go."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from gpu_bgs.cli.outputs import prepare_outputs
from gpu_bgs.errors import InputError
from gpu_bgs.pipeline.sinks.event_file import holds_events
from gpu_bgs.pipeline.sinks.masks import is_mask_video
from gpu_bgs.video.addresses import is_live, redact
from gpu_bgs.video.sources import VIDEO_SUFFIXES
from gpu_bgs.video.stills import IMAGE_SUFFIXES, list_files
from gpu_bgs.video.writer import check_video_suffix, is_foreign_video

log = logging.getLogger(__name__)

# Recorders keep a few thumbnails beside each video; a sequence of frames has far more images than videos.
_IMAGES_PER_VIDEO = 10


@dataclass(frozen=True)
class SourcePlan:
    source: str
    masks: Path | None
    overlay: Path | None
    clips: Path | None
    """The start of each clip's path."""


def make_plans(
    given: list[str],
    *,
    masks: Path | None,
    overlay: Path | None,
    events: Path | None,
    clips: Path | None,
    other_inputs: list[str],
) -> list[SourcePlan]:
    """One plan per source, with its outputs checked and their folders made."""
    sources = list(dict.fromkeys(source for name in given for source in _expand(name)))
    if masks and masks.suffix.lower() in VIDEO_SUFFIXES - {".mkv"} | IMAGE_SUFFIXES:
        raise InputError(f"--masks takes a folder or a lossless .mkv video, not {masks}.")
    if events and events.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
        raise InputError(f"--events takes a text file such as events.jsonl, not {events}.")
    if overlay:
        check_video_suffix(overlay)
    if clips and (unfit := [source for source in sources if is_live(source) or Path(source).is_dir()]):
        raise InputError(f"--clips copies out of video files, and {redact(unfit[0])} is not one.")

    plans = [
        SourcePlan(
            source,
            masks if len(sources) == 1 else _for_one_of_many(masks, name, folder=True),
            overlay if len(sources) == 1 else _for_one_of_many(overlay, name),
            clips and clips / name,
        )
        for source, name in zip(sources, _short_names(sources), strict=True)
    ]
    mask_paths = [plan.masks for plan in plans if plan.masks]
    videos = [plan.overlay for plan in plans if plan.overlay] + list(filter(is_mask_video, mask_paths))
    mask_folders = [masks, *mask_paths] if masks and not is_mask_video(masks) else []
    inputs = [name for name in (*given, *sources, *other_inputs) if not is_live(name)]
    prepare_outputs(inputs, files=[events, *videos], folders=[clips, *dict.fromkeys(mask_folders)])
    if foreign := next(filter(is_foreign_video, videos), None):  # As `--overlay *.mp4` would make it.
        raise InputError(f"{foreign} is a video that gpu-bgs did not write. Delete it, or use another name.")
    if events and events.is_file() and not holds_events(events):
        raise InputError(f"{events} is not an event log, and is left alone. Delete it, or use another name.")
    return plans


def _expand(name: str) -> list[str]:
    """A folder of videos stands for its videos."""
    path = Path(name)
    if is_live(name):
        return [name]
    if not path.is_dir():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(f"{name} is a single image. For a sequence of images, give their folder.")
        return [name]
    videos, images = list_files(path, VIDEO_SUFFIXES), list_files(path)
    sequence = len(images) >= _IMAGES_PER_VIDEO * len(videos)
    if videos and images:
        log.info("%s holds both videos and images; reading its %s", name, "images" if sequence else "videos")
    return [name] if sequence else [str(video) for video in videos]


def _short_names(sources: list[str]) -> list[str]:
    """A name for each source's outputs, unique even on a file system that ignores letter case."""
    names: dict[str, str] = {}
    for source in sources:
        if is_live(source):
            stem = re.sub(r"\W+", "-", redact(source).partition("?")[0]).strip("-")
        else:
            path = Path(source).resolve() if Path(source).is_dir() else Path(source)
            stem = path.stem
        name, count = stem, 1
        while name.lower() in names:
            count += 1
            name = f"{stem}_{count}"
        names[name.lower()] = name
    return list(names.values())


def _for_one_of_many(path: Path | None, name: str, *, folder: bool = False) -> Path | None:
    if path is None:
        return None
    return path / name if folder and not is_mask_video(path) else path.with_stem(f"{path.stem}-{name}")
