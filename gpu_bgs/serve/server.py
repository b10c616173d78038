"""`gpu-bgs serve`: a site, its web server, and the signals that steer them."""

import dataclasses
import logging
import queue
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gpu_bgs.errors import InputError
from gpu_bgs.serve.config import Config, load_config
from gpu_bgs.serve.site import TICK, Site
from gpu_bgs.serve.web.routes import WebServer
from gpu_bgs.serve.workers.pool import Pool
from gpu_bgs.serve.workers.process_pool import ProcessPool

log = logging.getLogger(__name__)

_STOP = (signal.SIGTERM, signal.SIGINT)
_RELOAD = (signal.SIGHUP,) if hasattr(signal, "SIGHUP") else ()
_RELOADABLE = ("cameras", "save_every", "keep_days", "keep_gb")


def serve(path: Path, open_pool: Callable[[Config], Pool] = ProcessPool) -> None:
    """Run until SIGTERM or Ctrl-C. SIGHUP reads the config again. Call it from the main thread."""
    # Unlike an Event's, this queue's `put` is safe in a signal handler.
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()

    def catch(numbers: tuple[int, ...]) -> None:
        for number in numbers:
            signal.signal(number, lambda number, frame: signals.put(number))

    catch(_RELOAD)
    with Site(load_config(path), open_pool) as site:
        catch(_STOP)  # Until here there is nothing to save, and they end the program at once.
        with WebServer(site):
            site.start()
            while not site.stopped.is_set():
                with suppress(queue.Empty):
                    if signals.get(timeout=TICK) in _STOP:
                        break
                    _reload(site, path)
        log.info("Stopping, and saving the models.")


def _reload(site: Site, path: Path) -> None:
    try:
        config = load_config(path)
    except InputError as error:
        log.error("The running config is kept. %s", error)
        return
    for key in (field.name for field in dataclasses.fields(config)):
        if key not in _RELOADABLE and getattr(config, key) != getattr(site.config, key):
            log.warning("The change to %s takes effect at the next start.", key)
    site.config = dataclasses.replace(site.config, **{key: getattr(config, key) for key in _RELOADABLE})
