"""Streams, events and memory as CUDA orders them, for the stand-in for CuPy.

Work runs at once, but counts as unfinished until the host waits for it. Each stream has a vector clock, so
whatever would be a race on a GPU is a fault here, every time.
"""

import ctypes
import itertools
import weakref

import numpy as np

faults: list[str] = []
finished: dict[int, int] = {}  # the host's clock: how far it has waited for each stream
_unfinished_copies = []
_handles = itertools.count(3)
_allocations = weakref.WeakValueDictionary()
_pinned = []


def _merge(into, clock):
    into.update({handle: max(time, into.get(handle, 0)) for handle, time in clock.items()})


def _is_after(clock, moment):
    handle, time = moment
    return max(clock.get(handle, 0), finished.get(handle, 0)) >= time


class Event:
    def __init__(self, block=False, disable_timing=False):
        self.clock = {}

    @property
    def done(self):
        return all(_is_after({}, moment) for moment in self.clock.items())

    def synchronize(self):
        _merge(finished, self.clock)
        for copy in [copy for copy in _unfinished_copies if _is_after({}, copy[0])]:
            _unfinished_copies.remove(copy)
            copy[1]()


class Stream(Event):
    by_handle: dict[int, "Stream"] = {}  # noqa: RUF012
    current: "Stream"
    entered: list["Stream"]

    def __init__(self, non_blocking=False):
        self.ptr, self.clock = next(_handles), {}
        Stream.by_handle[self.ptr] = self

    @staticmethod
    def from_external(stream):
        return Stream.by_handle[stream.__cuda_stream__()[1]]

    def use(self):
        Stream.current = self

    def __enter__(self):
        Stream.entered.append(self)
        self.use()
        return self

    def __exit__(self, *error):  # as CuPy's, it goes back to the last `with`, not the last `use`
        Stream.entered.pop()
        Stream.entered[-1].use()

    def record(self, event=None):
        event = event or Event()
        event.clock = dict(self.clock)
        return event

    def wait_event(self, event):
        _merge(self.clock, event.clock)

    def queue(self, *memories, only_read=()):
        """Add one piece of work, and return its moment."""
        self.clock[self.ptr] = self.clock.get(self.ptr, 0) + 1
        for memory in memories:
            memory.use(self)
        for memory in only_read:
            memory.use(self, writing=False)
        return self.ptr, self.clock[self.ptr]


Stream.current = Stream.null = Stream()
Stream.entered = [Stream.null]


class DeviceMemory:
    def __init__(self, values):
        self.values, self.start, self.home = values, values.ctypes.data, Stream.current
        self.written, self.reads = (0, 0), {}
        _allocations[self.start] = self

    @staticmethod
    def at(address):
        for memory in list(_allocations.values()):
            if 0 <= address - memory.start < memory.values.nbytes:
                return memory
        raise AssertionError("A kernel got a pointer that is not to live device memory.")

    def _is_free_for(self, stream, *, writing):
        """Any number of streams may read at once, as all cameras do the network's weights."""
        earlier = [self.written, *self.reads.items()] if writing else [self.written]
        return all(_is_after(stream.clock, moment) for moment in earlier)

    def use(self, stream, *, writing=True):
        if not self._is_free_for(stream, writing=writing):
            faults.append(f"Two streams used an array of shape {self.values.shape} in no order.")
        if writing:
            self.written, self.reads = (stream.ptr, stream.clock[stream.ptr]), {}
        else:
            self.reads[stream.ptr] = stream.clock[stream.ptr]

    def __del__(self):
        if not self._is_free_for(self.home, writing=True):
            faults.append(
                f"An array of shape {self.values.shape} went to the pool while another stream used it."
            )


class PinnedMemory:
    def __init__(self, size):
        self.bytes, self.last_use = np.full(size, 0xCD, np.uint8), (0, 0)
        _pinned.append(self)

    def lend(self):
        loan = (ctypes.c_char * self.bytes.size).from_buffer(self.bytes)
        weakref.finalize(loan, self._return_to_pool).atexit = False
        return loan

    def _return_to_pool(self):
        _pinned.remove(self)
        if not _is_after({}, self.last_use):
            faults.append("Pinned memory went to the pool during a copy.")

    @staticmethod
    def at(address):
        return next((m for m in list(_pinned) if 0 <= address - m.bytes.ctypes.data < m.bytes.size), None)

    def use(self, stream):
        self.last_use = stream.ptr, stream.clock[stream.ptr]


def copy_to_device(memory, target, source, size):
    pinned = PinnedMemory.at(source)
    assert pinned, "A copy from pageable memory waits for the GPU."
    ctypes.memmove(target, source, size)
    sent = ctypes.string_at(source, size)

    def check(keep_alive=pinned):
        if ctypes.string_at(source, size) != sent:
            faults.append("Pinned memory was written during its copy to the GPU.")

    _unfinished_copies.append((Stream.current.queue(memory, pinned), check))


def copy_to_host(memory, values, out):
    pinned = PinnedMemory.at(out.ctypes.data)
    assert pinned, "A copy to pageable memory waits for the GPU."
    sent, address = values.tobytes(), out.ctypes.data

    def arrive(keep_alive=pinned):
        ctypes.memmove(address, sent, len(sent))

    _unfinished_copies.append((Stream.current.queue(memory, pinned), arrive))


def synchronize_device():
    for stream in list(Stream.by_handle.values()):
        stream.synchronize()
