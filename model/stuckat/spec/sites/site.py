"""What every kind of place that can fail has. `catalog` lists the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

from stuckat.spec.design import Design
from stuckat.spec.redundancy.codes import Flags
from stuckat.spec.signals import Signal
from stuckat.spec.words import Effect

Index = tuple[int, ...]
#: The layer of a site that serves them all.
EVERY_LAYER = -1
_instances: dict[type, "Site"] = {}


class Site(ABC):
    """The three abstract methods put a site in fault lists and in the golden model. `k` is a layer's number.

    The engine leaves a site to the golden model unless engine/changes.py knows it. The RTL refuses it unless
    rtl/saboteurs.py does.
    """

    name: ClassVar[str]
    plural: ClassVar[str]
    axes: ClassVar[tuple[str, ...]] = ("unit",)  # of its index: one or two
    word_effects: ClassVar[tuple[str, ...]] = ()  # what a whole word can be stuck at
    has_bits: ClassVar[bool] = False
    is_in_a_layer: ClassVar[bool] = True

    def __new__(cls) -> Self:
        """Each class has one instance, even after pickling, so that `site is WEIGHT` holds in every process."""
        if cls not in _instances:
            _instances[cls] = super().__new__(cls)
        return cast(Self, _instances[cls])

    @property
    def form(self) -> str:
        """A fault's name up to its effect, with `{}` for the layer, if it has one, and for each axis."""
        index = ",".join("{}" for _ in self.axes)
        return f"layer{{}}.{self.name}[{index}]"

    @abstractmethod
    def shape(self, design: Design, k: int) -> Index:
        """Of layer k's places in one copy. It holds a zero if the layer has none."""

    @abstractmethod
    def signal(self, design: Design, k: int) -> Signal:
        """The array that its faults change."""

    @abstractmethod
    def corrupt(
        self, design: Design, k: int, values: Any, index: Index, effects: Sequence[Effect]
    ) -> Flags | None:
        """Apply one place's faults in order: to that array or, for weights and biases, to their `FaultyStore`.

        A site that has its own decoder returns the flags which that raises.
        """

    def bit_signal(self, design: Design, k: int) -> Signal:
        """The array that its faults of single bits change."""
        return self.signal(design, k)

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        """False if the fault matches what is stored there already."""
        return True

    def bits(self, design: Design, k: int) -> int:
        """How many bits of a word can be faulty."""
        return 0

    def is_in_last_stage(self, design: Design, k: int) -> bool:
        """Whether it follows the combiner, and so belongs to an output path and not to a copy."""
        return False

    def copies(self, design: Design, k: int) -> int:
        """How many times the design has layer k's places."""
        scheme = design.redundancy
        return scheme.output_paths if self.is_in_last_stage(design, k) else scheme.copies

    def uses_lanes(self, design: Design) -> bool:
        """Whether what its faults do depends on the design's lanes."""
        return not self.is_in_a_layer

    def refusal(self, design: Design, k: int, effect: Effect) -> str | None:
        """Why layer k's places cannot have this effect."""
        return None
