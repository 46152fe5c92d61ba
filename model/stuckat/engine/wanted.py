"""What the engine is asked to count."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from stuckat.arrays import Array
from stuckat.spec.redundancy.scheme import Redundancy


class Reference(NamedTuple):
    """The values that each fault's are compared with: raw outputs, or else combined accumulators."""

    values: Array
    of_accumulators: bool = False
    distance: Callable[[Array], Array] | None = None  # what each difference adds to a fault's distance


@dataclass(frozen=True, eq=False)
class Wanted:
    """Beside the wrong decisions. `EngineJob` describes each."""

    expected: Array | None = None
    errors: bool = False
    max_groups: int = 0
    reference: Reference | None = None
    voter: Redundancy | None = None

    @property
    def every_change(self) -> bool:
        """Whether a fault counts even where it changes no decision."""
        return self.errors or self.reference is not None
