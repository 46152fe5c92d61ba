"""When a regression counts as failed. Each criterion makes one decision for a pattern, from its outputs."""

from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.networks.network import MAX_REAL, Decision, Network


def _check(what: str, value: float, network: Network) -> None:
    if not 0 <= value <= MAX_REAL:
        raise InputError(f"{what} lies from 0 to {MAX_REAL:g}; got {value}")
    if network.decision is not Decision.NONE:
        raise InputError(
            f"{what} judges a regression, and this network decides by {network.decision}; give --decision none"
        )


@dataclass(frozen=True)
class MaxError:
    """A pattern goes wrong if any output moves by more than `limit`, in real units."""

    limit: float

    def __str__(self) -> str:
        return f"a pattern counts as wrong if any output moves by more than {self.limit:g}"

    @property
    def options(self) -> list[str]:
        return ["--max-error", repr(self.limit)]

    def check(self, network: Network) -> None:
        _check("a largest error", self.limit, network)

    def decide(self, network: Network, x: Array, fault_free: Array, outputs: Array) -> Array:
        largest = np.abs(outputs - fault_free).max(axis=1, keepdims=True)
        return np.asarray(largest * network.output_step > self.limit)


@dataclass(frozen=True)
class Reconstruction:
    """An autoencoder calls a pattern anomalous if its outputs' MSE against its own inputs is above `threshold`."""

    threshold: float

    def __str__(self) -> str:
        return f"the decision is whether the reconstruction's MSE is above {self.threshold:g}"

    @property
    def options(self) -> list[str]:
        return ["--reconstruction", repr(self.threshold)]

    def check(self, network: Network) -> None:
        _check("a reconstruction threshold", self.threshold, network)
        if network.inputs != network.outputs:
            raise InputError(
                f"a reconstruction needs as many outputs as inputs, and this network is {network.shape}"
            )

    def decide(self, network: Network, x: Array, fault_free: Array, outputs: Array) -> Array:
        squares = (network.real_outputs(outputs) - network.real_inputs(x)) ** 2
        return np.asarray(squares.sum(axis=1, keepdims=True) > self.threshold * network.outputs)


Criterion = MaxError | Reconstruction


def criterion_of(max_error: float | None, reconstruction: float | None) -> Criterion | None:
    if max_error is not None and reconstruction is not None:
        raise InputError("choose one of a largest error and a reconstruction threshold")
    if reconstruction is not None:
        return Reconstruction(reconstruction)
    return None if max_error is None else MaxError(max_error)
