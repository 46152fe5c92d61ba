"""The stored inputs, and the units' outputs."""

from collections.abc import Sequence

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.codes import Flags
from stuckat.spec.signals import Signal
from stuckat.spec.sites.guarded import GuardedSite
from stuckat.spec.sites.site import Index
from stuckat.spec.words import Effect


class ValueSite(GuardedSite):
    """A word of the value memory, which each inference writes and then reads."""

    def corrupt(
        self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]
    ) -> Flags:
        (column,) = index
        values[:, column], flags = self.words(design, k).read(values[:, column], effects)
        return flags[:, None]


class InputSite(ValueSite):
    name = "input"
    plural = "stored inputs"
    axes = ("input",)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.PATTERN


class NodeSite(ValueSite):
    """What a unit passes on: a hidden unit's output or, as decisions read those, an output unit's accumulator.

    It is stuck at zero, at one, or at the `top` of its register; or a bit is stuck where a hidden output is stored.
    """

    name = "node"
    plural = "units' outputs"
    word_effects = ("0", "1", "top")

    def shape(self, design: Design, k: int) -> Index:
        return (design.network.layers[k].units,)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.ACCUMULATORS if k == design.network.last else Signal.OUTPUTS

    def bit_signal(self, design: Design, k: int) -> Signal:
        return Signal.STORED

    def corrupt(
        self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]
    ) -> Flags:
        """The effects are all of bits, or all of the whole word."""
        if effects[0].bit is not None:
            return super().corrupt(design, k, values, index, effects)
        (unit,) = index
        values[:, unit] = self.level(design, k, effects[-1])
        return 0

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

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        needs_register = effect.bit is not None or effect.value == "top"
        if needs_register and not isinstance(design.network, FixedNetwork):
            return "a float network's outputs have no register; quantize it first"
        if effect.bit is not None and k == design.network.last:
            return "the last layer's outputs are not stored"
        return None
