"""NumPy twins of the kernels in `kernels/regions/`."""
