"""A camera's zones and lines, as the tracker needs them."""

import numpy as np

from gpu_bgs.detection.objects.lines import Line
from gpu_bgs.detection.objects.track import View
from gpu_bgs.options import Options


class Places:
    """Zones are numbered in the options' order. A set of them is an int with a bit for each."""

    def __init__(self, options: Options, view: View, zone_cells: np.ndarray | None) -> None:
        self.view, self.zone_cells = view, zone_cells
        self._zone_names = tuple(options.zones or ())
        self.lines = [
            Line(name, *((x * view.width, y * view.height) for x, y in ends))
            for name, ends in (options.lines or {}).items()
        ]

    def zones_at(self, x: float, y: float) -> int:
        """Return the zones of a point in the frame."""
        cell = self.view.cell
        return 0 if self.zone_cells is None else self.zone_cells.item(int(y) // cell, int(x) // cell)

    def names(self, zones: int) -> tuple[str, ...]:
        return tuple([name for bit, name in enumerate(self._zone_names) if zones >> bit & 1]) if zones else ()
