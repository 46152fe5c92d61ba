"""Checking the RTL against the golden model. It touches no signal."""

from collections.abc import Iterable

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.faults.names import Fault, resolve
from stuckat.golden.compare import first_difference
from stuckat.golden.model import Run, run_design


class Scoreboard:
    """Compares every accumulator, output and decision exactly, and counts the inferences it has checked."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.checked = 0

    def check(self, raw: Array, observed: Run, faults: Iterable[Fault | str] = ()) -> None:
        """Raise `AssertionError` unless `observed` is what the model gives for these patterns and faults."""
        resolved = resolve(self.design, faults)
        if difference := first_difference(
            self.design.network, run_design(self.design, raw, resolved), observed
        ):
            raise AssertionError(f"with {', '.join(map(str, resolved)) or 'no fault'}: {difference}")
        self.checked += len(raw)
