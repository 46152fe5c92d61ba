"""Turning a float network into a fixed-point one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.analysis.quantizing.accumulators import AccumulatorWidth, accumulator_widths
from stuckat.analysis.quantizing.fitting import FitOptions, FittedNetwork, FormatFitter
from stuckat.analysis.quantizing.hls4ml import quantize_as_hls4ml
from stuckat.analysis.quantizing.names import FormatChoice, resolve_choices
from stuckat.analysis.scoring.accuracy import accuracy, expected_decisions, require_better_than_chance
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.result import Result
from stuckat.spec.fixedpoint.rounding import SHIFT_ROUNDINGS, Overflow, Rounding
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network


@dataclass(frozen=True, eq=False)
class Quantized(Result):
    """A fixed network, and how it compares with its float original on the calibration data."""

    network: FixedNetwork
    saturated: dict[str, int]  # by format name, such as "layer0.weight"
    agreement: float | None  # the share of patterns decided as in float
    float_accuracy: float | None
    accuracy: float | None
    rms_error: float  # of the outputs
    max_error: float
    accumulators: Array  # the last layer's, as reals
    accumulator_widths: list[AccumulatorWidth]


@dataclass(frozen=True, eq=False)
class Calibration:
    """A float network's results on some patterns, to fit formats to and to compare with."""

    network: Network
    x: Array  # scaled
    accumulators: Array  # the last layer's
    expected: Array | None  # the right decisions, if the data has labels

    @classmethod
    def of(cls, network: Network, data: Data) -> "Calibration":
        if isinstance(network, FixedNetwork):
            raise InputError("the network is fixed-point already; this needs its float original")
        dataset = as_dataset(data)
        x = network.encode(dataset.x)
        return cls(network, x, last_accumulators(network, x), expected_decisions(network, dataset))

    @cached_property
    def _fitter(self) -> FormatFitter:
        return FormatFitter(self.network, self.x)

    @cached_property
    def outputs(self) -> Array:
        return self.network.activate(self.network.last, self.accumulators)

    def take(self, rows: Array) -> "Calibration":
        expected = None if self.expected is None else self.expected[rows]
        return Calibration(self.network, self.x[rows], self.accumulators[rows], expected)

    def require_better_than_chance(self) -> None:
        require_better_than_chance(self.network, self.network.decide(self.accumulators), self.expected)

    def quantize(
        self,
        *,
        bits: int = 16,
        formats: Mapping[str, FormatChoice] | None = None,
        table_size: int | None = None,
        rounding: str = "half_up",
        overflow: str = "saturate",
    ) -> Quantized:
        options = FitOptions(table_size, Rounding.parse(rounding, SHIFT_ROUNDINGS), Overflow.parse(overflow))
        choices = resolve_choices(self.network, bits, formats or {})
        return self._compared_with_float(self._fitter.fit(choices, options))

    def compare(self, fixed: FixedNetwork, x: Array, saturated: dict[str, int]) -> Quantized:
        """Assess a network that was quantised elsewhere. `x` are the same patterns, as its raw inputs."""
        fitted = FittedNetwork(fixed, saturated, accumulator_widths(fixed, x), last_accumulators(fixed, x))
        return self._compared_with_float(fitted)

    def _compared_with_float(self, fitted: FittedNetwork) -> Quantized:
        fixed, saturated, widths, acc = fitted
        error = fixed.real_outputs(fixed.activate(fixed.last, acc)) - self.outputs
        float_decisions = self.network.decide(self.accumulators)
        decisions = fixed.decide(acc)
        return Quantized(
            fixed,
            saturated,
            agreement=accuracy(decisions, float_decisions) if float_decisions.size else None,
            float_accuracy=accuracy(float_decisions, self.expected),
            accuracy=accuracy(decisions, self.expected),
            rms_error=float(np.sqrt(np.mean(error**2))),
            max_error=float(np.abs(error).max()),
            accumulators=acc * fixed.accumulator_step(fixed.last),
            accumulator_widths=widths,
        )


def quantize(
    network: Network,
    data: Data,
    *,
    bits: int = 16,
    formats: Mapping[str, FormatChoice] | None = None,
    table_size: int | None = None,
    rounding: str = "half_up",
    overflow: str = "saturate",
    hls4ml: str | None = None,
) -> Quantized:
    """Convert a float network. Formats not named in `formats` get `bits` bits and never saturate on `data`.

    `hls4ml` is a type such as `ap_fixed<16,6>`: it gives hls4ml's arithmetic, in place of all the other settings.
    Labelled data on which the network does no better than chance is refused; give its inputs alone to go on.
    """
    calibration = Calibration.of(network, data)
    if hls4ml is None:
        result = calibration.quantize(
            bits=bits, formats=formats, table_size=table_size, rounding=rounding, overflow=overflow
        )
    elif formats or (bits, table_size, rounding, overflow) != (16, None, "half_up", "saturate"):
        raise InputError("an hls4ml type sets every format and mode, so give no others")
    else:
        fixed, misfits = quantize_as_hls4ml(network, calibration.x, hls4ml)
        result = calibration.compare(fixed, fixed.converted(calibration.x), misfits)
    calibration.require_better_than_chance()
    return result
