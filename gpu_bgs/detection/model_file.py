"""Saved models: a versioned `.npz` of plain arrays and one JSON header. It never holds a pickle."""

import json
import os
import uuid
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.images import MAX_SIDE, PIXEL_TYPES
from gpu_bgs.detection.camera import Camera, Progress
from gpu_bgs.detection.grid import FrameFormat
from gpu_bgs.errors import ModelFileError
from gpu_bgs.options import Options, checked_number

FORMAT = "gpu_bgs model"
VERSION = 1
# What NumPy, zipfile and json raise on bytes that are not what we wrote, and a wrong header after them.
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    OSError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)

File: TypeAlias = str | os.PathLike[str] | IO[bytes]


def save(camera: Camera, file: File) -> None:
    with camera.model_access():
        detector, progress = camera.detector, camera.progress
        state = detector.state if detector else {}
        arrays: dict[str, Any] = {f"state.{name}": to_host(array).copy() for name, array in state.items()}

    def store_mask(mask: np.ndarray) -> dict[str, Any]:
        name = f"mask.{len(arrays)}"
        arrays[name] = np.packbits(mask)
        return {"mask array": name, "shape": mask.shape}

    header = {
        "format": FORMAT,
        "version": VERSION,
        "options": camera.options.as_dict(),
        "progress": asdict(progress),
    }
    if detector:
        header |= {"frame": detector.grid.frame._asdict(), "levels": detector.ingest.stated}
    arrays["header"] = np.array(json.dumps(header, default=store_mask))
    if not isinstance(file, str | os.PathLike):
        np.savez(file, **arrays)
        return
    path = Path(file).resolve()
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as output:
            np.savez(output, **arrays)
            output.flush()
            os.fsync(output.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(file)) from None
    finally:
        partial.unlink(missing_ok=True)


def load(file: File, backend: Backend, overrides: dict[str, Any]) -> Camera:
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as opened:
            return load(opened, backend, overrides)
    name = getattr(file, "name", "The model")
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = _header(archive, name)
            saved = Options(**header["options"]).as_dict()
            progress = Progress(**header["progress"])
            checked_number("learned", progress.learned, whole=True)
            frame, levels = (_frame(header), header["levels"]) if "frame" in header else (None, None)
            state = {key.removeprefix("state."): archive[key] for key in archive if key.startswith("state.")}
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise ModelFileError(f"{name} is damaged, or is not a gpu_bgs model ({error}).") from error

    if frame and overrides.get("method", saved["method"]) != saved["method"]:
        raise ModelFileError(
            f"{name} was learned with method={saved['method']!r}, not {overrides['method']!r}."
        )
    camera = Camera(backend, Options.from_mapping(saved | overrides))
    if frame:
        with camera.model_access():
            detector = camera.make_detector(frame)
            state = detector.ingest.state | {key: state[key] for key in state if key in detector.state}
            if _shapes(detector.state) != _shapes(state) or list(detector.ingest.stated) != levels:
                raise ModelFileError(f"{name} was learned with another min_size, max_height, white or black.")
            for key, array in detector.state.items():
                array[...] = backend.upload(state[key])
            camera.detector, camera.progress = detector, progress
    return camera


def _header(archive: Any, name: str) -> dict[str, Any]:
    def restore_mask(entry: dict[str, Any]) -> Any:
        if not isinstance(entry.get("mask array"), str):
            return entry
        height, width = entry["shape"]
        return np.unpackbits(archive[entry["mask array"]], count=height * width).reshape(height, width) > 0

    if broken := archive.zip.testzip():
        raise ValueError(f"the checksum of {broken} is wrong")
    header = json.loads(str(archive["header"]), object_hook=restore_mask)
    if header["format"] != FORMAT:
        raise ValueError("it has another format's header")
    if header["version"] > VERSION:
        raise ModelFileError(
            f"{name} has format version {header['version']}, and this release reads up to {VERSION}. "
            "Upgrade gpu_bgs."
        )
    return header


def _frame(header: dict[str, Any]) -> FrameFormat:
    frame = FrameFormat(**header["frame"])
    if np.dtype(frame.dtype) not in PIXEL_TYPES or not 0 < min(frame[:3]) <= max(frame[:3]) <= MAX_SIDE:
        raise ValueError(f"no frame is {frame}")
    return frame


def _shapes(state: dict[str, Any]) -> dict[str, Any]:
    return {name: (array.shape, array.dtype) for name, array in state.items()}
