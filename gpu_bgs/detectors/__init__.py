"""The detectors. Each is a sequence of stages that runs on any backend."""
