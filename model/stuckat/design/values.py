"""The stored inputs and outputs, and the tables and thresholds that give the outputs."""

from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.effects import Effect, Masks, bit_masks, sabotage
from stuckat.design.geometry import Geometry
from stuckat.design.site import Address, Index, Part, Shortcut, Signal, Site
from stuckat.fixedpoint.formats import AccumulatorFormat, Encoding, Format
from stuckat.fixedpoint.stages import Lookup, Thresholding
from stuckat.networks.fixed import FixedNetwork


def with_bad_bits(format: Format, raw: Array, effects: Sequence[Effect]) -> Array:
    word = format.word(raw)
    for effect in effects:
        word = sabotage(word, bit_masks(effect))
    return format.of_word(word)


def _raw_masks(format: Format, effect: Effect) -> Masks:
    """A bad bit of a word, for a saboteur that sees its raw integer with the sign extended."""
    clear, flip, _ = bit_masks(effect)
    if format.encoding is Encoding.BIPOLAR:  # -1 and +1 differ in all bits but the lowest
        return Masks(-2 * clear, -2 * (clear ^ flip))
    is_sign = format.encoding is Encoding.SIGNED and effect.bit == format.bits - 1
    return Masks(-clear, -flip) if is_sign else Masks(clear, flip)


class NodeSite(Site):
    """What a unit passes on: a hidden unit's stored output or, as decisions read those, an output unit's accumulator.

    It is held at zero, at one, or at the `top` of its register; or a bit of a stored output is.
    """

    name, plural, word_effects, has_bits = "node", "units' outputs", ("0", "1", "top"), True

    def shape(self, design: Design, k: int) -> Index:
        return (design.network.layers[k].units,)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.ACCUMULATORS if k == design.network.last else Signal.OUTPUTS

    def bits(self, design: Design, k: int) -> int:
        network = design.network
        return (
            network.layers[k].output_format.bits
            if isinstance(network, FixedNetwork) and k < network.last
            else 0
        )

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        if not isinstance(design.network, FixedNetwork) and (effect.bit is not None or effect.value == "top"):
            return "a float network's outputs have no register; quantize it first"
        if effect.bit is not None and k == design.network.last:
            return "the last layer's outputs are not stored"
        return None

    def level(self, design: Design, k: int, effect: Effect) -> int | float:
        network, curve, one = design.network, design.network.layers[k].curve, effect.value == "1"
        level = curve.stuck_input(one) if k == network.last else curve.stuck_output(one)
        if not isinstance(network, FixedNetwork):
            return level
        if k == network.last:
            low, high = network.accumulator_range(k)
            return (
                high
                if effect.value == "top"
                else max(low, min(round(level / network.accumulator_step(k)), high))
            )
        format = network.layers[k].output_format
        if effect.value == "top":
            return format.word_range[1]
        if format.encoding is Encoding.BIPOLAR:
            return format.max if one else format.min
        return int(format.raw(level))

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        for effect in effects:
            if effect.bit is None:
                values[:, index[0]] = self.level(design, k, effect)
            else:
                values[:, index[0]] = with_bad_bits(
                    design.fixed.layers[k].output_format, values[:, index[0]], [effect]
                )

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.UNIT_HELD if effects[0].bit is None else Shortcut.BIT_HELD

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        levels = np.tile([self.level(design, k, effect) for effect in effects], (len(places), 1))
        return levels, np.ones(levels.shape, np.bool_)

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.NODES, *geometry.of_unit(k, *index))

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        if effect.bit is not None:
            return _raw_masks(design.fixed.layers[k].output_format, effect)
        return Masks(-1, int(self.level(design, k, effect)))


class InputSite(Site):
    """The word in which a copy keeps one input."""

    name, plural, axes, has_bits = "input", "stored inputs", ("input",), True

    def shape(self, design: Design, k: int) -> Index:
        return (design.network.inputs if k == 0 and isinstance(design.network, FixedNetwork) else 0,)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.PATTERN

    def bits(self, design: Design, k: int) -> int:
        return design.fixed.input_format.bits

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        values[:, index[0]] = with_bad_bits(design.fixed.input_format, values[:, index[0]], effects)

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.BIT_HELD

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.INPUTS, index[0], 0)

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        format = design.fixed.input_format
        return _raw_masks(format, effect) if format.encoding is Encoding.SIGNED else bit_masks(effect)


class StageSite(Site):
    """The words of a layer's output stage, if that is a `stage`."""

    stage: type[Lookup | Thresholding]
    has_bits = True

    def format(self, design: Design, k: int) -> Format:
        return design.fixed.layers[k].output_format

    def held(self, design: Design, k: int, words: Array) -> Array:
        """As the memory holds them."""
        return words

    def shape(self, design: Design, k: int) -> Index:
        stage = design.network.stages[k]
        return stage.words.shape if isinstance(stage, self.stage) else (0,) * len(self.axes)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.STAGE

    def bits(self, design: Design, k: int) -> int:
        return self.format(design, k).bits

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        values[index] = with_bad_bits(self.format(design, k), self.held(design, k, values[index]), effects)

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        return _raw_masks(self.format(design, k), effect)

    def _before_and_after(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        stage = design.network.stages[k]
        assert isinstance(stage, self.stage)
        before = self.held(design, k, stage.words.reshape(-1)[places])
        return before[:, None], np.column_stack(
            [with_bad_bits(self.format(design, k), before, [e]) for e in effects]
        )


class TableSite(StageSite):
    name, plural, axes, stage = "table", "activation tables", ("entry",), Lookup

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.ENTRY_MOVES

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        before, after = self._before_and_after(design, k, places, effects)
        return after - before, after != before

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        """Hidden layers' entries are numbered in turn, even where they share a ROM's rows."""
        if k == geometry.network.last:
            return Address(Part.OUTPUT_STAGE, index[0], 0)
        earlier = sum(
            len(stage.entries) for stage in geometry.network.stages[:k] if isinstance(stage, Lookup)
        )
        return Address(Part.TABLES, earlier + index[0], 0)


class ThresholdSite(StageSite):
    """A threshold has one bit more than its layer's accumulator, and is cut back to just past that one's range."""

    name, plural, axes, stage = "threshold", "thresholds", ("unit", "step"), Thresholding

    def format(self, design: Design, k: int) -> Format:
        return AccumulatorFormat(min(design.fixed.accumulator_bits(k) + 1, AccumulatorFormat.widest), 0)

    def held(self, design: Design, k: int, words: Array) -> Array:
        low, high = design.fixed.accumulator_range(k)
        return np.asarray(np.clip(words, low, high + 1))

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.THRESHOLD_MOVES

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        before, after = self._before_and_after(design, k, places, effects)
        return after, after != before

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        if k == geometry.network.last:
            return Address(Part.OUTPUT_STAGE, *index)
        return Address(Part.THRESHOLDS, geometry.of_unit(k, index[0])[0], index[1])
