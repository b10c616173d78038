"""Finding the sources that the arguments of `gpu-bgs detect` stand for."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from natsort import natsorted, ns

from gpu_bgs.cli.detect_resume import PROGRESS_NAME, full_name
from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import is_live
from gpu_bgs.video.sources import VIDEO_SUFFIXES
from gpu_bgs.video.stills import IMAGE_SUFFIXES, list_files

log = logging.getLogger(__name__)

# Recorders keep a few thumbnails beside each video; a sequence of frames has far more images than videos.
_IMAGES_PER_VIDEO = 10


def find_sources(given: Sequence[str], *, recursive: bool, outputs: Collection[Path] = ()) -> list[str]:
    """A folder of videos stands for its videos. `outputs` that lie in a searched folder are passed over."""
    skipped = {os.path.realpath(path) for path in outputs}
    sources: dict[str, str] = {}
    for name in given:
        for source in _expand(name, recursive, skipped):
            sources.setdefault(source if is_live(source) else full_name(source), source)
    return list(sources.values())


def _expand(name: str, recursive: bool, skipped: set[str]) -> list[str]:
    path = Path(name)
    if is_live(name):
        return [name]
    if not path.is_dir():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(f"{name} is a single image. For a sequence of images, give their folder.")
        return [name]
    folders = list(_walk(path, set(skipped))) if recursive else [path]
    videos = {folder: list_files(folder, VIDEO_SUFFIXES) for folder in folders}
    total = sum(map(len, videos.values()))
    sources: list[str] = []
    for folder, own in videos.items():
        images = len(list_files(folder))
        # A folder with images alone may hold the thumbnails of all the other folders' videos.
        is_sequence = images > 0 and images >= _IMAGES_PER_VIDEO * (len(own) or total)
        if own and images:
            kind = "images" if is_sequence else "videos"
            log.info("%s holds both videos and images; reading its %s", folder, kind)
        elif images and not is_sequence:
            log.warning("%s is passed over, as thumbnails. To read its images, name it as a source.", folder)
        sources += [name if folder == path else str(folder)] if is_sequence else map(str, own)
    if not sources and recursive:
        raise InputError(f"{name} and the folders inside it hold no images or videos.")
    return sources or [name]


def _walk(folder: Path, seen: set[str]) -> Iterator[Path]:
    """The folder and those inside it, in natural order, each once however many links lead to it."""
    seen.add(os.path.realpath(folder))
    yield folder
    for inner in natsorted(sorted(folder.iterdir()), key=lambda path: path.name, alg=ns.IGNORECASE):
        if not inner.is_dir() or inner.name.startswith(".") or os.path.realpath(inner) in seen:
            continue
        if not os.access(inner, os.R_OK | os.X_OK):  # As `lost+found` is on a recorder's disk.
            log.warning("%s is passed over: no permission to read it.", inner)
        elif not (inner / PROGRESS_NAME).exists():  # An earlier report.
            yield from _walk(inner, seen)
