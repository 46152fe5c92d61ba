"""The cells of the weight and bias memories. A fault changes what is read, and never what is stored."""

from abc import abstractmethod
from collections.abc import Sequence

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedLayer
from stuckat.spec.signals import Signal
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.store import FaultyStore, Store
from stuckat.spec.words import Effect, Registers, with_bad_bit


class RegisterSite(Site):
    """A weight or a bias."""

    word_effects = ("0", "+W", "-W", "neg")
    has_bits = True

    @abstractmethod
    def store(self, design: Design) -> Store: ...

    @abstractmethod
    def stored(self, design: Design, k: int) -> Array:
        """Layer k's values without a fault."""

    @abstractmethod
    def format(self, layer: FixedLayer) -> Format: ...

    def registers(self, design: Design, k: int) -> Registers:
        return self.store(design).registers[k]

    def faulty_words(self, design: Design, k: int, words: Array, effects: Sequence[Effect]) -> Array:
        """What is read from registers of layer k that hold these words, and have all these faults."""
        registers = self.registers(design, k)
        for effect in effects:
            if effect.bit is not None:
                words = registers.with_bad_bit(words, effect)
            elif effect.value == "neg":
                words = registers.negated(words)
            else:
                words = registers.stuck_at(words, design.stuck_value(effect))
        return words

    def corrupt(
        self, design: Design, k: int, values: FaultyStore, index: Index, effects: Sequence[Effect]
    ) -> None:
        words = values.words[k]
        words[index] = self.faulty_words(design, k, words[index], effects)

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        word = self.store(design).words[k][index]
        return bool(self.faulty_words(design, k, word, [effect]) != word)

    def shape(self, design: Design, k: int) -> Index:
        return self.stored(design, k).shape if self.bits(design, k) else (0,)

    def bits(self, design: Design, k: int) -> int:
        return self.registers(design, k).bits

    def uses_lanes(self, design: Design) -> bool:
        return self.store(design).row_code is not None

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        return self.registers(design, k).refusal(effect)


class WeightSite(RegisterSite):
    name = "weight"
    plural = "weights"
    axes = ("unit", "input")

    def store(self, design: Design) -> Store:
        return design.weight_store

    def stored(self, design: Design, k: int) -> Array:
        return design.network.layers[k].weights

    def format(self, layer: FixedLayer) -> Format:
        return layer.weight_format

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS


class BiasSite(RegisterSite):
    name = "bias"
    plural = "biases"

    def store(self, design: Design) -> Store:
        return design.bias_store

    def stored(self, design: Design, k: int) -> Array:
        return design.network.layers[k].bias

    def format(self, layer: FixedLayer) -> Format:
        return layer.bias_format

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.BIASES


class CheckSite(Site):
    """Under row ECC, the check bits of each row of weights. Pass n works on the units from n times the lanes on."""

    name = "check"
    plural = "rows' check bits"
    axes = ("pass", "input")
    has_bits = True

    def row(self, design: Design, k: int, index: Index) -> int:
        pass_, input_ = index
        row, _ = design.geometry.of_weight(k, pass_ * design.lanes, input_)
        return row

    def shape(self, design: Design, k: int) -> Index:
        passes = design.geometry.passes(k) if design.redundancy.ecc_row else 0
        return passes, design.network.layers[k].fan_in

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS

    def corrupt(
        self, design: Design, k: int, values: FaultyStore, index: Index, effects: Sequence[Effect]
    ) -> None:
        row = self.row(design, k, index)
        for effect in effects:
            values.checks[row] = with_bad_bit(values.checks[row], effect)

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        checks = design.weight_store.checks[self.row(design, k, index)]
        return bool(with_bad_bit(checks, effect) != checks)

    def bits(self, design: Design, k: int) -> int:
        code = design.weight_store.row_code
        return code.check_bits if code else 0

    def uses_lanes(self, design: Design) -> bool:
        return True
