"""The stored inputs and outputs, and the tables and thresholds that give the outputs."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import AccumulatorFormat, Encoding, Format
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.signals import Signal
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.words import Effect, with_bad_bit


def with_bad_bits(format: Format, raw: Array, effects: Sequence[Effect]) -> Array:
    """Raw integers, as they are read from words of that format with these faults."""
    word = format.word(raw)
    for effect in effects:
        word = with_bad_bit(word, effect)
    return format.of_word(word)


class NodeSite(Site):
    """What a unit passes on: a hidden unit's stored output or, as decisions read those, an output unit's accumulator.

    It is stuck at zero, at one, or at the `top` of its register; or a bit of a stored output is stuck.
    """

    name = "node"
    plural = "units' outputs"
    word_effects = ("0", "1", "top")
    has_bits = True

    def shape(self, design: Design, k: int) -> Index:
        return (design.network.layers[k].units,)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.ACCUMULATORS if k == design.network.last else Signal.OUTPUTS

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        (unit,) = index
        for effect in effects:
            if effect.bit is None:
                values[:, unit] = self.level(design, k, effect)
            else:
                values[:, unit] = with_bad_bits(
                    design.fixed.layers[k].output_format, values[:, unit], [effect]
                )

    def level(self, design: Design, k: int, effect: Effect) -> int | float:
        """The value of a node that is stuck as a whole."""
        network = design.network
        curve = network.layers[k].curve
        is_one = effect.value == "1"
        real = curve.stuck_input(is_one) if k == network.last else curve.stuck_output(is_one)
        if not isinstance(network, FixedNetwork):
            return real
        if k == network.last:
            low, high = network.accumulator_range(k)
            if effect.value == "top":
                return high
            return max(low, min(round(real / network.accumulator_step(k)), high))
        format = network.layers[k].output_format
        if effect.value == "top":
            return format.word_range[1]
        if format.encoding is Encoding.BIPOLAR:
            return format.max if is_one else format.min
        return int(format.raw(real))

    def bits(self, design: Design, k: int) -> int:
        network = design.network
        if isinstance(network, FixedNetwork) and k < network.last:
            return network.layers[k].output_format.bits
        return 0

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        needs_register = effect.bit is not None or effect.value == "top"
        if needs_register and not isinstance(design.network, FixedNetwork):
            return "a float network's outputs have no register; quantize it first"
        if effect.bit is not None and k == design.network.last:
            return "the last layer's outputs are not stored"
        return None


class InputSite(Site):
    """The word in which a copy keeps one input."""

    name = "input"
    plural = "stored inputs"
    axes = ("input",)
    has_bits = True

    def shape(self, design: Design, k: int) -> Index:
        has_any = k == 0 and isinstance(design.network, FixedNetwork)
        return (design.network.inputs if has_any else 0,)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.PATTERN

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        (input_,) = index
        values[:, input_] = with_bad_bits(design.fixed.input_format, values[:, input_], effects)

    def bits(self, design: Design, k: int) -> int:
        return design.fixed.input_format.bits


class StageSite(Site):
    """The words that a layer's output stage keeps in a memory."""

    has_bits = True

    @abstractmethod
    def values(self, layer: FixedLayer) -> Array | None:
        """As the network has them; None if the layer has none."""

    @abstractmethod
    def format(self, design: Design, k: int) -> Format: ...

    def stored(self, design: Design, k: int) -> Array:
        """As the memory holds them."""
        values = self.values(design.fixed.layers[k])
        assert values is not None
        return values

    def shape(self, design: Design, k: int) -> Index:
        layer = design.network.layers[k]
        values = self.values(layer) if isinstance(layer, FixedLayer) else None
        return (0,) * len(self.axes) if values is None else values.shape

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.STAGE

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        values[index] = with_bad_bits(self.format(design, k), self.stored(design, k)[index], effects)

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        value = self.stored(design, k)[index]
        return bool(with_bad_bits(self.format(design, k), value, [effect]) != value)

    def bits(self, design: Design, k: int) -> int:
        return self.format(design, k).bits


class TableSite(StageSite):
    name = "table"
    plural = "activation tables"
    axes = ("entry",)

    def values(self, layer: FixedLayer) -> Array | None:
        return layer.table.values if layer.table else None

    def format(self, design: Design, k: int) -> Format:
        return design.fixed.layers[k].output_format


class ThresholdSite(StageSite):
    """A threshold has one bit more than its layer's accumulator, and is cut back to just past that one's range."""

    name = "threshold"
    plural = "thresholds"
    axes = ("unit", "step")

    def values(self, layer: FixedLayer) -> Array | None:
        return layer.thresholds.values if layer.thresholds else None

    def format(self, design: Design, k: int) -> Format:
        return AccumulatorFormat(min(design.fixed.accumulator_bits(k) + 1, AccumulatorFormat.widest), 0)

    def stored(self, design: Design, k: int) -> Array:
        low, high = design.fixed.accumulator_range(k)
        return np.asarray(np.clip(super().stored(design, k), low, high + 1))
