"""A stand-in for the part of CuPy that the `cuda` backend uses, so that its Python runs without a GPU.

Arrays refuse to mix with NumPy's, as CuPy's do. Kernels are built for the host with the GPU's block shape.
"""

import ctypes
import itertools
import re
from functools import partial
from types import SimpleNamespace

import numpy as np

from gpu_bgs.backends.host_compiler import find_compiler
from gpu_bgs.backends.kernel_source import job_layout
from tests.gpu import timeline
from tests.gpu.timeline import DeviceMemory, Event, PinnedMemory, Stream

launches: list[tuple[str, tuple[int, int, int]]] = []


class MemoryPointer:
    device_id = 0

    def __init__(self, memory, offset):
        self.memory, self.ptr = memory, memory.start + offset

    def __add__(self, offset):
        return MemoryPointer(self.memory, self.ptr - self.memory.start + offset)

    def copy_from_host_async(self, source, size):
        timeline.copy_to_device(self.memory, self.ptr, source, size)


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id):
        self.start, self.values, self.use = ptr, owner, PinnedMemory.at(ptr).use


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, shape, dtype, memptr):
        self._memory, self._values = memptr.memory, memptr.memory.values.view(dtype).reshape(shape)

    @property
    def data(self):
        return MemoryPointer(self._memory, self._values.ctypes.data - self._memory.start)

    def __getattr__(self, name):
        if name in ("shape", "dtype", "ndim", "size", "nbytes", "itemsize", "strides", "flags"):
            return getattr(self._values, name)
        if name.startswith("_") or not callable(getattr(np.ndarray, name, None)):
            raise AttributeError(name)
        return partial(_call, getattr(np.ndarray, name), self)

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):
        return _call(np.ndarray.__getitem__, self, index)

    def __setitem__(self, index, value):
        _call(np.ndarray.__setitem__, self, index, value)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _call(getattr(ufunc, method), *inputs, **options)

    def __array_function__(self, function, types, arguments, options):
        return _call(function, *arguments, **options)

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __bool__(self):
        return bool(self.get())

    def __dlpack_device__(self):
        return 2, 0

    def get(self, out=None, blocking=True):
        if not blocking:
            timeline.copy_to_host(self._memory, self._values, out)
            return out
        Stream.current.queue(self._memory)
        Stream.current.synchronize()
        return self._values.copy()


def _wrap(values, memory=None):
    array = ndarray.__new__(ndarray)
    array._values, array._memory = values, memory or DeviceMemory(values)
    return array


def _call(function, *arguments, **options):
    """Run a NumPy function on device arrays. A view is no work for the GPU; anything else is."""
    inputs = []

    def unwrap(value):
        if isinstance(value, np.ndarray):
            raise TypeError("Unsupported type <class 'numpy.ndarray'>")
        if isinstance(value, ndarray):
            inputs.append(value)
            return value._values
        return type(value)(map(unwrap, value)) if type(value) in (list, tuple) else value

    result = function(*unwrap(arguments), **{name: unwrap(value) for name, value in options.items()})
    viewed = next((a._memory for a in inputs if np.may_share_memory(result, a._values)), None)
    output = None if result is None else _wrap(np.asarray(result), viewed)
    if not viewed or "out" in options:
        Stream.current.queue(*(array._memory for array in (*inputs, output) if array is not None))
    return output


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return partial(_call, getattr(np, name))


def empty(shape, dtype=float):
    values = np.empty(shape, dtype)
    values.view(np.uint8)[...] = 0xCD
    return _wrap(values)


def asarray(values):
    array = _wrap(np.array(values, order="C"))
    Stream.current.queue(array._memory)
    return array


def from_dlpack(array):
    return array.__dlpack__(stream=Stream.current.ptr)


class RawModule:
    def __init__(self, *, code, options):
        self.file, self.library = re.match(r'#line 1 "(.+)"', code)[1], find_compiler().load(code, options)
        self.threads = int(re.search(r"-DTHREADS=(\d+)", " ".join(options))[1])

    def get_function(self, name):
        return partial(self._launch, name)

    def _launch(self, name, grid, block, arguments):
        assert block == (self.threads,) and self.threads <= 1024 and min(grid) > 0 and max(grid[1:]) < 2**16
        launches.append((name, grid))
        (table,), layout = arguments, job_layout(self.file, name)
        jobs = (layout.record * grid[2]).from_address(table.ptr)
        written, read = (
            map(DeviceMemory.at, {getattr(job, field) for job in jobs for field in fields} - {None})
            for fields in (layout.pointers.keys() - layout.inputs, layout.inputs)
        )
        Stream.current.queue(table.memory, *written, only_read=read)
        entry = self.library[name]
        for x, y, z in itertools.product(*map(range, grid)):
            entry(ctypes.byref(jobs[z]), x, y)


cuda = SimpleNamespace(
    Event=Event,
    MemoryPointer=MemoryPointer,
    Stream=Stream,
    UnownedMemory=UnownedMemory,
    alloc_pinned_memory=lambda size: PinnedMemory(size).lend(),
    compiler=SimpleNamespace(CompileException=SyntaxError),
    get_current_stream=lambda: Stream.current,
    runtime=SimpleNamespace(
        deviceSynchronize=timeline.synchronize_device,
        getDevice=lambda: 0,
        setDevice=lambda device: None,
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda device: {"name": b"stand-in"},
        memoryTypeHost=1,
        pointerGetAttributes=lambda address: SimpleNamespace(type=int(bool(PinnedMemory.at(address)))),
    ),
)
