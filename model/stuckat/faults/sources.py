"""Sources of faults. Each item of a source is a set of faults that are present together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault

#: The numbers of some items of a source, in rising order.
Indices = range | Array
FaultSets = Sequence[Sequence[Fault]]


def as_array(indices: Indices) -> Array:
    return np.arange(indices.start, indices.stop) if isinstance(indices, range) else indices


class FaultSource(Protocol):
    @property
    def design(self) -> Design: ...

    def __len__(self) -> int: ...

    def sets(self, indices: Indices) -> FaultSets: ...


@dataclass(frozen=True, eq=False)
class ExplicitFaultSets:
    """A source whose sets the caller lists."""

    design: Design
    fault_sets: FaultSets

    def __len__(self) -> int:
        return len(self.fault_sets)

    def sets(self, indices: Indices) -> FaultSets:
        return [self.fault_sets[index] for index in indices]


def is_active(design: Design, faults: Sequence[Fault]) -> bool:
    """Whether any of the faults changes a word or holds a value."""
    return any(fault.site.is_active(design, fault.layer, fault.index, fault.effect) for fault in faults)
