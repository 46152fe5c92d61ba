"""Checking the RTL against the golden model. It touches no signal."""

from collections.abc import Iterable
from typing import Self

from stuckat.arrays import Array
from stuckat.design.design import Design
from stuckat.faults.names import Fault, resolve
from stuckat.golden.compare import first_difference
from stuckat.golden.model import Run, run_design
from stuckat.networks.network import Network
from stuckat.testbench.subject import Description, NetworkSource, fixed_of, wiring_of


class Scoreboard:
    """Compares exactly all that a run shows, and counts the inferences that it has checked.

    Give it a `Design` or a network, or a design's TOML file or `Dut` and then the network. In a `with` block, it
    fails at the end if it has checked nothing.
    """

    def __init__(self, design: Design | Network | Description, network: NetworkSource | None = None) -> None:
        if not isinstance(design, Design):
            design = Design(
                fixed_of(design) if isinstance(design, Network) else wiring_of(design, network).network
            )
        self.design = design
        self.checked = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None and not self.checked:
            raise AssertionError("the scoreboard compared nothing")

    def check(self, raw: Array, observed: Run, faults: Iterable[Fault | str] = ()) -> None:
        """Raise `AssertionError` unless `observed` is what the model gives for these patterns and faults."""
        if not (len(raw) and observed.shown):
            raise AssertionError("the scoreboard was given nothing to compare")
        resolved = resolve(self.design, faults)
        if difference := first_difference(
            self.design.network, run_design(self.design, raw, resolved), observed
        ):
            raise AssertionError(f"with {', '.join(map(str, resolved)) or 'no fault'}: {difference}")
        self.checked += len(raw)
