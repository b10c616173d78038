"""Motion detection that survives light changes."""

__version__ = "0.1.0"
