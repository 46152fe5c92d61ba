"""The usual mistakes of a bring-up, each with the capture that it would give. A new one is one more generator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from stuckat.analysis.bringup.context import CaptureContext
from stuckat.analysis.bringup.misloading import reversed_lanes, unloaded_tables, unloaded_words
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.captures.capture import Holds
from stuckat.spec.fixedpoint.rounding import (
    SCALE_ROUNDINGS,
    SHIFT_ROUNDINGS,
    Overflow,
    Rounding,
    requantize,
    signed,
)
from stuckat.spec.golden import run_design
from stuckat.spec.networks.fixed import FixedLayer
from stuckat.spec.signals import Signal, Tap
from stuckat.spec.words import Effect, with_bad_bit

#: It works out a capture when it is called, or gives None if the design cannot have the mistake.
Predictor = Callable[[], Array | None]
#: From raw integers and their width, the integers that they are taken for.
Misreading = Callable[[Array, int], Array]
_POINT_MOVES = {1: "one fraction bit more", -1: "one fraction bit fewer"}
_WIDER_THAN_ANY_OUTPUT = 34  # bits


class Mistake(NamedTuple):
    name: str
    predict: Predictor


def _layer_sets(context: CaptureContext) -> Iterator[tuple[str, Sequence[int]]]:
    """A mistake may be made in all layers, or in one."""
    count = len(context.network.layers)
    if count > 1:
        yield "every layer", range(count)
    for k in range(count):
        yield f"layer {k}", [k]


def _with_inputs(context: CaptureContext, convert: Callable[..., Array], *arguments: Any) -> Predictor:
    return lambda: context.of_inputs(convert(*arguments))


def _with_tap(context: CaptureContext, tap: Tap) -> Predictor:
    return lambda: context.of_inputs(context.x, tap)


def _with_weights(context: CaptureContext, layers: Sequence[int], misread: Misreading) -> Predictor:
    def tap(k: int, signal: Signal, values: Array) -> Array:
        is_misread = signal is Signal.WEIGHTS and k in layers
        return misread(values, context.network.layers[k].weight_format.bits) if is_misread else values

    return _with_tap(context, tap)


def _with_edits(
    context: CaptureContext,
    layers: Sequence[int] = (),
    edit: Callable[[FixedLayer], FixedLayer] = replace,
    **settings: Any,
) -> Predictor:
    """The same raw integers in an edited network, unless no such network can exist."""

    def predict() -> Array | None:
        with suppress(InputError):
            edited = [edit(layer) if k in layers else layer for k, layer in enumerate(context.network.layers)]
            design = replace(context.design, network=replace(context.network, layers=edited, **settings))
            return context.captured(run_design(design, context.x))
        return None

    return predict


def _unsigned(words: Array, bits: int) -> Array:
    return words & ((1 << bits) - 1)


def _swapped(words: Array, bits: int, sign_extended: bool = True) -> Array:
    """With their bytes in reverse order."""
    size = -(-bits // 8)
    padded = words if sign_extended else _unsigned(words, bits)
    swapped = np.zeros_like(words)
    for byte in range(size):
        swapped = swapped << 8 | (padded >> 8 * byte) & 0xFF
    return signed(swapped, 8 * size)


def _in_inputs_or_weights(context: CaptureContext, name: str, misread: Misreading) -> Iterator[Mistake]:
    input_bits = context.network.input_format.bits
    yield Mistake(f"{name}: the inputs", _with_inputs(context, misread, context.x, input_bits))
    for where, layers in _layer_sets(context):
        yield Mistake(f"{name}: the weights of {where}", _with_weights(context, layers, misread))


def _output_words(context: CaptureContext) -> Iterator[Mistake]:
    """Mistakes in reading the captured words themselves."""
    if context.holds is not Holds.OUTPUTS:
        return
    words = context.fault_free
    bits = context.network.layers[-1].output_format.bits
    for bus in (bits, *(bus for bus in (8, 16, 32) if bus > bits)):
        yield Mistake("signed read as unsigned: the outputs", partial(_unsigned, words, bus))
    for sign_extended in (True, False):
        yield Mistake("swapped bytes: the outputs", partial(_swapped, words, bits, sign_extended))
    yield Mistake("swapped bytes: the outputs", partial(_unsigned, _swapped(words, bits), -(-bits // 8) * 8))
    sizes = [(_WIDER_THAN_ANY_OUTPUT, Overflow.SATURATE), *((bits, overflow) for overflow in Overflow)]
    for (move, how), (size, overflow), rounding in product(_POINT_MOVES.items(), sizes, SHIFT_ROUNDINGS):
        moved = partial(requantize, words, -move, size, rounding, overflow)
        yield Mistake(f"binary point off by one: the captured outputs have {how}", moved)


def _with_stuck_output(context: CaptureContext, effect: Effect, outputs: slice) -> Array:
    words = context.fault_free.copy()
    format = context.network.layers[-1].output_format
    words[:, outputs] = format.of_word(with_bad_bit(format.word(words[:, outputs]), effect))
    return words


def _output_bits(context: CaptureContext) -> Iterator[Mistake]:
    """A stuck bit on the bus that all outputs share, or in one output's own word."""
    if context.holds is not Holds.OUTPUTS:
        return
    last = context.network.layers[-1]
    places = {"every output": slice(None)}
    if last.units > 1:
        places |= {f"output {unit}": slice(unit, unit + 1) for unit in range(last.units)}
    for (where, outputs), bit, value in product(places.items(), range(last.output_format.bits), "01"):
        name = f"stuck output bit: bit {bit} of {where} is {value}"
        yield Mistake(name, partial(_with_stuck_output, context, Effect(value, bit), outputs))


