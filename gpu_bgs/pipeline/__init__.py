"""One camera from its source to its events: a reader, a monitor and sinks."""
