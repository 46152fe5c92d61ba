"""How a network's patterns and results travel over a design's ports."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.dut.description import Dut
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.spec.golden import RUN_ARRAYS, Run
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision

_RESET_CYCLES = 8
_LONGEST_FLUSH = 1000  # cycles, where a valid hides the latency


@dataclass(frozen=True)
class Bus:
    """A port that carries `count` fields of `bits` bits on each of a pattern's `beats`, the first lowest."""

    count: int = 0
    bits: int = 0
    beats: int = 0

    def __str__(self) -> str:
        return f"{self.beats} beat{'s' * (self.beats != 1)} of {self.count} x {self.bits} bits"


def _bus(dut: Dut, key: str, words: int, least: int, given: int | None) -> Bus:
    """A field is as wide as the network's word, unless that cannot be and a wider one can."""
    width, name = dut.width(key), dut.keys.ports[key]
    options = (
        [given]
        if given
        else [least, *([width // words] * (width % words == 0)), *([width] * (width < 2 * least))]
    )
    for bits in options:
        if least <= bits <= 63 and width % bits == 0 and width // bits <= words:
            return Bus(width // bits, bits, -(-words // (width // bits)))
    raise InputError(
        f"{key}: {name} is {width} bits wide, which holds no whole number, up to {words}, of the network's "
        f"{least}-bit words; if each has a wider field, give {key.partition('.')[0]}.bits"
    )


def field_of(format: Format, raw: Array, bits: int) -> Array:
    """Raw integers in fields of so many bits: extended, where those are wider than the format's words."""
    return format.word(raw) if bits == format.bits else raw & ((1 << bits) - 1)


def raw_of(format: Format, fields: Array, bits: int) -> Array:
    """The reverse. All of a wider field counts."""
    if bits == format.bits:
        return format.of_word(fields)
    return fields if format.encoding is Encoding.UNSIGNED else signed(fields, bits)


@dataclass(frozen=True, eq=False)
class Wiring:
    """Two benches pace a design by it: testbench/session.py, and rtl/templates/stuckat_user.v.j2 in Verilog."""

    SETTLE: ClassVar = 8  # cycles for a changed word to pass through the registers behind it
    REST: ClassVar = 2  # cycles after a pattern's results, where patterns go in one at a time

    dut: Dut
    network: FixedNetwork

    def __post_init__(self) -> None:
        keys = self.dut.keys
        try:
            if self.inputs.beats > 1 and not (keys.input.valid and keys.clock):
                raise InputError(
                    f"input.data: {keys.input.data} holds {self.inputs.count} of the network's {self.network.inputs} "
                    "inputs, so it needs a clock and input.valid"
                )
            if self.beats > 1 and (
                not keys.clock or keys.output.stays_valid or (keys.input.interval or self.beats) < self.beats
            ):
                raise InputError(
                    f"output: a pattern's results take {self.beats} beats, so it needs a clock, a valid that does "
                    "not stay, and no shorter input.interval"
                )
        except InputError as error:
            raise InputError(f"{self.dut.path}: {error}") from None

    @cached_property
    def inputs(self) -> Bus:
        network = self.network
        return _bus(
            self.dut, "input.data", network.inputs, network.input_format.bits, self.dut.keys.input.bits
        )

    @cached_property
    def scores(self) -> Bus:
        """Accumulators may have any width, so by default their port holds them all, or else one."""
        out, outputs, width = self.dut.keys.output, self.network.outputs, self.dut.width("output.data")
        if not out.data:
            return Bus()
        if out.holds == "outputs":
            return _bus(
                self.dut, "output.data", outputs, self.network.layers[-1].output_format.bits, out.bits
            )
        is_vector = width % outputs == 0 and (
            width > 63 or width // outputs >= self.network.input_format.bits + 2
        )
        return _bus(
            self.dut, "output.data", outputs, 2, out.bits or (width // outputs if is_vector else width)
        )

    @cached_property
    def decisions(self) -> Bus:
        """A class, or all the signs, count on a pattern's last beat. Fewer signs come beat by beat."""
        network, width, name = self.network, self.dut.width("output.decision"), self.dut.keys.output.decision
        if not name:
            return Bus()
        if network.decision is Decision.NONE:
            raise InputError(f"output.decision: the network is a regression, so {name} has nothing to equal")
        if network.decisions_per_pattern == 1 and (network.outputs - 1).bit_length() <= width <= 63:
            return Bus(1, width, 1)
        if network.decision is Decision.SIGN and width <= network.outputs:
            bus = Bus(width, 1, -(-network.outputs // width))
            if self.scores.beats == 0 or bus.beats in (1, self.scores.beats):
                return bus
        raise InputError(
            f"output.decision: {name} has {width} bits, which do not suit "
            f"{network.decision} over {network.outputs} outputs"
        )

    @property
    def beats(self) -> int:
        """Of one pattern's results."""
        return max(self.scores.beats, self.decisions.beats)

    @property
    def interval(self) -> int | None:
        """The cycles from one pattern to the next, at least; None where each waits for the last one's results."""
        into, out = self.dut.keys.input, self.dut.keys.output
        if into.interval or (into.ready and not out.stays_valid):
            return into.interval or 1
        return None if into.valid or out.valid else self.beats

    @property
    def reset_cycles(self) -> int:
        """A design without a reset empties its pipeline meanwhile."""
        keys = self.dut.keys
        if keys.reset or not keys.clock:
            return _RESET_CYCLES
        return _RESET_CYCLES + (_LONGEST_FLUSH if keys.output.valid else keys.output.latency or 0)

    @property
    def known_cycles(self) -> int:
        """Of one pattern, as far as the description tells them."""
        return self.inputs.beats + self.beats + (self.interval or 3) + (self.dut.keys.output.latency or 0)

    @property
    def guessed_latency(self) -> int:
        """In cycles, where a valid stands in its place."""
        keys = self.dut.keys
        return (keys.patience or self.network.parameters) // 4 if keys.output.valid else 0

    @property
    def patience(self) -> int:
        """The cycles after which one pattern has hung."""
        keys = self.dut.keys
        allowed = keys.patience or 20 * self.network.parameters + 1000
        return keys.startup + self.known_cycles + self.guessed_latency + allowed

    def fields(self, x: Array) -> Array:
        """Encoded patterns as `[beat, field]`. Spare fields of a pattern's last beat are zero."""
        bus = self.inputs
        words = field_of(self.network.input_format, x, bus.bits)
        return np.pad(words, ((0, 0), (0, -x.shape[1] % bus.count))).reshape(-1, bus.count)

    def _known(self, key: str, fields: Array) -> Array:
        if (unknown := np.flatnonzero((fields < 0).any(axis=1))).size:
            raise CheckError(
                f"the RTL drove X or Z on {self.dut.keys.ports[key]} for pattern {unknown[0]} of the "
                f"{len(fields):,} sent"
            )
        return fields

    def run(self, scores: Array, decisions: Array) -> Run:
        """From the unsigned fields of both ports, each `[beat, field]`. A negative one had an X or a Z."""
        network, patterns, holds = self.network, len(scores) // self.beats, self.dut.keys.output.holds
        nothing = np.zeros((patterns, 0), np.int64)
        shown: dict[str, Array] = {}
        if bits := self.scores.bits:
            fields = self._known("output.data", scores.reshape(patterns, -1)[:, : network.outputs])
            shown[holds] = (
                raw_of(network.layers[-1].output_format, fields, bits)
                if holds == "outputs"
                else signed(fields, bits)
            )
        if self.decisions.count:
            by_beat = decisions.reshape(patterns, self.beats, -1)[:, -self.decisions.beats :]
            fields = by_beat.reshape(patterns, -1)[:, : network.decisions_per_pattern]
            shown["decisions"] = self._known("output.decision", fields)
        return Run(
            **(dict.fromkeys(RUN_ARRAYS, nothing) | shown),
            copies=(),
            shown=tuple(shown),
            failed_assertions=None,
        )

    @property
    def summary(self) -> str:
        """What is compared, and how the design is driven."""
        keys, holds = self.dut.keys, self.dut.keys.output.holds
        seen = " and ".join([holds] * bool(keys.output.data) + ["decisions"] * bool(keys.output.decision))
        pace = "one pattern at a time" if self.interval is None else "patterns back to back"
        if self.inputs.beats > 1:
            pace += f", each in {self.inputs}"
        return (
            f"It ran {keys.top} of {self.dut.path}, {pace}, and compared its {seen}; no hidden value is seen."
        )
