"""Gaussian noise in all weights, all nodes or all inputs at once, as Singh, Chandra and Rai define it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stuckat.analysis.scoring.accuracy import expected_decisions
from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.faults.tally import score
from stuckat.result import Result
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.golden import Trace, combine_copies, forward, run_design
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import MAX_REAL, Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.spec.signals import Signal
from stuckat.spec.sites.catalog import NODE, REGISTERS

MAX_TRIALS = 1_000_000


@dataclass(frozen=True)
class _NoiseSource:
    """Adds fresh noise. In fixed point the noisy value is converted to its format like any real value."""

    design: Design
    sigma: float
    rng: np.random.Generator

    def add(self, values: Array, format: Format | None) -> Array:
        noise = self.rng.normal(0, self.sigma, values.shape)
        return values + noise if format is None else format.raw(format.real(values) + noise)

    def in_weights(self, x: Array, copies: int) -> list[Trace]:
        network = self.design.network

        def tap(k: int, signal: Signal, values: Array) -> Array:
            layer = network.layers[k]
            for site in REGISTERS:
                if signal is site.signal(self.design, k) and site.bits(self.design, k):
                    return self.add(values, site.format(layer) if isinstance(layer, FixedLayer) else None)
            return values

        return [forward(network, x, tap) for _ in range(copies)]

    def in_nodes(self, x: Array, copies: int) -> list[Trace]:
        network = self.design.network

        def tap(k: int, signal: Signal, values: Array) -> Array:
            if signal is not NODE.signal(self.design, k):
                return values
            if not isinstance(network, FixedNetwork):
                return self.add(values, None)
            if signal is Signal.OUTPUTS:
                return self.add(values, network.layers[k].output_format)
            bound = network.accumulator_bound(k)
            real_noise = self.rng.normal(0, self.sigma, values.shape)
            noise = np.clip(np.rint(real_noise / network.accumulator_step(k)), -bound, bound)
            return np.asarray(np.clip(values + noise.astype(np.int64), *network.accumulator_range(k)))

        return [forward(network, x, tap) for _ in range(copies)]

    def in_inputs(self, x: Array, copies: int) -> list[Trace]:
        """All copies see the same noisy inputs."""
        network = self.design.network
        noisy = self.add(x, network.input_format if isinstance(network, FixedNetwork) else None)
        return [forward(network, noisy)] * copies


NOISES: dict[str, Callable[[_NoiseSource, Array, int], list[Trace]]] = {
    "weight-noise": _NoiseSource.in_weights,
    "node-noise": _NoiseSource.in_nodes,
    "input-noise": _NoiseSource.in_inputs,
}


@dataclass(frozen=True, eq=False)
class Noise(Result):
    """`trials` has a value per trial for `wrong`, `mse`, `mape` and, where they apply, `tolerance` and `accuracy`."""

    design: Design
    kind: str
    sigma: float
    seed: int
    patterns: int
    trials: dict[str, Array]


def run_noise(
    network: Network,
    data: Data,
    *,
    kind: str,
    sigma: float = 0.05,
    trials: int = 100,
    redundancy: Redundancy | None = None,
    seed: int = 0,
) -> Noise:
    """Run every pattern `trials` times on the golden model, with noise of deviation `sigma` in real units."""
    check_choice("noise", kind, NOISES)
    if not (0 <= sigma <= MAX_REAL and 2 <= trials <= MAX_TRIALS):
        raise InputError(
            f"noise needs a sigma from 0 to {MAX_REAL:g} and 2 to {MAX_TRIALS:,} trials; got {sigma} and {trials}"
        )
    design = Design(network, redundancy)
    dataset = as_dataset(data)
    x = network.encode(dataset.x)
    expected = expected_decisions(network, dataset)
    fault_free = run_design(design, x)
    source = _NoiseSource(design, sigma, np.random.default_rng(seed))
    rows = []
    for _ in range(trials):
        run = combine_copies(design, NOISES[kind](source, x, design.redundancy.copies))
        rows.append(score(design, x, fault_free, run, expected, errors=True))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0] if name != "max_error"}
    if fault_free.decisions.size:
        columns["tolerance"] = 1 - columns["wrong"] / fault_free.decisions.size
    if expected is not None:
        columns["accuracy"] = columns.pop("correct") / len(x)
    return Noise(design, kind, sigma, seed, len(x), columns)
