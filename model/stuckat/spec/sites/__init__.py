"""Fault sites: the kinds of place that can fail."""
