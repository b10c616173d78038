"""Frames as callers and decoders hold them, and how kernels read them."""
