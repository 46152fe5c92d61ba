"""What a user's driver takes from a design's ports, and how that makes up the scores and the decisions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.keys import MAX_FIELD_BITS
from stuckat.hardware.dut.stand_in import StandIn
from stuckat.hardware.dut.wiring import LIKELIEST, BusLayout, Wiring
from stuckat.rtl.streams import UNKNOWN
from stuckat.spec.golden import Run
from stuckat.spec.networks.network import Decision


class Pin(NamedTuple):
    """A port, or one word of a port that is an array."""

    port: str
    element: str  # such as `[3]`; empty for a vector
    width: int

    def __str__(self) -> str:
        return self.port + self.element


class Take(NamedTuple):
    pin: Pin
    is_decision: bool


class Field(NamedTuple):
    """Where one score or decision lies among a pattern's takes."""

    take: int
    offset: int
    bits: int


def pins_of(dut: Dut, kind: str) -> list[Pin]:
    """Those of every `input` but the clock, or of every `output`."""
    ports = {name: port for name, port in dut.found.ports.items() if port.kind == kind and name != dut.clock}
    return [Pin(name, element, port.width) for name, port in ports.items() for element in port.elements]


@dataclass(frozen=True, eq=False)
class DriverWiring(Wiring):
    """Every pattern has the same `takes`, which are known once the driver has run. All its results make one beat."""

    takes: Sequence[Take] = ()

    def _check_streams(self) -> None:
        """The driver knows the ports."""

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"{self.dut.keys.driver}: {problem}")

    def _fields(self, is_decision: bool, words: int, bits: int | None, stride: int | None) -> list[Field]:
        """The words are spread evenly over the takes, and over each port. `bits` of each count, by default all."""
        numbers = [n for n, take in enumerate(self.takes) if take.is_decision == is_decision]
        if not numbers:
            return []
        what = "decisions" if is_decision else "scores"
        per_take = -(-words // len(numbers))
        widths = {self.takes[n].pin.width for n in numbers}
        stride = stride or min(widths) // per_take
        bits = bits or stride
        leaves_a_take_empty = (len(numbers) - 1) * per_take >= words
        fits = 0 < bits <= min(stride, MAX_FIELD_BITS) and stride * per_take <= min(widths)
        if leaves_a_take_empty or len(widths) > 1 or not fits:
            ports = ", ".join(dict.fromkeys(str(self.takes[n].pin) for n in numbers))
            raise self._refusal(
                f"it takes {len(numbers)} words of {max(widths)} bits from {ports} for a pattern, "
                f"which do not hold the network's {words} {what} evenly"
            )
        return [Field(numbers[word // per_take], word % per_take * stride, bits) for word in range(words)]

    @cached_property
    def score_fields(self) -> list[Field]:
        output = self.dut.keys.output
        word_bits = self.network.layers[-1].output_format.bits if output.holds != "accumulators" else None
        return self._fields(False, self.network.outputs, output.bits or word_bits, output.bits)

    @cached_property
    def decision_fields(self) -> list[Field]:
        network = self.network
        if network.decision is Decision.NONE and any(take.is_decision for take in self.takes):
            raise self._refusal("it takes a decision, and the network is a regression")
        return self._fields(
            True, network.decisions_per_pattern, 1 if network.decisions_per_pattern > 1 else None, None
        )

    @cached_property
    def scores(self) -> BusLayout:
        return _one_beat(self.score_fields)

    @cached_property
    def decisions(self) -> BusLayout:
        return _one_beat(self.decision_fields)

    @property
    def estimated_cycles(self) -> int:
        network = self.network
        return 5 * (network.inputs + network.outputs) + (self.dut.keys.patience or network.parameters) // 4

    def _field_value(self, field: Field, taken: Sequence[str], pattern: int) -> int:
        """With no network, nothing says which bits of a port matter, so an X is 0, as it is in a netlist."""
        bits = taken[field.take][::-1][field.offset : field.offset + field.bits][::-1]
        if bits.strip("01") and not isinstance(self.network, StandIn):
            raise CheckError(f"{UNKNOWN} on {self.takes[field.take].pin} for pattern {pattern}")
        return int(re.sub("[^1]", "0", bits), 2)

    def run_of_takes(self, patterns: Sequence[Sequence[str]]) -> Run:
        """From the bits of each pattern's takes, the highest first."""

        def decoded(fields: list[Field]) -> Array:
            rows = [
                [self._field_value(field, taken, n) for field in fields] for n, taken in enumerate(patterns)
            ]
            return np.array(rows, np.int64).reshape(len(patterns), len(fields))

        return self.run(decoded(self.score_fields), decoded(self.decision_fields))

    @property
    def summary(self) -> str:
        keys = self.dut.keys
        is_whole = keys.output.bits or keys.output.holds == "accumulators"
        compared = "what that takes" if is_whole else "what that takes, but no bit above a score's word"
        if keys.output.holds == "probabilities":
            compared = f"only the {LIKELIEST}"
        return (
            f"It ran {self.dut.title} through {keys.driver}, after a reset for each fault, and compared "
            f"{compared}; no hidden value is seen."
        )


def _one_beat(fields: list[Field]) -> BusLayout:
    return BusLayout(len(fields), fields[0].bits, 1) if fields else BusLayout()
