"""What every kind of place that can fail has. design/sites.py lists the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.design.effects import Effect, Masks
from stuckat.design.geometry import Geometry
from stuckat.errors import InputError

Index = tuple[int, ...]
#: The layer of a site that serves them all.
EVERY_LAYER = -1


class Signal(Enum):
    """The arrays of one layer of the golden model. Those of values have a row per pattern."""

    PATTERN = auto()  # the inputs as they are stored, before layer 0
    INPUTS = auto()  # the values that the layer reads
    WEIGHTS = auto()
    BIASES = auto()
    ACCUMULATORS = auto()
    STAGE = auto()  # its table's entries, or its thresholds
    OUTPUTS = auto()


class Shortcut(Enum):
    """What the engine can do fast, and what `Site.changes` then gives it."""

    WEIGHT_MOVES = auto()  # the change in the weight that is read
    BIAS_MOVES = auto()  # the change in the bias that is read
    WEIGHTS_REREAD = auto()  # whether any weight may be read otherwise
    UNIT_HELD = auto()  # the level of a hidden output, or of a last accumulator
    BIT_HELD = auto()  # nothing: the effect is on each word of a hidden output or an input
    THRESHOLD_MOVES = auto()  # the new threshold
    ENTRY_MOVES = auto()  # the change in a table's entry


class Part(IntEnum):
    """The RTL's saboteurs and memories, as its commands number them."""

    WEIGHTS = 0
    BIASES = 1
    NODES = 2
    CHECKS = 3
    INPUTS = 4
    TABLES = 5
    THRESHOLDS = 6
    DATA_LINES = 7
    ADDRESS_LINES = 8
    LANES = 9
    OUTPUT_STAGE = 10  # the last layer's table or thresholds
    RAW_WEIGHTS = 14  # writes that pass the encoder by
    RAW_BIASES = 15


class Address(NamedTuple):
    part: Part
    row: int
    lane: int


class Site(ABC):
    """The abstract methods put a site in fault lists and in the golden model. The engine also needs `shortcut` and
    `changes`, and otherwise leaves the site to the golden model. The RTL needs `address` and `masks`.
    """

    name: ClassVar[str]
    plural: ClassVar[str]
    axes: ClassVar[tuple[str, ...]] = ("unit",)  # of its index: one or two
    word_effects: ClassVar[tuple[str, ...]] = ()
    has_bits: ClassVar[bool] = False
    is_in_a_layer: ClassVar[bool] = True

    @property
    def form(self) -> str:
        """A fault's name up to its effect, with `{}` for the layer, if it has one, and for each axis."""
        return f"layer{{}}.{self.name}[{','.join('{}' for _ in self.axes)}]"

    @abstractmethod
    def shape(self, design: Design, k: int) -> Index:
        """Of layer k's sites in one copy. It holds a zero if the layer has none."""

    @abstractmethod
    def signal(self, design: Design, k: int) -> Signal:
        """The array that its faults change."""

    @abstractmethod
    def corrupt(self, design: Design, k: int, values: Any, index: Index, effects: Sequence[Effect]) -> None:
        """Apply one site's faults in order, in place: to that array or, for weights and biases, to their `Memory`."""

    def bits(self, design: Design, k: int) -> int:
        """How many bits of a word can be faulty."""
        return 0

    def is_shared(self, design: Design, k: int) -> bool:
        """Whether it follows the combiner, so that all copies have the one."""
        return k == design.network.last and self.signal(design, k) is Signal.STAGE

    def uses_lanes(self, design: Design) -> bool:
        """Whether what its faults do depends on the design's lanes."""
        return not self.is_in_a_layer

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        """Why layer k's sites cannot have this effect."""
        return None

    def shortcut(self, design: Design, k: int, effects: Sequence[Effect]) -> Shortcut | None:
        return None

    def changes(
        self, design: Design, k: int, places: Array, effects: Sequence[Effect]
    ) -> tuple[Array, Array]:
        """For each of the flat `places` and each effect: what `shortcut` asks for, and whether the fault is active."""
        shape = (len(places), len(effects))
        return np.zeros(shape, np.int64), np.ones(shape, np.bool_)

    def address(self, geometry: Geometry, k: int, index: Index) -> Address:
        raise InputError(f"the RTL has no saboteur on the {self.plural}")

    def masks(self, design: Design, k: int, effect: Effect) -> Masks:
        raise InputError(f"the RTL has no saboteur on the {self.plural}")
