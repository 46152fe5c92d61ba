"""The usual mistakes of a bring-up, each as the outputs that it would give. A new one is one more generator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.site import Signal
from stuckat.errors import InputError
from stuckat.fixedpoint.rounding import Overflow, Rounding, ScaleRounding, requantize, signed
from stuckat.golden.model import Run, Tap, combine_copies, forward, run_design
from stuckat.networks.fixed import FixedLayer, FixedNetwork
from stuckat.readers.capture import Holds

Outcomes = Iterator[tuple[str, Array]]
Misreading = Callable[[Array, int], Array]
_STEPS = {1: "one fraction bit more", -1: "one fraction bit fewer"}


@dataclass(frozen=True, eq=False)
class Scene:
    """A design, its patterns as scaled reals, and what a capture of it holds."""

    design: Design
    network: FixedNetwork
    scaled: Array
    holds: Holds

    @cached_property
    def x(self) -> Array:
        return self.network.converted(self.scaled)

    @cached_property
    def healthy(self) -> Array:
        return self.outputs(self.x)

    @property
    def layer_sets(self) -> Iterator[tuple[str, Sequence[int]]]:
        """A mistake may be made in one layer, or in all."""
        count = len(self.network.layers)
        yield from ((f"layer {k}", [k]) for k in range(count))
        if count > 1:
            yield "every layer", range(count)

    def seen(self, run: Run) -> Array:
        return np.asarray(getattr(run, self.holds))

    def outputs(self, x: Array, tap: Tap = lambda k, signal, values: values) -> Array:
        return self.seen(
            combine_copies(self.design, [forward(self.network, x, tap)] * self.design.redundancy.copies)
        )

    def with_weights(self, layers: Sequence[int], misread: Misreading) -> Array:
        def tap(k: int, signal: Signal, values: Array) -> Array:
            is_misread = signal is Signal.WEIGHTS and k in layers
            return misread(values, self.network.layers[k].weight_format.bits) if is_misread else values

        return self.outputs(self.x, tap)

    def variant(
        self,
        name: str,
        layers: Sequence[int] = (),
        edit: Callable[[FixedLayer], FixedLayer] = replace,
        **changes: Any,
    ) -> Outcomes:
        """The same raw integers in an edited network, unless no such network can exist."""
        with suppress(InputError):
            edited = [edit(layer) if k in layers else layer for k, layer in enumerate(self.network.layers)]
            design = replace(self.design, network=replace(self.network, layers=edited, **changes))
            yield name, self.seen(run_design(design, self.x))


def _unsigned(words: Array, bits: int) -> Array:
    return words & ((1 << bits) - 1)


def _swapped(words: Array, bits: int, padded: bool = True) -> Array:
    size = -(-bits // 8)
    octets = (((words if padded else _unsigned(words, bits)) >> (8 * n)) & 0xFF for n in range(size))
    return signed(
        sum((octet << (8 * (size - 1 - n)) for n, octet in enumerate(octets)), np.zeros_like(words)), 8 * size
    )


def _everywhere(name: str, misread: Misreading, scene: Scene) -> Outcomes:
    yield f"{name}: the inputs", scene.outputs(misread(scene.x, scene.network.input_format.bits))
    for where, layers in scene.layer_sets:
        yield f"{name}: the weights of {where}", scene.with_weights(layers, misread)


def _output_words(scene: Scene) -> Outcomes:
    """Mistakes in reading the captured words themselves."""
    if scene.holds is not Holds.OUTPUTS:
        return
    words, bits = scene.healthy, scene.network.layers[-1].output_format.bits
    for bus in (bits, *(bus for bus in (8, 16, 32) if bus > bits)):
        yield "signed read as unsigned: the outputs", _unsigned(words, bus)
    for padded in (True, False):
        yield "swapped bytes: the outputs", _swapped(words, bits, padded)
    yield "swapped bytes: the outputs", _unsigned(_swapped(words, bits), -(-bits // 8) * 8)
    sizes = [(34, Overflow.SATURATE), *((bits, overflow) for overflow in Overflow)]
    for (step, more), (size, overflow), rounding in product(_STEPS.items(), sizes, Rounding):
        moved = requantize(words, -step, size, rounding, overflow)
        yield f"binary point off by one: the captured outputs have {more}", moved


def _signs(scene: Scene) -> Outcomes:
    yield from _everywhere("signed read as unsigned", _unsigned, scene)


def _bytes(scene: Scene) -> Outcomes:
    for padded in (True, False):
        yield from _everywhere("swapped bytes", partial(_swapped, padded=padded), scene)


def _modes(scene: Scene) -> Outcomes:
    for rounding in Rounding:
        yield from scene.variant(f"another rounding mode: {rounding}", rounding=rounding)
    for overflow in Overflow:
        yield from scene.variant(f"another overflow mode: {overflow}", overflow=overflow)
    for rounding in Rounding:
        yield from scene.variant(
            f"another rounding mode of the products: {rounding}", product_rounding=rounding
        )
    scaled = [k for k, layer in enumerate(scene.network.layers) if layer.scale]
    for mode in ScaleRounding if scaled else ():
        yield from scene.variant(
            f"another rounding mode after the multiplier: {mode}", scaled, partial(_rounding, mode)
        )
    format = scene.network.input_format
    for how, whole in (("floored", np.floor), ("cut toward zero", np.trunc)):
        inputs = format.raw(whole(scene.scaled / format.step) * format.step)
        yield f"another rounding mode: the inputs were {how}", scene.outputs(inputs)
    if format.zero:
        yield from scene.variant(
            "the inputs' zero point is not subtracted", input_format=replace(format, zero=0)
        )


def _rounding(mode: ScaleRounding, layer: FixedLayer) -> FixedLayer:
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
        yield f"{name}: the inputs were converted with {more}", scene.outputs(moved.raw(scene.scaled))
        yield from scene.variant(f"{name}: the inputs are read with {more}", input_format=moved)
        for what, fields in parts.items():
            for where, layers in scene.layer_sets:
                yield from scene.variant(
                    f"{name}: {more} in the {what} of {where}",
                    layers,
                    partial(_moved, parts=fields, step=step),
                )


def _transposed(scene: Scene) -> Outcomes:
    for where, layers in scene.layer_sets:
        # Stored by columns and read by rows, or the reverse.
        yield f"transposed weights: {where}", scene.with_weights(layers, lambda w, _: w.T.reshape(w.shape))
        yield f"transposed weights: {where}", scene.with_weights(layers, lambda w, _: w.reshape(w.T.shape).T)


MISTAKES: tuple[Callable[[Scene], Outcomes], ...] = (
    _output_words,
    _signs,
    _bytes,
    _modes,
    _binary_point,
    _transposed,
)


def explaining(scene: Scene, capture: Array) -> list[str]:
    """The mistakes that give exactly this capture."""
    outcomes = (outcome for mistake in MISTAKES for outcome in mistake(scene))
    return list(dict.fromkeys(name for name, outputs in outcomes if np.array_equal(outputs, capture)))


def shifts(healthy: Array, capture: Array) -> list[str]:
    """The capture may also have one row more or fewer than there are patterns."""
    found = []
    for how, ours, theirs in (
        ("one row late", healthy, capture[1:]),
        ("one row early", healthy[1:], capture),
    ):
        if (shared := min(len(ours), len(theirs))) and (ours[:shared] == theirs[:shared]).all():
            found.append(f"rows shifted by one: the capture is {how}")
    return found
