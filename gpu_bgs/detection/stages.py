"""The adaptive detector's kernels, with the size of their blocks on each target."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from gpu_bgs.backends.launch import Job, Kernel, Launch
from gpu_bgs.reference.adaptive.align import align
from gpu_bgs.reference.adaptive.compare import compare
from gpu_bgs.reference.adaptive.confirm import confirm
from gpu_bgs.reference.adaptive.decide import decide
from gpu_bgs.reference.adaptive.describe import describe
from gpu_bgs.reference.adaptive.fit_light import fit_light
from gpu_bgs.reference.adaptive.learn import learn
from gpu_bgs.reference.adaptive.mix_level import mix_level
from gpu_bgs.reference.adaptive.model import C
from gpu_bgs.reference.adaptive.sample_light import sample_light

_BLOCKS: dict[Callable[..., None], dict[str, Any]] = {
    align: {},
    sample_light: {"host_tile": (64, 16)},
    fit_light: {"threads": C.NODES_X * C.NODES_Y},
    compare: {"host_tile": (256, 8)},
    # On a GPU, half a patch keeps the features and the first layer under 48 KB of shared memory.
    describe: {"gpu_tile": (16, 8), "host_tile": (16, 16), "threads": 128},
    mix_level: {"gpu_tile": (8, 8), "host_tile": (8, 8), "threads": 128},
    decide: {"gpu_tile": (8, 8), "host_tile": (8, 8), "threads": 64},
    confirm: {
        "gpu_tile": (4, 64),
        "host_tile": (64, 32),
        "passes": ("start_regions", "join_regions", "measure_regions", "credit_regions"),
        "scratch": ("words", "parents", "tallies"),
    },
    learn: {"host_tile": (512, 16)},
}


@cache
def _kernel(twin: Callable[..., None], **defines: int) -> Kernel:
    return Kernel(twin, f"adaptive/{twin.__name__}.cu", dict(defines), **_BLOCKS[twin])


def stage(
    twin: Callable[..., None], size: tuple[int, int], values: Mapping[str, Any], **defines: int
) -> Launch:
    """Return a twin's kernel over width x height positions, with those `values` that its job names."""
    kernel = _kernel(twin, **defines)
    job = Job(kernel)
    for name in job.fields.keys() & values.keys():
        setattr(job, name, values[name])
    return Launch(kernel, job, *size)
