"""The rows of the ROMs that hold zero points, scales and thresholds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.rtl.layout import Layout
from stuckat.spec.geometry import as_rows
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.sites.catalog import THRESHOLD

_SHIFT_BITS = 6
_FIRST_SHIFT = 31  # of a double rounding


class ScaleWidths(NamedTuple):
    """The widths in hdl/stuckat_scale.v, which all layers share. They are 0 without a scale."""

    multiplier: int = 0
    offset: int = 0
    total: int = 0


def _signed_bits(values: Array) -> int:
    return max(int(values.max()), ~int(values.min())).bit_length() + 1


def scale_widths(network: FixedNetwork) -> ScaleWidths:
    widths = [ScaleWidths()]
    for k, layer in enumerate(network.layers):
        if scale := layer.scale:
            multiplier, offset, shift = (
                int(np.abs(values).max()) for values in (scale.multiplier, scale.offset, scale.shift)
            )
            nudge = (1 << shift) // 2
            if shift > _FIRST_SHIFT:
                nudge += (1 << _FIRST_SHIFT) // 2
            total = (network.accumulator_bound(k) * multiplier + offset + nudge).bit_length() + 1
            widths.append(ScaleWidths(_signed_bits(scale.multiplier), _signed_bits(scale.offset), total))
    return ScaleWidths(*map(max, zip(*widths, strict=True)))


def pack_fields(fields: Iterable[int], widths: Iterable[int]) -> int:
    """Into one word, the first field lowest."""
    word = start = 0
    for value, bits in zip(fields, widths, strict=True):
        word |= (value & ((1 << bits) - 1)) << start
        start += bits
    return word


def scale_rows(layout: Layout, layer_numbers: range) -> tuple[list[int], int]:
    """A row for each unit of these layers, and the rows' width."""
    multiplier_bits, offset_bits, _ = scale_widths(layout.network)
    widths = (multiplier_bits, _SHIFT_BITS, offset_bits)
    rows = []
    for k in layer_numbers:
        layer = layout.network.layers[k]
        fields = np.zeros((len(widths), layer.units), np.int64)
        if scale := layer.scale:
            fields[0], fields[1], fields[2] = scale.multiplier, scale.shift, scale.offset
        rows += [pack_fields(unit, widths) for unit in fields.T.tolist()]
    return rows, sum(widths)


def threshold_rows(layout: Layout, layer_numbers: range) -> tuple[list[int], int]:
    """A row for each unit of these layers, and the rows' width. Short rows are padded with unreachable thresholds."""
    layers = [layout.network.layers[k] for k in layer_numbers]
    unreachable = 1 << (layout.acc_bits - 1)
    most_steps = max(layer.thresholds.values.shape[1] for layer in layers if layer.thresholds)
    widths = [layout.acc_bits + 1] * most_steps + [1]  # the top bit tells whether the output falls
    rows = []
    for k, layer in zip(layer_numbers, layers, strict=True):
        fields = np.full((layer.units, len(widths)), unreachable)
        if layer.thresholds:
            # Unreachable thresholds all act alike, until a bit of one is faulty.
            values = THRESHOLD.stored(layout.design, k) if layout.all_sites else layer.thresholds.values
            fields[:, : values.shape[1]] = np.clip(values, -unreachable, unreachable)
            fields[:, -1] = layer.thresholds.falling
        rows += [pack_fields(unit, widths) for unit in fields.tolist()]
    return rows, sum(widths)


def zero_rows(layout: Layout) -> Array:
    """The weights' zero points, as `[pass, lane]`."""
    zeros = (-layer.centred(np.zeros((layer.units, 1), np.int64)) for layer in layout.network.layers)
    return np.vstack([as_rows(column, layout.lanes) for column in zeros])
