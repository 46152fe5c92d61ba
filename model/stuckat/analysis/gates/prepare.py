"""Preparing a design for a gate campaign: its netlist, its bench, its fault-free run, and what counts as wrong."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.analysis.gates.equivalence import check_netlist, likely_cause
from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.files import scratch_folder
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.dut.stand_in import StandIn
from stuckat.hardware.gates.bench import RESET_CYCLES, ExpectedBeats, GateBench
from stuckat.hardware.gates.faults import CLOCK, OUTPUT, UPSET, GateFaults, StuckPins
from stuckat.hardware.gates.from_yosys import reduce_to_gates
from stuckat.hardware.gates.netlist import CellKind, Netlist, Nets, fan_in
from stuckat.hardware.gates.recording import GateRecording, record_fault_free
from stuckat.hardware.simulation.driven_rtl import DrivenRtl
from stuckat.hardware.simulation.simulator import user_device
from stuckat.hardware.simulation.user_rtl import UserRtl
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.yosys import TopModule
from stuckat.rtl.beats import BEAT_SIGNALS, decode
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import top_ports, write_design
from stuckat.spec.compare import Difference, first_difference
from stuckat.spec.criteria import MaxError
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.spec.golden import run_design
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.codes import ALARM, CORRECTED, UNCORRECTABLE
from stuckat.steps import step

#: It makes a netlist of some Verilog, and gives Yosys's warnings too.
Reducer = Callable[[TopModule], tuple[Netlist, str]]
_HUGE = 1 << 62
_INT64 = np.iinfo(np.int64)
_REDUCING_SECONDS = 6.0  # nominal
_PLACING_SECONDS = 20.0
# The adapter around a DUT gives each field of a word or beat this many bits, and has these inputs for faults.
_FIELD_BITS = 64
_ADAPTER_CONFIGURATION = {"cfg_valid": 1, "cfg": 248}


@dataclass(frozen=True, eq=False)
class PreparedNetlist:
    design: Design
    dut: Dut | None
    netlist: Netlist
    bench: GateBench
    recording: GateRecording
    expected: ExpectedBeats
    from_model: Difference | None = None  # how a user's design differs, with no fault

    @property
    def has_network(self) -> bool:
        return not isinstance(self.design.network, StandIn)

    @property
    def name(self) -> str:
        return self.dut.keys.top if self.dut and not self.has_network else self.design.network.shape

    @cached_property
    def registers(self) -> RegisterMap | None:
        """Where a user's design keeps the weights and biases."""
        return user_device(self.dut, self.design).registers if self.dut else None

    @cached_property
    def pins(self) -> StuckPins:
        return StuckPins(self.netlist)

    @cached_property
    def can_harm(self) -> Array:
        """For each cell: whether any path leads from it to an output that is no flag. A READ stands for its memory."""
        netlist, bench = self.netlist, self.bench
        flags = {*bench.alarms, *bench.beat_alarms, *bench.corrections}
        cells = fan_in(netlist, set(netlist.output_nets) - flags)
        reads = [netlist.cells[n] for n in cells if netlist.cells[n].kind is CellKind.READ]
        return np.isin(
            np.arange(len(netlist.cells)), [*cells, *(netlist.first_reads[read.memory] for read in reads)]
        )

    @property
    def cycles(self) -> int:
        """Those of one inference, from its first word to its last beat."""
        return int(self.recording.pattern_ends[0] - self.recording.pattern_starts[0] + 1)

    @property
    def busy_cycles(self) -> int:
        """From the end of the reset to the last beat."""
        return int(self.recording.beat_cycles[-1]) + 1 - RESET_CYCLES

    def collapse(self, faults: GateFaults) -> GateFaults:
        """The faults that are simulated in their place.

        A flip-flop that loses its clock keeps what it held then. A cell that is never written stays flipped.
        """
        cell, pin, value, cycle = np.array(faults)
        clocks = np.flatnonzero(self.pins.is_on_a_pin(faults) & (pin == CLOCK))
        flops = self.recording.compiled.flop_of_cell[cell[clocks]]
        pin[clocks] = OUTPUT
        value[clocks] = self.recording.trace[cycle[clocks], flops >> 6] >> (flops & 63) & 1
        compiled = self.recording.compiled
        upset_cells = np.flatnonzero((value == UPSET) & (compiled.memory_of_cell[cell] >= 0))
        memories = compiled.program.memories[compiled.memory_of_cell[cell[upset_cells]]]
        in_rom = memories["is_ram"] == 0
        rom_bits = memories["first_bit"][in_rom] + pin[upset_cells[in_rom]]
        value[upset_cells[in_rom]] = 1 - compiled.program.rom_bits[rom_bits]
        return self.pins.collapse(GateFaults(cell, pin, value, cycle))


