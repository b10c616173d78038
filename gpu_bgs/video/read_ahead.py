"""Running one stage of a pipeline in a thread of its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def read_ahead(items: Iterable[T], depth: int = 3) -> Iterator[Iterator[T]]:
    """The same items, none of them None, made up to `depth` ahead by another thread. Errors keep their turn.

    The thread has ended when the block is left, so what it reads from can then be closed.
    """
    iterator, thread = iter(items), ThreadPoolExecutor(1)

    def produce() -> T | None:
        return next(iterator, None)

    def consume() -> Iterator[T]:
        coming = deque(thread.submit(produce) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(produce))
            yield item

    try:
        yield consume()
    finally:
        thread.shutdown(cancel_futures=True)
