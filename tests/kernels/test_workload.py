import re

from gpu_bgs.backends.kernel_source import KERNELS, translation_unit
from tests.kernels import workload


def test_the_workload_launches_every_entry_point():
    """So a new kernel cannot escape `gpu-bgs validate`, or the checks in this folder."""
    launched = {entry for kernel in workload.planned(workload.validation_calls) for entry in kernel.entries}
    sources = "".join(path.read_text() for path in KERNELS.rglob("*.cu"))
    assert launched == set(re.findall(r"^KERNEL\((\w+),", sources, re.MULTILINE))


def test_every_source_file_is_used():
    units = "".join(translation_unit(kernel.file) for kernel in workload.planned(workload.small_calls))
    files = {path.relative_to(KERNELS).as_posix() for path in KERNELS.rglob("*.cu*")}
    assert files == set(re.findall(r'#line 1 "(.+)"', units))
