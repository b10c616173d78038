"""Gathering what the report says about one source."""

from pathlib import Path

from gpu_bgs.files import replacing
from gpu_bgs.pipeline.item import Item
from gpu_bgs.pipeline.overlay import draw_overlay
from gpu_bgs.pipeline.pictures import picture_of, to_jpeg
from gpu_bgs.pipeline.report.heat_map import HeatMap
from gpu_bgs.pipeline.report.review import Review
from gpu_bgs.pipeline.sinks.base import Sink

PICTURE_SIDE = 640


class ReviewSink(Sink):
    """Fills in `review`, and at the end writes its heat map as `heat_map` in the report's `folder`."""

    def __init__(self, review: Review, folder: Path, heat_map: str) -> None:
        self._review, self._folder, self._name = review, folder, heat_map
        self._heat = HeatMap()
        self._backdrop: Item | None = None
        """The latest frame with nothing in it, or else the first."""

    def write(self, item: Item) -> None:
        for event in item.events:
            self._review.count(event)
        if not item.detection:
            return
        if self._backdrop is None:
            self._review.start = item.time
        if self._backdrop is None or not len(item.boxes):
            self._backdrop = item
        self._review.end = item.time
        self._heat.add(item.detection, item.time)

    def close(self) -> None:
        if (item := self._backdrop) and item.subtractor:
            heat = self._heat.paint(picture_of(item, PICTURE_SIDE))
            with replacing(self._folder / self._name) as file:
                file.write(to_jpeg(draw_overlay(heat, options=item.subtractor.options)))
            self._review.heat_map = self._name
