"""Step 1: a network and its fault-free run, in the layout and the number types that the later steps work in.

Values have no zero point here, and matrices are `[unit, pattern]`, so that every loop runs along the patterns.
Integers are kept in floats, which have BLAS, wherever a bound on the sums shows that floats hold them exactly.
Rounded products need integers: the narrowest that hold the accumulator, since a sum that wraps needs no upper bits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.products import exact_bits
from stuckat.engine.arithmetic.rounding import EXACT, ProductRounding, rounding_constants
from stuckat.engine.stages import FastStage, FixedStage, FloatStage, knows_stages
from stuckat.spec.design import Design
from stuckat.spec.golden import Trace
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network

#: A bound on how far the order of its terms moves a float sum, relative to their size. It is millions of ulps.
ORDER_ERROR = 1e-9
_REALISTIC_ERROR = 1e-5  # the share of that bound by which a sum really moves
_TOLERABLE_NOISE = 1e-3  # the share of an output that this may come to


class LayerParameters(NamedTuple):
    weights: Array  # [unit, input]
    bias: Array  # in the accumulator's steps
    rounding: ProductRounding = EXACT


def can_run(network: Network) -> bool:
    """Whether the engine knows every stage, and int64 holds every sum, also unrounded and when it is scaled."""
    if isinstance(network, FixedNetwork):
        for k in range(len(network.layers)):
            if (network.sum_bound(k) + 1) << network.product_shift(k) > 1 << 62:
                return False
            if (scale := network.layers[k].scale) and not scale.fits(network.accumulator_bound(k)):
                return False
    return knows_stages(network)


@dataclass(frozen=True, eq=False)
class Baseline:
    design: Design
    x: Array
    trace: Trace

    @property
    def network(self) -> Network:
        return self.design.network

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.network, FixedNetwork)

    @cached_property
    def stages(self) -> list[FastStage]:
        if self.is_fixed:
            return [FixedStage(self.design.fixed, k) for k in range(len(self.network.layers))]
        return [FloatStage(layer.curve) for layer in self.network.layers]

    @cached_property
    def layers(self) -> list[LayerParameters]:
        network = self.network
        if not isinstance(network, FixedNetwork):
            return [LayerParameters(layer.weights, layer.bias) for layer in network.layers]
        layers = []
        for k, layer in enumerate(network.layers):
            constants = rounding_constants(network.product_shift(k), network.product_rounding)
            rounding = ProductRounding(*(int(constants[name]) for name in ProductRounding._fields))
            bias = layer.bias << network.bias_shift(k)
            layers.append(LayerParameters(layer.centred(layer.weights), bias, rounding))
        return layers

    @cached_property
    def acc_dtype(self) -> Any:
        """It holds any sum exactly, whatever the faults in the weights."""
        if not self.is_fixed:
            return np.float64
        sum_bounds = map(self.design.fixed.sum_bound, range(len(self.layers)))
        largest = self.design.redundancy.summed * max(sum_bounds)
        rounds_products = any(layer.rounding.shift for layer in self.layers)
        return np.int64 if largest >= 1 << 51 or rounds_products else np.float64

    def faulty_sum_dtype(self, k: int) -> Any:
        """It holds layer k's sums under a fault in one word, with their moves, unrounded products and outputs."""
        if not self.is_fixed:
            return self.acc_dtype
        network, shift = self.design.fixed, self.layers[k].rounding.shift
        layer = network.layers[k]
        largest_product = layer.weight_magnitude * network.source_format(k).magnitude
        largest_bias_move = 2 * layer.bias_format.magnitude << network.bias_shift(k)
        unrounded = max(largest_product, largest_bias_move << shift) + (1 << shift)
        largest = max(
            unrounded, 4 * network.sum_bound(k), 2 * layer.weight_magnitude, layer.output_format.magnitude
        )
        return np.int32 if largest < 1 << 31 else self.acc_dtype

    @cached_property
    def propagation_dtype(self) -> Any:
        """It holds the sums of the layers after a fault, whose weights are fault-free. It may be narrower."""
        if any(layer.rounding.shift for layer in self.layers[1:]):
            later = range(1, len(self.layers))
            exact = (
                dtype for dtype in (np.int16, np.int32) if all(self._is_exact_in(dtype, k) for k in later)
            )
            return next(exact, np.int64)
        if not self.is_fixed or self.acc_dtype is np.int64:
            return self.acc_dtype
        for k, layer in enumerate(self.layers[1:], start=1):
            gain = max(np.abs(layer.weights).sum(axis=1).max(), 2)
            largest_input = float(self.design.fixed.source_format(k).magnitude)
            if gain * largest_input + np.abs(layer.bias).max() >= 1 << 23:
                return self.acc_dtype
        return np.float32

    def _is_exact_in(self, dtype: Any, k: int) -> bool:
        """Whether layer k can be run in int16 or int32. What overflows must be bits that its accumulator drops."""
        network, limits = self.design.fixed, np.iinfo(dtype)
        weights, _, rounding = self.layers[k]
        if dtype is np.int16 and (rounding.to_even or not self.stages[k].only_clamps):
            return False
        largest_weight = int(np.abs(weights).max())
        low, high = network.accumulator_range(k)
        ends = [int(weights.min()), int(weights.max()), low, high]
        for format in (network.source_format(k), network.layers[k].output_format):
            ends += [end - format.zero for end in format.word_range]
        if min(ends) < limits.min or max(ends) > limits.max or rounding.shift >= limits.bits:
            return False
        if largest_weight * network.source_format(k).magnitude + (1 << rounding.shift) <= limits.max:
            return True  # no product overflows
        return network.wraps(k) and (high - low).bit_length() <= exact_bits(dtype, rounding)

    def zero_point(self, k: int) -> int:
        """Of layer k's outputs, or of the inputs for k = -1."""
        return self.design.fixed.source_format(k + 1).zero if self.is_fixed else 0

    def golden_accumulators(self, k: int) -> Array:
        """As the golden model has them: `[pattern, unit]`."""
        return self.trace.accumulators[:, self.network.units_of(k)]

    def accumulators(self, k: int, dtype: Any = None) -> Array:
        return np.ascontiguousarray(self.golden_accumulators(k).T, dtype or self.acc_dtype)

    def outputs(self, k: int) -> Array:
        """Layer k's, or the inputs for k = -1."""
        if k < 0:
            raw = self.x
        elif k < self.network.last:
            raw = self.trace.hidden[:, self.network.units_of(k)]
        else:
            raw = self.network.activate(k, self.golden_accumulators(k))
        return np.ascontiguousarray(raw.T - self.zero_point(k), self.acc_dtype)

    def sources(self, k: int) -> Array:
        """`[pattern, source]`: the values that layer k reads, and last the 1 of its biases."""
        span, inputs = self.network.sources(k), self.network.inputs
        inputs_read = max(inputs - span.start, 0)
        values = np.ones((len(self.x), span.stop - span.start + 1), self.acc_dtype)
        values[:, :inputs_read] = self.x[:, :inputs_read]
        values[:, inputs_read:-1] = self.trace.hidden[:, max(span.start - inputs, 0) : span.stop - inputs]
        if zero := self.zero_point(k - 1):
            values[:, :-1] -= zero
        return values

    @cached_property
    def source_totals(self) -> list[Array]:
        """For each layer of a fixed network, and each pattern: the sum of the values that it reads."""
        return [self.sources(k)[:, :-1].astype(np.int64).sum(axis=1) for k in range(len(self.layers))]

    @cached_property
    def order_error(self) -> Array:
        """Per pattern: how far the order of a float network's sums could move its last accumulators."""
        last = self.network.last
        source_sizes = np.maximum(np.abs(self.sources(last)[:, :-1]), 1.0)
        term_sizes = source_sizes @ np.abs(self.layers[last].weights).max(axis=0)
        largest_acc = np.abs(self.accumulators(last)).max(axis=0)
        return np.asarray(ORDER_ERROR * self.design.redundancy.summed * (term_sizes + largest_acc))

    @cached_property
    def output_noise(self) -> Array:
        """`[pattern, output]`: a smaller change of an output may come from the order of a float network's sums."""
        if self.is_fixed:
            return np.zeros((len(self.x), self.network.outputs))
        curve = self.network.layers[-1].curve
        acc = self.accumulators(self.network.last).T
        error = _REALISTIC_ERROR * self.order_error[:, None]
        outputs = curve(acc)
        moves = np.maximum(np.abs(curve(acc + error) - outputs), np.abs(curve(acc - error) - outputs))
        return np.ascontiguousarray(moves + 2 * np.spacing(np.abs(outputs)))

    @property
    def outputs_exceed_noise(self) -> bool:
        """Whether every output is zero or stands well clear of its noise, as a relative error needs."""
        sizes = np.abs(self.outputs(self.network.last).T)
        return not ((sizes > 0) & (self.output_noise > _TOLERABLE_NOISE * sizes)).any()
