"""Campaigns on a design's gates."""
