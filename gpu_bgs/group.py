"""Many cameras that advance together."""

from collections.abc import Iterator, Mapping
from typing import Any

from gpu_bgs.backends import Backend, get_backend
from gpu_bgs.backends.launch import Array
from gpu_bgs.detection.camera import Request, advance, blame
from gpu_bgs.detection.result import Detection
from gpu_bgs.errors import GpuBgsError, InputError
from gpu_bgs.subtractor import BackgroundSubtractor


class CameraGroup:
    """Cameras of any sizes and options, with one launch per stage for those of one shape.

    Each camera's results equal those of its own `BackgroundSubtractor`. An error names its camera, also
    as `.camera`, and no model has changed.

    Example:
        >>> group = CameraGroup()
        >>> group.add("door", fps=15)
        >>> group.apply({"door": np.zeros((120, 160), np.uint8)})["door"].shape
        (120, 160)
    """

    def __init__(self, *, backend: str | Backend = "auto", threads: int | None = None) -> None:
        self._backend, self._threads = get_backend(backend, threads), threads
        self._asked_for = backend if isinstance(backend, Backend) else self._backend.name  # a name pickles
        self._subtractors: dict[str, BackgroundSubtractor] = {}

    @property
    def backend(self) -> str:
        return self._backend.name

    def add(self, name: str, subtractor: BackgroundSubtractor | None = None, **options: Any) -> None:
        """Add a camera with `BackgroundSubtractor`'s options, or with a model that exists already."""
        try:
            if name in self:
                raise InputError("The group has a camera of this name already.")
            if subtractor is None:
                subtractor = BackgroundSubtractor(backend=self._asked_for, threads=self._threads, **options)
            elif options or not isinstance(subtractor, BackgroundSubtractor):
                raise InputError("Expected either a BackgroundSubtractor or keyword options.")
            elif subtractor.backend != self.backend:
                raise InputError(f"Expected a subtractor on {self.backend}, got one on {subtractor.backend}.")
            elif subtractor in self._subtractors.values():
                raise InputError("This subtractor belongs to another camera of the group.")
        except (GpuBgsError, MemoryError) as error:
            raise blame(error, name) from error.__cause__
        self._subtractors[name] = subtractor

    def remove(self, name: str) -> BackgroundSubtractor:
        """Take a camera out, and return its subtractor."""
        subtractor = self[name]
        del self._subtractors[name]
        return subtractor

    def apply(self, frames: Mapping[str, Any]) -> dict[str, Array]:
        """Return the masks of the next frames of any of the cameras."""
        return self._advance(frames, {}, {}, boxes=False)

    def detect(
        self,
        frames: Mapping[str, Any],
        *,
        times: Mapping[str, float | None] | None = None,
        holds: Mapping[str, Any] | None = None,
    ) -> dict[str, Detection]:
        """As `BackgroundSubtractor.detect`, for any of the cameras."""
        return self._advance(
            frames, {} if times is None else times, {} if holds is None else holds, boxes=True
        )

    def _advance(
        self,
        frames: Mapping[str, Any],
        times: Mapping[str, float | None],
        holds: Mapping[str, Any],
        *,
        boxes: bool,
    ) -> dict[str, Any]:
        for what, values in (("frames", frames), ("times", times), ("holds", holds)):
            if not isinstance(values, Mapping):
                raise InputError(f"Expected {what} as a dict by camera name, got {type(values).__name__}.")
        cameras = {name: self[name]._camera for name in (*frames, *times, *holds)}
        requests = [
            Request(cameras[name], frame, times.get(name), holds.get(name), name=name)
            for name, frame in frames.items()
        ]
        return dict(zip(frames, advance(self._backend, requests, boxes=boxes), strict=True))

    def __getstate__(self) -> tuple[str | Backend, int | None, dict[str, BackgroundSubtractor]]:
        return self._asked_for, self._threads, self._subtractors

    def __setstate__(self, state: tuple[str | Backend, int | None, dict[str, BackgroundSubtractor]]) -> None:
        vars(self).update(vars(CameraGroup(backend=state[0], threads=state[1])))
        for name, subtractor in state[2].items():
            self.add(name, subtractor)

    def __getitem__(self, name: str) -> BackgroundSubtractor:
        try:
            return self._subtractors[name]
        except KeyError:
            raise blame(InputError("The group has no such camera. Call add() first."), name) from None

    def __contains__(self, name: object) -> bool:
        return name in self._subtractors

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._subtractors))

    def __len__(self) -> int:
        return len(self._subtractors)
