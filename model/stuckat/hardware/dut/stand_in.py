"""A network that only says how many words go into a design and come out, for a design whose own is not known."""

from dataclasses import dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.keys import MAX_FIELD_BITS
from stuckat.spec.fixedpoint.formats import MAX_BITS, MIN_BITS, NO_BIAS, Encoding, Format
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import Decision

_PATIENCE = 100_000  # cycles, since there are no weights to count


@dataclass(frozen=True, eq=False)
class StandIn(FixedNetwork):
    """What it computes means nothing, and must never be compared or shown."""

    @property
    def classes(self) -> int:
        """So that a decision port of any width will do."""
        return 0 if self.decision is Decision.NONE else 1


def stand_in(inputs: int, input_format: Format, outputs: int, output_bits: int, decides: bool) -> StandIn:
    layer = FixedLayer(
        np.zeros((outputs, inputs)),
        np.zeros(outputs),
        weight_format=Format(MIN_BITS, 0),
        bias_format=NO_BIAS,
        output_format=Format(output_bits, 0, Encoding.UNSIGNED),
    )
    return StandIn([layer], Decision.ARGMAX if decides else Decision.NONE, input_format=input_format)


def field_bits(width: int) -> int:
    """Of the widest fields that make up a port."""
    return max(bits for bits in range(1, MAX_BITS) if width % bits == 0)


def without_network(dut: Dut, output_bits: int | None) -> Dut:
    """Its registers are then cells like any others, and its outputs plain bits."""
    output = dut.keys.output.model_copy(update={"holds": "outputs", "bits": output_bits})
    update = {"registers": {}, "output": output, "patience": dut.keys.patience or _PATIENCE}
    return replace(dut, keys=dut.keys.model_copy(update=update))


def _input_bits(dut: Dut, x: Array) -> int:
    """The only width in which the port can carry these raw patterns."""
    keys = dut.keys
    if keys.driver or keys.input.bits:
        return keys.input.bits or MAX_BITS
    width, columns = dut.width("input.data"), x.shape[1]
    needed = max(int(x.max()).bit_length(), (~int(x.min())).bit_length() + 1 if x.min() < 0 else 0, 1)
    fitting = [
        bits
        for bits in range(needed, MAX_FIELD_BITS + 1)
        if width % bits == 0 and width // bits <= columns and (keys.input.valid or width // bits == columns)
    ]
    if not fitting:
        raise InputError(
            f"{keys.input.data}, of {width} bits, cannot carry rows of {columns} values of {needed} bits; "
            "if a column is a label, name it with --label"
        )
    if len(fitting) > 1:
        raise InputError(
            f"a word on {keys.input.data} may have {' or '.join(map(str, fitting))} bits; say which, with "
            f"input.bits in {dut.path} or with --input-format"
        )
    return fitting[0]


def raw_patterns(dut: Dut, x: Array) -> tuple[Format, Array]:
    """Whole numbers, signed or not, as the words of a format that fits the design's input."""
    if (x != np.rint(x)).any() or np.abs(x).max() > 1 << MAX_BITS:
        raise InputError(
            f"with no network, the data must be raw integers of up to {MAX_BITS} bits; "
            "or give --input-format, such as s8/4"
        )
    raw = x.astype(np.int64)
    bits = _input_bits(dut, raw)
    format = Format(min(bits, MAX_BITS), 0, Encoding.SIGNED if bits >= MAX_BITS else Encoding.UNSIGNED)
    words = format.of_word(raw)
    can_wrap = format.bits == bits and not dut.keys.driver  # only then are -1 and all ones the same word
    is_too_wide = (
        raw.min() < -(1 << (bits - 1)) or raw.max() >= 1 << bits if can_wrap else (words != raw).any()
    )
    if is_too_wide:
        raise InputError(
            f"the data runs from {raw.min()} to {raw.max()}, which {format.bits} bits do not hold"
        )
    return format, words
