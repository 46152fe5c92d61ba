"""Fault sites: the kinds of place that can fail. A new one is a subclass of `Site` and an entry in `SITES`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from typing import ClassVar, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.design.design import Design
from stuckat.design.effects import Effect, Masks
from stuckat.design.geometry import Geometry
from stuckat.design.registers import FixedRegisters, FloatRegisters
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import Encoding, Format
from stuckat.networks.fixed import FixedLayer, FixedNetwork

Index = tuple[int, ...]


class Signal(Enum):
    """The arrays of one layer of the golden model. All but the weights and biases have a row per pattern."""

    INPUTS = auto()
    WEIGHTS = auto()
    BIASES = auto()
    ACCUMULATORS = auto()
    OUTPUTS = auto()


class Shortcut(Enum):
    """What the engine can do fast, and what `Site.changes` then gives it."""

    WEIGHT_MOVES = auto()  # the change in the weight that is read
    BIAS_MOVES = auto()  # the change in the bias that is read
    UNIT_HELD = auto()  # the level of a hidden output, or of a last accumulator


class Part(IntEnum):
    """The RTL's saboteurs and memories, as its commands number them."""

    WEIGHTS = 0
    BIASES = 1
    NODES = 2


class Address(NamedTuple):
    part: Part
    row: int
    lane: int


class Site(ABC):
    """The first three methods put a site in fault lists and in the golden model. The engine also needs `shortcut` and
    `changes`, and otherwise leaves the site to the golden model. The RTL needs `address` and `masks`.
    """

    name: ClassVar[str]  # as in a fault's name
    plural: ClassVar[str]
    axes: ClassVar[tuple[str, ...]] = ("unit",)  # of its index: one, or a unit and an input
    word_effects: ClassVar[tuple[str, ...]]
    has_bits: ClassVar[bool] = False
    shortcut: ClassVar[Shortcut | None] = None

    @abstractmethod
    def shape(self, design: Design, k: int) -> Index:
        """Of layer k's sites in one copy. It holds a zero if the layer has none."""

    @abstractmethod
    def signal(self, design: Design, k: int) -> Signal:
        """The array that its faults change."""

    @abstractmethod
    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        """Apply one site's faults to that array, in place and in order."""

    def bits(self, design: Design, k: int) -> int:
        """How many bits of a word can be faulty."""
        return 0

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        """Why layer k's sites cannot have this effect."""
        return None

    def flags(self, design: Design, k: int, index: Index, effects: Sequence[Effect]) -> int:
        """What the memories' decoders raise."""
        return 0

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        """For each of the flat `places` and each effect: what `shortcut` asks for, and whether the fault is active."""
        return np.zeros((len(places), len(effects))), np.ones((len(places), len(effects)), np.bool_)

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        raise InputError(f"the RTL has no saboteur on the {self.plural}")

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        raise InputError(f"the RTL has no saboteur on the {self.plural}")


class RegisterSite(Site):
    """Stored parameters. A fault changes what is read, and never what is stored."""

    word_effects = ("0", "+W", "-W", "neg")
    has_bits = True

    @abstractmethod
    def stored(self, design: Design, k: int) -> Array: ...

    @abstractmethod
    def format(self, layer: FixedLayer) -> Format: ...

    def registers(self, design: Design, k: int) -> FixedRegisters | FloatRegisters:
        layer = design.network.layers[k]
        if not isinstance(layer, FixedLayer):
            return FloatRegisters(design.stuck_magnitude)
        format = self.format(layer)
        return FixedRegisters(format, design.stuck_magnitude, design.redundancy.code(k, format.bits))

    def shape(self, design: Design, k: int) -> Index:
        return self.stored(design, k).shape if self.bits(design, k) else (0,)

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        return self.registers(design, k).refusal(effect)

    def bits(self, design: Design, k: int) -> int:
        return self.registers(design, k).bits

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        registers = self.registers(design, k)
        values[index] = registers.value(registers.words(values[index], effects))

    def flags(self, design: Design, k: int, index: Index, effects: Sequence[Effect]) -> int:
        """An inference reads every word, so no pattern matters."""
        registers = self.registers(design, k)
        if not isinstance(registers, FixedRegisters):
            return 0
        return int(registers.code.flags(registers.words(self.stored(design, k)[index], effects)))

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        """A fault is active if it changes the word that leaves the memory."""
        registers, stored = self.registers(design, k), self.stored(design, k).reshape(-1)[places]
        words = np.array([registers.words(stored, [effect]) for effect in effects])
        return (registers.value(words) - stored).T, (words != registers.words(stored)).T

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        registers = self.registers(design, k)
        assert isinstance(registers, FixedRegisters)
        return registers.masks(effect)


class WeightSite(RegisterSite):
    name, plural, axes, shortcut = "weight", "weights", ("unit", "input"), Shortcut.WEIGHT_MOVES

    def stored(self, design: Design, k: int) -> Array:
        return design.network.layers[k].weights

    def format(self, layer: FixedLayer) -> Format:
        return layer.weight_format

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.WEIGHTS

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        layer = design.network.layers[k]
        if effect.bit is None and isinstance(layer, FixedLayer) and layer.weight_zeros is not None:
            return "each unit has its own zero point, so only single bits can be faulty"
        return super().refusal(design, k, effect)

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.WEIGHTS, *geometry.of_weight(k, *index))


class BiasSite(RegisterSite):
    name, plural, shortcut = "bias", "biases", Shortcut.BIAS_MOVES

    def stored(self, design: Design, k: int) -> Array:
        return design.network.layers[k].bias

    def format(self, layer: FixedLayer) -> Format:
        return layer.bias_format

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.BIASES

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.BIASES, *geometry.of_unit(k, *index))


class NodeSite(Site):
    """What a unit passes on: a hidden unit's output or, since decisions read those, an output unit's accumulator."""

    name, plural, word_effects, shortcut = "node", "units' outputs", ("0", "1"), Shortcut.UNIT_HELD

    def shape(self, design: Design, k: int) -> Index:
        return (design.network.layers[k].units,)

    def signal(self, design: Design, k: int) -> Signal:
        return Signal.ACCUMULATORS if k == design.network.last else Signal.OUTPUTS

    def level(self, design: Design, k: int, effect: Effect) -> int | float:
        network, curve, one = design.network, design.network.layers[k].curve, effect.value == "1"
        level = curve.stuck_input(one) if k == network.last else curve.stuck_output(one)
        if not isinstance(network, FixedNetwork):
            return level
        if k < network.last:
            format = network.layers[k].output_format
            if format.encoding is Encoding.BIPOLAR:
                return format.max if one else format.min
            return int(format.raw(level))
        low, high = network.accumulator_range(k)
        return max(low, min(round(level / network.accumulator_step(k)), high))

    def corrupt(self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]) -> None:
        values[:, index[0]] = self.level(design, k, effects[-1])

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        levels = np.tile([self.level(design, k, effect) for effect in effects], (len(places), 1))
        return levels, np.ones(levels.shape, np.bool_)

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        return Address(Part.NODES, *geometry.of_unit(k, *index))

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        return Masks(-1, int(self.level(design, k, effect)))


WEIGHT, BIAS, NODE = WeightSite(), BiasSite(), NodeSite()
REGISTERS = (WEIGHT, BIAS)
SITES: dict[str, Site] = {site.name: site for site in (WEIGHT, BIAS, NODE)}


def site_named(name: str) -> Site:
    check_choice("fault site", name, SITES)
    return SITES[name]
