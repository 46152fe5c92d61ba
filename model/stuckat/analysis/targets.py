"""Targets by name. A new target is one more entry in `TARGETS`."""

from collections.abc import Callable
from pkgutil import resolve_name

from stuckat.choices import check_choice
from stuckat.engine.target import Model
from stuckat.errors import InputError
from stuckat.faults.targets import Golden, Target

#: Each is a class, or the path of one that is slow to import.
TARGETS: dict[str, Callable[..., Target] | str] = {
    "model": Model,
    "golden": Golden,
    "icarus": "stuckat.hardware.simulation.icarus:Icarus",
    "verilator": "stuckat.hardware.simulation.verilator:Verilator",
    "board": "stuckat.hardware.board:Board",
}


def target_class(name: str) -> Callable[..., Target]:
    check_choice("target", name, TARGETS)
    entry = TARGETS[name]
    return resolve_name(entry) if isinstance(entry, str) else entry


def as_target(on: str | Target) -> Target:
    return target_class(on)() if isinstance(on, str) else on


def as_rtl_target(on: str | Target) -> Target:
    target = as_target(on)
    if not target.is_rtl:
        raise InputError("this compares the model with the RTL, so its target cannot be the model")
    return target
