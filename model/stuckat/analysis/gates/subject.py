"""A design's netlist on its bench, with its fault-free run and the rules that judge a faulty one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.analysis.gates.equivalence import check_netlist, likely_cause
from stuckat.arrays import Array
from stuckat.errors import CheckError, progress
from stuckat.files import scratch_folder
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.gates.faults import StuckPins
from stuckat.hardware.gates.netlist import Netlist, Nets
from stuckat.hardware.gates.recording import Bench, Recording, record
from stuckat.hardware.gates.reducing import reduce_to_gates
from stuckat.hardware.gates.tables import Rules
from stuckat.hardware.simulation.simulator import user_device
from stuckat.hardware.simulation.user import UserRtl
from stuckat.hardware.tools.build import Build
from stuckat.rtl.beats import BEAT_SIGNALS, decode
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import top_ports, write_design
from stuckat.spec.compare import first_difference
from stuckat.spec.criteria import MaxError
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.spec.golden import run_design
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.codes import UNCORRECTABLE

_ANY = 1 << 62
_RESET_CYCLES = 8


@dataclass(frozen=True, eq=False)
class Subject:
    design: Design
    dut: Dut | None
    bench: Bench
    run: Recording
    rules: Rules
    cycles: int  # of one inference

    @property
    def netlist(self) -> Netlist:
        return self.bench.netlist

    @cached_property
    def pins(self) -> StuckPins:
        return StuckPins(self.netlist)


def _bits(words: Array, width: int) -> Array:
    """From fields `[word, field]`, the first lowest."""
    return np.stack([(words >> n & 1).astype(np.uint8) for n in range(width)], axis=-1).reshape(
        len(words), -1
    )


def _rules(design: Design, run: Recording, fields: list[Nets], holds: str, counted: Array) -> Rules:
    """`holds` names the array of a `Run` that is in the fields, and `counted` is `[beat of a pattern, field]`."""
    network, values = design.fixed, np.column_stack([run.on_beats(nets) for nets in fields])
    format, patterns = network.layers[-1].output_format, len(values) // len(counted)
    is_signed = holds == "accumulators" or (holds == "outputs" and format.encoding is Encoding.SIGNED)
    is_bipolar = holds == "outputs" and format.encoding is Encoding.BIPOLAR and len(fields[0]) == 1
    low = high = values = signed(values, len(fields[0])) if is_signed else values
    scores, counted = 0, np.tile(counted, (patterns, 1))
    if isinstance(design.criterion, MaxError):
        step = (
            network.output_step * (1 + is_bipolar)
            if holds == "outputs"
            else network.accumulator_step(network.last)
        )
        room = int(min(design.criterion.limit / step, _ANY / 2))
        low, high = values - room, values + room
    elif holds != "decisions" and network.decision is Decision.SIGN:
        level = network.decision_level if holds == "outputs" and not is_bipolar else 0
        low, high = np.where(values > level, level + 1, -_ANY), np.where(values > level, _ANY, level)
    elif holds != "decisions" and network.decision is Decision.ARGMAX:
        scores, counted = network.outputs, np.zeros_like(counted)
    choices = values.reshape(patterns, -1)[:, : network.outputs].argmax(axis=1)
    low, high = np.where(counted, low, -2 * _ANY), np.where(counted, high, 2 * _ANY - 1)
    numbers = np.array(list(map(run.compiled.numbers, fields)))
    return Rules(numbers, is_signed, low, high, scores, choices, run.patience)


def _own(design: Design, x: Array) -> tuple[Bench, Recording, Rules]:
    layout, network = Layout(design, slots=0), design.fixed
    tied = {name: bits for _, bits, name in top_ports(layout) if name.startswith("cfg_")}
    with scratch_folder() as folder:
        netlist, _ = reduce_to_gates(
            Build(write_design(layout, folder), folder), "stuckat_top", tied, ["trace_valid", "trace_data"]
        )
    ports, format = {**netlist.inputs, **netlist.outputs}, network.input_format
    bench = Bench(
        netlist,
        reset=ports["rst"][0],
        reset_cycles=_RESET_CYCLES,
        in_valid=ports["s_axis_tvalid"][0],
        in_ready=ports["s_axis_tready"][0],
        in_data=ports["s_axis_tdata"],
        words=_bits(format.word(x).reshape(-1, 1), format.bits),
        patterns=len(x),
        out_valid=ports["m_axis_tvalid"][0],
        out_ready=ports["m_axis_tready"][0],
        beats_per_pattern=network.outputs,
        longest=2 * layout.cycles,
        last=ports["m_axis_tlast"][0],
        alarms=ports.get("alarm", ()),
        beat_alarms=(ports["m_axis_flags"][UNCORRECTABLE.bit_length() - 1],),
    )
    run, decides = record(bench), network.decision is not Decision.NONE
    counted = np.arange(network.outputs)[::-1, None] < (network.decisions_per_pattern or network.outputs)
    rules = _rules(
        design,
        run,
        [ports["m_axis_decision" if decides else "m_axis_tdata"]],
        "decisions" if decides else "outputs",
        counted,
    )
    seen = decode(layout, len(x), np.column_stack([run.on_beats(ports[name]) for name in BEAT_SIGNALS]), None)
    if difference := first_difference(design.network, run_design(design, x), seen):
        raise CheckError(f"without any fault, the netlist differs from the model: {difference}")
    return bench, run, rules


def _users(design: Design, x: Array, device: UserRtl) -> tuple[Bench, Recording, Rules]:
    """Its adapter is in the netlist, so that each faulty machine is paced by its own handshakes."""
    with scratch_folder() as folder:
        netlist, yosys_log = reduce_to_gates(
            device.write(folder),
            "stuckat_dut",
            {"cfg_valid": 1, "cfg": 248},
            ["trace_valid", "trace"],
            "user",
        )
    wiring, ports = device.wiring, {**netlist.inputs, **netlist.outputs}

    def fields(port: str, first: int, count: int, bits: int) -> list[Nets]:
        return [ports[port][64 * n : 64 * n + bits] for n in range(first, first + count)]

    bench = Bench(
        netlist,
        reset=ports["rst"][0],
        reset_cycles=_RESET_CYCLES,
        in_valid=ports["in_valid"][0],
        in_ready=ports["in_ready"][0],
        in_data=sum(fields("in_word", 0, wiring.inputs.count, wiring.inputs.bits), ()),
        words=_bits(wiring.fields(x), wiring.inputs.bits),
        patterns=len(x),
        out_valid=ports["out_valid"][0],
        out_ready=ports["out_ready"][0],
        beats_per_pattern=wiring.beats,
        longest=device.streams.patience,
    )
    try:
        run = record(bench)
    except CheckError as error:
        cause = likely_cause(wiring.dut, yosys_log)
        raise CheckError(f"{error}. If `cosim` passes, synthesis has changed the design. {cause}") from None
    scores, decisions = wiring.scores, wiring.decisions
    shown = [
        fields("out_beat", 0, scores.count, scores.bits),
        fields("out_beat", scores.count, decisions.count, decisions.bits),
    ]
    judged, holds = (shown[1], "decisions") if decisions.count else (shown[0], wiring.dut.keys.output.holds)
    counted = np.arange(wiring.beats * len(judged)).reshape(wiring.beats, -1) < design.network.outputs
    rules = _rules(design, run, judged, holds, counted | (decisions.beats == 1))
    values = [np.array([run.on_beats(nets) for nets in some]).reshape(-1, len(run.beats)).T for some in shown]
    check_netlist(design, x, wiring.dut, wiring.run(values[0], values[1]), yosys_log)
    return bench, run, rules


def subject_of(design: Design, x: Array, dut: Dut | None = None) -> Subject:
    """`x` are encoded patterns. On them, the netlist must equal the golden model, or else a user's Verilog."""
    progress.info("reducing the design to gates with Yosys")
    bench, run, rules = _users(design, x, user_device(dut, design)) if dut else _own(design, x)
    first_word = int(np.searchsorted(run.taken, 1)) - 1
    return Subject(
        design, dut, bench, run, rules, int(run.beats[bench.beats_per_pattern - 1]) - first_word + 1
    )
