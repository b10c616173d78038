"""Which worker runs which camera."""

import heapq
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

W = TypeVar("W", bound=Hashable)

WORTH_MOVING = 0.1
"""A move makes a camera reconnect, so a worker must lead by the camera plus this share of its load."""


def spread(loads: Mapping[str, float], placed: Mapping[str, W], workers: Sequence[W]) -> dict[str, W]:
    """Give each camera in `loads` (pixels per second) a worker, moving few of those already `placed`."""
    if not workers:
        return {}
    cameras: dict[W, list[str]] = {worker: [] for worker in workers}
    new: list[str] = []
    for name in loads:
        (cameras[placed[name]] if name in placed else new).append(name)
    totals = {worker: sum(loads[name] for name in names) for worker, names in cameras.items()}

    lightest_first = [(totals[worker], index) for index, worker in enumerate(workers)]
    heapq.heapify(lightest_first)
    for name in sorted(new, key=lambda name: -loads[name]):
        index = lightest_first[0][1]
        cameras[workers[index]].append(name)
        totals[workers[index]] += loads[name]
        heapq.heapreplace(lightest_first, (totals[workers[index]], index))

    # A worker whose load is one large camera cannot give it away; the next busiest may still be helped.
    givers = list(workers)
    while givers:
        busiest = max(givers, key=totals.__getitem__)
        idlest = min(workers, key=totals.__getitem__)
        lead = totals[busiest] - totals[idlest]
        best = min(cameras[busiest], key=lambda name: abs(lead - 2 * loads[name]), default=None)
        if best is None or lead - loads[best] <= WORTH_MOVING * totals[busiest]:
            givers.remove(busiest)
            continue
        cameras[busiest].remove(best)
        cameras[idlest].append(best)
        totals[busiest] -= loads[best]
        totals[idlest] += loads[best]
    return {name: worker for worker, names in cameras.items() for name in names}
