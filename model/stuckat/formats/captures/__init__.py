"""Captures of what a board or a simulator gave."""
