"""Turning a float network into a fixed-point one."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.activations import Activation
from stuckat.fixedpoint.formats import Format
from stuckat.fixedpoint.rounding import Overflow, Rounding
from stuckat.fixedpoint.stages import (
    Table,
    bin_centres,
    check_table_size,
    fixed_stage,
    narrowing,
    needs_table,
)
from stuckat.golden.model import last_accumulators
from stuckat.networks.dataset import Data, as_dataset
from stuckat.networks.fixed import FixedLayer, FixedNetwork
from stuckat.networks.network import Network, Reads
from stuckat.scoring.accuracy import accuracy, expected_decisions, require_better_than_chance

#: A format, its spelling, or a word length whose binary point is to be fitted.
FormatChoice = Format | str | int
#: A fixed network, its saturation counts, and its last accumulators on the calibration data.
_Built = tuple[FixedNetwork, dict[str, int], Array]


@dataclass(frozen=True, eq=False)
class Quantized:
    """A fixed network, and how it compares with its float original on the calibration data."""

    network: FixedNetwork
    saturated: dict[str, int]  # by format name, such as "layer0.weight"
    agreement: float | None  # the share of patterns decided as in float
    float_accuracy: float | None
    accuracy: float | None
    rms_error: float  # of the outputs
    max_error: float
    accumulators: Array  # the last layer's, as reals


def format_names(network: Network) -> list[str]:
    """The names by which formats are chosen and reported."""
    parts = ("weight", "bias", "output")
    return ["input", *(f"layer{k}.{part}" for k in range(len(network.layers)) for part in parts)]


def formats_of(network: FixedNetwork) -> dict[str, Format]:
    per_layer = (f for n in network.layers for f in (n.weight_format, n.bias_format, n.output_format))
    return dict(zip(format_names(network), (network.input_format, *per_layer), strict=True))


def shared_names(network: Network) -> list[str]:
    """The formats that must be equal, since one cascade layer reads them all."""
    reach = max((k for k, layer in enumerate(network.layers) if layer.reads is Reads.ALL), default=0)
    return ["input", *(f"layer{k}.output" for k in range(reach))]


def _choices(network: Network, bits: int, given: Mapping[str, FormatChoice]) -> dict[str, Format | int]:
    """Every format's choice. `weight` stands for all layers' weights, and `layer1.weight` overrides it."""
    names = format_names(network)
    parsed = {name: Format.parse(c) if isinstance(c, str) else c for name, c in given.items()}
    if unknown := set(parsed) - {*names, "weight", "bias", "output"}:
        raise InputError(f"no format is called {min(unknown)!r}; the names run from input to {names[-1]}")
    chosen = {
        name: c for name in names if (c := parsed.get(name, parsed.get(name.split(".")[-1]))) is not None
    }
    shared = {chosen[name] for name in shared_names(network) if name in chosen}
    if len(shared) > 1:
        raise InputError("in a cascade network the input and the hidden outputs need one format")
    if shared:
        chosen |= dict.fromkeys(shared_names(network), shared.pop())
    return {name: chosen.get(name, bits) for name in names}


def _fitted(choice: Format | int, values: Array, max_frac: int | None = None) -> Format:
    if isinstance(choice, Format):
        return choice
    fitted = Format.fit(choice, values)
    return fitted if max_frac is None else Format(choice, min(fitted.frac, max_frac))


@dataclass(frozen=True)
class _Modes:
    table_size: int
    rounding: Rounding
    overflow: Overflow


def _fit_outputs(
    curve: Activation, choice: Format | int, acc: Array, acc_frac: int, modes: _Modes
) -> tuple[Format, Table | None, int]:
    """A layer's output format, its table if it has one, and how many outputs or entries do not fit."""
    net_inputs = np.ldexp(np.array([acc.min(), acc.max()], np.float64), -acc_frac)
    if needs_table(curve):
        check_table_size(modes.table_size)
        frac = curve.table_frac(modes.table_size, float(np.abs(net_inputs).max()))
        entries = curve(bin_centres(frac, modes.table_size))
        format = _fitted(choice, entries)
        return format, Table(frac, format.raw(entries)), format.count_saturated(entries)
    format = _fitted(choice, curve(net_inputs))
    while True:
        stage = narrowing(curve, acc_frac, format, modes.rounding, modes.overflow)
        if not (overflows := stage.count_overflows(acc)) or format == choice:
            return format, None, overflows
        format = Format(format.bits, format.frac - 1)  # the fit rounds to even, and the layer may not


