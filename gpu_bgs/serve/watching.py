"""`gpu_bgs.watch`: a running site as an iterator."""

import atexit
import contextlib
from collections.abc import Generator, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from gpu_bgs.pipeline.item import Item
from gpu_bgs.serve.extras import needs_extra

if TYPE_CHECKING:
    from gpu_bgs.serve.config import Config

_POLL = 0.1


def watch(
    config: str | PathLike[str] | Mapping[str, Any], *, http: bool = False
) -> Generator[list[Item], None, None]:
    """Run a site's cameras as `gpu-bgs serve` does, and yield what they see.

    Each batch has one `Item` for each camera of one GPU that had a new frame, whether or not anything moves
    in it. While the caller is busy, files wait; of a live camera it then gets the newest frame, with all the
    events since its last. The iterator ends once every source is a file that has ended. Ending or closing it
    saves the models.

    Args:
        config: A TOML file's path, or a mapping with the same keys. A mapping writes no event log and no
            models unless it names `events` and `state_dir`.
        http: Also serve the status page, the metrics and the event stream, at the config's `listen`.

    Raises:
        InputError: At once, for a mistake in the config.
    """
    with needs_extra("serve"):
        from gpu_bgs.serve.config import load_config

    return _batches(load_config(config), http)


def _batches(config: "Config", http: bool) -> Generator[list[Item], None, None]:
    with needs_extra("serve"):
        from gpu_bgs.serve.mailbox import Mailbox
        from gpu_bgs.serve.site import Site
        from gpu_bgs.serve.web.routes import WebServer
        from gpu_bgs.serve.workers.pool import ThreadPool

    mailbox = Mailbox(config.cameras)
    with contextlib.ExitStack() as running:
        site = running.enter_context(Site(config, lambda config: ThreadPool(config, mailbox.gate)))
        if http:
            running.enter_context(WebServer(site))
        # An iterator that is left open is closed only after Python has frozen the site's threads.
        close = atexit.register(running.close)
        running.callback(atexit.unregister, close)
        site.listeners.append(mailbox.deliver)
        site.start()
        while not (mailbox.finished or site.stopped.is_set()):
            if batch := mailbox.collect(_POLL):
                yield batch
