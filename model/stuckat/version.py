"""The release, which the build reads too. Asking importlib.metadata for it would slow every start."""

VERSION = "0.1.0"