def _word_bits(fields: Array, width: int) -> Array:
    """From `[word, field]` to `[word, bit]`, with the first field lowest."""
    bits = np.stack([(fields >> n & 1).astype(np.uint8) for n in range(width)], axis=-1)
    return bits.reshape(len(fields), -1)


def _values_on_beats(recording: GateRecording, fields: list[Nets]) -> Array:
    """Unsigned, as `[beat, field]`."""
    return np.array([recording.on_beats(nets) for nets in fields]).reshape(-1, len(recording.beat_cycles)).T


def _expected_beats(
    design: Design, recording: GateRecording, fields: list[Nets], holds: str, is_checked: Array
) -> ExpectedBeats:
    """`holds` names the array of a `Run` that is in the fields. `is_checked` is `[beat of a pattern, field]`."""
    network = design.fixed
    encoding = network.layers[-1].output_format.encoding
    is_signed = holds == "accumulators" or (holds == "outputs" and encoding is Encoding.SIGNED)
    is_bipolar_bit = holds == "outputs" and encoding is Encoding.BIPOLAR and len(fields[0]) == 1
    values = np.ascontiguousarray(_values_on_beats(recording, fields))
    if is_signed:
        values = signed(values, len(fields[0]))

    low = high = values
    scores = 0
    if isinstance(design.criterion, MaxError):
        step = network.output_step if holds == "outputs" else network.accumulator_step(network.last)
        if is_bipolar_bit:
            step *= 2
        tolerance = int(min(design.criterion.limit / step, _HUGE / 2))
        low, high = values - tolerance, values + tolerance
    elif holds != "decisions" and network.decision is Decision.SIGN:
        level = network.decision_level if holds == "outputs" and not is_bipolar_bit else 0
        low = np.where(values > level, level + 1, -_HUGE)
        high = np.where(values > level, _HUGE, level)
    elif holds != "decisions" and network.decision is Decision.ARGMAX:
        scores = network.outputs
        is_checked = np.zeros_like(is_checked)

    patterns = len(values) // len(is_checked)
    is_checked = np.tile(is_checked, (patterns, 1))
    return ExpectedBeats(
        fields=np.array([recording.compiled.shared_indices(nets) for nets in fields]),
        is_signed=is_signed,
        low=np.where(is_checked, low, _INT64.min),
        high=np.where(is_checked, high, _INT64.max),
        scores=scores,
        argmax=values.reshape(patterns, -1)[:, : network.outputs].argmax(axis=1),
        timeout=recording.timeout,
        decisions=max(design.decisions_per_pattern, 1),
    )


def _prepare_our_rtl(design: Design, x: Array, reduce: Reducer) -> PreparedNetlist:
    network = design.fixed
    layout = Layout(design, slots=0)
    configuration = {name: bits for _, bits, name in top_ports(layout) if name.startswith("cfg_")}
    with scratch_folder() as folder:
        build = Build(write_design(layout, folder), folder)
        netlist, _ = reduce(TopModule(build, "stuckat_top", configuration, ["trace_valid", "trace_data"]))
    ports = {**netlist.inputs, **netlist.outputs}

    def flags(mask: int) -> Nets:
        return tuple(net for n, net in enumerate(ports["m_axis_flags"]) if mask >> n & 1)

    scheme = design.redundancy
    bench = GateBench(
        words=_word_bits(network.input_format.word(x).reshape(-1, 1), network.input_format.bits),
        patterns=len(x),
        beats_per_pattern=network.outputs,
        hang_cycles=2 * layout.cycles,
        reset=ports["rst"][0],
        in_valid=ports["s_axis_tvalid"][0],
        in_ready=ports["s_axis_tready"][0],
        in_data=ports["s_axis_tdata"],
        out_valid=ports["m_axis_tvalid"][0],
        out_ready=ports["m_axis_tready"][0],
        last=ports["m_axis_tlast"][0],
        alarms=ports.get("alarm", ()),
        beat_alarms=flags(UNCORRECTABLE * scheme.guards_every_memory | ALARM * scheme.self_check),
        corrections=flags(CORRECTED * scheme.is_coded) + (ports["m_axis_disagree"] if scheme.vote else ()),
    )
    recording = record_fault_free(netlist, bench)
    beats = _values_on_beats(recording, [ports[name] for name in BEAT_SIGNALS])
    if difference := first_difference(network, run_design(design, x), decode(layout, len(x), beats, None)):
        raise CheckError(f"without any fault, the netlist differs from the model: {difference}")

    beats_to_come = np.arange(network.outputs)[::-1, None]  # the decisions are on a pattern's last beats
    is_checked = beats_to_come < (network.decisions_per_pattern or network.outputs)
    if network.decision is Decision.NONE:
        expected = _expected_beats(design, recording, [ports["m_axis_tdata"]], "outputs", is_checked)
    else:
        expected = _expected_beats(design, recording, [ports["m_axis_decision"]], "decisions", is_checked)
    return PreparedNetlist(design, None, netlist, bench, recording, expected)


