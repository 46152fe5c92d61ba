"""The cells of the weight and bias memories. A fault changes what is read, and never what is stored."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.effects import Effect, Masks, bit_masks, sabotage
from stuckat.design.geometry import Geometry
from stuckat.design.memory import Memory, Store
from stuckat.design.registers import FixedRegisters, Registers
from stuckat.design.site import Address, Index, Part, Shortcut, Signal, Site
from stuckat.fixedpoint.formats import Format
from stuckat.networks.fixed import FixedLayer


class RegisterSite(Site):
    word_effects = ("0", "+W", "-W", "neg")
    has_bits = True

    @abstractmethod
    def store(self, design: Design) -> Store: ...

    @abstractmethod
    def stored(self, design: Design, k: int) -> Array: ...

    @abstractmethod
    def format(self, layer: FixedLayer) -> Format: ...

    def registers(self, design: Design, k: int) -> Registers:
        return self.store(design).registers[k]

    def shape(self, design: Design, k: int) -> Index:
        return self.stored(design, k).shape if self.bits(design, k) else (0,)

    def uses_lanes(self, design: Design) -> bool:
        return self.store(design).row_code is not None

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        return self.registers(design, k).refusal(effect)

    def bits(self, design: Design, k: int) -> int:
        return self.registers(design, k).bits

    def corrupt(
        self, design: Design, k: int, values: Memory, index: Index, effects: Sequence[Effect]
    ) -> None:
        place = values.store.place(k, *index)
        values.words[place] = self.registers(design, k).corrupted(values.words[place], effects)

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        """A fault is active if it changes the word that leaves the memory."""
        store, registers = self.store(design), self.registers(design, k)
        stored = self.stored(design, k).reshape(-1)[places]
        clean = registers.encode(stored)
        words = registers.each_corrupted(clean, effects)
        active = words != clean[:, None]
        if self.shortcut(design, k, effects) is Shortcut.WEIGHTS_REREAD:
            return active.astype(np.int64), active
        if store.row_code:
            own = (places // store.values[k].shape[1] % store.lanes)[:, None]
            lanes, bits, _ = store.row_code.mend(store.row_code.share(own, words ^ clean[:, None]))
            assert not bits[lanes != own].any(), "one bad bit made the decoder change another word"
            words = words ^ bits
        return registers.value(words) - stored[:, None], active

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        registers = self.registers(design, k)
        assert isinstance(registers, FixedRegisters)
        return registers.masks(effect)


class WeightSite(RegisterSite):
    name, plural, axes = "weight", "weights", ("unit", "input")

    def store(self, design: Design) -> Store:
        return design.weight_store

    def stored(self, design: Design, k: int) -> Array:
        return design.network.layers[k].weights

    def format(self, layer: FixedLayer) -> Format:
        return layer.weight_format

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        """Several bad bits can make a row's code change another word."""
        spreads = design.redundancy.ecc_row and effects[0].bit is None
        return Shortcut.WEIGHTS_REREAD if spreads else Shortcut.WEIGHT_MOVES

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.WEIGHTS, *geometry.of_weight(k, *index))


class BiasSite(RegisterSite):
    name, plural = "bias", "biases"

    def store(self, design: Design) -> Store:
        return design.bias_store

    def stored(self, design: Design, k: int) -> Array:
        return design.network.layers[k].bias

    def format(self, layer: FixedLayer) -> Format:
        return layer.bias_format

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.BIASES

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.BIAS_MOVES

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.BIASES, *geometry.of_unit(k, *index))


class CheckSite(Site):
    """Under row ECC, the check bits of each row of weights. Pass n works on the units from n times the lanes on."""

    name, plural, axes, has_bits = "check", "rows' check bits", ("pass", "input"), True

    def shape(self, design: Design, k: int) -> Index:
        return design.geometry.passes(k) * design.redundancy.ecc_row, design.network.layers[k].fan_in

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS

    def bits(self, design: Design, k: int) -> int:
        code = design.weight_store.row_code
        return code.check_bits if code else 0

    def uses_lanes(self, design: Design) -> bool:
        return True

    def corrupt(
        self, design: Design, k: int, values: Memory, index: Index, effects: Sequence[Effect]
    ) -> None:
        row, _ = values.store.place(k, index[0] * design.lanes, index[1])
        for effect in effects:
            values.checks[row] = sabotage(values.checks[row], bit_masks(effect))

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.WEIGHTS_REREAD

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        store = design.weight_store
        assert store.row_code is not None
        checks = store.checks[store.first_row[k] + places]
        syndromes = np.column_stack([sabotage(checks, bit_masks(effect)) ^ checks for effect in effects])
        return store.row_code.mend(syndromes)[1], syndromes != 0

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.CHECKS, *geometry.of_weight(k, index[0] * geometry.lanes, index[1]))

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        return bit_masks(effect)
