"""How long each step of an assessment may take, and how long the whole is expected to.

All seconds are nominal, and on one core. They size the samples, so they are computed and never measured.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from stuckat.analysis.account.logic import FEWEST_FAULTS, affordable_patterns
from stuckat.analysis.account.memories import SAMPLE_SECONDS, value_seconds
from stuckat.analysis.account.rates import PILE_SECONDS
from stuckat.analysis.campaign.schedule import Execution, cores_of
from stuckat.analysis.gates.simulate import fault_seconds
from stuckat.errors import progress
from stuckat.spec.design import Design
from stuckat.spec.redundancy.scheme import PLAIN
from stuckat.steps import duration_text, step

STUCK_SECONDS = 30.0
UPSET_SECONDS = 8.0
COSIM_SECONDS = 2.0
_FAULTS_PER_GATE = 6
_PLACING_SECONDS = 40.0


@dataclass(frozen=True)
class Plan:
    """What an assessment is about to do. `cycles` are those of one inference."""

    design: Design
    patterns: int
    cycles: int
    has_logic: bool
    sample: int | None
    exhaustive: bool
    has_rates: bool
    has_board: bool
    has_configuration: bool
    stuck_seconds: float = STUCK_SECONDS

    @property
    def _likely_gates(self) -> int:
        """Before Yosys has counted them. Most are in the multipliers."""
        network, scheme = self.design.fixed, self.design.redundancy
        weight_bits = max(layer.weight_format.bits for layer in network.layers)
        value_bits = max(network.source_format(k).bits for k in range(len(network.layers)))
        of_one_copy = 2000 + 9 * self.design.lanes * weight_bits * value_bits
        return int(of_one_copy * (scheme.copies + 0.3 * scheme.self_check + 0.1 * scheme.is_coded))

    def _memory_seconds(self, design: Design) -> float:
        network, scheme = design.fixed, design.redundancy
        constants = 0 if scheme.guards_every_memory else 6e-10 * design.stored_bits * self.patterns
        value_faults = (
            2 * scheme.copies * network.input_format.bits * (network.inputs + network.first_unit[-2])
        )
        values = value_faults * value_seconds(design, self.patterns)
        return constants + (values if self.exhaustive else min(values, SAMPLE_SECONDS))

    def _logic_seconds(self, cores: int) -> float:
        gates = self._likely_gates
        patterns = self.patterns if self.exhaustive else min(self.patterns, affordable_patterns(self.cycles))
        each = fault_seconds(gates, patterns * self.cycles)
        faults = min(_FAULTS_PER_GATE * gates, self.sample or math.inf)
        if not (self.exhaustive or self.sample):
            faults = min(faults, max(self.stuck_seconds / each, FEWEST_FAULTS))
        upsets = max(UPSET_SECONDS, FEWEST_FAULTS * each) if self.has_rates else 0
        preparing = (
            1.5 + 1.5e-4 * gates + 2e-6 * self.design.stored_bits + 1e-9 * gates * patterns * self.cycles
        )
        return preparing + (faults * each + upsets) / cores

    def seconds(self, execution: Execution | None) -> float:
        """On the clock, with all the cores."""
        cores = cores_of(execution)
        designs = {
            scheme: replace(self.design, redundancy=scheme) for scheme in (PLAIN, self.design.redundancy)
        }
        seconds = 2 + COSIM_SECONDS + sum(map(self._memory_seconds, designs.values())) / cores
        seconds += self._logic_seconds(cores) if self.has_logic else 0
        seconds += PILE_SECONDS * self.has_rates + _PLACING_SECONDS * self.has_board
        return seconds + (_PLACING_SECONDS + self.stuck_seconds / cores) * self.has_configuration


@contextmanager
def announced(doing: str, seconds: float) -> Iterator[None]:
    """A step that says at once how long it will be."""
    progress.info("expect this to take about %s", duration_text(seconds))
    with step(doing, seconds):
        yield
