"""Check the compiled backends against the NumPy reference: stage by stage, and running free."""
