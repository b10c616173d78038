"""What a receiver of events is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from gpu_bgs.serve.stores.history import Entry

CONNECT_TIMEOUT = 5.0
ANSWER_TIMEOUT = 30.0


class DeliveryError(Exception):
    """The receiver did not take an event. The message is shown, so it holds no address and no secret."""


class Receiver(ABC):
    """Used by one thread, which may wait for as long as the receiver takes."""

    name: str
    """For logs and metrics."""
    key: str
    """Stays the same across restarts, and finds the place up to which events were delivered."""
    types: frozenset[str]
    refused = 0
    """Events that the receiver will never take."""

    @abstractmethod
    def deliver(self, entries: list[Entry]) -> Iterator[int]:
        """Send those of the wanted types, and yield the numbers up to which all have been confirmed.

        It is also called with no entries, about once a second. Raises `DeliveryError`.
        """

    def pass_over(self, entries: list[Entry]) -> None:  # noqa: B027
        """These will never be delivered, because too many were waiting."""

    @abstractmethod
    def close(self) -> None: ...
