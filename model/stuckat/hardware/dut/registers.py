"""Where each weight and bias lives in a design, and what a fault makes of its word."""

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.elaboration import Declared, nearest, size_of
from stuckat.hardware.dut.wiring import field_of, raw_of
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index
from stuckat.spec.words import Effect

_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda value, by: value << min(by, 64),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_BRACKET = re.compile(r"\[([^\[\]]*)\]")


class Place(NamedTuple):
    """`width` bits from `offset` up, in that `word` of an array or, if that is None, in `signal` itself."""

    signal: str
    word: int | None
    offset: int
    width: int
    word_bits: int


class Hold(NamedTuple):
    """A place that must read as `faulty`, and that is given `sound` back afterwards."""

    place: Place
    faulty: int
    sound: int
    name: str


@cache
def _parsed(text: str) -> ast.expr:
    return ast.parse(re.sub(r"[{}]", lambda brace: "()"[brace[0] == "}"], text).strip(), mode="eval").body


def _evaluate(node: ast.expr, names: dict[str, int]) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left, names), _evaluate(right, names))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, names)
    raise ValueError(node)


def _number(text: str, names: dict[str, int]) -> int:
    try:
        return _evaluate(_parsed(text), names)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
        known = ", ".join(f"{{{name}}}" for name in names)
        raise InputError(f"{text.strip()!r} is no integer arithmetic on {known}") from None


def _selected(text: str, names: dict[str, int]) -> tuple[int, int]:
    """The lowest and the highest index in one pair of brackets."""
    if len(parts := re.split(r"([+-]?:)", text)) == 1:
        return (_number(text, names),) * 2
    first, second = _number(parts[0], names), _number("".join(parts[2:]), names)
    last = {":": second, "+:": first + second - 1, "-:": first - second + 1}[parts[1]]
    return min(first, last), max(first, last)


def _place(signals: dict[str, Declared], template: str, names: dict[str, int]) -> Place:
    """Brackets and braces before the last name are part of the signal's path."""
    stem, selects = re.fullmatch(r"(.*?)((?:\[[^\[\]]*\]\s*)*)", template.strip(), re.DOTALL).groups()  # type: ignore[union-attr]
    path = _BRACKET.sub(lambda found: f"[{_number(found[1], names)}]", stem)
    path = "".join(re.sub(r"\{([^{}]*)\}", lambda found: str(_number(found[1], names)), path).split())
    if (declared := signals.get(path)) is None:
        variables = [name for name, signal in signals.items() if signal.kind == "variable"]
        raise InputError(f"the design has no signal {path}{nearest(path, variables)}")
    if declared.kind != "variable":
        raise InputError(
            f"{path} is a {declared.kind}, which cannot hold a fault; name a reg, or leave [registers] out"
        )
    chosen, ranges = (
        [_selected(text, names) for text in _BRACKET.findall(selects)],
        declared.unpacked + declared.packed,
    )
    whole = max(len(declared.unpacked), len(chosen) - 1)
    if not len(declared.unpacked) <= len(chosen) <= len(ranges) or any(a != b for a, b in chosen[:whole]):
        raise InputError(
            f"{path} is declared {''.join(f'[{a}:{b}]' for a, b in ranges)}; select one word of it"
        )
    offset, width = 0, declared.width
    for n, ((low, high), (left, right)) in enumerate(zip(chosen, ranges, strict=False)):
        if not min(left, right) <= low <= high <= max(left, right):
            raise InputError(
                f"{path} has no index {high if low >= min(left, right) else low} in its [{left}:{right}]"
            )
        if n >= len(declared.unpacked):
            each = prod(map(size_of, ranges[n + 1 :]))
            offset, width = offset + min(abs(low - right), abs(high - right)) * each, (high - low + 1) * each
    *outer, index = [low for low, _ in chosen[: len(declared.unpacked)]] or [None]  # type: ignore[list-item]
    return Place(path + "".join(f"[{n}]" for n in outer), index, offset, width, declared.width)


def _name(k: int, site: RegisterSite, index: Index) -> str:
    return site.form.format(k, *index)