def _build(network: Network, x: Array, choices: Mapping[str, Format | int], modes: _Modes) -> _Built:
    """Convert layer by layer, so that each output format is fitted to what fixed point really computes."""
    input_format = source = _fitted(choices["input"], x)
    saturated, values = {"input": source.count_saturated(x)}, source.raw(x)
    layers: list[FixedLayer] = []
    own: dict[str, Any] = {
        "input_format": input_format,
        "rounding": modes.rounding,
        "overflow": modes.overflow,
    }
    for k, layer in enumerate(network.layers):
        weight_format = _fitted(choices[f"layer{k}.weight"], layer.weights)
        acc_frac = weight_format.frac + source.frac
        # Zeros fit anywhere; beside the products they do not widen the accumulator.
        bias_range = layer.bias if layer.bias.any() else np.abs(layer.weights) * source.real(source.max)
        bias_format = _fitted(choices[f"layer{k}.bias"], bias_range, acc_frac)
        weights, bias = weight_format.raw(layer.weights), bias_format.raw(layer.bias)
        summing = FixedLayer(
            weights,
            bias,
            reads=layer.reads,
            weight_format=weight_format,
            bias_format=bias_format,
            output_format=source,
        )
        acc = FixedNetwork([*layers, summing], **own).accumulate(
            k, values[:, network.sources(k)], weights, bias
        )
        source, table, overflows = _fit_outputs(
            layer.curve, choices[f"layer{k}.output"], acc, acc_frac, modes
        )
        layers.append(replace(summing, activation=layer.activation, output_format=source, table=table))
        saturated[f"layer{k}.weight"] = weight_format.count_saturated(layer.weights)
        saturated[f"layer{k}.bias"] = bias_format.count_saturated(layer.bias)
        saturated[f"layer{k}.output"] = overflows
        stage = fixed_stage(layer.curve, acc_frac, source, modes.rounding, modes.overflow, table)
        values = np.hstack([values, stage(acc)])
    about = {f.name: getattr(network, f.name) for f in fields(Network) if f.name != "layers"}
    return FixedNetwork(layers, **own, **about), saturated, acc


def _build_cascade(network: Network, x: Array, choices: dict[str, Format | int], modes: _Modes) -> _Built:
    """Widen the one format that the cascade shares until none of its values saturates."""
    shared = shared_names(network)
    common = _fitted(choices["input"], x)
    while True:
        fixed, saturated, acc = _build(network, x, choices | dict.fromkeys(shared, common), modes)
        if common == choices["input"] or not any(saturated[name] for name in shared):
            return fixed, saturated, acc
        common = Format(common.bits, common.frac - 1)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A float network's results on some patterns, to fit formats to and to compare with."""

    network: Network
    x: Array  # scaled
    accumulators: Array  # the last layer's
    expected: Array | None

    @classmethod
    def of(cls, network: Network, data: Data) -> "Calibration":
        if isinstance(network, FixedNetwork):
            raise InputError("the network is fixed-point already; this needs its float original")
        dataset = as_dataset(data)
        x = network.encode(dataset.x)
        return cls(network, x, last_accumulators(network, x), expected_decisions(network, dataset))

    @property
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
        table_size: int = 256,
        rounding: str = "half_up",
        overflow: str = "saturate",
    ) -> Quantized:
        network, last = self.network, self.network.last
        choices, modes = (
            _choices(network, bits, formats or {}),
            _Modes(table_size, Rounding.parse(rounding), Overflow.parse(overflow)),
        )
        fixed, saturated, acc = _build_cascade(network, self.x, choices, modes)
        error = fixed.real_outputs(fixed.activate(last, acc)) - self.outputs
        in_float, in_fixed = network.decide(self.accumulators), fixed.decide(acc)
        return Quantized(
            fixed,
            saturated,
            agreement=accuracy(in_fixed, in_float if in_float.size else None),
            float_accuracy=accuracy(in_float, self.expected),
            accuracy=accuracy(in_fixed, self.expected),
            rms_error=float(np.sqrt(np.mean(error**2))),
            max_error=float(np.abs(error).max()),
            accumulators=np.ldexp(acc.astype(np.float64), -fixed.accumulator_frac(last)),
        )


def quantize(
    network: Network,
    data: Data,
    *,
    bits: int = 16,
    formats: Mapping[str, FormatChoice] | None = None,
    table_size: int = 256,
    rounding: str = "half_up",
    overflow: str = "saturate",
) -> Quantized:
    """Convert a float network. Formats not named in `formats` get `bits` bits and never saturate on `data`.

    Labelled data on which the network does no better than chance is refused; give its inputs alone to go on.
    """
    rows = Calibration.of(network, data)
    result = rows.quantize(
        bits=bits, formats=formats, table_size=table_size, rounding=rounding, overflow=overflow
    )
    rows.require_better_than_chance()
    return result
