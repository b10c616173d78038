"""The errors that gpu_bgs raises. Each message says what was expected, what came, and the remedy."""


class GpuBgsError(Exception):
    """Base of every error of this package."""

    camera: str | None = None
    """The camera at fault, when a `CameraGroup` raised the error."""


class InputError(GpuBgsError, ValueError):
    """An image, a file or an option cannot be used."""

    option: str | None = None
    """The detector's option at fault, if it is one."""


class ModelFileError(InputError):
    """A saved model is damaged, is not a model, or comes from a newer release."""


class BackendError(GpuBgsError, RuntimeError):
    """The backend that was asked for cannot run here."""


class CameraMemoryError(GpuBgsError, MemoryError):
    """A camera's model does not fit in memory."""
