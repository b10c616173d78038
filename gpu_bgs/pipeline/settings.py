"""One camera's settings."""

from dataclasses import dataclass, field, replace

from gpu_bgs.events import EventTracker
from gpu_bgs.options import Options
from gpu_bgs.pipeline.state import CameraState
from gpu_bgs.video.addresses import is_live, redact

DEFAULT_TIMEOUT = 8.0


@dataclass(frozen=True)
class Camera:
    name: str
    source: str = field(repr=False)
    shown: str
    """The source as logs and pages give it: no password, and nothing from the environment."""
    options: Options
    timeout: float = DEFAULT_TIMEOUT
    """Seconds without a usable frame after which a live camera is down."""
    fps: float | None = None
    """The rate of a source with no timestamps, if the user gave one."""

    def hide_secrets(self, message: str) -> str:
        return redact(message.replace(redact(self.source), self.shown).replace(self.source, self.shown))

    def new_state(self) -> CameraState:
        # States cross a cluster every second, so they leave the masks behind.
        timing = replace(self.options, zones=None, exclude=None)
        return CameraState(EventTracker(self.name, timing), live=is_live(self.source))
