"""Memories that were loaded wrongly or not at all, each as a tap on the golden model."""

from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.geometry import from_rows
from stuckat.spec.signals import Signal, Tap
from stuckat.spec.sites.catalog import TABLE
from stuckat.spec.store import Store


def _read(store: Store, k: int, rows: Array, checks: Array) -> Array:
    """Layer k's `[unit, input]`, if its rows hold these words and check bits."""
    if store.row_code:
        rows, _ = store.row_code.decode(rows, checks)
    units, fan_in = store.values[k].shape
    return store.registers[k].values(from_rows(rows, fan_in)[:units])


def reversed_lanes(design: Design, layers: Sequence[int]) -> Tap:
    """Each row of weights was packed from the wrong end. The biases have one lane, and stay."""

    def tap(k: int, signal: Signal, values: Array) -> Array:
        if signal is not Signal.WEIGHTS or k not in layers:
            return values
        store = design.weight_store
        rows = store.rows[store.rows_of(k), ::-1]
        checks = store.row_code.encode(rows) if store.row_code else store.checks[store.rows_of(k)]
        return _read(store, k, rows, checks)

    return tap


def unloaded_words(design: Design, layers: Sequence[int], signals: Sequence[Signal], fill: int) -> Tap:
    """Every cell has the bits of `fill`, which is 0 or -1. So have the check bits, which the decoders then see."""

    def tap(k: int, signal: Signal, values: Array) -> Array:
        if signal not in signals or k not in layers:
            return values
        store = design.weight_store if signal is Signal.WEIGHTS else design.bias_store
        check_bits = store.row_code.check_bits if store.row_code else 0
        rows = np.full_like(store.rows[store.rows_of(k)], fill & ((1 << store.registers[k].bits) - 1))
        checks = np.full(len(rows), fill & ((1 << check_bits) - 1))
        return _read(store, k, rows, checks).reshape(values.shape)

    return tap


def unloaded_tables(design: Design, layers: Sequence[int], fill: int) -> Tap:
    def tap(k: int, signal: Signal, values: Array) -> Array:
        if signal is not Signal.TABLE or k not in layers:
            return values
        return TABLE.words(design, k).registers.values(np.full_like(values, fill))

    return tap
