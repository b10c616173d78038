"""Accuracy against labelled footage, agreement between backends, and generated scenes for both."""
