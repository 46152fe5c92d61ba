"""One run of a network on any target."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fxpmath import Fxp

from stuckat.analysis.scoring.accuracy import accuracy, expected_decisions
from stuckat.analysis.targets import as_target
from stuckat.faults.names import resolve
from stuckat.faults.targets import Target
from stuckat.result import Result
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.fxp import to_fxp
from stuckat.spec.golden import Run
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction(Run, Result):
    """A run, in raw integers for a fixed network, with its accuracy where the data has labels."""

    network: Network
    accuracy: float | None

    def outputs_fxp(self) -> Fxp:
        """A fixed network's outputs in their format."""
        return to_fxp(self.outputs, require_fixed(self.network, "an Fxp").layers[-1].output_format)


def predict(
    network: Network,
    data: Data,
    *,
    faults: Iterable[Fault | str] = (),
    redundancy: Redundancy | None = None,
    w: float | None = None,
    lanes: int | None = None,
    on: str | Target = "model",
) -> Prediction:
    """Run every pattern once, with all of `faults` present together."""
    dataset = as_dataset(data)
    target = as_target(on)
    design = target.design(network, redundancy, w, lanes)
    fault_set = resolve(design, faults)
    x = network.encode(dataset.x)
    expected = expected_decisions(network, dataset)
    target.prepare(design)
    (run,) = target.run(design, x, [fault_set])
    if "decisions" not in run.shown:
        scores = run.outputs - network.decision_level if "outputs" in run.shown else run.accumulators
        run = replace(run, decisions=network.decision.of(scores))
        if run.decisions.size:
            log.info("the design has no decision port, so its decisions are read from its %s", run.shown[0])
    return Prediction(**vars(run), network=network, accuracy=accuracy(run.decisions, expected))
