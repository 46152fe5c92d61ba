"""What all layers share: the weight memory's data and address lines, and the lanes."""

from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.effects import Effect, Masks, bit_masks, sabotage
from stuckat.design.geometry import Geometry
from stuckat.design.memory import Memory
from stuckat.design.site import Address, Index, Part, Shortcut, Signal, Site


class LineSite(Site):
    is_in_a_layer = False

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut:
        return Shortcut.WEIGHTS_REREAD

    def is_active(self, design: Design, place: int, effect: Effect) -> bool:
        return True

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        active = np.array(
            [[self.is_active(design, place, e) for e in effects] for place in places.tolist()], np.bool_
        )
        active = active.reshape(len(places), len(effects))
        return active.astype(np.int64), active


class DataLine(LineSite):
    """One bit of every word in a lane, its own check bits included."""

    name, plural, axes, has_bits = "data-line", "data lines", ("lane",), True
    form = "weights.lane{}"

    def shape(self, design: Design, k: int) -> Index:
        return (design.lanes,)

    def bits(self, design: Design, k: int) -> int:
        return max(registers.bits for registers in design.weight_store.registers)

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        return None if design.weight_store.words.dtype.kind == "i" else "a float network has no data lines"

    def corrupt(
        self, design: Design, k: int, values: Memory, index: Index, effects: Sequence[Effect]
    ) -> None:
        values.data_lines += [(index[0], bit_masks(effect)) for effect in effects]

    def is_active(self, design: Design, place: int, effect: Effect) -> bool:
        words = design.weight_store.words[:, place]
        return bool((sabotage(words, bit_masks(effect)) != words).any())

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.DATA_LINES, 0, index[0])

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        return bit_masks(effect)


class AddressLine(LineSite):
    name, plural, axes, word_effects = "address-line", "address lines", ("line",), ("0", "1")
    form = "weights.address{}"

    def shape(self, design: Design, k: int) -> Index:
        return (max((design.geometry.first_row[-1] - 1).bit_length(), 1),)

    def corrupt(
        self, design: Design, k: int, values: Memory, index: Index, effects: Sequence[Effect]
    ) -> None:
        values.address_lines += [bit_masks(Effect(effect.value, index[0])) for effect in effects]

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.ADDRESS_LINES, 0, index[0])

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        return bit_masks(Effect(effect.value, 0))


class Lane(LineSite):
    """A lane whose products are all zero. Its units keep their biases."""

    name, plural, axes, word_effects = "lane", "lanes", ("lane",), ("0",)
    form = "lane{}"

    def shape(self, design: Design, k: int) -> Index:
        return (design.lanes,)

    def corrupt(
        self, design: Design, k: int, values: Memory, index: Index, effects: Sequence[Effect]
    ) -> None:
        values.dead_lanes.add(index[0])

    def is_active(self, design: Design, place: int, effect: Effect) -> bool:
        return any(place < layer.units for layer in design.network.layers)

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.LANES, 0, index[0])

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        return Masks(-1, 0)
