"""A fixed-point network and its integer arithmetic. docs/arithmetic.md says the same in words."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import Format
from stuckat.fixedpoint.products import exact_product
from stuckat.fixedpoint.rounding import MAX_ACCUMULATOR_BITS, Overflow, Rounding
from stuckat.fixedpoint.stages import FixedStage, Table, fixed_stage, needs_table
from stuckat.networks.network import Layer, Network, Reads

log = logging.getLogger(__name__)


def _checked_raw(what: str, values: ArrayLike, format: Format) -> Array:
    numbers = np.asarray(values, dtype=np.float64)
    bad = (numbers != np.rint(numbers)) | (numbers < format.min) | (numbers > format.max)
    if bad.any():
        place = np.argwhere(bad)[0].tolist()
        raise InputError(
            f"{what}{place} is {numbers[tuple(place)]:.15g}, outside {format}, "
            f"whose raw values are the integers {format.min} to {format.max}"
        )
    return numbers.astype(np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedLayer(Layer):
    """A layer whose weights, biases and table entries are raw integers."""

    weight_format: Format
    bias_format: Format
    output_format: Format
    table: Table | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "weights", _checked_raw("weights", self.weights, self.weight_format))
        object.__setattr__(self, "bias", _checked_raw("bias", self.bias, self.bias_format))
        if needs_table(self.curve) != (self.table is not None):
            raise InputError(f"a {self.activation} layer {'has no' if self.table else 'needs a'} table")
        if self.table:
            values = _checked_raw("table values", self.table.values, self.output_format)
            object.__setattr__(self, "table", Table(self.table.frac, values))


@dataclass(frozen=True, eq=False)
class FixedNetwork(Network):
    """A network in two's-complement fixed point."""

    layers: Sequence[FixedLayer]
    input_format: Format = field(kw_only=True)
    rounding: Rounding = field(default=Rounding.HALF_UP, kw_only=True)
    overflow: Overflow = field(default=Overflow.SATURATE, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "rounding", Rounding.parse(self.rounding))
        object.__setattr__(self, "overflow", Overflow.parse(self.overflow))
        for k, layer in enumerate(self.layers):
            earlier = {self.input_format, *(other.output_format for other in self.layers[:k])}
            if layer.reads is Reads.ALL and len(earlier) > 1:
                formats = " and ".join(sorted(map(str, earlier)))
                raise InputError(f"layer {k} reads all earlier values, which need one format; got {formats}")
            if self.bias_shift(k) < 0:
                raise InputError(
                    f"layer {k}: the bias format {layer.bias_format} has more fraction bits "
                    f"than the accumulator's {self.accumulator_frac(k)}"
                )
            self.accumulator_bits(k)

    def source_format(self, k: int) -> Format:
        """The format of the values that layer k reads."""
        return self.layers[k - 1].output_format if k else self.input_format

    def accumulator_frac(self, k: int) -> int:
        return self.layers[k].weight_format.frac + self.source_format(k).frac

    def bias_shift(self, k: int) -> int:
        return self.accumulator_frac(k) - self.layers[k].bias_format.frac

    def accumulator_bound(self, k: int) -> int:
        """No accumulator of layer k is larger in magnitude, whatever the registers contain."""
        layer = self.layers[k]
        products = layer.fan_in * layer.weight_format.min * self.source_format(k).min
        return products + (-layer.bias_format.min << self.bias_shift(k))

    def accumulator_bits(self, k: int, copies: int = 1) -> int:
        """The width that holds layer k's sum over `copies` copies."""
        bits = (copies * self.accumulator_bound(k)).bit_length() + 1
        if bits > MAX_ACCUMULATOR_BITS:
            summed = f", summed over {copies} copies," if copies > 1 else ""
            raise InputError(
                f"layer {k}'s accumulator{summed} needs {bits} bits, past the limit of "
                f"{MAX_ACCUMULATOR_BITS}; use narrower formats"
            )
        return bits

    def encode(self, x: ArrayLike) -> Array:
        values = self.scaled(x)
        if saturated := self.input_format.count_saturated(values):
            log.warning("%d of %d input values saturate in %s", saturated, values.size, self.input_format)
        return self.converted(values)

    def converted(self, values: Array) -> Array:
        return self.input_format.raw(values)

    def accumulate(self, k: int, x: Array, weights: Array, bias: Array) -> Array:
        return np.asarray(exact_product(x, weights) + (bias << self.bias_shift(k)))

    @cached_property
    def stages(self) -> Sequence[FixedStage]:
        return [
            fixed_stage(
                n.curve, n.table, self.accumulator_frac(k), n.output_format, self.rounding, self.overflow
            )
            for k, n in enumerate(self.layers)
        ]

    def real_outputs(self, outputs: Array) -> Array:
        return self.layers[-1].output_format.real(outputs)


def require_fixed(network: Network, purpose: str) -> FixedNetwork:
    if not isinstance(network, FixedNetwork):
        raise InputError(f"{purpose} needs a fixed-point network, and this one is float; quantize it first")
    return network
