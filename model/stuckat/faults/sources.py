"""Sources of faults. Each item of a source is a set of faults that are present together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.faults.names import Fault

#: Places in a source, in rising order.
Indices = range | Array
FaultSets = Sequence[Sequence[Fault]]


def as_array(indices: Indices) -> Array:
    return np.arange(indices.start, indices.stop) if isinstance(indices, range) else indices


class FaultSource(Protocol):
    @property
    def design(self) -> Design: ...

    def __len__(self) -> int: ...

    def sets(self, indices: Indices) -> FaultSets: ...

    def active(self, indices: Indices) -> Array:
        """For each set: whether any of its faults changes a word or holds a value."""


@dataclass(frozen=True, eq=False)
class GivenSets:
    """Sets that the caller names."""

    design: Design
    fault_sets: FaultSets

    def __len__(self) -> int:
        return len(self.fault_sets)

    def sets(self, indices: Indices) -> FaultSets:
        return [self.fault_sets[index] for index in indices]

    def _is_active(self, fault: Fault) -> bool:
        place = np.ravel_multi_index(fault.index, fault.site.shape(self.design, fault.layer))
        return bool(fault.site.changes(self.design, fault.layer, np.array([place]), [fault.effect])[1].any())

    def active(self, indices: Indices) -> Array:
        return np.array([any(map(self._is_active, faults)) for faults in self.sets(indices)])
