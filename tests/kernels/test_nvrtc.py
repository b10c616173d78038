"""Every kernel builds with the compiler and the options that CuPy uses."""

import ctypes

import pytest

from tests.kernels import nvrtc

pytestmark = pytest.mark.slow

MOST_REGISTERS = 128
MOST_SHARED_BYTES = 48 * 1024


def layout_assertions(kernel):
    """C++ that compiles only if each field is where Python writes it, and of the kind that it writes."""
    record = kernel.layout.record
    lines = []
    for name, kind in record._fields_:
        place, member = getattr(record, name), f"{record.__name__}::{name}"
        lines += [
            f"offsetof({record.__name__}, {name}) == {place.offset}",
            f"sizeof({member}) == {place.size}",
        ]
        if pointee := kernel.layout.pointers.get(name):
            lines.append(f"sizeof(*{member}) == {pointee.itemsize}")
        elif name not in kernel.layout.pointers:
            lines.append(f"(decltype({member})(0.5) != 0) == {int(kind is ctypes.c_float)}")
    offsetof = "#define offsetof(T, field) __INTADDR__(&static_cast<T*>(nullptr)->field)\n"
    return offsetof + "".join(f'static_assert({line}, "{line}");\n' for line in lines)


def check(kernel, architecture):
    build = nvrtc.build(kernel, architecture, layout_assertions(kernel))
    assert not build.warnings
    for entry, used in build.resources.items():
        assert used.spilled_bytes == 0, entry
        assert 0 < used.registers <= MOST_REGISTERS, entry
        assert used.shared_bytes <= MOST_SHARED_BYTES, entry


def test_each_kernel_builds_for_the_h100(kernel):
    check(kernel, 90)


@pytest.mark.parametrize("architecture", [75, 86, 89, 90, 120])
def test_default_kernels_build_for_each_architecture(default_kernels, architecture):
    for kernel in default_kernels:
        check(kernel, architecture)


def test_a_field_in_another_place_is_noticed(default_kernels):
    kernel = default_kernels[0]
    with pytest.raises(RuntimeError, match="static assertion failed"):
        nvrtc.build(kernel, 90, layout_assertions(kernel).replace(") == 0,", ") == 8,"))
