"""Memories that were loaded wrongly or not at all, each as a tap on the golden model."""

from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.memory import Store
from stuckat.design.site import Signal
from stuckat.golden.model import Tap


def _rows(store: Store, k: int) -> Array:
    return np.arange(store.first_row[k], store.first_row[k + 1])


def _read(store: Store, k: int, words: Array, checks: Array, like: Array) -> Array:
    """Layer k's values, if its rows hold these words and check bits."""
    values = like.copy()
    for _, units, inputs, read in store.decode(_rows(store, k), words, checks)[0]:
        values.reshape(len(values), -1)[units, inputs] = read
    return values


def reversed_lanes(design: Design, layers: Sequence[int]) -> Tap:
    """Each row of weights was packed from the wrong end. The biases have one lane, and stay."""

    def tap(k: int, signal: Signal, values: Array) -> Array:
        if signal is not Signal.WEIGHTS or k not in layers:
            return values
        store = design.weight_store
        words, checks = store.words[_rows(store, k), ::-1], store.checks[_rows(store, k)]
        return _read(store, k, words, store.row_code.encode(words) if store.row_code else checks, values)

    return tap


def unloaded_words(design: Design, layers: Sequence[int], signals: Sequence[Signal], ones: bool) -> Tap:
    """Every cell is 0, or 1. So are the check bits, which the decoders then see."""

    def tap(k: int, signal: Signal, values: Array) -> Array:
        if signal not in signals or k not in layers:
            return values
        store = design.weight_store if signal is Signal.WEIGHTS else design.bias_store
        rows, check_bits = len(_rows(store, k)), store.row_code.check_bits if store.row_code else 0
        words = np.full((rows, store.lanes), ones * ((1 << store.registers[k].bits) - 1))
        return _read(store, k, words, np.full(rows, ones * ((1 << check_bits) - 1)), values)

    return tap


def unloaded_tables(design: Design, layers: Sequence[int], ones: bool) -> Tap:
    def tap(k: int, signal: Signal, values: Array) -> Array:
        layer = design.fixed.layers[k]
        is_unloaded = signal is Signal.STAGE and k in layers and layer.table
        return layer.output_format.of_word(np.full_like(values, -ones)) if is_unloaded else values

    return tap
