"""Frames in and out: video files, image folders, streams, webcams, still images and overlays.

Import from the modules themselves: only `decoding`, `writer` and `clips` load PyAV.
"""
