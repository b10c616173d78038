"""Score contestants on clips, and average as CDnet does."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from time import perf_counter
from typing import Any

from gpu_bgs.evaluation.contestants import Contestant
from gpu_bgs.evaluation.datasets import Clip
from gpu_bgs.evaluation.metrics import Counts, average

# Contestants take turns at this many frames, so that each is timed with its own model in the cache.
TURN = 30


@dataclass
class Result:
    """One contestant on one clip."""

    clip: Clip
    counts: Counts = field(default_factory=Counts)
    frames: int = 0
    seconds: float = 0.0
    """Spent in the detector; 0 for stored masks."""


def score_clip(
    clip: Clip, contestants: Mapping[str, Contestant], advance: Callable[[int], None] = lambda frames: None
) -> dict[str, Result]:
    """Decode the clip once, and give it to every contestant."""
    results = {name: Result(clip) for name in contestants}
    samples = clip.samples()
    turns = iter(lambda: list(islice(samples, TURN)), [])
    first = next(turns)
    # A rehearsal keeps compiling and other first-use costs out of the timings.
    for contestant in contestants.values():
        with contestant.start(clip) as segment:
            for sample in first:
                segment(sample)

    with ExitStack() as stack:
        segmenters = {name: stack.enter_context(each.start(clip)) for name, each in contestants.items()}
        for turn in chain([first], turns):
            for name, segment in segmenters.items():
                result = results[name]
                for sample in turn:
                    start = perf_counter()
                    mask = segment(sample)
                    result.seconds += (perf_counter() - start) * contestants[name].timed
                    result.frames += 1
                    if mask is not None and sample.truth is not None:
                        result.counts.add(mask, sample.truth)
            advance(len(turn))
    return results


def summarise(results: Sequence[Result]) -> dict[str, Any]:
    """One contestant's metrics per clip, their mean per category, and the mean of the categories."""
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.clip.category, []).append(result)
    categories = {name: average(each.counts.metrics() for each in group) for name, group in grouped.items()}
    return {
        "overall": average(categories.values()) | _speed(results),
        "categories": {name: categories[name] | _speed(group) for name, group in grouped.items() if name},
        "clips": {
            each.clip.title: each.counts.metrics() | _speed([each]) | asdict(each.counts) for each in results
        },
    }


def _speed(results: Sequence[Result]) -> dict[str, float | None]:
    frames, seconds = sum(each.frames for each in results), sum(each.seconds for each in results)
    return {"frames": frames, "frames_per_second": frames / seconds if seconds else None}
