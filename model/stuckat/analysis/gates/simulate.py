"""Running some faults of a prepared netlist, on all cores."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.arrays import Array
from stuckat.faults.sources import Indices, as_array
from stuckat.faults.tally import Tally
from stuckat.hardware.gates.bench import ExpectedBeats
from stuckat.hardware.gates.faults import REWIRED, GateFaults
from stuckat.hardware.gates.machines import MACHINES
from stuckat.hardware.gates.recording import GateRecording
from stuckat.hardware.gates.simulation import GateOutcomes, classify

_VECTORS_PER_CHUNK = 16  # at most
_RAM_VECTORS_PER_CHUNK = 1 << 21  # at most; each bit of RAM takes one for each vector of machines


@dataclass(frozen=True, eq=False)
class _GateJob:
    recording: GateRecording
    expected: ExpectedBeats
    faults: GateFaults
    parallel = True

    @property
    def identity(self) -> object:
        """The trace is left out, since it follows from these."""
        compiled = self.recording.compiled
        circuit = (compiled.program, compiled.initial_flops, compiled.initial_ram, compiled.rewirings)
        return circuit, self.recording.streams, self.expected, self.faults

    @property
    def chunk_size(self) -> int:
        vectors = _RAM_VECTORS_PER_CHUNK // (len(self.recording.compiled.initial_ram) + 1)
        return MACHINES * int(np.clip(vectors, 1, _VECTORS_PER_CHUNK))

    def fault_free(self) -> Tally:
        return Tally({})

    def __call__(self, indices: Indices) -> Tally:
        return Tally(classify(self.recording, self.expected, self.faults.take(as_array(indices)))._asdict())


def _places(prepared: PreparedNetlist, faults: GateFaults) -> Array:
    """A stuck pin goes by its module, which keeps a copy's together, and then by its step.

    Rewirings are numbered by place, but those that need two passes go apart.
    """
    compiled = prepared.recording.compiled
    modules = [cell.module or "" for cell in prepared.netlist.cells]
    rank_of = {module: rank for rank, module in enumerate(sorted(set(modules)))}
    module_ranks = np.array([rank_of[module] for module in modules])
    places = module_ranks[faults.cell] * len(compiled.program.steps) + compiled.step_of_cell[faults.cell]
    rewired = np.flatnonzero(faults.value == REWIRED)
    rows, owners = compiled.rewirings.rows_of(faults.pin[rewired])
    places[rewired] = np.bincount(owners, compiled.is_late(rows), len(rewired)) > 0
    return np.asarray(places)


def fault_seconds(gates: int, cycles: float) -> float:
    """A nominal time for one fault, on one core."""
    return 4e-13 * (gates + 4000) * cycles


def simulate_faults(
    prepared: PreparedNetlist, faults: GateFaults, execution: Execution | None = None, runs_on: bool = False
) -> tuple[GateOutcomes, int]:
    """Each fault's outcome, and how many machines that took. Equivalent faults share a machine."""
    collapsed = prepared.collapse(faults)
    # In this order, the faults of one vector strike together and wake few blocks.
    places = _places(prepared, collapsed)
    order = np.lexsort((collapsed.value, collapsed.pin, places, collapsed.cycle))
    is_distinct = np.diff(collapsed.take(order), prepend=-1).any(axis=0)
    machine_of_fault = np.empty(len(order), np.int64)
    machine_of_fault[order] = np.cumsum(is_distinct) - 1

    distinct = collapsed.take(order[is_distinct])
    job = _GateJob(prepared.recording, prepared.expected._replace(runs_on=runs_on), distinct)
    machines = len(distinct.cell)
    seconds = machines * fault_seconds(prepared.netlist.gates, prepared.busy_cycles)
    columns = run_chunks(job, range(machines), execution, "distinct faults", seconds).columns
    return GateOutcomes(*(columns[name][machine_of_fault] for name in GateOutcomes._fields)), machines
