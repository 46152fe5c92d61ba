"""Checking the RTL against the golden model. It touches no signal."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Self

from stuckat.arrays import Array
from stuckat.faults.names import resolve
from stuckat.spec.compare import Mismatch, check_run
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run, run_design
from stuckat.spec.networks.network import Network
from stuckat.testbench.design_args import Description, NetworkSource, make_design


class MismatchError(AssertionError):
    """`mismatch` is where the RTL first differs from the model, and `patterns` is how many differ."""

    def __init__(self, mismatch: Mismatch, patterns: int) -> None:
        super().__init__(f"with {', '.join(mismatch.faults) or 'no fault'}: {mismatch.difference}")
        self.mismatch = mismatch
        self.patterns = patterns

    def __reduce__(self) -> tuple[type[Self], tuple[Mismatch, int]]:
        return type(self), (self.mismatch, self.patterns)


def _mask_copies(observed: Run, expected: Run, copies: Collection[int]) -> Run:
    """Replace these copies' traces and `disagree` bits with the expected ones, so that they always match."""
    traces = [expected.copies[c] if c in copies else trace for c, trace in enumerate(observed.copies)]
    copy_bits = sum(1 << copy for copy in set(copies))
    disagree = (observed.disagree & ~copy_bits) | (expected.disagree & copy_bits)
    return replace(observed, copies=traces, disagree=disagree)


class Scoreboard:
    """Compares every value of a run with the golden model, exactly, and counts the inferences checked.

    Give it a `Design` or a network, or a design's TOML file or `Dut` and then the network. In a `with` block, it
    fails at the end if it has checked nothing.
    """

    def __init__(self, design: Design | Network | Description, network: NetworkSource | None = None) -> None:
        self.design = make_design(design, network)
        self.checked = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None and not self.checked:
            raise AssertionError("the scoreboard compared nothing")

    def check(
        self,
        raw: Array,
        observed: Run,
        faults: Iterable[Fault | str] = (),
        *,
        upset_copies: Collection[int] = (),
    ) -> None:
        """Raise `AssertionError` unless `observed` is what the model gives for these patterns and faults.

        The traces of `upset_copies` may hold anything, and those copies may be outvoted.
        """
        if not (len(raw) and observed.shown):
            raise AssertionError("the scoreboard was given nothing to compare")
        resolved = resolve(self.design, faults)
        expected = run_design(self.design, raw, resolved)
        if upset_copies:
            observed = _mask_copies(observed, expected, upset_copies)
        patterns, mismatch = check_run(self.design.network, resolved, expected, observed)
        if mismatch:
            raise MismatchError(mismatch, patterns)
        self.checked += len(raw)
