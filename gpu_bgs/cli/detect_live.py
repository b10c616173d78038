"""`gpu-bgs detect` on a camera. The server's worker reads, drops and reconnects."""

import io
import logging
import time
from collections.abc import Callable, Generator
from contextlib import closing

from gpu_bgs.pipeline.analysis import Step
from gpu_bgs.pipeline.settings import Camera
from gpu_bgs.serve.workers.local import Worker
from gpu_bgs.subtractor import BackgroundSubtractor
from gpu_bgs.video.addresses import redact
from gpu_bgs.video.frames import Frame

log = logging.getLogger(__name__)

_POLL = 0.1


def follow(
    address: str,
    subtractor: BackgroundSubtractor,
    *,
    threads: int | None,
    fps: float | None,
    seconds: float,
    stopped: Callable[[], bool],
) -> Generator[Step, None, None]:
    """The camera's steps, for so many `seconds` or until `stopped()`, starting from `subtractor`'s model."""
    name = redact(address)
    camera = Camera(name, address, name, subtractor.options, fps=fps)
    state = camera.new_state()
    subtractor.save(model := io.BytesIO())
    with closing(Worker(subtractor.backend, threads)) as worker:
        worker.add(camera, state, model.getvalue(), 0)
        deadline = time.monotonic() + seconds
        while not (stopped() or state.finished) and time.monotonic() < deadline:
            for item in worker.step(_POLL).items:
                frame = Frame(item.frame, item.time, item.decoded.view) if item.frame else None
                yield Step(item.events, frame, item.detection, camera.options)
    yield Step(state.tracker.finish())
    if state.dropped:
        log.warning("%s: %d frames were dropped. Try --max-fps or --max-height.", name, state.dropped)
