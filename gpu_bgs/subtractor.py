"""The background subtractor for one camera."""

import io
import numbers
from typing import Any, Self

import numpy as np

from gpu_bgs.backends import Backend, backend_for, gpu_view, on_gpu, to_host
from gpu_bgs.backends.launch import Array
from gpu_bgs.detection import model_file
from gpu_bgs.detection.camera import Camera, Request, advance
from gpu_bgs.detection.objects.tracked_object import TrackedObject
from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import InputError
from gpu_bgs.options import PAPER_ONLY, Options, checked_number
from gpu_bgs.pixels.yuv import first_plane, mask_shape


class BackgroundSubtractor:
    """Finds what moves in front of a fixed camera, and ignores changes of light.

    Args:
        backend: "auto", "cuda", "cuda:N", "cpu" or "numpy". Only "auto" falls back.
        threads: The most threads that the "cpu" backend uses.
        background: An image of the empty scene. The first frame is then already judged against it.
        **options: See `Options`.

    Example:
        >>> scene = np.random.default_rng(0).integers(80, 120, (120, 160), np.uint8)
        >>> subtractor = BackgroundSubtractor(background=scene)
        >>> frame = scene // 2  # the light dims
        >>> frame[40:80, 60:80] = 220  # and something enters
        >>> len(subtractor.detect(frame).boxes)
        1
    """

    def __init__(
        self,
        *,
        backend: str | Backend = "auto",
        threads: int | None = None,
        background: Any = None,
        **options: Any,
    ) -> None:
        checked = Options.from_mapping(options)
        self._asked_for = backend, threads
        self._camera = camera = Camera(backend_for(backend, threads, [first_plane(background)]), checked)
        if background is not None:
            camera.start_from(background)

    @property
    def options(self) -> Options:
        return self._camera.options

    @property
    def backend(self) -> str:
        """The backend in use: "cuda:N", "cpu" or "numpy"."""
        return self._camera.backend.name

    @property
    def frame_shape(self) -> tuple[int, ...] | None:
        """Height, width and, for colour, 3; None before the first frame."""
        if not self._camera.detector:
            return None
        frame = self._camera.detector.grid.frame
        return frame[:2] if frame.channels == 1 else frame[:3]

    def apply(self, image: Any, fgmask: Any = None, learningRate: float = -1) -> Array:
        """Return the foreground of the next frame: uint8, 0 or 255. The arguments are OpenCV's.

        Args:
            image: Height x width, or with 1, 3 (BGR) or 4 channels last; uint8, uint16 or float.
                Or a `YuvImage`, or what `pixel_format` names.
            fgmask: An array to write the mask to. By default the mask is a new array.
            learningRate: Negative is automatic, 0 freezes the model, 1 restarts it from this frame, and
                a value between is the frame's share in the background.
        """
        rate = checked_number("learningRate", learningRate, -np.inf, 1)
        if fgmask is not None:
            _check_output(fgmask, first_plane(image), mask_shape(image, self.options.pixel_format))
        request = Request(self._camera, image, rate=None if rate < 0 else rate)
        mask = advance(self._camera.backend, [request], boxes=False)[0]
        if fgmask is None:
            return mask
        with self._camera.backend.scope([fgmask]):
            (gpu_view(fgmask) if on_gpu(fgmask) else to_host(fgmask))[...] = mask
        return fgmask

    def detect(self, frame: Any, *, time: float | None = None, hold: Any = None) -> Detection:
        """Return the mask, the boxes, the objects and the light's state for the next frame.

        Args:
            frame: As for `apply`.
            time: The frame's time in seconds. By default each frame advances 1 / `fps`.
            hold: A mask of the frame's size, or N x 4 boxes (x, y, width, height). Nothing under it is
                absorbed in this call.
        """
        return advance(self._camera.backend, [Request(self._camera, frame, time, hold)], boxes=True)[0]

    def peek(self, frame: Any, *, time: float | None = None) -> Detection:
        """Return the mask and the boxes that `detect` would give for a frame, and change nothing."""
        return self._camera.peek(frame, time)

    def crops(self, frame: Any, found: Detection, *, size: int = 224) -> tuple[list[TrackedObject], Array]:
        """Return the objects that are due for a look by a heavier model, and a padded square around each.

        An object is due once it is well in view, and again when it has grown much, has stopped, or has gone
        without a `label` for some seconds. Call this for every frame.

        Args:
            frame: The one that `found` came from.
            size: The side of the pictures. They are N x size x size x 3 of uint8, on the GPU if the frame is:
                RGB if `pixel_format` is, and otherwise BGR.
        """
        if not isinstance(found, Detection):
            raise InputError(f"Expected the frame and then its Detection, not {type(found).__name__}.")
        if (shape := mask_shape(frame, self.options.pixel_format)) != found.size[::-1]:
            raise InputError(f"Expected the frame that was judged, of shape {found.size[::-1]}, got {shape}.")
        return self._camera.crops(found, lambda: frame, size, like=first_plane(frame))

    def label(self, object_id: int, label: str, *, keep: bool = False) -> None:
        """Name an object in its later results and events. With `keep`, it is not absorbed when it stops.

        An object that has ended meanwhile is passed over; an id that was never given is an `InputError`.
        """
        with self._camera.lock:
            self._camera.tracker.label(object_id, label, keep)
            self._camera.gate.answered(object_id, dismissed=False)

    def dismiss(self, object_id: int) -> None:
        """End an object that is of no interest, and learn it as background from the next frame."""
        with self._camera.lock:
            self._camera.tracker.dismiss(object_id)
            self._camera.gate.answered(object_id, dismissed=True)

    def forget_objects(self) -> None:
        """End every object, and keep the model. What is still there gets a new id when it moves."""
        with self._camera.lock:
            self._camera.tracker.forget()

    @property
    def next_object_id(self) -> int:
        """The id that the next object gets. Raise it to go on from another run's ids."""
        return self._camera.tracker.next_id

    @next_object_id.setter
    def next_object_id(self, value: int) -> None:
        with self._camera.lock:
            tracker = self._camera.tracker
            tracker.next_id = max(tracker.next_id, checked_number("next_object_id", value, 1, whole=True))

    def configure(self, **options: Any) -> None:
        """Change some options, and keep the others. A bad option changes nothing.

        The model and the objects go on. If `method`, `white`, `black` or the size of the cells changes, a new
        model is made from the background image or, if parts of that are blacked out, from the next frame.
        """
        with self._camera.lock:
            kept = self.options.as_dict()
            if options.get("method", "paper") != "paper":
                kept = {name: value for name, value in kept.items() if name not in PAPER_ONLY}
            self._camera.configure(Options.from_mapping(kept | options))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Options.__dataclass_fields__:
            raise AttributeError(f"Options cannot be assigned. Call configure({name}={value!r:.40}).")
        super().__setattr__(name, value)

    def getBackgroundImage(self) -> np.ndarray | None:
        """Return the empty scene on the host, in the frames' type and range; None before the first frame."""
        with self._camera.model_access():
            if not (detector := self._camera.detector):
                return None
            return detector.ingest.as_frame(detector.background())

    def reset(self) -> None:
        """Forget the model. The next frame may have any size and type."""
        with self._camera.model_access():
            self._camera.restart()

    def save(self, file: model_file.File) -> None:
        """Write the model and its options to a path, atomically, or to a binary file."""
        model_file.save(self._camera, file)

    @classmethod
    def load(
        cls,
        file: model_file.File,
        *,
        backend: str | Backend = "auto",
        threads: int | None = None,
        **options: Any,
    ) -> Self:
        """Read a saved model, on any backend. `options` replace the saved ones.

        Raises:
            ModelFileError: The file is damaged or from a newer release, or the model cannot serve `options`.
        """
        subtractor = cls.__new__(cls)
        subtractor._asked_for = backend, threads
        subtractor._camera = model_file.load(file, backend_for(backend, threads, []), options)
        return subtractor

    def __getstate__(self) -> tuple[bytes, str | Backend, int | None]:
        self.save(buffer := io.BytesIO())
        return buffer.getvalue(), *self._asked_for  # "auto" chooses again where it is unpickled

    def __setstate__(self, state: tuple[bytes, str | Backend, int | None]) -> None:
        vars(self).update(vars(self.load(io.BytesIO(state[0]), backend=state[1], threads=state[2])))


def _check_output(fgmask: Any, image: Any, shape: tuple[int, ...]) -> None:
    if isinstance(fgmask, numbers.Number):
        raise InputError(
            f"Expected fgmask as an array, got {fgmask!r}. Did you mean learningRate={fgmask!r}?"
        )
    came = tuple(getattr(fgmask, "shape", ())), str(getattr(fgmask, "dtype", type(fgmask).__name__))
    if shape and (came[0] != shape or not came[1].endswith("uint8") or on_gpu(fgmask) != on_gpu(image)):
        raise InputError(
            f"Expected fgmask as uint8 of shape {shape}, where the frame is; got {came[1]} {came[0]}."
        )
    if isinstance(fgmask, np.ndarray) and not fgmask.flags.writeable:
        raise InputError("Expected fgmask to be writable, got a read-only array.")
