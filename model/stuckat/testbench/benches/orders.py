"""What a bench is told, and what it reports. Both pass between stuckat and the simulator as files in its folder."""

import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from stuckat.arrays import Array
from stuckat.rtl.commands import Write
from stuckat.rtl.streams import Traffic
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.testbench.scoreboard import MismatchError, Scoreboard

ORDERS_FILE = "orders.pickle"
FINDINGS_FILE = "findings.pickle"
CLOCKS_PER_BIT = 11  # of the UART, in the link's bench
CLOSING_CYCLES = 100  # after the last exercise, in which no output may come


@dataclass(frozen=True, eq=False)
class Exercise:
    """Reset if it `resets_first`, make the `writes` that give `design`, arm `faults`, and send `x`.

    With `cut`, the device is reset after so many cycles. That disarms it, and `x` is sent again after `rest` cycles.
    """

    about: str
    design: Design
    x: Array
    traffic: Traffic
    faults: tuple[Fault, ...] = ()
    cut: int = 0
    rest: int = 0
    writes: Sequence[Write] = ()
    resets_first: bool = False

    @property
    def lasting_faults(self) -> tuple[Fault, ...]:
        """Those under which its results are taken."""
        return () if self.cut else self.faults

    def mismatch(self, run: Run) -> MismatchError | None:
        try:
            Scoreboard(self.design).check(self.x, run, self.lasting_faults)
        except MismatchError as error:
            return error
        return None


class Observation(NamedTuple):
    """What came of one exercise. It `was_cut_short` if a reset came before its inference had ended."""

    run: Run
    mismatch: MismatchError | None
    gap_cycles: int
    stall_cycles: int
    was_cut_short: bool


@dataclass(frozen=True)
class Orders:
    """`subject` is what the pieces are given after the top. `share` scales the number of trials of each sort."""

    subject: tuple[Any, ...]
    seed: int
    share: float
    exercises: Sequence[Exercise] = ()


@dataclass
class Findings:
    """`trial` is what the bench was doing when it first failed. `missing` are signals that it could not upset."""

    counts: Counter[str] = field(default_factory=Counter)
    observations: list[Observation] = field(default_factory=list)
    trial: str | None = None
    missing: list[str] = field(default_factory=list)


def save(message: Orders | Findings, path: Path) -> None:
    path.write_bytes(pickle.dumps(message))


def load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())
