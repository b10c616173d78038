"""The state folder: one saved model per camera."""

import hashlib
import itertools
import logging
import os
from pathlib import Path
from urllib.parse import quote

import filelock

from gpu_bgs.errors import InputError

log = logging.getLogger(__name__)

_LONGEST_STEM = 120


class ModelStore:
    """Holds the folder for one server at a time. `problem` says why some camera's last save failed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._failures: dict[str, str] = {}
        self._refused: set[Path] = set()
        self._lock = filelock.FileLock(folder / "server.lock", thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"state_dir: another server uses {folder}. Stop it, or name another.") from None
        except OSError as error:
            raise InputError(f"state_dir: cannot use {folder}: {error.strerror}.") from None

    @property
    def problem(self) -> str | None:
        return next(iter(self._failures.copy().values()), None)

    def path(self, camera: str) -> Path:
        """The camera's file: `NAME.npz`, or `NAME+1.npz` and so on beside a file that was refused."""
        stem = quote(camera, safe="")
        if len(stem) > _LONGEST_STEM:
            stem = f"{stem[:_LONGEST_STEM]}={hashlib.sha256(camera.encode()).hexdigest()[:16]}"
        names = itertools.chain([f"{stem}.npz"], (f"{stem}+{n}.npz" for n in itertools.count(1)))
        return next(
            path
            for path, successor in itertools.pairwise(self.folder / name for name in names)
            if path not in self._refused and not successor.exists()
        )

    def load(self, camera: str) -> bytes | None:
        try:
            return self.path(camera).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            self.refuse(camera, f"{error.strerror}.")
            return None

    def refuse(self, camera: str, reason: str) -> None:
        """Leave the camera's file alone from now on."""
        path = self.path(camera)
        self._refused.add(path)
        log.warning("%s: left %s alone and began a new model. %s", camera, path, reason)

    def save(self, camera: str, model: bytes) -> bool:
        """Replace the camera's file, or report the failure and leave the earlier file as it is."""
        path = self.path(camera)
        draft = path.with_suffix(".part")
        try:
            with draft.open("wb") as file:
                file.write(model)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            if camera not in self._failures:
                log.error("%s: cannot save %s: %s. The earlier model is kept.", camera, path, error.strerror)
            self._failures[camera] = f"Cannot save models: {error.strerror}."
            return False
        self.forget_failure(camera)
        return True

    def forget_failure(self, camera: str) -> None:
        self._failures.pop(camera, None)

    def close(self) -> None:
        self._lock.release()
