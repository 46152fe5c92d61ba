"""Between a `Run` and the RTL's output beats and trace records."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.faults.golden import Run
from stuckat.fixedpoint.rounding import signed
from stuckat.networks.network import Trace
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import top_ports

#: The signals of one output beat, in the order in which every harness records them.
BEAT_SIGNALS = (
    "m_axis_acc",
    "m_axis_tdata",
    "m_axis_decision",
    "m_axis_disagree",
    "m_axis_flags",
    "m_axis_tlast",
)


def beat_widths(layout: Layout) -> list[int]:
    widths = {name: bits for _, bits, name in top_ports(layout)}
    return [widths[name] for name in BEAT_SIGNALS]


def unpack_beat(layout: Layout, word: int) -> list[int]:
    """The signals of a beat that was packed with the first lowest."""
    widths = beat_widths(layout)
    return [
        word >> start & ((1 << bits) - 1)
        for start, bits in zip(accumulate([0, *widths]), widths, strict=False)
    ]


def packed_beats(layout: Layout, run: Run) -> Iterator[int]:
    """The beats that the RTL must give for a run of the model, each packed with the first signal lowest."""
    acc, widths, last = run.accumulators, beat_widths(layout), layout.network.outputs - 1
    decisions = run.decisions if layout.network.decision == "sign" else np.zeros_like(acc)
    if layout.network.decision == "argmax":  # each beat carries the best so far
        decisions = np.hstack([layout.network.decide(acc[:, : n + 1]) for n in range(last + 1)])
    is_last = np.arange(last + 1) == last
    signals = np.broadcast_arrays(acc, run.outputs, decisions, run.disagree, run.flags * is_last, is_last)
    for beat in np.stack(signals, axis=-1).reshape(-1, len(widths)).tolist():
        fields = zip(beat, accumulate([0, *widths]), widths, strict=False)
        yield sum((value & ((1 << bits) - 1)) << start for value, start, bits in fields)


def _shaped(what: str, words: Array, *shape: int) -> Array:
    if words.size != np.prod(shape):
        raise CheckError(f"the RTL gave {words.size} words of {what} where {np.prod(shape)} were due")
    return words.reshape(shape)


def decode(layout: Layout, runs: int, patterns: int, beats: Array, trace: Array | None) -> list[Run]:
    """`beats` has the unsigned BEAT_SIGNALS of each beat; `trace`, each copy's accumulator and value."""
    network = layout.network
    shaped = _shaped("output", beats, runs, patterns, network.outputs, len(BEAT_SIGNALS))
    acc, data, decision, disagree, flags, last = np.moveaxis(shaped, -1, 0)
    if (last != (np.arange(network.outputs) == network.outputs - 1)).any():
        raise CheckError("the RTL's m_axis_tlast does not mark each pattern's last output")
    acc, data = signed(acc, layout.acc_bits), signed(data, layout.out_bits)
    decision = decision[..., network.outputs - network.decisions_per_pattern :]
    if trace is None:
        return [Run(acc[n], data[n], decision[n], disagree[n], flags[n, :, -1:]) for n in range(runs)]
    trace = _shaped("trace", trace, runs, patterns, network.first_unit[-1], layout.copies, 2)
    hidden = network.first_unit[-2]

    def copies(n: int) -> list[Trace]:
        return [Trace(trace[n, :, :, c, 0], trace[n, :, :hidden, c, 1]) for c in range(layout.copies)]

    return [Run(acc[n], data[n], decision[n], disagree[n], flags[n, :, -1:], copies(n)) for n in range(runs)]
