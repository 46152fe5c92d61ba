"""Checking the RTL against the golden model. It touches no signal."""

from collections.abc import Iterable

from stuckat.arrays import Array
from stuckat.faults.compare import first_difference
from stuckat.faults.design import Design
from stuckat.faults.golden import Run, run_design
from stuckat.faults.names import Fault


class Scoreboard:
    """Compares every accumulator, output and decision exactly, and counts the inferences it has checked."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.checked = 0

    def check(self, raw: Array, observed: Run, faults: Iterable[Fault | str] = ()) -> None:
        """Raise `AssertionError` unless `observed` is what the model gives for these patterns and faults."""
        resolved = self.design.resolve(faults)
        if difference := first_difference(
            self.design.network, run_design(self.design, raw, resolved), observed
        ):
            raise AssertionError(f"with {', '.join(map(str, resolved)) or 'no fault'}: {difference}")
        self.checked += len(raw)
