"""How a network's patterns and results travel over a design's ports."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.keys import MAX_FIELD_BITS
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.spec.golden import RUN_ARRAYS, Run
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision

LIKELIEST = "likeliest class, where any of several equals counts"
_RESET_CYCLES = 8
_LONGEST_FLUSH = 1000  # cycles to empty a pipeline whose latency is not known


@dataclass(frozen=True)
class BusLayout:
    """A port that carries `count` fields of `bits` bits on each of a pattern's `beats`, the first lowest."""

    count: int = 0
    bits: int = 0
    beats: int = 0

    def __str__(self) -> str:
        return f"{self.beats} {'beat' if self.beats == 1 else 'beats'} of {self.count} x {self.bits} bits"


def _bus_layout(dut: Dut, key: str, words: int, word_bits: int, field_bits: int | None) -> BusLayout:
    """Unless `field_bits` is given, a field is as wide as the network's word; or wider, if only that fits."""
    width = dut.width(key)
    candidates = [field_bits or word_bits]
    if not field_bits and width % words == 0:
        candidates.append(width // words)  # all words in one beat
    if not field_bits and width < 2 * word_bits:
        candidates.append(width)  # one word in each beat
    for bits in candidates:
        if word_bits <= bits <= MAX_FIELD_BITS and width % bits == 0 and width // bits <= words:
            count = width // bits
            return BusLayout(count, bits, beats=-(-words // count))
    raise InputError(
        f"{key}: {dut.keys.ports[key]} is {width} bits wide, which holds no whole number, up to {words}, of the "
        f"network's {word_bits}-bit words; if each has a wider field, give {key.removesuffix('.data')}.bits"
    )


def field_of(format: Format, raw: Array, bits: int) -> Array:
    """Raw integers as unsigned fields. Their sign is extended if the fields are wider than the format's words."""
    return format.word(raw) if bits == format.bits else raw & ((1 << bits) - 1)


def raw_of(format: Format, fields: Array, bits: int) -> Array:
    """The inverse of `field_of`. Every bit of a wider field counts."""
    if bits == format.bits:
        return format.of_word(fields)
    return fields if format.encoding is Encoding.UNSIGNED else signed(fields, bits)


@dataclass(frozen=True, eq=False)
class Wiring:
    """The layout and pace of a design's streams, which the cocotb pieces and the Verilog adapter both follow."""

    SETTLE_CYCLES: ClassVar = 8  # for a changed word to pass through the registers behind it
    REST_CYCLES: ClassVar = 2  # after a pattern's results, if patterns go in one at a time

    dut: Dut
    network: FixedNetwork

    def __post_init__(self) -> None:
        if self.dut.keys.output.holds == "probabilities" and self.network.decision is not Decision.ARGMAX:
            raise InputError(
                f"{self.dut.path}: output.holds: probabilities need a network that decides by argmax"
            )
        self._check_streams()

    def _check_streams(self) -> None:
        keys = self.dut.keys
        try:
            if keys.driver:
                raise InputError("it names a driver, and the cocotb pieces need [input] and [output]")
            if self.inputs.beats > 1 and not (keys.input.valid and keys.clock):
                raise InputError(
                    f"input.data: {keys.input.data} holds {self.inputs.count} of the network's {self.network.inputs} "
                    "inputs, so it needs a clock and input.valid"
                )
            is_too_fast = keys.input.interval is not None and keys.input.interval < self.beats
            if self.beats > 1 and (not keys.clock or keys.output.stays_valid or is_too_fast):
                raise InputError(
                    f"output: a pattern's results take {self.beats} beats, so it needs a clock, a valid that does "
                    "not stay, and no shorter input.interval"
                )
        except InputError as error:
            raise InputError(f"{self.dut.path}: {error}") from None

    @cached_property
    def inputs(self) -> BusLayout:
        word_bits = self.network.input_format.bits
        return _bus_layout(self.dut, "input.data", self.network.inputs, word_bits, self.dut.keys.input.bits)

    @cached_property
    def scores(self) -> BusLayout:
        """The port `output.data`, which holds the outputs, their softmax or the last accumulators."""
        output = self.dut.keys.output
        words = self.network.outputs
        if not output.data:
            return BusLayout()
        if output.holds != "accumulators":
            word_bits = self.network.layers[-1].output_format.bits
            return _bus_layout(self.dut, "output.data", words, word_bits, output.bits)
        # Accumulators may have any width, so by default their port holds them all, or else one.
        width = self.dut.width("output.data")
        could_hold_all = width > MAX_FIELD_BITS or width // words >= self.network.input_format.bits + 2
        usual_bits = width // words if could_hold_all and width % words == 0 else width
        return _bus_layout(self.dut, "output.data", words, word_bits=2, field_bits=output.bits or usual_bits)

    @cached_property
    def decisions(self) -> BusLayout:
        """A class, or all the signs at once, are read on a pattern's last beat. Fewer signs come beat by beat."""
        network = self.network
        name = self.dut.keys.output.decision
        width = self.dut.width("output.decision")
        if not name:
            return BusLayout()
        if network.decision is Decision.NONE:
            raise InputError(f"output.decision: the network is a regression, so {name} has nothing to equal")
        class_bits = (network.classes - 1).bit_length()
        if network.decisions_per_pattern == 1 and class_bits <= width <= MAX_FIELD_BITS:
            return BusLayout(count=1, bits=width, beats=1)
        if network.decision is Decision.SIGN and width <= network.outputs:
            beats = -(-network.outputs // width)
            if self.scores.beats == 0 or beats in (1, self.scores.beats):
                return BusLayout(count=width, bits=1, beats=beats)
        raise InputError(
            f"output.decision: {name} has {width} bits, which do not suit "
            f"{network.decision} over {network.outputs} outputs"
        )

    @property
    def beats(self) -> int:
        """The beats that one pattern's results take."""
        return max(self.scores.beats, self.decisions.beats)

    @property
    def interval(self) -> int | None:
        """The fewest cycles from one pattern to the next; None if each waits for the results of the one before."""
        keys = self.dut.keys
        if keys.input.interval or (keys.input.ready and not keys.output.stays_valid):
            return keys.input.interval or 1
        return None if keys.input.valid or keys.output.valid else self.beats

    @property
    def reset_cycles(self) -> int:
        """A design without a reset is given the time to empty its pipeline."""
        keys = self.dut.keys
        if keys.reset or not keys.clock:
            return _RESET_CYCLES
        return _RESET_CYCLES + (_LONGEST_FLUSH if keys.output.valid else keys.output.latency or 0)

    @property
    def estimated_cycles(self) -> int:
        """The cycles that one pattern takes. If the design has an output valid, its latency is a guess."""
        keys = self.dut.keys
        guessed_latency = (keys.patience or self.network.parameters) // 4
        latency = guessed_latency if keys.output.valid else keys.output.latency or 0
        return self.inputs.beats + latency + self.beats + (self.interval or self.REST_CYCLES + 1)

    @property
    def patience(self) -> int:
        """The cycles after which one pattern has hung."""
        keys = self.dut.keys
        return keys.startup + self.estimated_cycles + (keys.patience or 20 * self.network.parameters + 1000)

    def fields(self, x: Array) -> Array:
        """Encoded patterns as `[beat, field]`. Spare fields of a pattern's last beat are zero."""
        fields = field_of(self.network.input_format, x, self.inputs.bits)
        spare_fields = -x.shape[1] % self.inputs.count
        return np.pad(fields, ((0, 0), (0, spare_fields))).reshape(-1, self.inputs.count)

    def _require_known(self, key: str, fields: Array) -> None:
        unknown_patterns = np.flatnonzero((fields < 0).any(axis=1))
        if unknown_patterns.size:
            raise CheckError(
                f"the RTL drove X or Z on {self.dut.keys.ports[key]} for pattern {unknown_patterns[0]} of the "
                f"{len(fields):,} sent"
            )

    def run(self, scores: Array, decisions: Array) -> Run:
        """Decode the unsigned fields of both output ports, each `[beat, field]`. A negative one had an X or a Z."""
        network = self.network
        patterns = len(scores) // self.beats
        shown: dict[str, Array] = {}
        likeliest = None
        if self.scores.count:
            fields = scores.reshape(patterns, -1)[:, : network.outputs]
            self._require_known("output.data", fields)
            if self.dut.keys.output.holds == "outputs":
                shown["outputs"] = raw_of(network.layers[-1].output_format, fields, self.scores.bits)
            elif self.dut.keys.output.holds == "accumulators":
                shown["accumulators"] = signed(fields, self.scores.bits)
            elif not self.decisions.count:
                shown["decisions"] = Decision.ARGMAX.of(fields)
                likeliest = fields == fields.max(axis=1, keepdims=True)
        if self.decisions.count:
            last_beats = decisions.reshape(patterns, self.beats, -1)[:, -self.decisions.beats :]
            shown["decisions"] = last_beats.reshape(patterns, -1)[:, : network.decisions_per_pattern]
            self._require_known("output.decision", shown["decisions"])
        arrays = dict.fromkeys(RUN_ARRAYS, np.zeros((patterns, 0), np.int64)) | shown
        return Run(
            **arrays, copies=(), shown=tuple(shown), failed_assertions=None, places=(), likeliest=likeliest
        )

    @property
    def summary(self) -> str:
        """A sentence on how the design is driven, and what is compared."""
        keys = self.dut.keys
        scores = LIKELIEST if keys.output.holds == "probabilities" else keys.output.holds
        ports = {scores: keys.output.data, "decisions": keys.output.decision}
        compared = " and ".join(name for name, port in ports.items() if port)
        pace = "one pattern at a time" if self.interval is None else "patterns back to back"
        if self.inputs.beats > 1:
            pace += f", each in {self.inputs}"
        return f"It ran {self.dut.title}, {pace}, and compared its {compared}; no hidden value is seen."
