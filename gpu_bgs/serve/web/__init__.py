"""The read-only HTTP side of a site."""
