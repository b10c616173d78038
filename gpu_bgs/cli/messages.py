"""What commands say on standard error: errors, notes and progress."""

import errno
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gpu_bgs.video.addresses import redact

Advance = Callable[..., None]

_REMEDIES = {
    errno.ENOSPC: "Free some space, or write somewhere else.",
    errno.EROFS: "Write somewhere else.",
    errno.EACCES: "Check its permissions, or use another path.",
}


def say(text: str) -> None:
    """Print a line on standard error, with any password hidden."""
    sys.stderr.write(redact(text) + "\n")


def report_error(error: BaseException) -> None:
    """Print an error in a line or two."""
    if isinstance(error, OSError) and error.errno:
        place = f"{error.filename}: " if error.filename else ""
        say(f"Error: {place}{error.strerror}. {_REMEDIES.get(error.errno, '')}".rstrip())
    else:
        say(f"Error: {str(error) or type(error).__name__}")


class MessageHandler(logging.Handler):
    """Prints the package's log. It looks up standard error each time, so lines go above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        # A full disk or a closed terminal must not stop the work that the line is about.
        with suppress(OSError):
            say(prefix + self.format(record))


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Advance]:
    """Show a bar while standard error is a terminal. Yields `advance(amount=1)`, safe in any thread."""
    if not sys.stderr.isatty():
        yield lambda amount=1: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Lines for a terminal go above the bar; lines for a pipe or a file must stay on standard output.
    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(redact(description)), total=total)
        yield lambda amount=1: bar.advance(task, amount)
