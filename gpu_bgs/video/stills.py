"""Reading, writing and listing still images."""

import io
import re
import warnings
from collections.abc import Collection
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import imagesize
import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray

from gpu_bgs.backends.images import MAX_SIDE
from gpu_bgs.errors import InputError
from gpu_bgs.files import replacing

# The sample types that each format stores without loss of depth.
_DEPTHS = {
    **dict.fromkeys([".jpg", ".jpeg", ".bmp", ".webp"], ("uint8",)),
    **dict.fromkeys([".png", ".pgm", ".ppm", ".pnm", ".jp2"], ("uint8", "uint16")),
    **dict.fromkeys([".tif", ".tiff"], ("uint8", "uint16", "float32", "float64")),
}
IMAGE_SUFFIXES = frozenset(_DEPTHS)
_TIFF_MARKS = (b"II", b"MM")
_MOST_PREVIEWS = 32


def list_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """A folder's files of these kinds, in any letter case, without hidden ones; `2.jpg` before `10.jpg`."""
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and not path.is_dir()
    ]
    return natsorted(sorted(files), key=lambda path: path.stem, alg=ns.IGNORECASE)


def read_image(path: str | Path, *, keep_alpha: bool = False) -> NDArray[Any]:
    """An upright grey or BGR image in the file's own depth; BGRA if it has alpha and `keep_alpha` is set."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    width, height = imagesize.get(io.BytesIO(data))
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} claims {width} x {height} pixels; the longest side allowed is {MAX_SIDE}.")
    image = None
    if min(width, height) > 0:  # An image of unknown size is never decoded.
        encoded = np.frombuffer(data, np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED) if keep_alpha else None
        if image is None or image.shape[2:] != (4,):
            image = cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if image is None:
        raise InputError(
            f"Cannot read {path}: it is damaged, or not a PNG, JPEG, TIFF, BMP, WebP or PNM image."
        )
    return _as_its_tags_say(image, data, path) if data.startswith(_TIFF_MARKS) else image


def time_taken(path: Path) -> float | None:
    """When a picture was taken by its EXIF data, in seconds on the camera's clock; None if unknown."""
    from PIL import ExifTags, Image

    names = ExifTags.Base
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.format == "PNG" and "exif" not in image.info:
                return None  # Pillow would decode the whole picture to look behind it.
            exif = image.getexif()
            tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
        clock = str(tags.get(names.DateTimeOriginal) or tags[names.DateTime])
        taken = datetime.strptime(re.sub(r"\D", "", clock[:19]), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    except Exception:  # Pillow's errors share no base, and `read_image` reports a file that is damaged.
        return None
    digits = re.sub(r"[^0-9]", "", str(tags.get(names.SubsecTimeOriginal, "")))
    return taken.timestamp() + float(f"0.{digits}0")


def _as_its_tags_say(image: NDArray[Any], data: bytes, path: str | Path) -> NDArray[Any]:
    """OpenCV reads only a TIFF's first page, and above 8 bits it ignores the polarity and the layout."""
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            first = tiff.pages.first
            is_stack = any(not page.aspage().is_reduced for page in islice(tiff.pages, 1, _MOST_PREVIEWS))
    except ValueError as error:
        raise InputError(f"Cannot read {path}: it is damaged ({error}).") from None
    if is_stack:
        raise InputError(f"{path} holds several images. Save each as a file of its own.")
    if image.itemsize > 1 and image.ndim == 3 and first.planarconfig == tifffile.PLANARCONFIG.SEPARATE:
        raise InputError(f"{path} stores its colours as separate planes. Save it with interleaved pixels.")
    is_negative = image.dtype == np.uint16 and first.photometric == tifffile.PHOTOMETRIC.MINISWHITE
    return ~image if is_negative else image


def write_image(path: str | Path, image: NDArray[Any]) -> None:
    """Write a grey, BGR or BGRA image in the format that the suffix names, keeping its depth."""
    path = Path(path)
    suffix = path.suffix.lower()
    if image.dtype.name not in _DEPTHS.get(suffix, ()):
        able = ", ".join(name for name, depths in _DEPTHS.items() if image.dtype.name in depths)
        raise InputError(
            f"Cannot write {image.dtype} pixels to {path}. Use one of: {able or 'uint8 or uint16'}."
        )
    encoded, data = cv2.imencode(suffix, image)
    if not encoded:
        raise InputError(f"Cannot write an image of shape {image.shape} to {path}. Use .png or .tif.")
    with replacing(path) as file:
        file.write(data.data)
