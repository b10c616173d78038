"""Many cameras, unattended: `watch` from Python, and the server around the same loop."""

from gpu_bgs.pipeline.item import Item
from gpu_bgs.serve.watching import watch

__all__ = ["Item", "watch"]
