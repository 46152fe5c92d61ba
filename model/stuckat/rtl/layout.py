"""Where a design's registers lie in the RTL's memories, and how long an inference takes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.design import Design
from stuckat.fixedpoint.rounding import ROUNDINGS, effective_shift
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import DECISIONS

DEFAULT_LANES, MAX_LANES = 8, 1024
DEFAULT_SLOTS, MAX_SLOTS = 4, 256
MAX_COPIES = 63
MAX_ROWS = 1 << 24

#: A number, a number for each layer, or a file name.
Parameter = int | list[int] | str


@dataclass(frozen=True, eq=False)
class Image:
    """A memory's contents: `words[row, lane]`, each of `bits` bits."""

    words: Array
    bits: int

    @property
    def row_bits(self) -> int:
        return self.bits * int(self.words.shape[1])

    def hex_text(self) -> str:
        """For $readmemh: a line for each row, lane 0 lowest."""
        digits = -(-self.row_bits // 4)
        rows = (self.words & ((1 << self.bits) - 1)).tolist()
        packed = (sum(word << (lane * self.bits) for lane, word in enumerate(row)) for row in rows)
        return "".join(f"{row:0{digits}x}\n" for row in packed)


@dataclass(frozen=True, eq=False)
class Layout:
    """A design as hardware, with `lanes` multipliers per copy and `slots` faults per saboteur."""

    design: Design
    lanes: int = DEFAULT_LANES
    slots: int = DEFAULT_SLOTS

    def __post_init__(self) -> None:
        require_fixed(self.design.network, "the RTL")
        if not 1 <= self.lanes <= MAX_LANES:
            raise InputError(f"the RTL takes 1 to {MAX_LANES} lanes; got {self.lanes}")
        if not 0 <= self.slots <= MAX_SLOTS:
            raise InputError(f"a saboteur holds 0 to {MAX_SLOTS} faults; got {self.slots}")
        if self.copies > MAX_COPIES:
            raise InputError(f"the RTL takes up to {MAX_COPIES} copies; got {self.copies}")
        if self.first_row[-1] > MAX_ROWS:
            raise InputError(f"the weights need more than {MAX_ROWS:,} rows; use more lanes")

    @property
    def network(self) -> FixedNetwork:
        return require_fixed(self.design.network, "the RTL")

    @property
    def copies(self) -> int:
        return self.design.redundancy.copies

    def passes(self, k: int) -> int:
        return -(-self.network.layers[k].units // self.lanes)

    @cached_property
    def first_row(self) -> tuple[int, ...]:
        """Each layer's first row of weights; last, the number of rows."""
        return (0, *accumulate(self.passes(k) * n.fan_in for k, n in enumerate(self.network.layers)))

    def address(self, k: int, part: str, index: tuple[int, ...]) -> tuple[int, int]:
        """The (row, lane) of a weight `[unit, input]`, or of a bias or node `[unit]`."""
        if part != "weight":
            return self.network.first_unit[k] + index[0], 0
        pass_, lane = divmod(index[0], self.lanes)
        return self.first_row[k] + pass_ * self.network.layers[k].fan_in + index[1], lane

    @cached_property
    def acc_bits(self) -> int:
        last, summed = len(self.network.layers) - 1, self.design.redundancy.summed
        return max(self.network.accumulator_bits(k, summed if k == last else 1) for k in range(last + 1))

    @property
    def out_bits(self) -> int:
        return self.network.layers[-1].output_format.bits

    @property
    def decision_bits(self) -> int:
        return max((self.network.outputs - 1).bit_length(), 1) if self.network.decision == "argmax" else 1

    @property
    def cycles(self) -> int:
        """From the first input beat to the last output beat, both counted, when neither stream stalls."""
        *hidden, last = self.network.layers
        total = self.first_row[-1] + sum(self.passes(k) + layer.units + 3 for k, layer in enumerate(hidden))
        summed = self.design.redundancy.summed
        division = self.acc_bits + 1 if summed & (summed - 1) else 0
        # Output units leave one by one. Each waits for the combiner to finish with the one before it.
        total -= self.passes(len(hidden)) * last.fan_in
        taken, combiner_free = 0, 0
        for unit in range(last.units):
            if unit % self.lanes == 0:
                total += last.fan_in + 1
            drained = max(total, taken) + 1
            taken = max(drained + 3, combiner_free)
            total, combiner_free = drained, taken + division + 3
        return combiner_free - 1

    @cached_property
    def _tables(self) -> tuple[list[int], list[int]]:
        """The hidden layers' tables end to end, equal ones once, and each layer's first row there."""
        entries: list[int] = []
        bases: dict[tuple[int, ...], int] = {(): 0}
        tables = [tuple(n.table.values.tolist()) if n.table else () for n in self.network.layers[:-1]]
        for table in tables:
            if table not in bases:
                bases[table] = len(entries)
                entries += table
        return entries, [*(bases[table] for table in tables), 0]

    def _store_images(self, part: str, stem: str) -> dict[str, Image]:
        """The low bits of every word; and the check bits past them, over the layers that have any."""
        rows, stored_bits = [], []
        for k, layer in enumerate(self.network.layers):
            registers = self.design.registers(k, part)
            words = registers.words(self.design.stored(k, part))
            if part == "weight":
                padded = np.pad(words, ((0, -layer.units % self.lanes), (0, 0)))
                words = padded.reshape(-1, self.lanes, layer.fan_in).transpose(0, 2, 1)
            rows.append(words.reshape(-1, self.lanes if part == "weight" else 1))
            stored_bits.append(registers.bits)
        bits = max(getattr(layer, f"{part}_format").bits for layer in self.network.layers)
        images = {stem: Image(np.vstack(rows), bits)}
        if wide := [k for k, stored in enumerate(stored_bits) if stored > bits]:
            images[f"{stem}_extra"] = Image(
                np.vstack(rows[wide[0] : wide[-1] + 1]) >> bits, max(stored_bits) - bits
            )
        return images

    @cached_property
    def images(self) -> dict[str, Image]:
        """The memories' contents, by the stem of their file names."""
        images = self._store_images("weight", "weights") | self._store_images("bias", "biases")
        if entries := self._tables[0]:
            bits = max(self.network.source_format(k).bits for k in range(len(self.network.layers)))
            images["tables"] = Image(np.array(entries)[:, None], bits)
        if table := self.network.layers[-1].table:
            images["output_table"] = Image(table.values[:, None], self.out_bits)
        return images

    @property
    def memory_bits(self) -> int:
        """Of one copy's weight and bias memories, padding included."""
        return sum(
            image.words.size * image.bits for stem, image in self.images.items() if "table" not in stem
        )

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters of stuckat_mlp."""
        network, layers = self.network, self.network.layers
        files = {"WEIGHT": "weights", "BIAS": "biases", "TABLE": "tables", "OUTPUT": "output_table"}
        files |= {"WEIGHT_EXTRA": "weights_extra", "BIAS_EXTRA": "biases_extra"}
        widths = (max(layer.weight_format.bits, layer.bias_format.bits) for layer in layers)
        return {
            "LAYERS": len(layers),
            "INPUTS": network.inputs,
            "IN_BITS": network.input_format.bits,
            "ACC_BITS": self.acc_bits,
            "LANES": self.lanes,
            "SLOTS": self.slots,
            "COPIES": self.copies,
            "VOTE": int(self.design.redundancy.vote),
            "ROUNDING": ROUNDINGS.index(network.rounding),
            "WRAP": int(network.overflow == "wrap"),
            "DECISION": DECISIONS.index(network.decision),
            "DECISION_BITS": self.decision_bits,
            "UNITS": [layer.units for layer in layers],
            "READS_ALL": [int(layer.reads == "all") for layer in layers],
            "WEIGHT_BITS": [layer.weight_format.bits for layer in layers],
            "BIAS_BITS": [layer.bias_format.bits for layer in layers],
            "CODE": [self.design.redundancy.code(k, bits).number for k, bits in enumerate(widths)],
            "BIAS_SHIFT": [network.bias_shift(k) for k in range(len(layers))],
            "OUT_BITS": [layer.output_format.bits for layer in layers],
            "OUT_SHIFT": [effective_shift(network.output_shift(k)) for k in range(len(layers))],
            "RELU": [int(layer.activation == "relu") for layer in layers],
            "INDEX_BITS": [layer.table.index_bits if layer.table else 0 for layer in layers],
            "TABLE_BASE": self._tables[1],
            "TABLE_DEPTH": len(self._tables[0]),
            **{f"{key}_FILE": f"{stem}.hex" for key, stem in files.items() if stem in self.images},
        }

    @property
    def port_widths(self) -> dict[str, int]:
        """The parameters by which a harness sizes its connections to stuckat_top."""
        return {
            "IN_BITS": self.network.input_format.bits,
            "OUT_BITS": self.out_bits,
            "ACC_BITS": self.acc_bits,
            "DECISION_BITS": self.decision_bits,
            "COPIES": self.copies,
        }
