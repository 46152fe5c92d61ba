"""A single fault and its name, such as `copy2.layer0.weight[3,7].bit15=1`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stuckat.design.design import Design
from stuckat.design.effects import BIT_EFFECTS, Effect
from stuckat.design.sites import Index, Site, site_named
from stuckat.errors import InputError
from stuckat.networks.fixed import FixedNetwork

_T = TypeVar("_T")
_NAME = re.compile(
    r"(?:copy(?P<copy>\d{1,9})\.)?layer(?P<layer>\d{1,9})\.(?P<part>[a-z]+)"
    r"\[(?P<unit>\d{1,9})(?:,(?P<input>\d{1,9}))?\](?:\.bit(?P<bit>\d{1,9}))?=(?P<value>.+)"
)


def name_pieces(copy: _T | None, layer: int, part: str, index: Sequence[_T], effect: _T) -> list[_T | str]:
    """What a name is joined from. Each `_T` is one value, or a column of them."""
    pieces: list[_T | str] = [] if copy is None else ["copy", copy, "."]
    pieces += [f"layer{layer}.{part}[", index[0]]
    for value in index[1:]:
        pieces += [",", value]
    return [*pieces, "]", effect]


@dataclass(frozen=True)
class Fault:
    """One fault. `part` names its site. `input` is None except on a weight; `copy`, where the name leaves it out."""

    layer: int
    part: str
    unit: int
    input: int | None
    effect: Effect
    copy: int | None = None

    def __post_init__(self) -> None:
        site = self.site
        if len(self.index) != len(site.axes):
            raise InputError(f"fault {self}: write {site.name}[{','.join(site.axes)}]")
        if self.effect.bit is not None and not site.has_bits:
            raise InputError(
                f"fault {self}: a {site.name} is stuck as a whole, at {' or '.join(site.word_effects)}"
            )
        allowed = site.word_effects if self.effect.bit is None else BIT_EFFECTS
        if self.effect.value not in allowed:
            raise InputError(f"fault {self}: the value after = must be one of {', '.join(allowed)}")

    def __str__(self) -> str:
        pieces: list[object] = name_pieces(self.copy, self.layer, self.part, self.index, self.effect)
        return "".join(map(str, pieces))

    @property
    def site(self) -> Site:
        return site_named(self.part)

    @property
    def index(self) -> Index:
        """Its place among its layer's sites."""
        return (self.unit,) if self.input is None else (self.unit, self.input)

    @classmethod
    def parse(cls, name: str) -> "Fault":
        match = _NAME.fullmatch("".join(name.split()).replace("\N{MINUS SIGN}", "-"))
        if not match:
            raise InputError(
                f"{name!r} is not a fault name; write, for example, layer0.weight[3,7].bit15=1, "
                "copy2.layer1.bias[0].bit0=0 or layer0.weight[3,7]=+W"
            )
        copy, input_, bit = (
            None if match[key] is None else int(match[key]) for key in ("copy", "input", "bit")
        )
        return cls(
            int(match["layer"]), match["part"], int(match["unit"]), input_, Effect(match["value"], bit), copy
        )


def _problem(design: Design, fault: Fault) -> str | None:
    """Why the design has no such fault."""
    site, bit = fault.site, fault.effect.bit
    if not 0 <= fault.layer < len(design.network.layers):
        return f"the layer must be from 0 to {design.network.last}"
    if 0 in (shape := site.shape(design, fault.layer)):
        return f"layer {fault.layer} has no {site.plural}"
    if bit is not None and fault.effect.value != "flip" and not isinstance(design.network, FixedNetwork):
        return "stuck bits need a fixed-point network; quantize it first"
    if refusal := site.refusal(design, fault.layer, fault.effect):
        return refusal
    places = [
        ("copy", fault.copy or 0, design.redundancy.copies),
        *zip(site.axes, fault.index, shape, strict=True),
    ]
    if bit is not None:
        places.append(("bit", bit, site.bits(design, fault.layer)))
    return next(
        (f"the {what} must be from 0 to {size - 1}" for what, n, size in places if not 0 <= n < size), None
    )


def resolve(design: Design, faults: Iterable[Fault | str]) -> tuple[Fault, ...]:
    """Parse fault names, and refuse any whose site does not exist."""
    given = [faults] if isinstance(faults, str) else faults
    parsed = tuple(Fault.parse(fault) if isinstance(fault, str) else fault for fault in given)
    for fault in parsed:
        if problem := _problem(design, fault):
            raise InputError(f"unknown fault site {fault}: {problem}")
    return parsed
