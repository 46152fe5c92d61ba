"""The one interface of the golden model, the engine, the simulators and the board."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.sources import FaultSets, FaultSource, Indices, is_active
from stuckat.faults.tally import Job, Tally, tally_runs
from stuckat.spec.criteria import Criterion
from stuckat.spec.design import Design
from stuckat.spec.golden import Run, forward, run_design
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.threads import raise_if_stopped

_CHUNK_SECONDS = 8.0
_CHUNK_VALUES = 2_000_000
_CHUNK_SETS = 4096


class Target(ABC):
    """Where a design runs. A target is a dataclass of settings, so that it can go to another thread or machine."""

    name: ClassVar[str]
    is_rtl: ClassVar[bool] = True  # so every value that it gives is compared with the golden model's
    parallel: ClassVar[bool] = True  # several runs may go on at once, here or on other machines

    @property
    def gathers(self) -> bool:
        """Whether its runs leave something in this process, which a cluster or a resumed run would lose."""
        return False

    def own_lanes(self, design: Design) -> int | None:
        """The number of lanes that this target was given or built with, if any."""
        return None

    def design(
        self,
        network: Network,
        redundancy: Redundancy | None = None,
        w: float | None = None,
        lanes: int | None = None,
        criterion: Criterion | None = None,
    ) -> Design:
        """A `Design` of these arguments, with this target's lanes if it has a number of its own."""
        design = Design(network, redundancy, w, lanes, criterion)
        target_lanes = self.own_lanes(design)
        if target_lanes is not None and lanes not in (None, target_lanes):
            raise InputError(f"the {self.name} target has {target_lanes} lanes, so they cannot be {lanes}")
        if target_lanes and target_lanes != design.lanes:
            return replace(design, lanes=target_lanes)
        return design

    @abstractmethod
    def prepare(self, design: Design) -> None:
        """Refuse what cannot run."""

    @abstractmethod
    def seconds(self, design: Design) -> float:
        """A nominal time for one inference. It sizes work, so it is computed and never measured."""

    @abstractmethod
    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        """Run all the encoded patterns under each set of faults in turn."""

    def job(self, faults: FaultSource, x: Array, expected: Array | None = None, errors: bool = False) -> Job:
        """The work of a campaign. `expected` are the labelled decisions, and `errors` asks for MSE and MAPE."""
        return TargetJob(faults, self, x, expected, errors)

    def takes_faults(self, design: Design) -> bool:
        return True

    def fault_list(self, design: Design, kind: str | None, keep: Filter | None) -> FaultList:
        """The list of single faults, narrowed to the places where this target can inject them."""
        return FaultList(design, kind, keep)

    def caveats(self, design: Design) -> list[str]:
        """What a verdict on this target must say that it leaves out."""
        return []

    def details(self, design: Design) -> list[str]:
        """How it ran the design."""
        return []

    def edits_not_run(self, design: Design) -> list[str]:
        """The edited files of its Verilog that a fault list does not reach."""
        return []

    @property
    def replay_options(self) -> list[object]:
        """The options with which `cosim` repeats one of its runs with a waveform."""
        return []


@dataclass(frozen=True, eq=False)
class TargetJob:
    """A campaign's work on a target, one set of faults at a time."""

    faults: FaultSource
    target: Target
    x: Array
    expected: Array | None = None
    errors: bool = False

    @property
    def chunk_size(self) -> int:
        """Long enough to hide a simulator's start, and short enough to bound memory and lost work."""
        design = self.faults.design
        values = design.network.first_unit[-1] * design.redundancy.copies
        inferences = min(_CHUNK_SECONDS / self.target.seconds(design), _CHUNK_VALUES / values)
        return max(1, min(int(inferences / len(self.x)), _CHUNK_SETS))

    @property
    def parallel(self) -> bool:
        return self.target.parallel

    def seconds(self, sets: int) -> float:
        """Nominal, for so many sets of faults on one core. Starting and checking take about as long as the runs."""
        return 2 * self.target.seconds(self.faults.design) * len(self.x) * sets

    def _tally(self, fault_sets: FaultSets) -> Tally:
        design = self.faults.design
        runs = self.target.run(design, self.x, fault_sets)
        return tally_runs(
            design, self.x, fault_sets, runs, self.expected, self.errors, check=self.target.is_rtl
        )

    def fault_free(self) -> Tally:
        return self._tally([()])

    def __call__(self, indices: Indices) -> Tally:
        fault_sets = self.faults.sets(indices)
        tally = self._tally(fault_sets)
        active = np.array([is_active(self.faults.design, faults) for faults in fault_sets])
        return replace(tally, columns={"active": active, **tally.columns})


@dataclass(frozen=True)
class Golden(Target):
    """The golden model as a target: slow and plain, even in a campaign."""

    name: ClassVar[str] = "golden"
    is_rtl: ClassVar[bool] = False
    lanes: int | None = None

    def own_lanes(self, design: Design) -> int | None:
        return self.lanes

    def prepare(self, design: Design) -> None:
        """Every design runs on the model."""

    def seconds(self, design: Design) -> float:
        return 2e-9 * design.network.parameters + 1e-6 * len(design.network.layers)

    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        fault_free = forward(design.network, x)
        runs = []
        for faults in fault_sets:
            raise_if_stopped()
            runs.append(run_design(design, x, faults, fault_free))
        return runs
