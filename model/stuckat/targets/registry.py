"""Targets by name. A new target is one more entry in `TARGETS`."""

from collections.abc import Callable

from stuckat.networks.network import check_choice
from stuckat.targets.base import Golden, Target
from stuckat.targets.icarus import Icarus

TARGETS: dict[str, Callable[..., Target]] = {"model": Golden, "icarus": Icarus}


def as_target(on: str | Target) -> Target:
    if not isinstance(on, str):
        return on
    check_choice("target", on, TARGETS)
    return TARGETS[on]()
