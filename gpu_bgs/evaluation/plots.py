"""The paper's figures. This is the only module that needs matplotlib."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from gpu_bgs.evaluation.roc import Experiment

# The paper's colours, in shades that colour-blind readers can tell apart.
COLOURS = {"Paper": "#d55e00", "Ohta": "#009e73", "Xie": "#0072b2", "Difference": "#999999"}
DASHES = {3: ":", 5: "--", 7: "-"}
PANEL_INCHES, DPI = 2.7, 90


def _panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    columns = min(len(titles), max(4, math.isqrt(len(titles))))
    rows = math.ceil(len(titles) / columns)
    figure = Figure((PANEL_INCHES * columns + 1.8, PANEL_INCHES * rows + 0.6), layout="constrained")
    figure.supxlabel(x_label, fontsize=11)
    figure.supylabel(y_label, fontsize=11)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize=10, parse_math=False)
        panel.tick_params(labelsize=8)
    return figure, panels


def plot_curves(experiments: Sequence[Experiment], path: Path) -> None:
    titles = [each.clip.title for each in experiments]
    figure, panels = _panels(titles, "False positive rate", "True positive rate")
    for panel, experiment in zip(panels, experiments, strict=True):
        for (name, window), curve in reversed(experiment.curves.items()):
            label = f"{name} {window}×{window}"
            # The origin has no place on a logarithmic axis.
            false, true = (rates[1:] for rates in curve.points())
            panel.plot(false, true, DASHES[window], color=COLOURS[name], linewidth=1.2, label=label)
        # Detectors are used at low false positive rates, which a linear axis would hide.
        panel.set(xscale="log", xlim=(1e-3, 1), ylim=(0, 1))
        panel.grid(alpha=0.25)
    figure.legend(handles=panels[0].lines[::-1], loc="outside right upper", frameon=False, fontsize=9)
    figure.savefig(path, dpi=DPI)


def plot_comparagrams(experiments: Sequence[Experiment], path: Path) -> None:
    titles = [f"{each.clip.title}, frame {each.comparagram_frame}" for each in experiments]
    figure, panels = _panels(titles, "Background level", "Frame level")
    scale = LogNorm(1, max(2, *(each.comparagram.max() for each in experiments)))
    for panel, experiment in zip(panels, experiments, strict=True):
        image = panel.imshow(experiment.comparagram, origin="lower", norm=scale, cmap="magma_r")
        panel.axline((0, 0), slope=1, color="#999999", linewidth=0.6)
    figure.colorbar(image, ax=panels, label="Still pixels", shrink=0.6)
    figure.savefig(path, dpi=DPI)