def _loading(context: CaptureContext) -> Iterator[Mistake]:
    design = context.design
    memories = {
        "weights": [Signal.WEIGHTS],
        "biases": [Signal.BIASES],
        "weights and biases": [Signal.WEIGHTS, Signal.BIASES],
    }
    for where, layers in _layer_sets(context):
        name = f"reversed lane order: the weights of {where}"
        yield Mistake(name, _with_tap(context, reversed_lanes(design, layers)))
        for content, fill in (("zeros", 0), ("all ones", -1)):
            for what, signals in memories.items():
                name = f"unloaded memory: {content} in the {what} of {where}"
                yield Mistake(name, _with_tap(context, unloaded_words(design, layers, signals, fill)))
            if any(context.network.layers[k].table for k in layers):
                name = f"unloaded memory: {content} in the table of {where}"
                yield Mistake(name, _with_tap(context, unloaded_tables(design, layers, fill)))


def _signs(context: CaptureContext) -> Iterator[Mistake]:
    yield from _in_inputs_or_weights(context, "signed read as unsigned", _unsigned)


def _byte_order(context: CaptureContext) -> Iterator[Mistake]:
    for sign_extended in (True, False):
        yield from _in_inputs_or_weights(
            context, "swapped bytes", partial(_swapped, sign_extended=sign_extended)
        )


def _with_scale_rounding(rounding: Rounding, layer: FixedLayer) -> FixedLayer:
    return replace(layer, scale=layer.scale and replace(layer.scale, rounding=rounding))


def _modes(context: CaptureContext) -> Iterator[Mistake]:
    for rounding in SHIFT_ROUNDINGS:
        yield Mistake(f"another rounding mode: {rounding}", _with_edits(context, rounding=rounding))
    for overflow in Overflow:
        yield Mistake(f"another overflow mode: {overflow}", _with_edits(context, overflow=overflow))
    for rounding in SHIFT_ROUNDINGS:
        name = f"another rounding mode of the products: {rounding}"
        yield Mistake(name, _with_edits(context, product_rounding=rounding))
    if scaled_layers := [k for k, layer in enumerate(context.network.layers) if layer.scale]:
        for rounding in SCALE_ROUNDINGS:
            name = f"another rounding mode after the multiplier: {rounding}"
            yield Mistake(name, _with_edits(context, scaled_layers, partial(_with_scale_rounding, rounding)))

    format = context.network.input_format

    def rounded_inputs(round_steps: Callable[[Array], Array]) -> Array:
        return format.raw(round_steps(context.scaled / format.step) * format.step)

    for how, round_steps in (("floored", np.floor), ("cut toward zero", np.trunc)):
        name = f"another rounding mode: the inputs were {how}"
        yield Mistake(name, _with_inputs(context, rounded_inputs, round_steps))
    if format.zero:
        name = "the inputs' zero point is not subtracted"
        yield Mistake(name, _with_edits(context, input_format=replace(format, zero=0)))


def _with_moved_point(layer: FixedLayer, fields: Sequence[str], move: int) -> FixedLayer:
    present = {field: value for field in fields if (value := getattr(layer, field))}
    return replace(
        layer, **{field: replace(value, frac=value.frac + move) for field, value in present.items()}
    )


def _binary_point(context: CaptureContext) -> Iterator[Mistake]:
    name = "binary point off by one"
    fields_of = {
        "weights": ["weight_format"],
        "biases": ["bias_format"],
        "outputs": ["output_format"],
        "table": ["table"],
        "accumulators": ["weight_format", "bias_format"],
    }
    format = context.network.input_format
    for move, how in _POINT_MOVES.items():
        moved = replace(format, frac=format.frac + move)
        yield Mistake(
            f"{name}: the inputs were converted with {how}", _with_inputs(context, moved.raw, context.scaled)
        )
        yield Mistake(f"{name}: the inputs are read with {how}", _with_edits(context, input_format=moved))
        for what, fields in fields_of.items():
            edit = partial(_with_moved_point, fields=fields, move=move)
            for where, layers in _layer_sets(context):
                yield Mistake(f"{name}: {how} in the {what} of {where}", _with_edits(context, layers, edit))


def _stored_by_columns(weights: Array, bits: int) -> Array:
    return weights.T.reshape(weights.shape)


def _read_by_columns(weights: Array, bits: int) -> Array:
    return weights.reshape(weights.T.shape).T


def _transposed(context: CaptureContext) -> Iterator[Mistake]:
    for where, layers in _layer_sets(context):
        for misread in (_stored_by_columns, _read_by_columns):
            yield Mistake(f"transposed weights: {where}", _with_weights(context, layers, misread))


def usual_mistakes(context: CaptureContext) -> list[Mistake]:
    """The likeliest first. The list is the same for any rows of one design."""
    generators = (
        _output_words,
        _output_bits,
        _loading,
        _signs,
        _byte_order,
        _modes,
        _binary_point,
        _transposed,
    )
    return [mistake for generator in generators for mistake in generator(context)]
