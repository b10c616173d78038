"""The outputs of a site: those that run beside each camera's frames, and those that run in the server."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gpu_bgs.events import Event
from gpu_bgs.pipeline.settings import CameraSettings
from gpu_bgs.pipeline.sinks.base import Sink
from gpu_bgs.pipeline.sinks.clips import RING_BYTES, Clips
from gpu_bgs.pipeline.sinks.snapshots import Snapshots
from gpu_bgs.serve.stores.media_parcels import SentMedia

if TYPE_CHECKING:
    from gpu_bgs.serve.config import Config

_DRAFT_EVERY = 10.0


class SiteSink(ABC):
    """Takes the events of all cameras, in the server. The calls come one at a time, and must be quick."""

    @property
    def problems(self) -> list[str]:
        """For `/healthz`."""
        return []

    def receive(self, parcel: Any) -> None:  # noqa: B027
        """Take what a camera's sink has sent. It comes before the events of the same frame."""

    def annotate(self, events: list[Event]) -> None:  # noqa: B027
        """Add fields to events that are about to be logged."""

    @abstractmethod
    def write(self, events: list[Event]) -> None:
        """Take events that were just logged."""

    def recover(self, events: list[Event]) -> None:
        """Take the last events before a kill, which `write` may or may not have been given."""
        self.write(events)

    def configure(self, config: "Config") -> None:  # noqa: B027
        """Take a reloaded config."""

    def close(self) -> None:  # noqa: B027
        """Called after the last events."""


def camera_sinks(settings: CameraSettings, send: Callable[[Any], None]) -> list[Sink]:
    """Made in the worker, which may share no disk with the server. `send` carries a parcel there."""
    files = SentMedia(settings.name, send)
    sinks: list[Sink] = []
    if (media := settings.media).snapshots:
        sinks.append(Snapshots(files, draft_every=_DRAFT_EVERY))
    if media.clips:
        sinks.append(Clips(files, media, merge=False, for_browser=True, recording_bytes=RING_BYTES))
    return sinks


def site_sinks(config: "Config") -> list[SiteSink]:
    from gpu_bgs.serve.delivery import Delivery  # Here, so that workers do not load it.

    return [Delivery(config)]
