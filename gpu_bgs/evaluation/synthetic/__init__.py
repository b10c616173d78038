"""A seeded, generated room with people, lights and a noisy camera, and the truth about what moves in it."""

from .actors import Actor, Board, Walker
from .conditions import Conditions, switch
from .lights import beam, lamp, rolling_bands, spot
from .scene import Scene, Shot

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
