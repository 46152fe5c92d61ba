"""A network with its protection."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from stuckat.design.criteria import Criterion
from stuckat.design.geometry import DEFAULT_LANES, MAX_LANES, Geometry
from stuckat.design.memory import Store
from stuckat.design.registers import FixedRegisters, FloatRegisters, Registers
from stuckat.errors import InputError
from stuckat.networks.fixed import FixedLayer, FixedNetwork, require_fixed
from stuckat.networks.network import MAX_REAL, Decision, Layer, Network
from stuckat.redundancy.codes import Code
from stuckat.redundancy.residues import RESIDUE_BITS, require_exact_sums
from stuckat.redundancy.rows import RowCode
from stuckat.redundancy.scheme import Redundancy

MAX_CONFUSED = 256


def largest_magnitude(layer: Layer) -> float:
    weights, bias = np.abs(layer.weights).max(), np.abs(layer.bias).max()
    if isinstance(layer, FixedLayer):
        weights = np.abs(layer.centred(layer.weights)).max() * layer.weight_format.step
        bias = layer.bias_format.real(bias)
    return float(max(weights, bias))


@dataclass(frozen=True, eq=False, init=False)
class Design:
    """A network under a redundancy scheme, by default its own. `w` overrides W, the magnitude of a stuck value.

    The `lanes` matter to row ECC and to faults of lines and lanes. A `criterion` says when a regression has failed.
    """

    network: Network
    redundancy: Redundancy
    w: float | None
    lanes: int
    criterion: Criterion | None

    def __init__(
        self,
        network: Network,
        redundancy: Redundancy | None = None,
        w: float | None = None,
        lanes: int | None = None,
        criterion: Criterion | None = None,
    ) -> None:
        vars(self).update(network=network, redundancy=redundancy or Redundancy(**network.redundancy), w=w)
        vars(self).update(lanes=DEFAULT_LANES if lanes is None else lanes, criterion=criterion)
        if not 1 <= self.lanes <= MAX_LANES:
            raise InputError(f"the RTL takes 1 to {MAX_LANES} lanes; got {self.lanes}")
        if criterion:
            criterion.check(network)
        if self.w is not None and not 0 <= self.w <= MAX_REAL:
            raise InputError(f"W is a magnitude, from 0 to {MAX_REAL:g}; got {self.w}")
        if self.redundancy.is_coded:
            require_fixed(self.network, "a code on the memories")
        if self.redundancy.self_check:
            require_exact_sums(self.network)
        if len(tops := self.redundancy.triplicate) not in (0, 1, len(self.network.layers)):
            raise InputError(
                f"give the bits to triplicate for each of {len(self.network.layers)} layers; got {len(tops)}"
            )
        if isinstance(self.network, FixedNetwork):
            self.network.accumulator_bits(self.network.last, self.redundancy.summed)

    @cached_property
    def stuck_magnitude(self) -> float:
        """W: the largest magnitude among one copy's weights and biases, unless it was given."""
        return max(map(largest_magnitude, self.network.layers)) if self.w is None else self.w

    def __getstate__(self) -> dict[str, object]:
        """What is derived is not sent to other machines."""
        return {f.name: getattr(self, f.name) for f in fields(self)}

    @property
    def fixed(self) -> FixedNetwork:
        return require_fixed(self.network, "a stuck bit")

    @property
    def decisions_per_pattern(self) -> int:
        return 1 if self.criterion else self.network.decisions_per_pattern

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.network, self.lanes)

    def _registers(self, k: int, of_weights: bool) -> Registers:
        layer, scheme = self.network.layers[k], self.redundancy
        if not isinstance(layer, FixedLayer):
            return FloatRegisters(self.stuck_magnitude)
        format = layer.weight_format if of_weights else layer.bias_format
        code = Code(format.bits) if of_weights and scheme.ecc_row else scheme.code(k, format.bits)
        return FixedRegisters(format, self.stuck_magnitude, code, layer.weight_zeros if of_weights else None)

    @cached_property
    def weight_store(self) -> Store:
        layers = self.network.layers
        registers = [self._registers(k, of_weights=True) for k in range(len(layers))]
        code = RowCode(self.lanes, max(r.bits for r in registers)) if self.redundancy.ecc_row else None
        return Store([layer.weights for layer in layers], registers, self.lanes, code)

    @cached_property
    def bias_store(self) -> Store:
        layers = self.network.layers
        registers = [self._registers(k, of_weights=False) for k in range(len(layers))]
        return Store([layer.bias[:, None] for layer in layers], registers, 1)

    @property
    def stored_bits(self) -> int:
        """Of all weights and biases, with their check bits, in all copies and in a checker.

        A lane without a unit does not count.
        """
        require_fixed(self.network, "counting stored bits")
        total = 0
        for store in (self.weight_store, self.bias_store):
            total += sum(v.size * r.bits for v, r in zip(store.values, store.registers, strict=True))
            total += int(store.first_row[-1]) * store.row_code.check_bits if store.row_code else 0
        if self.redundancy.self_check:
            for layer, biases in zip(self.network.layers, self.bias_store.registers, strict=True):
                total += layer.weights.size * RESIDUE_BITS + layer.units * biases.bits
        return self.redundancy.copies * total


def confused_classes(design: Design) -> int:
    """Among how many values a decision's confusions are counted: 0 for none, or for too many."""
    if design.network.decision is Decision.ARGMAX:
        return design.network.outputs if design.network.outputs <= MAX_CONFUSED else 0
    return 2 * bool(design.decisions_per_pattern)
