"""Where each weight and bias lives in a design, and what a fault makes of its word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.elaboration import Declaration, suggestion
from stuckat.hardware.dut.keys import MAX_FIELD_BITS
from stuckat.hardware.dut.places import IN_DRIVER, RegisterPlace, locate, locate_in_driver
from stuckat.hardware.dut.wiring import field_of, raw_of
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index
from stuckat.spec.words import Effect

#: The bits of each word that are mapped already, by the word's signal and index.
_UsedBits = defaultdict[tuple[str, int | None], int]


@dataclass(frozen=True)
class HeldWord:
    """A register that is held at its `faulty` word, and gets its `fault_free` word back afterwards."""

    place: RegisterPlace
    faulty: int
    fault_free: int
    name: str


class Contents(NamedTuple):
    """What one copy of a layer's weights or biases holds."""

    layer: int
    site: RegisterSite
    places: dict[Index, RegisterPlace]
    raw: Array
    is_known: Array


def words_and_known(words: Sequence[int | None]) -> tuple[Array, Array]:
    """None stands for a word with an X or a Z."""
    return np.array([word or 0 for word in words], np.int64), np.array([word is not None for word in words])


@dataclass(frozen=True, eq=False)
class RegisterMap:
    """The table `[registers]`, evaluated for every weight and bias of a network."""

    dut: Dut
    design: Design

    @cached_property
    def _possible_keys(self) -> dict[str, tuple[int, RegisterSite]]:
        return {
            f"layer{k}.{site.name}": (k, site)
            for k in range(len(self.design.network.layers))
            for site in REGISTERS
            if 0 not in site.shape(self.design, k)
        }

    @cached_property
    def places(self) -> dict[tuple[int, RegisterSite], list[dict[Index, RegisterPlace]]]:
        """Those of each copy, by layer and site in the network's order. What the table does not map is left out."""
        places = {}
        used_bits = _UsedBits(int)
        for key, value in self.dut.keys.registers.items():
            try:
                if key not in self._possible_keys:
                    raise InputError(
                        f"the network has no such registers{suggestion(key, self._possible_keys)}"
                    )
                k, site = self._possible_keys[key]
                templates = [value] if isinstance(value, str) else value
                places[k, site] = [self._locate_all(k, site, template, used_bits) for template in templates]
            except InputError as error:
                raise InputError(f'{self.dut.path}: registers."{key}": {error}') from None
        return {(k, site): places[k, site] for k, site in self._possible_keys.values() if (k, site) in places}

    @property
    def is_protected(self) -> bool:
        """Whether the design may mask or flag a fault, and so need not do what the model does under it."""
        keys = self.dut.keys
        return bool(keys.output.alarm) or any(isinstance(value, list) for value in keys.registers.values())

    @property
    def judged(self) -> list[tuple[int, RegisterSite]]:
        """The layers and sites in which a fault does to the design what it does to the model."""
        return [] if self.is_protected else list(self.places)

    def judged_bits(self) -> Iterator[tuple[RegisterPlace, range]]:
        """Each of their words, with the bits of the signal's word that hold it."""
        for k, site in self.judged:
            (places,) = self.places[k, site]
            for place in places.values():
                yield place, range(place.offset, place.offset + site.bits(self.design, k))

    def copies(self, faults: Sequence[Fault]) -> int:
        """In how many places these faults are to be tried, one after the other."""
        if self.is_protected and len({(fault.layer, fault.site, fault.index) for fault in faults}) > 1:
            raise InputError(
                "the model has none of this design's own protection, so it takes one faulty word at a time"
            )
        sites = {(fault.layer, fault.site) for fault in faults}
        return max((len(copies) for site, copies in self.places.items() if site in sites), default=1)

    @cached_property
    def _signals(self) -> dict[str, Declaration]:
        """An input on which a driver keeps words can hold a fault, as a variable does."""
        found = self.dut.found
        inputs = self.dut.ties if self.dut.keys.driver else ()
        return found.signals | {name: replace(found.ports[name], kind="variable") for name in inputs}

    def _locate(self, template: str, variables: dict[str, int], bits: int) -> RegisterPlace:
        if template.startswith(IN_DRIVER) and self.dut.keys.driver:
            return locate_in_driver(template, variables, bits)
        if template.startswith(IN_DRIVER) or (
            not self.dut.keys.driver and template.partition("[")[0].strip() in self.dut.ties
        ):
            raise InputError("words that come from outside the design need a driver")
        return locate(self._signals, template, variables)

    def _locate_all(
        self, k: int, site: RegisterSite, template: str, used_bits: _UsedBits
    ) -> dict[Index, RegisterPlace]:
        bits = site.bits(self.design, k)
        places = {}
        for index in np.ndindex(site.shape(self.design, k)):
            place = self._locate(template, dict(zip(site.axes, index, strict=True)), bits)
            if not bits <= place.width <= MAX_FIELD_BITS:
                raise InputError(
                    f"that is {place.width} bits wide, and the network's words have {bits}; select [low +: {bits}]"
                )
            mask = ((1 << place.width) - 1) << place.offset
            if used_bits[place.signal, place.word] & mask:
                name = site.form.format(k, *index)
                raise InputError(f"{name} lies in bits of {place.signal} that another weight or bias has")
            used_bits[place.signal, place.word] |= mask
            places[index] = place
        return places

    @property
    def unmapped_keys(self) -> list[str]:
        return [key for key, (k, site) in self._possible_keys.items() if (k, site) not in self.places]

    @property
    def keys_in_driver(self) -> list[str]:
        return [
            key for key, template in self.dut.keys.registers.items() if str(template).startswith(IN_DRIVER)
        ]

    @cached_property
    def every_place(self) -> list[RegisterPlace]:
        return [
            place for copies in self.places.values() for by_index in copies for place in by_index.values()
        ]

    @property
    def loading_cycles(self) -> int:
        """How long after its startup a design may still be loading them. Without a ready, it must be quick."""
        return 64 + (4 * len(self.every_place) if self.dut.keys.input.ready else 0)

    def holds(self, faults: Sequence[Fault], copy: int = 0) -> list[HeldWord]:
        """The words to hold so that these faults are present in one copy: one for each register that has a fault."""
        effects_at: dict[tuple[int, RegisterSite, Index], list[Effect]] = defaultdict(list)
        for fault in faults:
            if not isinstance(fault.site, RegisterSite) or fault.site not in REGISTERS:
                raise InputError(
                    f"{fault} cannot be injected: with --dut, only weights and biases take faults"
                )
            if (fault.layer, fault.site) not in self.places:
                raise InputError(
                    f"{fault} cannot be injected: [registers] of {self.dut.path} does not say where it is"
                )
            effects_at[fault.layer, fault.site, fault.index].append(fault.effect)

        held_words = []
        for (k, site, index), effects in effects_at.items():
            place = self.places[k, site][copy][index]
            format = site.format(self.design.fixed.layers[k])
            registers = site.registers(self.design, k)
            raw = site.stored(self.design, k)[index]
            faulty_raw = registers.values(site.faulty_words(self.design, k, registers.encode(raw), effects))
            faulty = int(field_of(format, faulty_raw, place.width))
            fault_free = int(field_of(format, raw, place.width))
            held_words.append(HeldWord(place, faulty, fault_free, site.form.format(k, *index)))
        return held_words

    def contents(self, words: Array, known: Array) -> Iterator[Contents]:
        """From the words that were read from `every_place`. `known` is false for an X or a Z."""
        start = 0
        for (k, site), copies in self.places.items():
            for places in copies:
                span = slice(start, start + len(places))
                start = span.stop
                shape = site.shape(self.design, k)
                format = site.format(self.design.fixed.layers[k])
                raw = raw_of(format, words[span], self.every_place[span.start].width)
                yield Contents(k, site, places, raw.reshape(shape), known[span].reshape(shape))

    def check(self, words: Array, known: Array) -> None:
        """Compare those words with the network's."""
        for k, site, places, read, is_known in self.contents(words, known):
            stored = site.stored(self.design, k)
            format = site.format(self.design.fixed.layers[k])
            differs = (read != stored) | ~is_known
            if differs.any():
                index = tuple(np.argwhere(differs)[0].tolist())
                cause = _likely_cause(read, stored, is_known)
                if is_known.all() and np.array_equal(format.word(read), format.word(stored)):
                    cause = (
                        f"its low bits are right. Select those, with [{format.bits - 1}:0] after the place"
                    )
                raise CheckError(
                    f'{self.dut.path}: registers."layer{k}.{site.name}": {differs.sum():,} of {stored.size:,} words '
                    f"differ from the network's. {site.form.format(k, *index)} is {stored[index]}, and {places[index]} "
                    f"holds {read[index] if is_known[index] else 'X'}: {cause}"
                )


def _likely_cause(read: Array, stored: Array, is_known: Array) -> str:
    if not is_known.any() or not read.any():
        return "nothing was loaded there. Name its memory file under `files`, or give a `startup` if it loads itself"
    transposes = (read.reshape(stored.T.shape).T, read.T.reshape(stored.shape))
    if any(np.array_equal(stored, transposed) for transposed in transposes):
        return "the matrix is transposed. Swap {unit} and {input} in the map, or mend the image"
    if np.array_equal(np.sort(read, axis=None), np.sort(stored, axis=None)):
        return "the words are the same, in another order. Check the map's index"
    return "the image is stale or another network's, or the map is wrong"
