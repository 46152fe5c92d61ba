"""What the engine is asked to count, beside the wrong decisions."""

from collections.abc import Callable
from typing import NamedTuple

from stuckat.arrays import Array
from stuckat.spec.redundancy.scheme import Redundancy


class Reference(NamedTuple):
    """The values that each fault's are compared with: raw outputs, or else combined accumulators."""

    values: Array
    of_accumulators: bool = False
    distance: Callable[[Array], Array] | None = None  # what each difference adds to a fault's distance


class Metrics(NamedTuple):
    """`EngineJob` has the same fields, and describes them."""

    expected: Array | None
    errors: bool
    max_groups: int
    reference: Reference | None
    voter: Redundancy | None

    @property
    def every_change(self) -> bool:
        """Whether a fault counts even where it changes no decision."""
        return self.errors or self.reference is not None
