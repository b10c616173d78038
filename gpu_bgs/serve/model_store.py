"""The state folder: the cameras' saved models."""

import hashlib
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import filelock

from gpu_bgs.errors import InputError
from gpu_bgs.files import replacing

log = logging.getLogger(__name__)

_LONGEST_STEM = 120


class ModelStore:
    """Holds the folder for one server at a time. `problem` says why some camera's last save failed.

    A camera's file is `NAME.npz`. One that cannot serve the camera's options is never replaced: the new model
    goes in `NAME+1.npz`, and so on, and a later start resumes whichever fits.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._failures: dict[str, str] = {}
        self._paths: dict[str, Path] = {}
        self._lock = filelock.FileLock(folder / "server.lock", thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            for partial in folder.glob(".*.partial"):  # Left by a kill in the middle of a save.
                partial.unlink()
        except filelock.Timeout:
            raise InputError(f"state_dir: another server uses {folder}. Stop it, or name another.") from None
        except OSError as error:
            raise InputError(f"state_dir: cannot use {folder}: {error.strerror}.") from None

    @property
    def problem(self) -> str | None:
        return next(iter(self._failures.copy().values()), None)

    def path(self, camera: str) -> Path:
        """Where the camera's model is saved."""
        if camera not in self._paths:
            self._paths[camera] = next(path for path in self._names(camera) if not path.exists())
        return self._paths[camera]

    def load(self, camera: str) -> dict[Path, bytes]:
        """All of the camera's models, the last saved first."""
        names, found = self._names(camera), []
        for path in [next(names), *itertools.takewhile(Path.exists, names)]:
            try:
                found.append((path.stat().st_mtime_ns, path, path.read_bytes()))
            except FileNotFoundError:
                pass
            except OSError as error:
                log.warning("%s: cannot read %s: %s.", camera, path, error.strerror)
        return {path: model for _, path, model in sorted(found, reverse=True)}

    def resumed(self, camera: str, paths: list[Path], refusals: list[str]) -> None:
        """Of the models that `load` gave, the first few were refused, and the next, if any, is in use."""
        if len(refusals) < len(paths):
            self._paths[camera] = paths[len(refusals)]
            log.info("%s resumed its saved model.", camera)
        else:
            self._paths.pop(camera, None)
            for path, reason in zip(paths, refusals, strict=True):
                log.warning("%s: left %s alone and began a new model. %s", camera, path, reason)

    def save(self, camera: str, model: bytes) -> bool:
        """Replace the camera's file, or report the failure and leave the earlier file as it is."""
        path = self.path(camera)
        try:
            with replacing(path, sync=True) as file:
                file.write(model)
        except OSError as error:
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

    def _names(self, camera: str) -> Iterator[Path]:
        stem = quote(camera, safe="")
        if len(stem) > _LONGEST_STEM:
            stem = f"{stem[:_LONGEST_STEM]}={hashlib.sha256(camera.encode()).hexdigest()[:16]}"
        return (self.folder / (f"{stem}+{n}.npz" if n else f"{stem}.npz") for n in itertools.count())
