"""Seeded scenes with people, lights, weather and a noisy camera, and the truth about what moves in them."""

from .actors import Actor, Board, Shadowed, Shape, Swarm, Walker
from .backdrops import collage
from .codec import through_h264
from .conditions import Conditions, switch
from .lights import beam, lamp, rolling_bands, spot
from .outdoors import Foliage, Ripples, Wind
from .overlays import Bulbs, Clock, Insect, Rain, Snow, Web
from .scene import Scene, Shot

__all__ = [
    "Actor",
    "Board",
    "Bulbs",
    "Clock",
    "Conditions",
    "Foliage",
    "Insect",
    "Rain",
    "Ripples",
    "Scene",
    "Shadowed",
    "Shape",
    "Shot",
    "Snow",
    "Swarm",
    "Walker",
    "Web",
    "Wind",
    "beam",
    "collage",
    "lamp",
    "rolling_bands",
    "spot",
    "switch",
    "through_h264",
]
