"""Fitting a network's arithmetic to a user's design."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stuckat.analysis.bringup.hints import likely_mistakes_on_raw
from stuckat.analysis.extracting.patterns import telling_patterns
from stuckat.analysis.extracting.search import ArithmeticSearch
from stuckat.analysis.extracting.settings import multipliers_among, usual_steps, with_changes
from stuckat.errors import CheckError
from stuckat.files import PathLike
from stuckat.hardware.dut.description import Dut, as_dut
from stuckat.hardware.simulation.choosing import simulator_for
from stuckat.spec.compare import Difference, Mismatch, first_difference
from stuckat.spec.design import Design
from stuckat.spec.golden import Run, run_design
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Network
from stuckat.steps import step

_FEWEST_PATTERNS, _MOST_PATTERNS = 16, 256
_SECONDS = 20  # nominal, for which the design is simulated


@dataclass(frozen=True, eq=False)
class ArithmeticFit:
    """A network, and how it fits the design's fault-free run on some `rows` of data and some seeded patterns."""

    network: FixedNetwork
    dut: Dut
    changes: dict[str, str]  # what the search set, such as `rounding` to `floor`
    shown: tuple[str, ...]  # which of the outputs, the accumulators and the decisions were compared
    rows: int
    seeded: int
    differing_rows: int
    differing_seeded: int
    first_difference: Difference | None  # the rows come first
    its_inputs: list[int]  # raw
    hints: list[str]

    @property
    def fits(self) -> bool:
        return self.first_difference is None


def _require_varied(dut: Dut, observed: Run) -> None:
    """Some shift would fit a design that is dead."""
    results = np.hstack([getattr(observed, name) for name in observed.shown])
    if (results == results[0]).all():
        raise CheckError(
            f"{dut.keys.top} gave one result for all {len(results)} patterns, so nothing can be fitted to it. "
            f"Look at its reset, its ties and its latency in {dut.path}"
        )


def fit_arithmetic(
    network: Network, dut: PathLike | Dut, data: Data | None = None, seed: int = 0
) -> ArithmeticFit:
    """The network with the shifts, rounding, overflow and accumulators that give the design's fault-free results."""
    dut = as_dut(dut)
    network = replace(require_fixed(network, "fitting"), redundancy={})
    simulator = simulator_for(dut)
    design = Design(network)
    simulator.prepare(design)
    rng = np.random.default_rng(seed)
    count = int(np.clip(_SECONDS / simulator.seconds(design), _FEWEST_PATTERNS, _MOST_PATTERNS))
    rows = np.zeros((0, network.inputs), np.int64)
    if data is not None:
        rows = network.encode(rng.permutation(as_dataset(data).x)[: count // 2])
    x = np.vstack([rows, telling_patterns(network, count - len(rows), rng)])
    with step(f"running the design on {count} patterns", count * simulator.seconds(design)):
        (observed,) = simulator.run(design, x, [()])
    if first_difference(network, run_design(design, x), observed):
        _require_varied(dut, observed)

    transposable = [k for k in range(len(network.layers)) if f"layer{k}.weight" not in dut.keys.registers]
    steps = partial(
        usual_steps, multipliers=multipliers_among(dut.found.constants), transposable=transposable
    )
    # Some wrong arithmetic would give the right decisions on the rows alone.
    required = len(rows) if len(rows) and observed.shown != ("decisions",) else count
    with step("searching the usual arithmetic"):
        trial = ArithmeticSearch(network, x, observed, steps).best(required)
    changes = {str(setting): str(value) for setting, value in trial.changes.items()}
    fitted = [*network.fitted, *(f"{name} {value}" for name, value in changes.items())]
    if trial.differs.any():
        fitted.append(f"and yet {trial.differs.sum()} of {count} patterns differed with no fault")
    network = replace(with_changes(network, trial.changes), fitted=tuple(dict.fromkeys(fitted)))
    difference = first_difference(network, run_design(Design(network), x), observed)
    mismatch = Mismatch((), difference) if difference else None
    hints = likely_mistakes_on_raw(Design(network), x, simulator, mismatch)
    return ArithmeticFit(
        network,
        dut,
        changes,
        observed.shown,
        rows=len(rows),
        seeded=count - len(rows),
        differing_rows=int(trial.differs[: len(rows)].sum()),
        differing_seeded=int(trial.differs[len(rows) :].sum()),
        first_difference=difference,
        its_inputs=x[difference.pattern].tolist() if difference else [],
        hints=hints,
    )
