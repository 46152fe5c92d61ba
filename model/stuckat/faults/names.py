"""A single fault and its name, such as `copy2.layer0.weight[3,7].bit15=1`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stuckat.design.design import Design
from stuckat.design.effects import BIT_EFFECTS, Effect
from stuckat.design.site import EVERY_LAYER, Index, Site
from stuckat.design.sites import SITES, site_named
from stuckat.errors import InputError
from stuckat.networks.fixed import FixedNetwork

_T = TypeVar("_T")
_NAME = re.compile(r"(?:copy(?P<copy>\d{1,9})\.)?(?P<place>[^=]+?)(?:\.bit(?P<bit>\d{1,9}))?=(?P<value>.+)")
_NUMBER = re.compile(r"\d{1,9}", re.ASCII)
_MOST_LISTED = 8


def name_pieces(copy: _T | None, layer: int, site: Site, index: Sequence[_T], effect: _T) -> list[_T | str]:
    """What a name is joined from. Each `_T` is one value, or a column of them."""
    first, *others = (site.form.replace("{}", str(layer), 1) if site.is_in_a_layer else site.form).split("{}")
    pieces: list[_T | str] = [first] if copy is None else ["copy", copy, f".{first}"]
    for value, text in zip(index, others, strict=True):
        pieces += [value, text]
    return [*pieces, effect]


@dataclass(frozen=True)
class Fault:
    """One fault. `part` names its site, and `unit` and `input` are its index there: the second only where it has two.

    A line's `layer` is EVERY_LAYER. `copy` is None where the name leaves it out.
    """

    layer: int
    part: str
    unit: int
    input: int | None
    effect: Effect
    copy: int | None = None

    def __post_init__(self) -> None:
        site = self.site
        if len(self.index) != len(site.axes):
            raise InputError(
                f"a {site.name}'s fault needs an index: write {site.name}[{','.join(site.axes)}]"
            )
        if self.effect.bit is not None and not site.has_bits:
            raise InputError(
                f"fault {self}: a {site.name} is stuck as a whole, at {' or '.join(site.word_effects)}"
            )
        if not (allowed := site.word_effects if self.effect.bit is None else BIT_EFFECTS):
            raise InputError(f"fault {self}: name a bit, such as .bit0={self.effect.value}")
        if self.effect.value not in allowed:
            raise InputError(f"fault {self}: the value after = must be one of {', '.join(allowed)}")

    def __str__(self) -> str:
        pieces: list[object] = name_pieces(self.copy, self.layer, self.site, self.index, self.effect)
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
        form = _NUMBER.sub("{}", match["place"]) if match else ""
        site = next((site for site in SITES.values() if site.form == form), None)
        if site is None and (named := re.fullmatch(r"layer\{\}\.([a-z]+)\[\{\}(,\{\})?\]", form)):
            other = site_named(named[1])
            raise InputError(
                f"fault {name}: write {other.form.format(*'N' * other.is_in_a_layer, *other.axes)}"
            )
        if not (match and site) or "{" in name:
            raise InputError(
                f"{name!r} is not a fault name; write, for example, layer0.weight[3,7].bit15=1, "
                "copy2.layer1.bias[0].bit0=0, layer0.weight[3,7]=+W or weights.lane2.bit11=1"
            )
        numbers = [EVERY_LAYER] * (not site.is_in_a_layer) + list(map(int, _NUMBER.findall(match["place"])))
        copy, bit = (None if match[key] is None else int(match[key]) for key in ("copy", "bit"))
        input_ = numbers[2] if numbers[2:] else None
        return cls(numbers[0], site.name, numbers[1], input_, Effect(match["value"], bit), copy)


def listed(faults: Sequence[Fault]) -> str:
    """A set of faults, for a message."""
    if len(faults) > _MOST_LISTED:
        return f"{len(faults):,} faults"
    return " + ".join(map(str, faults)) or "no fault"


def _problem(design: Design, fault: Fault) -> str | None:
    """Why the design has no such fault."""
    site, bit = fault.site, fault.effect.bit
    if site.is_in_a_layer and not 0 <= fault.layer < len(design.network.layers):
        return f"the layer must be from 0 to {design.network.last}"
    if 0 in (shape := site.shape(design, fault.layer)):
        return f"layer {fault.layer} has no {site.plural}"
    if bit is not None and fault.effect.value != "flip" and not isinstance(design.network, FixedNetwork):
        return "stuck bits need a fixed-point network; quantize it first"
    if refusal := site.refusal(design, fault.layer, fault.effect):
        return refusal
    places = [
        ("copy", fault.copy or 0, 1 if site.is_shared(design, fault.layer) else design.redundancy.copies),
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
            lanes = f", with {design.lanes} lanes" * fault.site.uses_lanes(design)
            raise InputError(f"unknown fault site {fault}{lanes}: {problem}")
    return parsed
