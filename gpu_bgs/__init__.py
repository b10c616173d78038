"""Motion detection that survives light changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that `import gpu_bgs` and the command line start at once.
_HOMES = {
    "BackendError": "errors",
    "BackgroundSubtractor": "subtractor",
    "CameraGroup": "group",
    "CameraMemoryError": "errors",
    "Detection": "detection.result",
    "Disturbance": "detection.change",
    "GpuBgsError": "errors",
    "InputError": "errors",
    "ModelFileError": "errors",
    "Options": "options",
    "TrackedObject": "detection.objects.tracked_object",
    "YuvImage": "pixels.yuv",
    "binarize": "regions.binarization",
    "change_score": "detection.change",
    "denoise": "regions.filtering",
    "fit_disturbance": "detection.change",
    "robust_fit": "regions.fitting",
    "watch": "serve",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from gpu_bgs.detection.change import Disturbance as Disturbance
    from gpu_bgs.detection.change import change_score as change_score
    from gpu_bgs.detection.change import fit_disturbance as fit_disturbance
    from gpu_bgs.detection.objects.tracked_object import TrackedObject as TrackedObject
    from gpu_bgs.detection.result import Detection as Detection
    from gpu_bgs.errors import BackendError as BackendError
    from gpu_bgs.errors import CameraMemoryError as CameraMemoryError
    from gpu_bgs.errors import GpuBgsError as GpuBgsError
    from gpu_bgs.errors import InputError as InputError
    from gpu_bgs.errors import ModelFileError as ModelFileError
    from gpu_bgs.group import CameraGroup as CameraGroup
    from gpu_bgs.options import Options as Options
    from gpu_bgs.pixels.yuv import YuvImage as YuvImage
    from gpu_bgs.regions.binarization import binarize as binarize
    from gpu_bgs.regions.filtering import denoise as denoise
    from gpu_bgs.regions.fitting import robust_fit as robust_fit
    from gpu_bgs.serve import watch as watch
    from gpu_bgs.subtractor import BackgroundSubtractor as BackgroundSubtractor


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpu_bgs' has no attribute {name!r}")
    return getattr(import_module(f"gpu_bgs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
