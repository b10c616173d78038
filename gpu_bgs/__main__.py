"""`python -m gpu_bgs` is the `gpu-bgs` command."""

from gpu_bgs.cli import main

main()
