"""A single fault and its name, such as `copy2.layer0.weight[3,7].bit15=1`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from stuckat.errors import InputError
from stuckat.spec.sites.catalog import SITES, site_named
from stuckat.spec.sites.site import EVERY_LAYER, Index, Site
from stuckat.spec.words import BIT_EFFECTS, Effect

_T = TypeVar("_T")
_NAME = re.compile(r"(?:copy(?P<copy>\d{1,9})\.)?(?P<place>[^=]+?)(?:\.bit(?P<bit>\d{1,9}))?=(?P<value>.+)")
_NUMBER = re.compile(r"\d{1,9}", re.ASCII)
_FORM_IN_A_LAYER = re.compile(r"layer\{\}\.(?P<site>[a-z]+)\[\{\}(,\{\})?\]")


def name_pieces(copy: _T | None, layer: int, site: Site, index: Sequence[_T], effect: _T) -> list[_T | str]:
    """What a name is joined from. Each `_T` is one value, or a column of them."""
    form = site.form.replace("{}", str(layer), 1) if site.is_in_a_layer else site.form
    head, *separators = form.split("{}")
    pieces: list[_T | str] = [head] if copy is None else ["copy", copy, f".{head}"]
    for value, separator in zip(index, separators, strict=True):
        pieces += [value, separator]
    return [*pieces, effect]


def _site_of(name: str, place: str) -> Site | None:
    """The site whose places are written as this one is."""
    form = _NUMBER.sub("{}", place)
    for site in SITES.values():
        if site.form == form:
            return site
    if misspelt := _FORM_IN_A_LAYER.fullmatch(form):
        site = site_named(misspelt["site"])
        placeholders = ("N", *site.axes) if site.is_in_a_layer else site.axes
        raise InputError(f"fault {name}: write {site.form.format(*placeholders)}")
    return None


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
        site = site_named(self.part)
        if len(self.index) != len(site.axes):
            raise InputError(
                f"a {site.name}'s fault needs an index: write {site.name}[{','.join(site.axes)}]"
            )
        if self.effect.bit is not None and not site.has_bits:
            raise InputError(
                f"fault {self}: a {site.name} is stuck as a whole, at {' or '.join(site.word_effects)}"
            )
        allowed = site.word_effects if self.effect.bit is None else BIT_EFFECTS
        if not allowed:
            raise InputError(f"fault {self}: name a bit, such as .bit0={self.effect.value}")
        if self.effect.value not in allowed:
            raise InputError(f"fault {self}: the value after = must be one of {', '.join(allowed)}")

    def __str__(self) -> str:
        pieces: list[object] = name_pieces(self.copy, self.layer, self.site, self.index, self.effect)
        return "".join(map(str, pieces))

    @property
    def site(self) -> Site:
        return SITES[self.part]

    @property
    def index(self) -> Index:
        """Its place among its layer's sites."""
        return (self.unit,) if self.input is None else (self.unit, self.input)

    @classmethod
    def parse(cls, name: str) -> "Fault":
        match = _NAME.fullmatch("".join(name.split()).replace("\N{MINUS SIGN}", "-"))
        site = _site_of(name, match["place"]) if match else None
        if not (match and site) or "{" in name:
            raise InputError(
                f"{name!r} is not a fault name; write, for example, layer0.weight[3,7].bit15=1, "
                "copy2.layer1.bias[0].bit0=0, layer0.weight[3,7]=+W or weights.lane2.bit11=1"
            )
        index = [int(number) for number in _NUMBER.findall(match["place"])]
        layer = index.pop(0) if site.is_in_a_layer else EVERY_LAYER
        input_ = index[1] if len(index) > 1 else None
        bit = None if match["bit"] is None else int(match["bit"])
        copy = None if match["copy"] is None else int(match["copy"])
        return cls(layer, site.name, index[0], input_, Effect(match["value"], bit), copy)
