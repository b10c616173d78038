"""Saved models: a versioned `.npz` of plain arrays and one JSON header. It never holds a pickle."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import numpy as np

from gpu_bgs.backends import Backend, to_host
from gpu_bgs.backends.images import MAX_SIDE, PIXEL_TYPES
from gpu_bgs.detection.camera import Camera, Progress
from gpu_bgs.detection.grid import MAX_SCALE, FrameFormat
from gpu_bgs.detection.migration import from_version_1
from gpu_bgs.errors import ModelFileError
from gpu_bgs.files import replacing
from gpu_bgs.options import Options, checked_number

FORMAT = "gpu_bgs model"
VERSION = 2
# What NumPy, zipfile and json raise on bytes that are not what we wrote, and a wrong header after them.
_DAMAGE = (
    ValueError,
    TypeError,
    OverflowError,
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
    with replacing(file, sync=True) as output:
        np.savez(output, **arrays)


def load(file: File, backend: Backend, overrides: dict[str, Any]) -> Camera:
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as opened:
            return load(opened, backend, overrides)
    name = getattr(file, "name", "The model")
    with _refusing_damage(name), np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        _check_members(cast("zipfile.ZipFile", archive.zip))
        header = _header(archive, name)
        saved, progress = Options(**header["options"]), _progress(header)
        state = {key.removeprefix("state."): archive[key] for key in archive if key.startswith("state.")}
        frame, levels = (_frame(header, state), header["levels"]) if "frame" in header else (None, None)

    if frame and overrides.get("method", saved.method) != saved.method:
        raise ModelFileError(f"{name} was learned with method={saved.method!r}, not {overrides['method']!r}.")
    camera = Camera(backend, Options.from_mapping(saved.as_dict() | overrides))
    if frame:
        with camera.model_access():
            detector = camera.make_detector(frame)
            migrating = header["version"] == 1 and saved.method == "adaptive"
            sized_alike = (saved.finest_size, saved.max_height) == (
                camera.options.finest_size,
                camera.options.max_height,
            )
            # Version 1 had larger cells for the largest frames, which the migration resamples.
            fits = detector.grid.shape == state["marked"].shape or (migrating and sized_alike)
            if not fits or list(detector.ingest.stated) != levels:
                raise ModelFileError(f"{name} was learned with another min_size, max_height, white or black.")
            with _refusing_damage(name):
                if migrating:
                    state = from_version_1(state, saved, detector.grid)
                # The range of 16-bit frames is kept only while no `white` is given.
                state = detector.ingest.state | {key: state[key] for key in state if key in detector.state}
                if _shapes(detector.state) != _shapes(state):
                    raise ValueError("its arrays do not fit its frames")
            detector.restore(state)
            camera.detector, camera.progress = detector, progress
    return camera


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise ModelFileError(f"{name} is damaged, or is not a gpu_bgs model ({error}).") from error


def _check_members(archive: zipfile.ZipFile) -> None:
    """NumPy allocates what an array's header declares before it reads a byte, so compare the two first."""
    if broken := archive.testzip():
        raise ValueError(f"the checksum of {broken} is wrong")
    for member in archive.infolist():
        with archive.open(member) as stored:
            np.lib.format.read_magic(stored)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stored)
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"{member.filename} declares a size of {shape}, which it does not have")


def _progress(header: dict[str, Any]) -> Progress:
    progress = Progress(**header["progress"])
    checked_number("learned", progress.learned, whole=True)
    for time in (progress.time or 0, progress.looked_at, progress.due):
        checked_number("time", time, -math.inf)
    return progress


def _header(archive: Any, name: str) -> dict[str, Any]:
    def restore_mask(entry: dict[str, Any]) -> Any:
        if not isinstance(entry.get("mask array"), str):
            return entry
        height, width = entry["shape"]
        return np.unpackbits(archive[entry["mask array"]])[: height * width].reshape(height, width) > 0

    header = json.loads(str(archive["header"]), object_hook=restore_mask)
    if header["format"] != FORMAT:
        raise ValueError("it has another format's header")
    if header["version"] > VERSION:
        raise ModelFileError(
            f"{name} has format version {header['version']}, and this release reads up to {VERSION}. "
            "Upgrade gpu_bgs."
        )
    return header


def _frame(header: dict[str, Any], state: dict[str, np.ndarray]) -> FrameFormat:
    """Return the frames' format, once the state is sound and shows that they were that large."""
    frame = FrameFormat(**header["frame"])
    if np.dtype(frame.dtype) not in PIXEL_TYPES or frame.channels not in (1, 3):
        raise ValueError(f"no frame is {frame}")
    height, width = (checked_number("a side", side, 1, MAX_SIDE, whole=True) for side in frame[:2])
    grids = [(-(-height // scale), -(-width // scale)) for scale in range(1, MAX_SCALE + 1)]
    if state["marked"].shape not in grids:
        raise ValueError(f"it declares frames of {frame}, but holds cells of {state['marked'].shape}")
    for key, array in state.items():
        if not np.isfinite(array).all():
            raise ValueError(f"its {key} holds NaN or infinity")
    return frame._replace(height=height, width=width)


def _shapes(state: dict[str, Any]) -> dict[str, Any]:
    return {name: (array.shape, array.dtype) for name, array in state.items()}
