"""One camera's settings."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from typing import Any

from gpu_bgs.options import Options
from gpu_bgs.video.addresses import is_url, redact
from gpu_bgs.video.frames import Source
from gpu_bgs.video.sources import open_source

DEFAULT_TIMEOUT = 8.0


@dataclass(frozen=True)
class MediaSettings:
    """What is kept of each motion event. Times are in seconds."""

    snapshots: bool = False
    clips: bool = False
    before: float = 2.0
    after: float = 2.0
    clip_length: float = 120.0
    """A longer clip goes on in another file."""


@dataclass(frozen=True)
class CameraSettings:
    """What to read and how to judge it. It is pickled to reach a worker in another process."""

    name: str
    source: str = field(repr=False)
    shown: str
    """The source as logs and pages give it: no secret, and nothing from the environment."""
    options: Options
    timeout: float = DEFAULT_TIMEOUT
    """Seconds without a usable frame after which a live camera is down."""
    fps: float | None = None
    """The rate of a source with no timestamps, if the user gave one."""
    start: float = 0.0
    end: float = math.inf
    """The stretch of a recording to read, in seconds."""
    background: Any = field(default=None, repr=False, compare=False)
    """A picture of the empty scene."""
    decoder_threads: int = 1
    """More than one speeds a lone recording up, but holds a live camera's frames back."""
    decoder: str = "cpu"
    """Or "cuda", for the detector's GPU."""
    idle_interval: float = 0.0
    """Seconds between the key frames that are decoded while nothing happens; 0 decodes every frame."""
    media: MediaSettings = MediaSettings()

    @property
    def view(self) -> str:
        """Equal for settings that show the same scene: a hash of the source without its credentials."""
        return hashlib.sha256(ascii(re.sub(r"(?<=://).*@", "", self.source)).encode()).hexdigest()

    def open(self, device: str, start: float = 0.0) -> Source:
        """Connect, for the backend `device`. A recording begins no earlier than `start`."""
        return open_source(
            self.source,
            device=device if device.startswith(self.decoder) else self.decoder,
            name=self.shown if is_url(self.source) else None,
            threads=self.decoder_threads,
            timeout=self.timeout / 2,  # A source gives a frozen stream up after twice its timeout.
            fps=self.fps,
            start=max(self.start, start),
            end=self.end,
            sound=self.media.clips,
        )

    def hide_secrets(self, message: str) -> str:
        return redact(message.replace(self.source, self.shown))
