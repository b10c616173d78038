"""The cells that the light is fitted on."""

import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, whole_shift


def sample_light(job: Job) -> None:
    """Each plane of the samples is NODES_Y x SUB (rows) x SUB (columns) x NODES_X."""
    rows, columns = (
        (2 * np.arange(nodes * C.SUB) + 1).reshape(nodes, C.SUB) * cells // (2 * nodes * C.SUB)
        for nodes, cells in ((C.NODES_Y, job.rows), (C.NODES_X, job.columns))
    )
    y, x = rows[:, :, None, None], columns.T
    dx, dy = whole_shift(job)
    source_y, source_x = np.clip(y + dy, 0, job.rows - 1), np.clip(x + dx, 0, job.columns - 1)
    frame, model = np.log2(job.cells[:, source_y, source_x] + C.BLACK), job.background[:, y, x]
    noise = job.noise[0, y, x] / C.STEPS**2
    seen = (job.visible[source_y, source_x] != 0) & (noise > 0) & (source_y == y + dy) & (source_x == x + dx)
    credit, clipped = job.credit[y, x], np.maximum(frame, model).max(0) > C.TOO_BRIGHT
    trust = np.select(
        [credit >= C.ABSORBED, (credit >= C.SHOWN) | clipped], [C.TRUST_HIDDEN, C.TRUST_FLAT], 1
    )
    weight = seen * trust / (1 + noise / C.GRAIN**2)
    job.samples[:] = [*(model - C.MIDDLE), *(frame - model), weight, np.where(seen, noise, -1)]
