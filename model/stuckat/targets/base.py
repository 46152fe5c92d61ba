"""The one interface of the model, the simulators and the board."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from stuckat.arrays import Array
from stuckat.faults.design import Design
from stuckat.faults.golden import Run, run_copy, run_design
from stuckat.faults.names import Fault
from stuckat.stopping import raise_if_stopped

FaultSets = Sequence[Sequence[Fault]]


class Target(Protocol):
    """Holds settings only, so that it can be sent to another thread or machine."""

    name: ClassVar[str]
    parallel: ClassVar[bool]  # several runs may go on at once, here or on other machines

    def prepare(self, design: Design) -> None:
        """Refuse what cannot run, and do once what every `run` needs."""

    def seconds(self, design: Design) -> float:
        """A nominal time for one inference. It sizes work, so it is computed and never measured."""

    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        """Run all the encoded patterns under each set of faults in turn."""


@dataclass(frozen=True)
class Golden:
    """The golden model as a target: slow and plain, even in a campaign."""

    name: ClassVar[str] = "golden"
    parallel: ClassVar[bool] = True

    def prepare(self, design: Design) -> None:
        """Every design runs on the model."""

    def seconds(self, design: Design) -> float:
        return 2e-9 * design.network.parameters + 1e-6 * len(design.network.layers)

    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        healthy, runs = run_copy(design, x, ()), []
        for faults in fault_sets:
            raise_if_stopped()
            runs.append(run_design(design, x, faults, healthy))
        return runs


@dataclass(frozen=True)
class Model(Golden):
    """The default target: the golden model for single runs, and the fast engine for campaigns."""

    name: ClassVar[str] = "model"
