"""`gpu-bgs denoise` and `gpu-bgs binarize`: one image, or a folder of them."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import gpu_bgs
from gpu_bgs.cli.flags import BackendFlag, ThreadsFlag
from gpu_bgs.cli.messages import progress, report_error
from gpu_bgs.cli.outputs import prepare_outputs
from gpu_bgs.errors import InputError

Source = Annotated[Path, typer.Argument(metavar="IN", help="A PNG, JPEG or TIFF image, or a folder of them.")]
Target = Annotated[Path, typer.Argument(metavar="OUT", help="An image, or a new or empty folder.")]
Sigma = Annotated[
    float | None,
    typer.Option(help="The noise's standard deviation, in the file's units.  [default: estimated]"),
]
Repair = Annotated[bool, typer.Option(help="Repair impulse noise first, as far as the image shows any.")]
White = Annotated[
    float | None, typer.Option(help="Makes 0 and this the extreme values.  [default: the image's own]")
]

_LOSSY = (".jpg", ".jpeg")


def denoise(
    source: Source,
    target: Target,
    sigma: Sigma = None,
    elements: Annotated[
        str,
        typer.Option(help="Comma-separated: square, cross, disk or lines, perhaps with a side (square5)."),
    ] = "square",
    order: Annotated[
        int | None, typer.Option(help="Of the polynomials: 0, 1 or 2.  [default: chosen]")
    ] = None,
    mode: Annotated[
        Literal["blend", "map"],
        typer.Option(help="Average the regions that fit, or choose one as the paper does."),
    ] = "blend",
    law: Annotated[Literal["cpr", "gauss", "laplace"], typer.Option(help="Of outliers, for map.")] = "cpr",
    significance: Annotated[float, typer.Option(help="Of the edge test, for map.")] = 0.001,
    repair: Repair = True,
    white: White = None,
    backend: BackendFlag = "auto",
    threads: ThreadsFlag = None,
) -> None:
    """Remove Gaussian and impulse noise from images, keeping edges, corners and bit depth."""
    function = partial(
        gpu_bgs.denoise,
        sigma=sigma,
        elements=[name.strip() for name in elements.split(",")],
        order=order,
        mode=mode,
        law=law,
        significance=significance,
        repair=repair,
        white=white,
        backend=backend,
        threads=threads,
    )
    _convert(source, target, function, masks=False)


def binarize(
    source: Source,
    target: Target,
    dark: Annotated[bool, typer.Option("--dark/--bright", help="Whether objects are dark or bright.")] = True,
    mode: Annotated[
        Literal["fragments", "map"],
        typer.Option(help="Fit steps in windows, or use the paper's region test."),
    ] = "fragments",
    levels: Annotated[
        int | None,
        typer.Option(help="Scales. 7 fills objects up to 450 pixels across.  [default: 7; map: 4]"),
    ] = None,
    sigma: Sigma = None,
    separation: Annotated[float, typer.Option(help="Lower finds softer objects, and more stains.")] = 3.5,
    min_contrast: Annotated[float, typer.Option(help="Drop fainter objects. In the file's units.")] = 0,
    prior_ratio: Annotated[float, typer.Option(help="P(background) / P(object).")] = 1,
    repair: Repair = True,
    white: White = None,
    backend: BackendFlag = "auto",
    threads: ThreadsFlag = None,
) -> None:
    """Mark local objects in images: 255 on 0. A folder's JPEG files give PNG masks."""
    function = partial(
        gpu_bgs.binarize,
        dark=dark,
        mode=mode,
        levels=levels,
        sigma=sigma,
        separation=separation,
        min_contrast=min_contrast,
        prior_ratio=prior_ratio,
        repair=repair,
        white=white,
        backend=backend,
        threads=threads,
    )
    _convert(source, target, function, masks=True)


def _convert(source: Path, target: Path, function: Callable[[Any], Any], *, masks: bool) -> None:
    """A bad file among several is reported and skipped."""
    import numpy as np

    from gpu_bgs.video.stills import read_image, write_image

    function(np.zeros((1, 1), np.uint8))  # a bad option is one error, and comes before any folder is made
    pairs, failed = _pairs(source, target, masks), False
    with progress(source.name, len(pairs)) as advance:
        for path, output in pairs:
            try:
                write_image(output, function(read_image(path, keep_alpha=not masks)))
            except InputError as error:
                report_error(error if str(path) in str(error) else InputError(f"{path}: {error}"))
                failed = True
            advance()
    if failed:
        raise typer.Exit(1)


def _pairs(source: Path, target: Path, masks: bool) -> list[tuple[Path, Path]]:
    """Each input with its output, having checked that nothing will be lost."""
    from gpu_bgs.video.stills import IMAGE_SUFFIXES, list_files

    source.stat()  # raises if it is missing
    if not source.is_dir() and not target.is_dir():
        if target.suffix.lower() not in IMAGE_SUFFIXES:
            raise InputError(f"Cannot tell the format of {target}. End its name with .png, .tif or .jpg.")
        prepare_outputs([source], files=[target])
        return [(source, target)]

    paths = list_files(source) if source.is_dir() else [source]
    if not paths:
        raise InputError(f"There are no images in {source}.")
    names = [f"{path.stem}.png" if masks and path.suffix.lower() in _LOSSY else path.name for path in paths]
    uses = Counter(name.lower() for name in names)
    outputs = [  # a.jpg beside a.png gives a.jpg.png
        target / (f"{path.name}.png" if name != path.name and uses[name.lower()] > 1 else name)
        for path, name in zip(paths, names, strict=True)
    ]
    prepare_outputs([source, *paths], files=outputs, folders=[target] if source.is_dir() else [])
    return list(zip(paths, outputs, strict=True))
