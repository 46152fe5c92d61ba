"""What a layer keeps in memory beside its weights and biases: values, its output stage's constants, and zero points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.checker import RESIDUE_BITS, stored_residue
from stuckat.spec.fixedpoint.formats import MIN_BITS, AccumulatorFormat, Encoding, Format
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.codes import Secded
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.spec.words import Effect, FixedRegisters, with_bad_bit

MAX_GUARDED_BITS = 56  # with its check bits, such a word has 63
_SHIFT = Format(6, 0, Encoding.UNSIGNED)
_RESIDUE = Format(RESIDUE_BITS, 0, Encoding.UNSIGNED)
#: The memories of an output stage.
IN_A_STAGE = ("table", "threshold", "multiplier", "shift", "offset")


@dataclass(frozen=True, eq=False)
class LayerWords:
    """One layer's words in one memory. The twin of hdl/stuckat_guarded_memory.v."""

    registers: FixedRegisters
    shape: tuple[int, ...]
    constants: Array | None = None  # None where each inference writes its own values

    @property
    def stored_bits(self) -> int:
        return math.prod(self.shape) * self.registers.bits

    def read(self, raw: Array, effects: Sequence[Effect]) -> tuple[Array, Array]:
        """What is read from cells that hold these raw integers and have all these faults; and each read's flags."""
        words = self.registers.encode(raw)
        for effect in effects:
            words = with_bad_bit(words, effect)
        return self.registers.values(words), self.registers.word_flags(words)


def _narrowest(values: Array) -> Format:
    """The signed format that just holds them."""
    bits = max(int(values.max()), ~int(values.min())).bit_length() + 1
    return AccumulatorFormat(max(bits, MIN_BITS), 0)


def _constants(network: FixedNetwork, k: int) -> dict[str, tuple[Format, Array]]:
    layer = network.layers[k]
    constants = {}
    if layer.table:
        constants["table"] = layer.output_format, layer.table.values
    if layer.thresholds:
        # One bit more than the accumulator, so that a threshold can lie just out of its reach.
        bits = min(network.accumulator_bits(k) + 1, AccumulatorFormat.widest)
        low, high = network.accumulator_range(k)
        constants["threshold"] = AccumulatorFormat(bits, 0), np.clip(layer.thresholds.values, low, high + 1)
    if scale := layer.scale:
        constants["multiplier"] = _narrowest(scale.multiplier), np.resize(scale.multiplier, layer.units)
        constants["shift"] = _SHIFT, np.resize(scale.shift, layer.units)
        if scale.offset.any():
            constants["offset"] = _narrowest(scale.offset), np.resize(scale.offset, layer.units)
    if layer.has_zero_points:
        constants["zero"] = layer.weight_format, -layer.centred(np.zeros((layer.units, 1), np.int64))[:, 0]
    return constants


def layer_words(network: FixedNetwork, k: int, scheme: Redundancy) -> dict[str, LayerWords]:
    """Layer k's words in each memory that has any, by the name of their fault site."""
    layer = network.layers[k]

    def registers(name: str, format: Format) -> FixedRegisters:
        if scheme.guards_every_memory and format.bits > MAX_GUARDED_BITS:
            raise InputError(
                f"ECC guards words of up to {MAX_GUARDED_BITS} bits, and layer {k}'s {name}s have {format.bits}; "
                "use narrower formats, or --tmr alone"
            )
        return FixedRegisters(format, Secded(format.bits) if scheme.guards_every_memory else None)

    words = {}
    if k == 0:
        words["input"] = LayerWords(registers("input", network.input_format), (network.inputs,))
    if k < network.last:
        words["node"] = LayerWords(registers("node", layer.output_format), (layer.units,))
    for name, (format, constants) in _constants(network, k).items():
        words[name] = LayerWords(registers(name, format), constants.shape, constants)
    if scheme.self_check:  # a residue is a check itself, and has no code
        residues = stored_residue(layer.weights)
        words["residue"] = LayerWords(FixedRegisters(_RESIDUE, None), residues.shape, residues)
    return words


def table_owner(network: FixedNetwork, k: int) -> int:
    """The layer whose cells hold layer k's table. Hidden layers with equal words share the first one's."""

    def words_of(n: int) -> object:
        layer = network.layers[n]
        return layer.table and (layer.output_format.bits, layer.output_format.encoding, *layer.table.values)

    candidates = range(k + 1) if k < network.last else [k]
    return next(n for n in candidates if words_of(n) == words_of(k))
