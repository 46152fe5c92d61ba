"""Targets by name. A new target is one more entry in `TARGETS`."""

from collections.abc import Callable

from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.targets.base import Golden, Target
from stuckat.targets.board import Board
from stuckat.targets.engine import Model
from stuckat.targets.icarus import Icarus
from stuckat.targets.verilator import Verilator

TARGETS: dict[str, Callable[..., Target]] = {t.name: t for t in (Model, Golden, Icarus, Verilator, Board)}


def as_target(on: str | Target) -> Target:
    if not isinstance(on, str):
        return on
    check_choice("target", on, TARGETS)
    return TARGETS[on]()


def as_rtl_target(on: str | Target) -> Target:
    if not (target := as_target(on)).is_rtl:
        raise InputError("this compares the model with the RTL, so its target cannot be the model")
    return target
