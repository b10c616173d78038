"""The frame's shift from the model, by the contrast of the model's strongest edges."""

import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C


def _strongest_edges(job: Job, down: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two cells, as indices in the frame, and the contrast of each node's edge that is usable."""
    model = job.background[len(job.background) // 2]
    columns, rows = job.columns - 2 * C.EDGE_MARGIN, job.rows - 2 * C.EDGE_MARGIN
    across, along = columns // C.NODES_X, rows // C.NODES_Y
    node_y, node_x = np.divmod(np.arange(C.NODES_X * C.NODES_Y)[:, None], C.NODES_X)
    line, dx, dy = np.arange(along if down else across), int(not down), int(down)
    x = C.EDGE_MARGIN + node_x * columns // C.NODES_X + dy * across // 2 + dx * line
    y = C.EDGE_MARGIN + node_y * rows // C.NODES_Y + dx * along // 2 + dy * line
    steps = model[y, x] - model[y + dy, x + dx]
    strongest = np.arange(len(steps)), np.abs(steps).argmax(1)
    x, y, stops = x[strongest], y[strongest], steps[strongest]
    known = np.minimum(job.noise[0, y, x], job.noise[0, y + dy, x + dx]) > 0
    usable = (np.abs(stops) > C.PLAIN_STEP) & (job.credit[y, x] == 0) & known
    first, ratio = (y * job.columns + x)[usable], np.exp2(stops[usable])
    return first, first + dy * job.columns + dx, (ratio - 1) / (ratio + 1)


def _fine_shift(whole: int, before: int, middle: int, after: int) -> float:
    slope = max(max(before, after) - middle, 0) + C.EDGE_PRIOR * C.FULL_COST
    shift = whole + np.clip((before - after) / (2 * slope), -1, 1)
    return shift - np.clip(shift, -C.SHIFT_SLACK, C.SHIFT_SLACK)


def align(job: Job) -> None:
    if job.columns < 2 * C.EDGE_MARGIN + C.NODES_X or job.rows < 2 * C.EDGE_MARGIN + C.NODES_Y:
        job.scene[[C.SHIFT_X, C.SHIFT_Y]] = 0
        return
    frame = job.cells[len(job.cells) // 2].ravel()
    edges = zip(_strongest_edges(job, False), _strongest_edges(job, True), strict=True)
    first, second, contrast = (np.concatenate(parts) for parts in edges)

    def costs(offsets: np.ndarray) -> np.ndarray:
        a, b = frame[first + offsets[:, None]], frame[second + offsets[:, None]]
        lost = np.abs((a - b) / (a + b + 2 * C.BLACK) - contrast) * (C.FULL_COST / np.abs(contrast))
        return np.minimum(lost, C.FULL_COST).astype(int).sum(1)

    around = np.array([0, -1, 1, -job.columns, job.columns])
    worst, prior = len(first) * C.FULL_COST, C.EDGE_PRIOR * C.FULL_COST
    cross, x, y = costs(around), 0, 0
    if cross[0] > C.EDGES_MATCH * worst + prior:
        ys, xs = np.indices((C.SPAN, C.SPAN)).reshape(2, -1) - C.SPAN // 2
        best = costs(ys * job.columns + xs).argmin()
        there = costs(ys[best] * job.columns + xs[best] + around)
        if there[0] + prior < cross[0] and there[0] < (1 - C.EDGES_MATCH) * worst:
            cross, x, y = there, xs[best], ys[best]
    middle, left, right, above, below = cross
    matched = middle < (1 - C.EDGES_MATCH / 2) * worst
    job.scene[C.SHIFT_X] = _fine_shift(x, left, middle, right) if matched else 0
    job.scene[C.SHIFT_Y] = _fine_shift(y, above, middle, below) if matched else 0
