"""The thing under test: a network, its protection, and the sites at which it can fail."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.names import Effect, Fault
from stuckat.faults.registers import FixedRegisters, FloatRegisters
from stuckat.networks.activations import SQUASHES
from stuckat.networks.fixed import FixedLayer, FixedNetwork, require_fixed
from stuckat.networks.network import MAX_REAL, Layer, Network
from stuckat.redundancy.scheme import Redundancy

#: The net input at which an S-curve counts as stuck at one of its ends; the sigmoid is within 1.2e-7.
SATURATING_INPUT = 16.0


def largest_magnitude(layer: Layer) -> float:
    weights, bias = np.abs(layer.weights).max(), np.abs(layer.bias).max()
    if isinstance(layer, FixedLayer):
        weights, bias = layer.weight_format.real(weights), layer.bias_format.real(bias)
    return float(max(weights, bias))


@dataclass(frozen=True, eq=False, init=False)
class Design:
    """A network under a redundancy scheme, by default its own. `w` overrides W, the magnitude of a stuck value."""

    network: Network
    redundancy: Redundancy
    w: float | None

    def __init__(
        self, network: Network, redundancy: Redundancy | None = None, w: float | None = None
    ) -> None:
        vars(self).update(network=network, redundancy=redundancy or Redundancy(**network.redundancy), w=w)
        if self.w is not None and not 0 <= self.w <= MAX_REAL:
            raise InputError(f"W is a magnitude, from 0 to {MAX_REAL:g}; got {self.w}")
        if self.redundancy.is_coded:
            require_fixed(self.network, "a code on the memories")
        if len(tops := self.redundancy.triplicate) not in (0, 1, len(self.network.layers)):
            raise InputError(
                f"give the bits to triplicate for each of {len(self.network.layers)} layers; got {len(tops)}"
            )
        if isinstance(self.network, FixedNetwork):
            self.network.accumulator_bits(len(self.network.layers) - 1, self.redundancy.summed)

    @cached_property
    def stuck_magnitude(self) -> float:
        """W: the largest magnitude among one copy's weights and biases, unless it was given."""
        return max(map(largest_magnitude, self.network.layers)) if self.w is None else self.w

    def stored(self, k: int, part: str) -> Array:
        """Layer k's weights or biases."""
        layer = self.network.layers[k]
        return layer.weights if part == "weight" else layer.bias

    def registers(self, k: int, part: str) -> FixedRegisters | FloatRegisters:
        layer = self.network.layers[k]
        if not isinstance(layer, FixedLayer):
            return FloatRegisters(self.stuck_magnitude)
        format = layer.weight_format if part == "weight" else layer.bias_format
        return FixedRegisters(format, self.stuck_magnitude, self.redundancy.code(k, format.bits))

    @property
    def stored_bits(self) -> int:
        """Of all weights and biases, with their check bits, in all copies."""
        parts = [(k, part) for k in range(len(self.network.layers)) for part in ("weight", "bias")]
        return self.redundancy.copies * sum(self.stored(*p).size * self.registers(*p).bits for p in parts)

    def node_level(self, k: int, effect: Effect) -> int | float:
        """What a stuck node of layer k passes on: a hidden output, or a last-layer accumulator.

        "1" is the top of an S-curve, or else 1.0. An output node is held at the accumulator which gives
        that output, since decisions and combiners read accumulators.
        """
        network = self.network
        curve, is_last = SQUASHES.get(network.layers[k].activation), k == len(network.layers) - 1
        level = float(effect.value)
        if curve and is_last:
            level = SATURATING_INPUT * (1 if level else -1 if curve.low == 0 else 0)
        elif curve:
            level *= curve.high
        if not isinstance(network, FixedNetwork):
            return level
        if not is_last:
            return int(network.layers[k].output_format.raw(level))
        limit = network.accumulator_bound(k)
        return max(-limit, min(round(math.ldexp(level, network.accumulator_frac(k))), limit))

    def resolve(self, faults: Iterable[Fault | str]) -> tuple[Fault, ...]:
        """Parse fault names, and refuse any whose site does not exist."""
        given = [faults] if isinstance(faults, str) else faults
        parsed = tuple(Fault.parse(fault) if isinstance(fault, str) else fault for fault in given)
        for fault in parsed:
            if problem := self._problem(fault):
                raise InputError(f"unknown fault site {fault}: {problem}")
        return parsed

    def _problem(self, fault: Fault) -> str | None:
        def outside(what: str, index: int | None, count: int) -> str | None:
            return None if 0 <= (index or 0) < count else f"the {what} must be from 0 to {count - 1}"

        if problem := outside("layer", fault.layer, len(self.network.layers)):
            return problem
        layer, registers = self.network.layers[fault.layer], self.registers(fault.layer, fault.part)
        if (
            fault.effect.bit is not None
            and fault.effect.value != "flip"
            and not isinstance(layer, FixedLayer)
        ):
            return "stuck bits need a fixed-point network; quantize it first"
        return (
            outside("copy", fault.copy, self.redundancy.copies)
            or outside("unit", fault.unit, layer.units)
            or outside("input", fault.input, layer.fan_in)
            or outside("bit", fault.effect.bit, registers.bits)
        )
