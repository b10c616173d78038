"""One coarse level of the network."""

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.network import convolve, load, rectified, store


def mix_level(job: Job, *, halved: int) -> None:
    if not job.awake.any():
        return
    sums = convolve(job.weights, load(job.awake, job.input, job.coarser), 3)
    store(job.awake, job.output, sums)
    if halved:
        store(job.awake, job.halved, convolve(job.halving_weights, rectified(sums), 2))
