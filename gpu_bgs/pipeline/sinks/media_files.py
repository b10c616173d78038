"""Where a camera's snapshots and clips go."""

from collections import Counter
from pathlib import Path
from typing import Protocol

from gpu_bgs.files import replacing
from gpu_bgs.video.clip_cutter import ClipFiles

SNAPSHOT_SUFFIX = ".jpg"


class MediaFiles(ClipFiles, Protocol):
    def replace(self, name: str, data: bytes) -> None:
        """Give a file that was created all of its contents at once."""


class MediaFolder:
    """Files in a folder of this machine: STEM-001.jpg, STEM-001.mp4, ... Pictures and clips count apart."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem
        self._counts: Counter[bool] = Counter()

    def create(self, motion: int, suffix: str) -> str:
        self._counts[is_snapshot := suffix == SNAPSHOT_SUFFIX] += 1
        name = f"{self._stem}-{self._counts[is_snapshot]:03d}{suffix}"
        (self._folder / name).write_bytes(b"")
        return name

    def write(self, name: str, offset: int, data: bytes) -> None:
        path = self._folder / name
        try:
            with path.open("r+b") as file:
                file.seek(offset)
                file.write(data)
        except OSError as error:
            if not offset:
                path.unlink(missing_ok=True)  # Without its beginning it is no video.
            raise OSError(error.errno, error.strerror, str(path)) from None

    def replace(self, name: str, data: bytes) -> None:
        with replacing(self._folder / name) as file:
            file.write(data)
