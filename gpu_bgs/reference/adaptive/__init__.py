"""The twins of `kernels/adaptive/`. `job.cuh` there explains each field, and `tuning.cuh` each constant."""
