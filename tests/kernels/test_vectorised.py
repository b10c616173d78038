"""Each `each` phase becomes vector code on the host. One that cannot must say so, with `each_scalar`."""

import pytest

from gpu_bgs.backends.host_compiler import find_compiler
from gpu_bgs.backends.kernel_source import translation_unit
from gpu_bgs.errors import BackendError

pytestmark = pytest.mark.slow

# Clang warns about a loop that asks to be vectorised and is not. AVX2 is what every server has.
STRICT = ("-Werror=pass-failed", "-g1", "-march=x86_64_v3")


@pytest.fixture(scope="module")
def zig():
    compiler = find_compiler()
    assert compiler.name == "ziglang", "Install the `cpu` extra."
    return compiler


def test_phases_are_vectorised(zig, kernel):
    zig.load(translation_unit(kernel.file), (*kernel.flags(kernel.host_tile), *STRICT))


def test_a_scalar_phase_is_noticed(zig):
    phase = (
        'extern "C" void f(int* to, int n) { each<64, 1>(n, 1, PHASE(int x, int) { atomic_add(to, x); }); }'
    )
    with pytest.raises(BackendError, match="not vectorized"):
        zig.load(translation_unit("target.cuh") + phase, STRICT)
