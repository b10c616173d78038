"""Plain NumPy twins of the kernels: the cross-check, and the fallback that needs no compiler.

Each public function has its kernel's name and takes the same job.
"""
