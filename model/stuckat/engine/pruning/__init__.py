"""Proving that most faults change no decision on most patterns, so that they need not be run. Start at `pruner`."""