def _adapter_fields(port: Nets, count: int, bits: int) -> list[Nets]:
    return [port[n * _FIELD_BITS : n * _FIELD_BITS + bits] for n in range(count)]


def _dut_bench(device: UserRtl, x: Array, ports: Mapping[str, Nets]) -> GateBench:
    """A replay that strays from its record counts as hung, as a stream does that loses its framing."""
    words = device.words(x)
    record = device.record if isinstance(device, DrivenRtl) else None
    count, bits = (
        (words.shape[1], _FIELD_BITS) if record else (device.wiring.inputs.count, device.wiring.inputs.bits)
    )
    after_results = ports["out_beat"][device.alarm_word * _FIELD_BITS]
    alarms = (after_results,) if device.wiring.dut.keys.output.alarm else ()
    return GateBench(
        words=_word_bits(words[:, :count], bits),
        patterns=len(x),
        beats_per_pattern=device.wiring.beats,
        hang_cycles=device.streams.patience,
        reset=ports["rst"][0],
        in_valid=ports["in_valid"][0],
        in_ready=ports["in_ready"][0],
        in_data=sum(_adapter_fields(ports["in_word"], count, bits), ()),
        out_valid=ports["out_valid"][0],
        out_ready=ports["out_ready"][0],
        last=after_results if record else None,
        alarms=alarms,
        beat_alarms=alarms,
        first_words=np.array(record.driven.result.pattern_starts) if record else None,
    )


def _prepare_dut(design: Design, x: Array, dut: Dut, reduce: Reducer) -> PreparedNetlist:
    """Its adapter is in the netlist, so that each faulty machine is paced by its own handshakes."""
    device = user_device(dut, design)
    if isinstance(device, DrivenRtl):
        device = device.recorded(x)
    wiring = device.wiring
    with scratch_folder() as folder:
        build = device.write(folder)
        top = TopModule(
            build, "stuckat_dut", _ADAPTER_CONFIGURATION, ["trace_valid", "trace"], "user", dut.clock
        )
        netlist, yosys_log = reduce(top)
    ports = {**netlist.inputs, **netlist.outputs}
    bench = _dut_bench(device, x, ports)
    try:
        recording = record_fault_free(netlist, bench)
    except CheckError as error:
        if isinstance(design.network, StandIn):
            raise CheckError(
                f"{error}. Check --beats, and that each row of the data is one pattern"
            ) from None
        cause = likely_cause(dut, yosys_log)
        raise CheckError(f"{error}. If `cosim` passes, synthesis has changed the design. {cause}") from None
    scores = _adapter_fields(ports["out_beat"], wiring.scores.count, wiring.scores.bits)
    after_scores = ports["out_beat"][len(scores) * _FIELD_BITS :]
    decisions = _adapter_fields(after_scores, wiring.decisions.count, wiring.decisions.bits)
    if bench.last is not None and not recording.on_beats([bench.last]).all():
        raise CheckError(
            f"without any fault, the netlist strays from the driver's run. {likely_cause(dut, yosys_log)}"
        )
    netlist_run = wiring.run(_values_on_beats(recording, scores), _values_on_beats(recording, decisions))
    from_model = check_netlist(design, x, dut, netlist_run, yosys_log)

    fields = decisions or scores
    holds = "decisions" if decisions else dut.keys.output.holds
    if isinstance(design.network, StandIn):  # every bit must stay as it is, as a decision's must
        widest = max(map(len, scores + decisions))
        fields, holds = [nets + (0,) * (widest - len(nets)) for nets in scores + decisions], "decisions"
    units = np.arange(wiring.beats * len(fields)).reshape(wiring.beats, -1)
    is_checked = (units < design.network.outputs) | (wiring.decisions.beats == 1)
    expected = _expected_beats(design, recording, fields, holds, is_checked)
    return PreparedNetlist(design, dut, netlist, bench, recording, expected, from_model)


def _generic_gates(top: TopModule) -> tuple[Netlist, str]:
    with step("reducing the design to gates with Yosys", _REDUCING_SECONDS):
        return reduce_to_gates(top)


def prepare_netlist(
    design: Design, x: Array, dut: Dut | None = None, reduce: Reducer | None = None
) -> PreparedNetlist:
    """On the encoded patterns `x`, the netlist must equal the golden model, or else the DUT's Verilog."""
    seconds = _PLACING_SECONDS if reduce else 1.5 * _REDUCING_SECONDS
    reduce = reduce or _generic_gates
    with step("making the netlist", seconds):
        return _prepare_dut(design, x, dut, reduce) if dut else _prepare_our_rtl(design, x, reduce)
