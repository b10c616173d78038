"""A seeded, generated room with people, lights and a noisy camera, and the truth about what moves in it."""

from .actors import Actor, Board, Walker
from .lights import beam, lamp, rolling_bands, spot
from .scene import Conditions, Scene, Shot, switch

__all__ = [
    "Actor",
    "Board",
    "Conditions",
    "Scene",
    "Shot",
    "Walker",
    "beam",
    "lamp",
    "rolling_bands",
    "spot",
    "switch",
]
