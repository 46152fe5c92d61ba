"""A network with its protection."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from stuckat.errors import InputError
from stuckat.spec.checker import require_exact_sums
from stuckat.spec.criteria import Criterion
from stuckat.spec.geometry import DEFAULT_LANES, MAX_LANES, Geometry
from stuckat.spec.memories import IN_A_STAGE, LayerWords, layer_words, table_owner
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork, require_fixed
from stuckat.spec.networks.network import MAX_REAL, Layer, Network
from stuckat.spec.redundancy.rows import RowCode
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.spec.store import Store
from stuckat.spec.words import Effect, FixedRegisters, FloatRegisters, Registers


def largest_magnitude(layer: Layer) -> float:
    weights = np.abs(layer.weights).max()
    bias = np.abs(layer.bias).max()
    if isinstance(layer, FixedLayer):
        weights = np.abs(layer.centred(layer.weights)).max() * layer.weight_format.step
        bias = layer.bias_format.real(bias)
    return float(max(weights, bias))


@dataclass(frozen=True, eq=False, init=False)
class Design:
    """A network under a redundancy scheme, by default its own. `w` overrides W, the magnitude of a stuck value.

    The `lanes` matter to row ECC, to self-check and to faults of lines and lanes. A `criterion` says when a
    regression has failed.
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
        object.__setattr__(self, "network", network)
        object.__setattr__(self, "redundancy", redundancy or Redundancy(**network.redundancy))
        object.__setattr__(self, "w", w)
        object.__setattr__(self, "lanes", DEFAULT_LANES if lanes is None else lanes)
        object.__setattr__(self, "criterion", criterion)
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
        tops = self.redundancy.triplicate
        if len(tops) not in (0, 1, len(self.network.layers)):
            raise InputError(
                f"give the bits to triplicate for each of {len(self.network.layers)} layers; got {len(tops)}"
            )
        if isinstance(self.network, FixedNetwork):
            self.network.accumulator_bits(self.network.last, self.redundancy.summed)
        if self.redundancy.guards_every_memory:
            _ = self.layer_words  # it refuses a word that is too wide for the code

    @cached_property
    def stuck_magnitude(self) -> float:
        """W: the largest magnitude among one copy's weights and biases, unless it was given."""
        return max(map(largest_magnitude, self.network.layers)) if self.w is None else self.w

    def stuck_value(self, effect: Effect) -> float:
        """The real value of a weight or a bias that is stuck at 0, +W or -W."""
        return {"0": 0.0, "+W": self.stuck_magnitude, "-W": -self.stuck_magnitude}[effect.value]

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

    @cached_property
    def weight_store(self) -> Store:
        scheme = self.redundancy
        registers: list[Registers] = []
        for k, layer in enumerate(self.network.layers):
            if isinstance(layer, FixedLayer):
                code = None if scheme.ecc_row else scheme.code(k, layer.weight_format.bits)
                registers.append(FixedRegisters(layer.weight_format, code, layer.weight_zeros))
            else:
                registers.append(FloatRegisters())
        row_code = (
            RowCode(self.lanes, max(of_layer.bits for of_layer in registers)) if scheme.ecc_row else None
        )
        return Store([layer.weights for layer in self.network.layers], registers, self.lanes, row_code)

    @cached_property
    def bias_store(self) -> Store:
        registers: list[Registers] = []
        for k, layer in enumerate(self.network.layers):
            if isinstance(layer, FixedLayer):
                registers.append(
                    FixedRegisters(layer.bias_format, self.redundancy.code(k, layer.bias_format.bits))
                )
            else:
                registers.append(FloatRegisters())
        return Store([layer.bias[:, None] for layer in self.network.layers], registers, lanes=1)

    @cached_property
    def layer_words(self) -> list[dict[str, LayerWords]]:
        """For each layer: what it has in the other memories, by site."""
        network = self.network
        if not isinstance(network, FixedNetwork):
            return [{} for _ in network.layers]
        return [layer_words(network, k, self.redundancy) for k in range(len(network.layers))]

    @property
    def stored_bits(self) -> int:
        """Of every memory, with its check bits, in all copies and in a checker.

        A lane without a unit does not count, and a table that layers share counts once.
        """
        network, scheme = require_fixed(self.network, "counting stored bits"), self.redundancy
        checkers = int(scheme.self_check)
        total = scheme.copies * self.weight_store.stored_bits
        total += (scheme.copies + checkers) * self.bias_store.stored_bits
        for k, of_layer in enumerate(self.layer_words):
            for name, words in of_layer.items():
                if name == "residue":
                    total += words.stored_bits
                elif k == network.last and name in IN_A_STAGE:
                    total += (scheme.output_paths + checkers) * words.stored_bits
                elif name != "table" or table_owner(network, k) == k:
                    total += (scheme.copies + checkers) * words.stored_bits
        return total
