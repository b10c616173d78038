"""The outputs, one in each file."""
