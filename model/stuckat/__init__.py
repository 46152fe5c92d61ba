"""Stuck-at fault injection for fixed-point MLPs. docs/reference/python.md describes this interface."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
