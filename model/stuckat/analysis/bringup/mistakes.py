"""The usual mistakes of a bring-up, each as the outputs that it would give. A new one is one more generator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from stuckat.analysis.bringup.loading import reversed_lanes, unloaded_tables, unloaded_words
from stuckat.analysis.bringup.scene import Scene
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
from stuckat.spec.sites.values import with_bad_bits
from stuckat.spec.words import Effect

#: What a mistake gives, worked out when it is asked for; None if the design cannot have it.
Prediction = Callable[[], Array | None]
Outcomes = Iterator[tuple[str, Prediction]]
Misreading = Callable[[Array, int], Array]
_STEPS = {1: "one fraction bit more", -1: "one fraction bit fewer"}


def _layer_sets(scene: Scene) -> Iterator[tuple[str, Sequence[int]]]:
    """A mistake may be made in all layers, or in one."""
    count = len(scene.network.layers)
    if count > 1:
        yield "every layer", range(count)
    yield from ((f"layer {k}", [k]) for k in range(count))


def _with_inputs(scene: Scene, convert: Callable[..., Array], *arguments: Any) -> Prediction:
    return lambda: scene.outputs(convert(*arguments))


def _with_weights(scene: Scene, layers: Sequence[int], misread: Misreading) -> Prediction:
    def tap(k: int, signal: Signal, values: Array) -> Array:
        is_misread = signal is Signal.WEIGHTS and k in layers
        return misread(values, scene.network.layers[k].weight_format.bits) if is_misread else values

    return partial(scene.outputs, scene.x, tap)


def _variant(
    scene: Scene,
    layers: Sequence[int] = (),
    edit: Callable[[FixedLayer], FixedLayer] = replace,
    **changes: Any,
) -> Prediction:
    """The same raw integers in an edited network, unless no such network can exist."""

    def predict() -> Array | None:
        with suppress(InputError):
            edited = [edit(layer) if k in layers else layer for k, layer in enumerate(scene.network.layers)]
            design = replace(scene.design, network=replace(scene.network, layers=edited, **changes))
            return scene.seen(run_design(design, scene.x))
        return None

    return predict


def _unsigned(words: Array, bits: int) -> Array:
    return words & ((1 << bits) - 1)


def _swapped(words: Array, bits: int, padded: bool = True) -> Array:
    size = -(-bits // 8)
    octets = (((words if padded else _unsigned(words, bits)) >> (8 * n)) & 0xFF for n in range(size))
    return signed(
        sum((octet << (8 * (size - 1 - n)) for n, octet in enumerate(octets)), np.zeros_like(words)), 8 * size
    )


def _everywhere(name: str, misread: Misreading, scene: Scene) -> Outcomes:
    yield f"{name}: the inputs", _with_inputs(scene, misread, scene.x, scene.network.input_format.bits)
    for where, layers in _layer_sets(scene):
        yield f"{name}: the weights of {where}", _with_weights(scene, layers, misread)


def _output_words(scene: Scene) -> Outcomes:
    """Mistakes in reading the captured words themselves."""
    if scene.holds is not Holds.OUTPUTS:
        return
    words, bits = scene.healthy, scene.network.layers[-1].output_format.bits
    for bus in (bits, *(bus for bus in (8, 16, 32) if bus > bits)):
        yield "signed read as unsigned: the outputs", partial(_unsigned, words, bus)
    for padded in (True, False):
        yield "swapped bytes: the outputs", partial(_swapped, words, bits, padded)
    yield "swapped bytes: the outputs", partial(_unsigned, _swapped(words, bits), -(-bits // 8) * 8)
    sizes = [(34, Overflow.SATURATE), *((bits, overflow) for overflow in Overflow)]
    for (step, more), (size, overflow), rounding in product(_STEPS.items(), sizes, SHIFT_ROUNDINGS):
        moved = partial(requantize, words, -step, size, rounding, overflow)
        yield f"binary point off by one: the captured outputs have {more}", moved


def _signs(scene: Scene) -> Outcomes:
    yield from _everywhere("signed read as unsigned", _unsigned, scene)


def _bytes(scene: Scene) -> Outcomes:
    for padded in (True, False):
        yield from _everywhere("swapped bytes", partial(_swapped, padded=padded), scene)


def _modes(scene: Scene) -> Outcomes:
    for rounding in SHIFT_ROUNDINGS:
        yield f"another rounding mode: {rounding}", _variant(scene, rounding=rounding)
    for overflow in Overflow:
        yield f"another overflow mode: {overflow}", _variant(scene, overflow=overflow)
    for rounding in SHIFT_ROUNDINGS:
        yield f"another rounding mode of the products: {rounding}", _variant(scene, product_rounding=rounding)
    scaled = [k for k, layer in enumerate(scene.network.layers) if layer.scale]
    for mode in SCALE_ROUNDINGS if scaled else ():
        yield (
            f"another rounding mode after the multiplier: {mode}",
            _variant(scene, scaled, partial(_rounding, mode)),
        )
    format = scene.network.input_format

    def cut(whole: Callable[[Array], Array]) -> Array:
        return format.raw(whole(scene.scaled / format.step) * format.step)

    for how, whole in (("floored", np.floor), ("cut toward zero", np.trunc)):
        yield f"another rounding mode: the inputs were {how}", _with_inputs(scene, cut, whole)
    if format.zero:
        yield (
            "the inputs' zero point is not subtracted",
            _variant(scene, input_format=replace(format, zero=0)),
        )


def _rounding(mode: Rounding, layer: FixedLayer) -> FixedLayer:
    return replace(layer, scale=layer.scale and replace(layer.scale, rounding=mode))


def _moved(layer: FixedLayer, parts: Sequence[str], step: int) -> FixedLayer:
    held = {part: value for part in parts if (value := getattr(layer, part))}
    return replace(layer, **{part: replace(value, frac=value.frac + step) for part, value in held.items()})


def _binary_point(scene: Scene) -> Outcomes:
    name, network = "binary point off by one", scene.network
    parts = {
        "weights": ["weight_format"],
        "biases": ["bias_format"],
        "outputs": ["output_format"],
        "table": ["table"],
    }
    parts["accumulators"] = ["weight_format", "bias_format"]
    for step, more in _STEPS.items():
        moved = replace(network.input_format, frac=network.input_format.frac + step)
        yield (
            f"{name}: the inputs were converted with {more}",
            _with_inputs(scene, moved.raw, scene.scaled),
        )
        yield f"{name}: the inputs are read with {more}", _variant(scene, input_format=moved)
        for what, fields in parts.items():
            for where, layers in _layer_sets(scene):
                yield (
                    f"{name}: {more} in the {what} of {where}",
                    _variant(
                        scene,
                        layers,
                        partial(_moved, parts=fields, step=step),
                    ),
                )


def _transposed(scene: Scene) -> Outcomes:
    for where, layers in _layer_sets(scene):
        # Stored by columns and read by rows, or the reverse.
        yield f"transposed weights: {where}", _with_weights(scene, layers, lambda w, _: w.T.reshape(w.shape))
        yield (
            f"transposed weights: {where}",
            _with_weights(scene, layers, lambda w, _: w.reshape(w.T.shape).T),
        )


def _stuck_output(scene: Scene, effect: Effect, outputs: slice) -> Array:
    words = scene.healthy.copy()
    words[:, outputs] = with_bad_bits(scene.network.layers[-1].output_format, words[:, outputs], [effect])
    return words


def _output_bits(scene: Scene) -> Outcomes:
    """On the bus that all outputs share, or in one output's own word."""
    if scene.holds is not Holds.OUTPUTS:
        return
    last, places = scene.network.layers[-1], {"every output": slice(None)}
    places |= {f"output {n}": slice(n, n + 1) for n in range(last.units) if last.units > 1}
    for (where, outputs), bit, value in product(places.items(), range(last.output_format.bits), "01"):
        name = f"stuck output bit: bit {bit} of {where} is {value}"
        yield name, partial(_stuck_output, scene, Effect(value, bit), outputs)


def _loading(scene: Scene) -> Outcomes:
    def loaded(tap: Callable[..., Tap], *arguments: Any) -> Prediction:
        return lambda: scene.outputs(scene.x, tap(scene.design, *arguments))

    memories = {"weights": [Signal.WEIGHTS], "biases": [Signal.BIASES]}
    memories["weights and biases"] = [Signal.WEIGHTS, Signal.BIASES]
    for where, layers in _layer_sets(scene):
        yield f"reversed lane order: the weights of {where}", loaded(reversed_lanes, layers)
        for ones, content in enumerate(("zeros", "all ones")):
            for what, signals in memories.items():
                name = f"unloaded memory: {content} in the {what} of {where}"
                yield name, loaded(unloaded_words, layers, signals, ones)
            if any(scene.network.layers[k].table for k in layers):
                name = f"unloaded memory: {content} in the table of {where}"
                yield name, loaded(unloaded_tables, layers, ones)


MISTAKES: tuple[Callable[[Scene], Outcomes], ...] = (
    _output_words,
    _output_bits,
    _loading,
    _signs,
    _bytes,
    _modes,
    _binary_point,
    _transposed,
)