@dataclass(frozen=True, eq=False)
class RegisterMap:
    dut: Dut
    design: Design

    def _keys(self) -> dict[str, tuple[int, RegisterSite]]:
        layers = range(len(self.design.network.layers))
        return {
            f"layer{k}.{s.name}": (k, s)
            for k in layers
            for s in REGISTERS
            if 0 not in s.shape(self.design, k)
        }

    @cached_property
    def places(self) -> dict[tuple[int, RegisterSite], dict[Index, Place]]:
        """For each layer's weights and biases that the file maps."""
        found, keys, taken = {}, self._keys(), dict[tuple[str, int | None], int]()
        for key, template in self.dut.keys.registers.items():
            try:
                if key not in keys:
                    raise InputError(f"the network has no such registers{nearest(key, keys)}")
                k, site = keys[key]
                found[k, site] = {
                    index: self._checked(k, site, index, template, taken)
                    for index in np.ndindex(site.shape(self.design, k))
                }
            except InputError as error:
                raise InputError(f'{self.dut.path}: registers."{key}": {error}') from None
        return {place: found[place] for place in keys.values() if place in found}

    def _checked(
        self,
        k: int,
        site: RegisterSite,
        index: Index,
        template: str,
        taken: dict[tuple[str, int | None], int],
    ) -> Place:
        place = _place(self.dut.found.signals, template, dict(zip(site.axes, index, strict=True)))
        bits, mask = site.bits(self.design, k), ((1 << place.width) - 1) << place.offset
        if not bits <= place.width <= 63:
            raise InputError(
                f"that is {place.width} bits wide, and the network's words have {bits}; select [low +: {bits}]"
            )
        if taken.get(place[:2], 0) & mask:
            raise InputError(
                f"{_name(k, site, index)} lies in bits of {place.signal} that another weight or bias has"
            )
        taken[place[:2]] = taken.get(place[:2], 0) | mask
        return place

    @property
    def unmapped(self) -> list[str]:
        return [key for key, place in self._keys().items() if place not in self.places]

    @cached_property
    def every_place(self) -> list[Place]:
        return [place for some in self.places.values() for place in some.values()]

    @property
    def loading_cycles(self) -> int:
        """How long after its startup a design may still be loading them. Without a ready, it must be quick."""
        return 64 + (4 * len(self.every_place) if self.dut.keys.input.ready else 0)

    def holds(self, faults: Sequence[Fault]) -> list[Hold]:
        """One for each word that has a fault."""
        effects: dict[tuple[int, RegisterSite, Index], list[Effect]] = defaultdict(list)
        for fault in faults:
            if not isinstance(site := fault.site, RegisterSite) or site not in REGISTERS:
                raise InputError(
                    f"{fault} cannot be injected: with --dut, only weights and biases take faults"
                )
            if (fault.layer, site) not in self.places:
                raise InputError(
                    f"{fault} cannot be injected: [registers] of {self.dut.path} does not say where it is"
                )
            effects[fault.layer, site, fault.index].append(fault.effect)
        found = []
        for (k, site, index), own in effects.items():
            registers, stored, place = (
                site.registers(self.design, k),
                site.stored(self.design, k)[index],
                self.places[k, site][index],
            )
            faulty = registers.values(site.faulty_words(self.design, k, registers.encode(stored), own))
            words = (
                int(field_of(site.format(self.design.fixed.layers[k]), raw, place.width))
                for raw in (faulty, stored)
            )
            found.append(Hold(place, next(words), next(words), _name(k, site, index)))
        return found

    def check(self, words: Array, known: Array) -> None:
        """Compare what was read back from `every_place`, and say what is wrong with the first that differs."""
        start = 0
        for (k, site), places in self.places.items():
            stored, span = site.stored(self.design, k), slice(start, start := start + len(places))
            width = next(iter(places.values())).width
            read = raw_of(site.format(self.design.fixed.layers[k]), words[span], width).reshape(stored.shape)
            if (differs := (read != stored) | ~known[span].reshape(stored.shape)).any():
                index = tuple(np.argwhere(differs)[0].tolist())
                place, is_known = places[index], known[span].reshape(stored.shape)
                where = place.signal + (f"[{place.word}]" if place.word is not None else "")
                where += f" from bit {place.offset}" * bool(place.offset)
                raise CheckError(
                    f'{self.dut.path}: registers."layer{k}.{site.name}": {differs.sum():,} of {stored.size:,} words '
                    f"differ from the network's. {_name(k, site, index)} is {stored[index]}, and {where} holds "
                    f"{read[index] if is_known[index] else 'X'}: {_likely_cause(read, stored, is_known)}"
                )


def _likely_cause(read: Array, stored: Array, known: Array) -> str:
    if not known.any() or not read.any():
        return "nothing was loaded there. Name its memory file under `files`, or give a `startup` if it loads itself"
    if any(
        np.array_equal(stored, other)
        for other in (read.reshape(stored.T.shape).T, read.T.reshape(stored.shape))
    ):
        return "the matrix is transposed. Swap {unit} and {input} in the map, or mend the image"
    if np.array_equal(np.sort(read, axis=None), np.sort(stored, axis=None)):
        return "the words are the same, in another order. Check the map's index"
    return "the image is stale or another network's, or the map is wrong"
