"""Presenting results: as text, JSON, plots and pages. Only this package draws."""
