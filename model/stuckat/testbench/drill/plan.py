"""The exercises of a drill. They depend on the design and the seed, and not on the data."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle, product

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.simulation.device import Device
from stuckat.rtl.commands import changed_words
from stuckat.rtl.streams import Traffic
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.sites.catalog import CHECK, NODE, REGISTERS, SITES, WEIGHT
from stuckat.spec.sites.site import EVERY_LAYER, Site
from stuckat.spec.words import BIT_EFFECTS, Effect
from stuckat.testbench.benches.orders import Exercise
from stuckat.testbench.benches.stimulus import random_patterns, random_words, with_network
from stuckat.testbench.drill.corners import corners
from stuckat.testbench.drill.steering import steer

_MOST_WRITES = 4096  # of one layer's weights at a time
_MOST_STEERED = 12  # units of one layer at a time
_MOST_CORNERS = 48  # that a layer goes through in turn; from more, it draws at random
_TAIL = 40  # the last cycles of an inference, in which most control changes


@dataclass
class Planner:
    """`share` scales the number of exercises of each sort; there is always one."""

    design: Design
    device: Device
    rng: np.random.Generator
    share: float = 1.0
    network: FixedNetwork = field(init=False)

    def __post_init__(self) -> None:
        self.network = require_fixed(self.design.network, "a drill")

    def __iter__(self) -> Iterator[Exercise]:
        """Each with what must be done to the device that the one before it leaves."""
        held, has_had_faults = self.design, False
        for exercise in self._exercises():
            writes = list(changed_words(held, exercise.design))
            yield replace(
                exercise, writes=writes, resets_first=has_had_faults and self.device.remembers_faults
            )
            held = exercise.design
            has_had_faults = bool(exercise.lasting_faults)

    def _exercises(self) -> Iterator[Exercise]:
        yield from self._traffic()
        if self.device.resettable:
            yield from self._resets()
        if self.device.slots:
            yield from self._full_saboteurs()
            yield from self._single_words()
            if self.design.redundancy.ecc_row:
                yield from self._single_rows()
        if self.device.writable:
            yield from self._corners()
            yield from self._extremes()
        if self.device.held_sites:
            yield from self._held_words()

    def _rounds(self, most: int) -> range:
        return range(max(1, round(most * self.share)))

    def _below(self, limit: int) -> int:
        return int(self.rng.integers(limit))

    def _words(self, format: Format, *shape: int) -> Array:
        return random_words(format, shape, self.rng)

    def _patterns(self, count: int) -> Array:
        return random_patterns(self.network, count, self.rng)

    def _layers_with(self, site: Site) -> list[int]:
        layers = range(len(self.network.layers)) if site.is_in_a_layer else [EVERY_LAYER]
        return [k for k in layers if all(site.shape(self.design, k))]

    def _existing(self, *sites: Site) -> list[Site]:
        return [site for site in sites if self._layers_with(site)]

    def _sabotaged(self) -> list[Site]:
        return self._existing(*(SITES.values() if self.device.all_sites else (*REGISTERS, CHECK, NODE)))

    def _exercise(self, about: str, x: Array, design: Design | None = None, *faults: Fault) -> Exercise:
        gaps, stalls = self.rng.choice([0.0, 0.3, 0.7], 2).tolist()
        traffic = Traffic(gaps / 2, stalls, seed=self._below(1 << 32))
        return Exercise(about, design or self.design, x, traffic, faults)

    def _traffic(self) -> Iterator[Exercise]:
        """A long stall outlasts the next inference, so that all behind it piles up."""
        streams = self.device.streams
        long = min(
            3 * streams.cycles_per_pattern, 24 * streams.cycles_per_pattern // streams.beats_per_pattern
        )
        for _, (gaps, stalls) in zip(self._rounds(4), cycle([(0.3, 0.9), (0.0, 0.99), (0.8, 0.5)])):
            traffic = Traffic(gaps, stalls, max(long, _TAIL), self._below(1 << 32))
            yield Exercise("gaps and stalls", self.design, self._patterns(1 + len(self._rounds(5))), traffic)

    def _resets(self) -> Iterator[Exercise]:
        cycles = self.device.streams.cycles_per_pattern
        tail = cycle(self.rng.permutation(min(_TAIL, cycles)).tolist())
        for n in self._rounds(48):
            sites = self._sabotaged() if self.device.slots and n % 2 == 0 else []
            faults = [self._fault(site, 0) for site in sites]
            exercise = self._exercise("a reset", self._patterns(1), None, *faults)
            if n % 3:
                exercise = replace(exercise, traffic=Traffic(), cut=cycles - next(tail))
            yield replace(
                exercise, cut=exercise.cut or 1 + self._below(cycles), rest=self._below(2) * 2 * _TAIL
            )

    def _fault(self, site: Site, copy: int) -> Fault:
        layers = self._layers_with(site)
        k = layers[self._below(len(layers))]
        unit, *others = map(self._below, site.shape(self.design, k))
        effect, own = (
            Effect("0", None if site.word_effects else 0),
            0 if site.is_shared(self.design, k) else copy,
        )
        fault = Fault(k, site.name, unit, others[0] if others else None, effect, own)
        return self._another(fault)

    def _another(self, fault: Fault) -> Fault:
        """Of any effect that it can have, in the same place."""
        site = fault.site
        effects = [e for e in map(Effect, site.word_effects) if not site.refusal(self.design, fault.layer, e)]
        bits = site.bits(self.design, fault.layer) if self.device.all_sites or site is not NODE else 0
        if bits and (self._below(2) or not effects):
            bit = self._below(bits)
            return replace(fault, effect=Effect(BIT_EFFECTS[self._below(len(BIT_EFFECTS))], bit))
        return replace(fault, effect=effects[self._below(len(effects))])

    def _full_saboteurs(self, design: Design | None = None, most: int = 12) -> Iterator[Exercise]:
        """Every slot of every saboteur is armed. In every other round some name one word, so that order matters."""
        for n in self._rounds(most):
            faults: list[Fault] = []
            for copy, site in product(range(self.design.redundancy.copies), self._sabotaged()):
                for slot in range(self.device.slots):
                    again = slot > 0 and n % 2 == 1 and self._below(2)
                    faults.append(self._another(faults[-1]) if again else self._fault(site, copy))
            shared = [fault for fault in faults if fault.site.is_shared(self.design, fault.layer)]
            faults = [fault for fault in faults if fault not in shared] + shared[: self.device.slots]
            yield self._exercise("every slot armed", self._patterns(1), design, *faults)

    def _single_words(self) -> Iterator[Exercise]:
        """One word has two, one or three bad bits in some copies, so that nothing else can raise the flags."""
        scheme, places = self.design.redundancy, cycle(self.rng.permutation(64).tolist())
        registers = self._existing(*REGISTERS)
        for n in self._rounds(72 if scheme.is_coded else 8):
            word, faults, first = self._fault(registers[n % len(registers)], 0), [], next(places)
            bits = word.site.bits(self.design, word.layer)
            count = min((2, 1, 3)[n % 3], self.device.slots, bits)
            for copy in self.rng.permutation(scheme.copies)[
                self._below(scheme.copies) if n else 0 :
            ].tolist():
                others = 1 + self.rng.choice(bits - 1, count - 1, replace=False)
                flipped = ((first + step) % bits for step in (0, *others.tolist()))
                faults += [replace(word, copy=copy, effect=Effect("flip", bit)) for bit in flipped]
            yield self._exercise(f"{count} bad bits in a word", self._patterns(1), None, *faults)

    def _single_rows(self) -> Iterator[Exercise]:
        """Likewise one row of weights, with the bad bits in any of its lanes and in its check bits."""
        lanes, copies = self.design.lanes, self.design.redundancy.copies
        for n in self._rounds(36):
            check = self._fault(CHECK, 0)
            units = range(self.network.layers[check.layer].units)[check.unit * lanes :][:lanes]
            words = [check, *(replace(check, part=WEIGHT.name, unit=unit) for unit in units)]
            bits = [
                replace(word, effect=Effect("flip", bit))
                for word in words
                for bit in range(word.site.bits(self.design, word.layer))
            ]
            count = min((2, 1, 3)[n % 3], self.device.slots)
            chosen = self.rng.choice(len(bits), count, replace=False).tolist()
            faults = [
                replace(bits[i], copy=copy) for copy in range(self._below(copies), copies) for i in chosen
            ]
            yield self._exercise(f"{count} bad bits in a row", self._patterns(1), None, *faults)

    def _held_words(self) -> Iterator[Exercise]:
        """A bit of one word is inverted, under gaps and stalls. The last exercise shows that it is gone."""
        for _, (k, site) in zip(self._rounds(8), cycle(self.device.held_sites[::-1])):
            unit, *others = map(self._below, site.shape(self.design, k))
            effect = Effect("flip", self._below(site.bits(self.design, k)))
            fault = Fault(k, site.name, unit, others[0] if others else None, effect)
            yield self._exercise("a word held faulty", self._patterns(3), None, fault)
        yield self._exercise("all words sound again", self._patterns(3))

    def _corner(self, k: int, unit: int, turn: int) -> int:
        own = corners(self.network, k, unit)
        return own[turn % len(own)] if len(own) <= _MOST_CORNERS else own[self._below(len(own))]

    def _corners(self) -> Iterator[Exercise]:
        """Each layer in turn is steered to corners. In every fourth round the outputs all aim at one, and tie."""
        turns = [cycle(self.rng.permutation(_MOST_CORNERS).tolist()) for _ in self.network.layers]
        for n in self._rounds(48):
            x, layers = self._patterns(1), list(self.network.layers)
            values = x[0]
            for k, layer in enumerate(layers):
                read, units = (
                    values[self.network.sources(k)],
                    self.rng.permutation(layer.units)[:_MOST_STEERED],
                )
                if k == self.network.last and n % 4 == 0:
                    weights, bias = steer(self.network, k, read, {0: 0}, self.rng)
                    weights[units], bias[units] = weights[0], bias[0]
                else:
                    targets = {unit: self._corner(k, unit, next(turns[k])) for unit in units.tolist()}
                    weights, bias = steer(self.network, k, read, targets, self.rng)
                layers[k] = replace(layer, weights=weights, bias=bias)
                acc = self.network.accumulate(k, read[None], weights, bias)
                values = np.hstack([values, self.network.activate(k, acc)[0]])
            yield self._exercise(
                "corners", x, with_network(self.design, replace(self.network, layers=layers))
            )

    def _extremes(self) -> Iterator[Exercise]:
        """Random words, then the most negative and the most positive, on inputs at both ends too."""
        format = self.network.input_format
        for _, end in zip(self._rounds(4), [None, "min", "max", None], strict=False):
            layers = []
            for layer in self.network.layers:
                weights, bias = layer.weights.copy(), self._words(layer.bias_format, layer.units)
                if end:
                    units = self.rng.permutation(layer.units)[: max(_MOST_WRITES // layer.fan_in, 1)]
                    weights[units], bias[units] = (
                        getattr(layer.weight_format, end),
                        getattr(layer.bias_format, end),
                    )
                else:
                    places = self.rng.permutation(weights.size)[:_MOST_WRITES]
                    weights.flat[places] = self._words(layer.weight_format, len(places))
                layers.append(replace(layer, weights=weights, bias=bias))
            design, x = with_network(self.design, replace(self.network, layers=layers)), self._patterns(3)
            x[0], x[1] = format.min, format.max
            yield self._exercise("extreme weights" if end else "random weights", x, design)
            if self.device.slots:
                yield from self._full_saboteurs(design, 2)
