"""Makes the weights of the default detector's network. See docs/training.md."""
