"""What all layers share: the weight memory's data and address lines, and the lanes."""

from collections.abc import Sequence

from stuckat.spec.design import Design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.signals import Signal
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.store import FaultyStore
from stuckat.spec.words import Effect, with_bad_bit


class LineSite(Site):
    is_in_a_layer = False

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS


class DataLine(LineSite):
    """One bit of every word in a lane, its own check bits included."""

    name = "data-line"
    plural = "data lines"
    axes = ("lane",)
    form = "weights.lane{}"
    has_bits = True

    def shape(self, design: Design, k: int) -> Index:
        return (design.lanes,)

    def corrupt(
        self, design: Design, k: int, values: FaultyStore, index: Index, effects: Sequence[Effect]
    ) -> None:
        (lane,) = index
        values.data_lines += [(lane, effect) for effect in effects]

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        (lane,) = index
        words = design.weight_store.rows[:, lane]
        return bool((with_bad_bit(words, effect) != words).any())

    def bits(self, design: Design, k: int) -> int:
        return max(registers.bits for registers in design.weight_store.registers)

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        return None if isinstance(design.network, FixedNetwork) else "a float network has no data lines"


class AddressLine(LineSite):
    name = "address-line"
    plural = "address lines"
    axes = ("line",)
    form = "weights.address{}"
    word_effects = ("0", "1")

    def shape(self, design: Design, k: int) -> Index:
        last_row = design.geometry.first_row[-1] - 1
        return (max(last_row.bit_length(), 1),)

    def corrupt(
        self, design: Design, k: int, values: FaultyStore, index: Index, effects: Sequence[Effect]
    ) -> None:
        (line,) = index
        values.address_lines += [Effect(effect.value, bit=line) for effect in effects]


class Lane(LineSite):
    """A lane whose products are all zero. Its units keep their biases."""

    name = "lane"
    plural = "lanes"
    axes = ("lane",)
    form = "lane{}"
    word_effects = ("0",)

    def shape(self, design: Design, k: int) -> Index:
        return (design.lanes,)

    def corrupt(
        self, design: Design, k: int, values: FaultyStore, index: Index, effects: Sequence[Effect]
    ) -> None:
        (lane,) = index
        values.dead_lanes.append(lane)

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        (lane,) = index
        return any(lane < layer.units for layer in design.network.layers)
