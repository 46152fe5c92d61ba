"""A fixed-point network and its integer arithmetic. docs/reference/arithmetic.md says the same in words."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import Clamp
from stuckat.spec.fixedpoint.choosing import fixed_stage, needs_table
from stuckat.spec.fixedpoint.constants import Scale, Table, Thresholds
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.fixedpoint.rounding import (
    INPUT_ROUNDINGS,
    MAX_ACCUMULATOR_BITS,
    SHIFT_ROUNDINGS,
    Overflow,
    Rounding,
    shift_right,
)
from stuckat.spec.fixedpoint.stages import Stage
from stuckat.spec.networks.network import DecidesOn, Decision, Layer, Network, Reads

log = logging.getLogger(__name__)
#: For inputs that an imported file leaves in float: it holds bytes, and is as fine as binary32 is from 2 to 4.
FLOAT_INPUTS = Format(32, 22)


def _checked_raw(what: str, values: ArrayLike, format: Format) -> Array:
    numbers = np.asarray(values, dtype=np.float64)
    bad = (numbers != np.rint(numbers)) | (numbers < format.min) | (numbers > format.max)
    if format.encoding is Encoding.BIPOLAR:
        bad |= numbers == 0
    if bad.any():
        place = np.argwhere(bad)[0].tolist()
        raise InputError(
            f"{what}{place} is {numbers[tuple(place)]:.15g}, outside {format}, "
            f"whose raw values are the integers {format.min} {'and' if format.stride > 1 else 'to'} {format.max}"
        )
    return numbers.astype(np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedLayer(Layer):
    """A layer whose weights, biases and table entries are raw integers."""

    weight_format: Format
    bias_format: Format
    output_format: Format
    table: Table | None = None
    scale: Scale | None = None
    thresholds: Thresholds | None = None
    accumulator_format: Format | None = None  # each product is narrowed to it, and the sum wraps
    weight_zeros: Array | None = None  # where the units' weights have zero points of their own

    def __post_init__(self) -> None:
        super().__post_init__()
        if Encoding.ABSENT in (self.weight_format.encoding, self.output_format.encoding):
            raise InputError("only the biases can have the format none")
        if self.bias_format.zero or self.bias_format.encoding is Encoding.BIPOLAR:
            raise InputError(f"a bias has no zero point, and is no +-1 word; got {self.bias_format}")
        object.__setattr__(self, "weights", _checked_raw("weights", self.weights, self.weight_format))
        object.__setattr__(self, "bias", _checked_raw("bias", self.bias, self.bias_format))
        if self.weight_zeros is not None:
            word = replace(self.weight_format, narrow=False)
            object.__setattr__(self, "weight_zeros", _checked_raw("weight_zeros", self.weight_zeros, word))
            if np.shape(self.weight_zeros) != (self.units,) or word.zero or word.encoding is Encoding.BIPOLAR:
                raise InputError(
                    f"weight_zeros needs {self.units} entries, and weights that are no +-1 words and have no "
                    "zero point in their format"
                )
        if self.accumulator_format and not self.accumulator_format.is_plain:
            raise InputError(f"an accumulator's format is plain and signed; got {self.accumulator_format}")
        self._check_stage()

    def _check_stage(self) -> None:
        if self.thresholds:
            if self.scale or self.table:
                raise InputError("a layer with thresholds has no scale and no table")
            self.thresholds.check(self.units, self.output_format)
        elif self.table:
            if not (self.scale or needs_table(self.curve)):
                raise InputError(f"a {self.activation} layer has no table")
            values = _checked_raw("table values", self.table.values, self.output_format)
            object.__setattr__(self, "table", Table(self.table.frac, values))
        elif needs_table(self.curve) or (self.scale and not isinstance(self.curve, Clamp)):
            raise InputError(f"a {self.activation} layer needs a table")
        elif self.output_format.encoding is Encoding.BIPOLAR:
            raise InputError("+-1 outputs need thresholds")

    @property
    def has_bias(self) -> bool:
        return self.bias_format.encoding is not Encoding.ABSENT

    @property
    def has_zero_points(self) -> bool:
        """Whether its weights have any."""
        return self.weight_zeros is not None or self.weight_format.zero != 0

    @property
    def weight_magnitude(self) -> int:
        """The greatest distance of any word from any zero point, since both are stored and can be faulty."""
        least, greatest = self.weight_format.word_range
        return greatest - least if self.has_zero_points else self.weight_format.magnitude

    def centred(self, weights: Array) -> Array:
        """Raw `weights[unit, input]` as they are multiplied: less their zero points."""
        if self.weight_zeros is not None:
            return np.asarray(weights - self.weight_zeros[:, None])
        return weights - self.weight_format.zero if self.weight_format.zero else weights


@dataclass(frozen=True, eq=False)
class FixedNetwork(Network):
    """A network in integers. `rounding` and `overflow` are those of the layers that narrow."""

    layers: Sequence[FixedLayer]
    input_format: Format = field(kw_only=True)
    rounding: Rounding = field(default=Rounding.HALF_UP, kw_only=True)
    overflow: Overflow = field(default=Overflow.SATURATE, kw_only=True)
    input_rounding: Rounding = field(default=Rounding.HALF_EVEN, kw_only=True)
    input_overflow: Overflow = field(default=Overflow.SATURATE, kw_only=True)
    product_rounding: Rounding = field(default=Rounding.FLOOR, kw_only=True)
    #: What was taken from a user's design, so that comparing the two does not check it.
    fitted: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        modes = {
            "rounding": Rounding.parse(self.rounding, SHIFT_ROUNDINGS),
            "overflow": Overflow.parse(self.overflow),
            "input_rounding": Rounding.parse(self.input_rounding, INPUT_ROUNDINGS, "input rounding"),
            "input_overflow": Overflow.parse(self.input_overflow),
            "product_rounding": Rounding.parse(self.product_rounding, SHIFT_ROUNDINGS),
        }
        for name, mode in modes.items():
            object.__setattr__(self, name, mode)
        if self.input_format.encoding is Encoding.ABSENT:
            raise InputError("only the biases can have the format none")
        for k, layer in enumerate(self.layers):
            earlier = {self.input_format, *(other.output_format for other in self.layers[:k])}
            if layer.reads is Reads.ALL and len(earlier) > 1:
                formats = " and ".join(sorted(map(str, earlier)))
                raise InputError(f"layer {k} reads all earlier values, which need one format; got {formats}")
            try:
                self._check_layer(k, layer)
            except InputError as error:
                raise InputError(f"layer {k}: {error}") from None
            _width(f"layer {k}'s product", layer.weight_magnitude * self.source_format(k).magnitude)
            self.sum_bits(k)

    def _check_layer(self, k: int, layer: FixedLayer) -> None:
        if not 0 <= self.product_shift(k) <= 62:
            raise InputError(
                f"the accumulator format {layer.accumulator_format} must have 0 to 62 fraction bits fewer than "
                f"the products' {self.accumulator_frac(k) + self.product_shift(k)}"
            )
        if self.bias_shift(k) < 0:
            raise InputError(
                f"the bias format {layer.bias_format} has more fraction bits "
                f"than the accumulator's {self.accumulator_frac(k)}"
            )
        if self.product_shift(k) and layer.weight_zeros is not None:
            raise InputError("products that are narrowed cannot have weight_zeros")
        if layer.scale:
            # The limit is for sound zero points, with which a sum reaches at least half as far as with faulty ones.
            layer.scale.check(layer.units, self.accumulator_bound(k) // (2 if layer.has_zero_points else 1))
        has_scaled_products = layer.weight_format.scale * self.source_format(k).scale != 1
        has_scaled_outputs = not layer.table and (
            layer.output_format.scale != 1 or layer.output_format.zero != 0
        )
        if (has_scaled_products or has_scaled_outputs) and not (layer.scale or layer.thresholds):
            raise InputError("its formats have scales or a zero point, so it needs a scale or thresholds")

    def source_format(self, k: int) -> Format:
        """The format of the values that layer k reads."""
        return self.layers[k - 1].output_format if k else self.input_format

    def accumulator_frac(self, k: int) -> int:
        layer = self.layers[k]
        if layer.accumulator_format:
            return layer.accumulator_format.frac
        return layer.weight_format.frac + self.source_format(k).frac

    def accumulator_step(self, k: int) -> float:
        """The real value of a 1 in layer k's accumulators."""
        scale = self.layers[k].weight_format.scale * self.source_format(k).scale
        return math.ldexp(scale, -self.accumulator_frac(k))

    def product_shift(self, k: int) -> int:
        """The bits that each product drops."""
        return self.layers[k].weight_format.frac + self.source_format(k).frac - self.accumulator_frac(k)

    def bias_shift(self, k: int) -> int:
        layer = self.layers[k]
        return self.accumulator_frac(k) - layer.bias_format.frac if layer.has_bias else 0

    def products_bound(self, k: int) -> int:
        """No sum of layer k's products is larger in magnitude, whatever the registers contain."""
        layer = self.layers[k]
        product = layer.weight_magnitude * self.source_format(k).magnitude
        narrowed_product = -(-product >> self.product_shift(k))  # rounded up
        return layer.fan_in * narrowed_product

    def sum_bound(self, k: int) -> int:
        """Likewise with the bias, and before the sum wraps."""
        return self.products_bound(k) + (self.layers[k].bias_format.magnitude << self.bias_shift(k))

    def sum_bits(self, k: int) -> int:
        """The width in which layer k's sum never wraps."""
        return _width(f"layer {k}'s accumulator", self.sum_bound(k))

    def wraps(self, k: int) -> bool:
        """Whether some contents of the registers overflow layer k's accumulator format."""
        format = self.layers[k].accumulator_format
        return format is not None and self.sum_bound(k) > format.max

    def accumulator_range(self, k: int) -> tuple[int, int]:
        """No accumulator of layer k lies outside, whatever the registers contain."""
        format = self.layers[k].accumulator_format
        return format.word_range if format and self.wraps(k) else (-self.sum_bound(k), self.sum_bound(k))

    def accumulator_bound(self, k: int) -> int:
        return -self.accumulator_range(k)[0]

    def accumulator_bits(self, k: int, copies: int = 1) -> int:
        """The width that holds layer k's sum over `copies` copies."""
        summed = f", summed over {copies} copies," if copies > 1 else ""
        bound = copies * self.accumulator_bound(k)
        if self.wraps(k):  # its range is two's complement's, which has one number fewer above zero
            bound -= 1
        return _width(f"layer {k}'s accumulator{summed}", bound)

    def encode(self, x: ArrayLike) -> Array:
        values = self.scaled(x)
        format = self.input_format
        misfits = format.count_saturated(values, self.input_rounding)
        if misfits and format == FLOAT_INPUTS:
            raise InputError(
                f"{misfits:,} input values saturate in {format}, which stuckat chose for inputs that the model leaves "
                f"in float; give --input-format {Format.fit(format.bits, values)} with the model's own file"
            )
        if misfits:
            log.warning("%d of %d input values %s in %s", misfits, values.size, self.input_overflow, format)
        return self.converted(values)

    def converted(self, values: Array) -> Array:
        return self.input_format.raw(values, self.input_rounding, self.input_overflow)

    def sums(self, k: int, x: Array, weights: Array, bias: Array) -> Array:
        """Layer k's accumulators, before they wrap."""
        zero = self.source_format(k).zero
        x = x - zero if zero else x
        weights = self.layers[k].centred(weights)
        shift = self.product_shift(k)
        if shift == 0:
            products = exact_product(x, weights)
        else:
            products = np.zeros((len(x), len(weights)), np.int64)
            for input_ in range(weights.shape[1]):
                products += shift_right(x[:, input_, None] * weights[:, input_], shift, self.product_rounding)
        return np.asarray(products + (bias << self.bias_shift(k)))

    def wrapped(self, k: int, sums: Array) -> Array:
        format = self.layers[k].accumulator_format
        return format.of_word(sums) if format else sums

    def accumulate(self, k: int, x: Array, weights: Array, bias: Array) -> Array:
        return self.wrapped(k, self.sums(k, x, weights, bias))

    @cached_property
    def stages(self) -> Sequence[Stage]:
        return [
            fixed_stage(
                layer.curve,
                self.accumulator_frac(k),
                layer.output_format,
                self.rounding,
                self.overflow,
                layer.table,
                layer.scale,
                layer.thresholds,
            )
            for k, layer in enumerate(self.layers)
        ]

    @property
    def output_step(self) -> float:
        return self.layers[-1].output_format.step

    def real_inputs(self, x: Array) -> Array:
        return self.input_format.real(x)

    def real_outputs(self, outputs: Array) -> Array:
        return self.layers[-1].output_format.real(outputs)

    @property
    def decides_on_outputs(self) -> bool:
        return self.decides_on is DecidesOn.OUTPUTS and self.decision is not Decision.NONE

    @property
    def decision_level(self) -> int:
        """Where a `sign` is taken of the outputs, it is 1 above this raw value: zero, or a half after a sigmoid."""
        format = self.layers[-1].output_format
        steps = self.layers[-1].curve(np.zeros(1))[0] / format.step
        level = format.zero + math.floor(max(-(2.0**33), min(steps, 2.0**33)))
        least, greatest = format.word_range
        return max(least - 1, min(level, greatest))

    def scores(self, acc: Array, summed: int = 1) -> Array:
        if self.decides_on_outputs:
            return self.activate(self.last, acc // summed) - self.decision_level
        return acc


#: The settings of a fixed network's arithmetic, with their defaults.
MODES: dict[str, Mode] = {
    setting.name: setting.default
    for setting in fields(FixedNetwork)
    if isinstance(setting.default, Rounding | Overflow | DecidesOn)
}


def exact_product(x: Array, weights: Array) -> Array:
    """`x @ weights.T`. NumPy has no BLAS for integers, so float64 is used where it holds every partial sum."""
    largest_sum = float(np.abs(x).max()) * float(np.abs(weights).sum(axis=1).max())
    if x.dtype.kind == "i" and largest_sum < 2.0**53:
        return np.asarray(x.astype(np.float64) @ weights.T.astype(np.float64), dtype=np.int64)
    return np.asarray(x @ weights.T)


def _width(what: str, bound: int) -> int:
    bits = bound.bit_length() + 1
    if bits > MAX_ACCUMULATOR_BITS:
        raise InputError(
            f"{what} needs {bits} bits, past the limit of {MAX_ACCUMULATOR_BITS}; use narrower formats"
        )
    return bits


def interface_of(network: Network) -> dict[str, Any]:
    """What a fixed network takes over from its float original."""
    return {f.name: getattr(network, f.name) for f in fields(Network) if f.name != "layers"}


def require_fixed(network: Network, purpose: str) -> FixedNetwork:
    if not isinstance(network, FixedNetwork):
        raise InputError(f"{purpose} needs a fixed-point network, and this one is float; quantize it first")
    return network
