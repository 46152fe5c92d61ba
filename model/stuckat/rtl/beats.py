"""Converting between a `Run` and the RTL's output beats and trace records."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import top_ports
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.spec.golden import Run, Trace
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.codes import ALARM

#: The signals of one output beat, lowest first. Every harness, bench and link takes its order from here.
BEAT_SIGNALS = (
    "m_axis_acc",
    "m_axis_tdata",
    "m_axis_decision",
    "m_axis_disagree",
    "m_axis_flags",
    "m_axis_tlast",
)


def beat_fields(layout: Layout) -> list[tuple[str, int]]:
    """Each signal with its width."""
    widths = {name: bits for _, bits, name in top_ports(layout)}
    return [(name, widths[name]) for name in BEAT_SIGNALS]


def beat_widths(layout: Layout) -> list[int]:
    return [bits for _, bits in beat_fields(layout)]


def _pack_beat(signals: Iterable[int], widths: Iterable[int]) -> int:
    """Into one word, the first signal lowest."""
    word = start = 0
    for value, bits in zip(signals, widths, strict=True):
        word |= (value & ((1 << bits) - 1)) << start
        start += bits
    return word


def unpack_beat(layout: Layout, word: int) -> list[int]:
    """The signals of a beat that was packed with the first lowest."""
    signals = []
    for bits in beat_widths(layout):
        signals.append(word & ((1 << bits) - 1))
        word >>= bits
    return signals


def running_decisions(layout: Layout, acc: Array, outputs: Array) -> Array:
    """What each beat's m_axis_decision is. Under argmax, that is the best so far."""
    network = layout.network
    scores = outputs - network.decision_level if network.decides_on_outputs else acc
    if network.decision is Decision.ARGMAX:
        is_best = scores[:, 1:] > np.maximum.accumulate(scores, axis=1)[:, :-1]
        best_so_far = np.maximum.accumulate(np.where(is_best, np.arange(1, network.outputs), 0), axis=1)
        return np.hstack([np.zeros_like(acc[:, :1]), best_so_far])
    return network.decision.of(scores) if network.decision is Decision.SIGN else np.zeros_like(acc)


def _is_last_beat(layout: Layout) -> Array:
    return np.asarray(np.arange(layout.network.outputs) == layout.network.outputs - 1)


def packed_beats(layout: Layout, run: Run) -> Iterator[int]:
    """The beats that the RTL must give for a run of the model, each packed with the first signal lowest."""
    widths = beat_widths(layout)
    is_last = _is_last_beat(layout)
    by_name = {
        "m_axis_acc": run.accumulators,
        "m_axis_tdata": layout.network.layers[-1].output_format.word(run.outputs),
        "m_axis_decision": running_decisions(layout, run.accumulators, run.outputs),
        "m_axis_disagree": run.disagree,
        "m_axis_flags": np.where(is_last, run.flags, 0),
        "m_axis_tlast": is_last,
    }
    signals = np.broadcast_arrays(*(by_name[name] for name in BEAT_SIGNALS))
    for beat in np.stack(signals, axis=-1).reshape(-1, len(widths)).tolist():
        yield _pack_beat(beat, widths)


def _shaped(what: str, words: Array, *shape: int) -> Array:
    if words.size != np.prod(shape):
        raise CheckError(f"the RTL gave {words.size} words of {what} where {np.prod(shape)} were due")
    return words.reshape(shape)


def _decode_trace(layout: Layout, patterns: int, trace: Array, upset_copies: Collection[int]) -> list[Trace]:
    *_, hidden_units, units = layout.network.first_unit
    records = _shaped("trace", trace, patterns, units, layout.copies, 2)
    acc, values = np.moveaxis(records, -1, 0)  # each is `[pattern, unit, copy]`
    if np.delete((values != acc)[:, hidden_units:], list(upset_copies), axis=2).any():
        raise CheckError("the RTL's trace_data has a value of the last layer that is not its accumulator")
    return [Trace(acc[:, :, copy], values[:, :hidden_units, copy]) for copy in range(layout.copies)]


def decode(
    layout: Layout, patterns: int, beats: Array, trace: Array | None, upset_copies: Collection[int] = ()
) -> Run:
    """`beats` has the unsigned BEAT_SIGNALS of each beat; `trace`, each copy's accumulator and value."""
    network = layout.network
    shaped = _shaped("output", beats, patterns, network.outputs, len(BEAT_SIGNALS))
    signal = {name: shaped[..., n] for n, name in enumerate(BEAT_SIGNALS)}
    if (signal["m_axis_tlast"] != _is_last_beat(layout)).any():
        raise CheckError("the RTL's m_axis_tlast does not mark each pattern's last output")
    if signal["m_axis_flags"][:, :-1].any():
        raise CheckError("the RTL's m_axis_flags is not zero before a pattern's last output")
    acc = signed(signal["m_axis_acc"], layout.acc_bits)
    outputs = network.layers[-1].output_format.of_word(signal["m_axis_tdata"])
    early = network.outputs - network.decisions_per_pattern  # the beats before the final decisions
    if early and (signal["m_axis_decision"] != running_decisions(layout, acc, outputs))[:, :early].any():
        raise CheckError("the RTL's m_axis_decision is wrong on a beat that carries no final decision")
    copies = [] if trace is None else _decode_trace(layout, patterns, trace, upset_copies)
    decisions = signal["m_axis_decision"][:, early:]
    return Run(acc, outputs, decisions, signal["m_axis_disagree"], signal["m_axis_flags"][:, -1:], copies)


def check_alarm(run: Run, levels: Array, was_high: bool = False, is_followed: bool = False) -> None:
    """Check the `alarm` pin against the run's flags. `levels` has the pin's level at each beat.

    `was_high`: it had risen before the run. `is_followed`: the core had begun a later pattern when the run ended.
    """
    is_high = levels.reshape(len(run.flags), -1) != 0
    is_due = np.logical_or.accumulate(run.flags[:, 0] & ALARM != 0) | was_high
    if (is_due & ~is_high[:, -1]).any():
        raise CheckError("the RTL's alarm is low, although a check has failed since the reset")
    if (np.diff(is_high.reshape(-1).astype(np.int8), prepend=was_high) < 0).any():
        raise CheckError("the RTL's alarm fell without a reset")
    # While a pattern's last output is on its way, the core works on the next.
    is_allowed = np.repeat(is_due[:, None], is_high.shape[1], axis=1)
    is_allowed[:, -1] |= np.append(is_due[1:], is_followed)
    if (is_high & ~is_allowed).any():
        raise CheckError("the RTL's alarm is high, although no check has failed since the reset")
