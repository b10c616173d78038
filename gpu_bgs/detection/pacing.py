"""Which frames `max_fps` lets through."""


def next_due(time: float, due: float, max_fps: float | None) -> float | None:
    """When the frame after this one is due, or None if this one comes too soon. The first is due at -inf."""
    interval = 1 / max_fps if max_fps else 0.0
    if time < due - interval / 20:  # timestamps are rounded
        return None
    return (due if time < due + interval else time) + interval
