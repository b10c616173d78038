"""Tables on standard output, in Markdown, which reads well in a terminal and pastes into a report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from gpu_bgs.evaluation.metrics import METRICS

_AGREEMENT = ("Largest error", "Differing", "At worst")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> None:
    """The first `labels` columns are text, and the others numbers."""
    columns = (Column(name, justify="left" if i < labels else "right") for i, name in enumerate(header))
    table = Table(*columns, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    # Wide enough that no name or figure is ever cut short.
    Console(width=1000, markup=False, emoji=False, highlight=False).print(table)


def figure(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def print_accuracy(methods: Mapping[str, Any]) -> None:
    """F for each clip and category, then the seven metrics and the speed overall."""
    any_method = next(iter(methods.values()))
    rows = [
        [label.format(name), *(figure(method[level][name]["f_measure"]) for method in methods.values())]
        for level, label in (("clips", "{}"), ("categories", "Mean of {}"))
        for name in any_method[level]
    ]
    print_table(["F-measure", *methods], rows)
    styles = dict.fromkeys(METRICS, ".4f") | {"frames_per_second": ",.0f"}
    rows = [
        [name, *(figure(method["overall"][metric], style) for metric, style in styles.items())]
        for name, method in methods.items()
    ]
    print_table(["Overall", *METRICS.values(), "Frames/s"], rows)


def print_auc(auc: Mapping[str, Any]) -> None:
    """A row for each clip and window, and a column for each test."""
    tests = list(auc["mean"])
    rows = [
        [title, window, *(figure(table[test][window]) for test in tests)]
        for title, table in [*auc["clips"].items(), ("Mean", auc["mean"])]
        for window in table[tests[0]]
    ]
    print_table(["AUC", "Window", *tests], rows, labels=2)


def print_validation(report: Mapping[str, Any]) -> None:
    """Two tables for each backend, the tolerances, and a verdict on every backend, tried or not."""

    def figures(row: Mapping[str, Any]) -> list[str]:
        return [f"{row['largest_error']:.3g}", f"{row['share']:.4%}", f"{row['worst_share']:.3%}"]

    def verdict(row: Mapping[str, Any]) -> str:
        causes = {"nans": "NaN", "wrong_boxes": "boxes"}
        return (
            "ok" if row["passed"] else ", ".join(["FAILED", *(causes[key] for key in causes if row.get(key))])
        )

    for name, backend in report["backends"].items():
        print(f"{name} ({backend['description']}) against numpy")
        rows = [[row["stage"], row["output"], *figures(row), verdict(row)] for row in backend["stages"]]
        print_table(["From the same state", "Output", *_AGREEMENT, "Result"], rows, labels=2)
        rows = [
            [row["name"], *figures(row), figure(row["f_difference"], ".4f"), verdict(row)]
            for row in backend["runs"]
        ]
        print_table(["Running free", *_AGREEMENT, "F differs by", "Result"], rows)
    print(
        "A float differs if it is off by over {absolute:g} + {relative:.1%}; an integer or a mask pixel, "
        "if it is not equal.\nTolerances: under {share:.1%} of values differ, under "
        "{share_in_one_launch:.0%} in any one launch, F by under {f_measure:g}, "
        "and none is NaN.\n".format(**report["tolerances"])
    )
    for name, reason in report["not_tried"].items():
        print(f"{name}: not tried. {reason}")
    for name, backend in report["backends"].items():
        print(f"{name}: {'agrees' if backend['passed'] else 'DISAGREES'} with the reference.")
    if not report["backends"]:
        print("Nothing was compared: only the reference runs here.")
