"""A camera's model, its file, zones, objects and the two detectors."""
