"""The gate simulator can be trusted. `make check-gates` tries every fault, and Sonar."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import stuckat
from gate_oracle import (
    differing_ports,
    differing_verdicts,
    icarus_ports,
    seeded_faults,
    simulated_ports,
    tiny_netlist,
)
from stuckat.analysis.gates.run import run_prepared
from stuckat.analysis.gates.simulate import simulate_faults
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.hardware.gates import from_yosys, machines, recorder, simulation
from stuckat.hardware.gates.faults import CLOCK, OUTPUT, GateFaults, Verdict, named_faults, stuck_cells
from stuckat.hardware.gates.netlist import CellKind
from stuckat.hardware.gates.recording import record_fault_free
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.yosys import TopModule
from user_designs import lay_out, patterns, small_network


@pytest.fixture(scope="module")
def tiny():
    return tiny_netlist()


@pytest.fixture(scope="module")
def icarus_run(tiny):
    """Seeded faults, and those of every memory pin and of some clocks, with their ports under Icarus."""
    every = tiny.pins.faults(tiny.pins.numbers)
    on_memories = np.array([tiny.netlist.cells[n].kind is CellKind.PIN for n in every.cell])
    chosen = [
        seeded_faults(tiny, 200),
        every.take(on_memories),
        every.take(np.flatnonzero(every.pin == CLOCK)[::15]),
    ]
    faults = GateFaults.joined(chosen)
    return faults, icarus_ports(tiny, faults)


def test_ports_and_classes_equal_those_under_icarus(tiny, icarus_run):
    assert differing_ports(tiny, *icarus_run) == differing_verdicts(tiny, *icarus_run) == 0
    assert set(simulate_faults(tiny, icarus_run[0])[0].verdict) == {
        Verdict.MASKED,
        Verdict.SILENT,
        Verdict.HUNG,
    }


def test_upsets_equal_those_under_icarus(tiny):
    campaign = run_prepared(tiny, np.arange(3), upsets=120, seed=1)
    ports = icarus_ports(tiny, campaign.tried)
    assert (
        differing_ports(tiny, campaign.tried, ports) == differing_verdicts(tiny, campaign.tried, ports) == 0
    )
    assert 0 < campaign.unflagged.sum() < 120
    low, high = campaign.interval(campaign.unflagged)
    assert low < campaign.share(campaign.unflagged) < high


@pytest.mark.ci
def test_pins_that_stick_in_mid_run_equal_those_under_icarus(tiny, icarus_run):
    faults, ports_from_power_up = icarus_run
    cycles = np.random.default_rng(0).integers(8, tiny.recording.beat_cycles[-1], size=len(faults.cell))
    late = faults._replace(cycle=cycles)
    ports = icarus_ports(tiny, late)
    assert differing_ports(tiny, late, ports) == differing_verdicts(tiny, late, ports) == 0
    assert not any(
        differing_ports(tiny, late.take(slice(n, n + 1)), ports[n : n + 1]) for n in range(len(ports))
    )
    assert (ports != ports_from_power_up).any(axis=(1, 2)).sum() > 100
    assert np.array_equal(named_faults(tiny.netlist, late.names(tiny.netlist)), late)


def test_stuck_memory_cells_equal_those_under_icarus(tiny):
    memories = tiny.netlist.memories
    cells = [
        stuck_cells(tiny.netlist, n, np.arange(memory.contents.size)) for n, memory in enumerate(memories)
    ]
    faults = GateFaults.joined(cells)
    faults = GateFaults.joined(
        [faults, faults._replace(cycle=faults.cycle + tiny.recording.pattern_starts[1])]
    )
    ports = icarus_ports(tiny, faults)
    assert differing_ports(tiny, faults, ports) == differing_verdicts(tiny, faults, ports) == 0
    assert np.array_equal(named_faults(tiny.netlist, faults.names(tiny.netlist)), faults)

    outcomes, _ = simulate_faults(tiny, GateFaults.joined(cells))
    x = np.array([[1.5, -1], [-0.5, 1.5], [0.5, 0]])
    on_the_model = stuckat.run_campaign(tiny.design.network, x, kind="memory-bit")
    assert np.count_nonzero(outcomes.verdict) == on_the_model.critical > 0


def test_a_flag_with_the_failure_makes_it_detected():
    prepared = tiny_netlist(redundancy=stuckat.Redundancy(ecc=True))
    campaign = run_prepared(prepared, np.arange(3))
    flagged = np.flatnonzero(campaign.outcomes.flagged)
    faults = campaign.tried.take(flagged[:: len(flagged) // 30])
    assert campaign.detected > 0
    assert differing_verdicts(prepared, faults, icarus_ports(prepared, faults)) == 0


def _with_program(prepared, **changes):
    compiled = prepared.recording.compiled
    compiled = replace(compiled, program=compiled.program._replace(**changes))
    return replace(prepared, recording=replace(prepared.recording, compiled=compiled))


def _no_block_is_woken(prepared, monkeypatch):
    program = prepared.recording.compiled.program
    return _with_program(prepared, readers=0 * program.readers, input_readers=0 * program.input_readers)


def _a_ram_is_never_tainted(prepared, monkeypatch):
    return _with_program(prepared, ram_readers=prepared.recording.compiled.program.ram_readers[:0])


def _a_write_misses_its_last_column(prepared, monkeypatch):
    program = prepared.recording.compiled.program
    port = program.write_ports[0]
    columns = port["first_column"] - port["first_data"]
    port_lists = program.port_lists.copy()
    port_lists[port["first_column"] + columns - 1] = 0
    return _with_program(prepared, port_lists=port_lists)


def _a_branch_is_taken_for_its_stem(prepared, monkeypatch):
    injections = machines._injections

    def on_outputs(compiled, faults, numbers):
        return injections(compiled, faults._replace(pin=np.full_like(faults.pin, OUTPUT)), numbers)

    monkeypatch.setattr(machines, "_injections", on_outputs)
    return prepared


def _registers_idle_when_they_are_enabled(prepared, monkeypatch):
    blocks = prepared.recording.compiled.program.blocks.copy()
    blocks["idle"][blocks["enable"] != prepared.recording.compiled.shared_index[0]] ^= 1
    return _with_program(prepared, blocks=blocks)


def _an_adders_sum_is_never_faulty(prepared, monkeypatch):
    compiled = prepared.recording.compiled
    compiled = replace(compiled, wrong_rows=compiled.wrong_rows * np.array([1, 0], np.uint8))
    return replace(prepared, recording=replace(prepared.recording, compiled=compiled))


def _the_wrong_faults_are_collapsed(prepared, monkeypatch):
    broken = replace(prepared)  # which has `pins` of its own
    kinds = broken.pins._kinds
    kinds[kinds == CellKind.XOR] = CellKind.OR
    return broken


def _machines_share_their_handshakes(prepared, monkeypatch):
    streams = prepared.recording.streams
    streams = streams._replace(in_data=streams.in_data[:0], words=streams.words[:, :0].copy())
    return replace(prepared, recording=replace(prepared.recording, streams=streams))


@pytest.mark.parametrize(
    "plant",
    [
        _no_block_is_woken,
        _a_ram_is_never_tainted,
        _a_write_misses_its_last_column,
        _a_branch_is_taken_for_its_stem,
        _registers_idle_when_they_are_enabled,
        _an_adders_sum_is_never_faulty,
        _the_wrong_faults_are_collapsed,
        _machines_share_their_handshakes,
    ],
)
def test_a_planted_bug_is_caught(tiny, icarus_run, monkeypatch, plant):
    faults, ports = icarus_run
    broken = plant(tiny, monkeypatch)
    # Alone in its vector, a fault keeps no block awake for another.
    assert differing_ports(broken, faults, ports) or any(
        differing_ports(broken, faults.take(slice(n, n + 1)), ports[n : n + 1]) for n in range(len(ports))
    )


def test_a_fault_alone_gives_what_it_gives_among_others(tiny, icarus_run):
    faults, ports = icarus_run
    assert not any(
        differing_ports(tiny, faults.take(slice(n, n + 1)), ports[n : n + 1]) for n in range(len(ports))
    )


def test_dropping_and_repacking_change_nothing(monkeypatch):
    prepared, _ = prepare_gates(small_network(), patterns(12), lanes=2)
    faults, found = seeded_faults(prepared, 3000), []
    for least, jobs in ((0, 1), (10**9, 2)):
        monkeypatch.setattr(simulation, "_CYCLES_WORTH_REPACKING", least)
        found.append(simulate_faults(prepared, faults, stuckat.Execution(jobs=jobs))[0])
    assert np.array_equal(*found) and found[0].pattern[found[0].verdict == Verdict.SILENT].max() > 5


@pytest.mark.parametrize(
    ("scheme", "forgets"),
    [({}, True), ({"copies": 3, "vote": True}, True), ({"self_check": True}, False)],
    ids=["plain", "TMR", "a probe that turns for ever"],
)
@pytest.mark.ci
def test_a_record_in_stretches_equals_that_of_one_machine(monkeypatch, scheme, forgets):
    prepared, _ = prepare_gates(
        small_network(), patterns(150), redundancy=stuckat.Redundancy(**scheme), lanes=2
    )
    run, cycles_run = recorder.Recorder._run, []

    def counting(self, starts, length, states):
        cycles_run.append(length)
        return run(self, starts, length, states)

    monkeypatch.setattr(recorder.Recorder, "_run", counting)
    in_stretches = record_fault_free(prepared.netlist, prepared.bench)
    assert (sum(cycles_run) < in_stretches.cycles / 3) == forgets
    monkeypatch.setattr(recorder, "_FEWEST_STRETCHES", 10**9)
    alone = record_fault_free(prepared.netlist, prepared.bench)
    assert np.array_equal(in_stretches.trace, alone.trace)
    assert np.array_equal(in_stretches.words_taken, alone.words_taken)


def test_a_netlist_is_kept_until_a_weight_changes(monkeypatch, tmp_path):
    monkeypatch.setenv("STUCKAT_CACHE", str(tmp_path))
    network, x = small_network(), patterns(3)
    first, _ = prepare_gates(network, x, lanes=2)

    def refuse(top, steps):
        raise LookupError

    monkeypatch.setattr(from_yosys, "run_yosys", refuse)
    assert prepare_gates(network, x, lanes=2)[0].netlist.cells == first.netlist.cells
    network.layers[0].weights.setflags(write=True)
    network.layers[0].weights[0, 0] ^= 1
    with pytest.raises(LookupError):
        prepare_gates(network, x, lanes=2)


@pytest.mark.parametrize("factor", ["b", "{1'b0, b}", "{b[2], b}", "4'sd4", "4'sd6", "-4'sd3", "4'sd0"])
def test_a_copied_multiplier_multiplies(tmp_path, factor):
    """The second factor shows what it is only once the hierarchy is flat."""
    source = tmp_path / "top.v"
    source.write_text(f"""
        module times(input wire signed [3:0] a, b, output wire signed [7:0] y); assign y = a * b; endmodule
        module top(input wire clk, input wire signed [3:0] a, input wire signed [2:0] b, output wire [7:0] y);
            times times(a, {factor}, y);
        endmodule
    """)
    netlist, _ = from_yosys.reduce_to_gates(TopModule(Build([source], tmp_path), "top"))
    a, b = np.mgrid[-8:8, -4:4]
    values = {0: 0 * a, 1: 0 * a + 1}
    for port, value in (("a", a), ("b", b)):
        values |= {net: value >> n & 1 for n, net in enumerate(netlist.inputs[port])}
    gates = {
        "AND": np.bitwise_and,
        "OR": np.bitwise_or,
        "XOR": np.bitwise_xor,
        "NOT": lambda a: 1 - a,
        "PIN": np.copy,
    }
    for cell in netlist.cells:
        values[cell.outputs[0]] = gates[cell.kind.name](*(values[net] for net in cell.inputs))
    times = {"{1'b0, b}": b & 7, "4'sd4": 4, "4'sd6": 6, "-4'sd3": -3, "4'sd0": 0}.get(factor, b)
    assert np.array_equal(
        sum(values[net] << n for n, net in enumerate(netlist.outputs["y"])), a * times & 255
    )


def test_copying_the_multipliers_loses_no_gates(monkeypatch):
    copied = prepare_gates(small_network(), patterns(3), lanes=2)[0].netlist
    monkeypatch.setattr(from_yosys, "_MAP_ALL_BUT_MULTIPLIERS", ("techmap",))
    whole = prepare_gates(small_network(), patterns(3), lanes=2)[0].netlist
    assert copied.count(CellKind.FLOP) == whole.count(CellKind.FLOP)
    assert copied.cells != whole.cells and copied.gates == pytest.approx(whole.gates, rel=0.02)


def test_an_interrupted_run_resumes(tiny, tmp_path):
    faults, done = tiny.pins.faults(tiny.pins.numbers), []

    def interrupt(now, total):
        if now:
            raise KeyboardInterrupt

    def run(progress):
        with stuckat.Checkpoint(tmp_path) as checkpoint:
            return simulate_faults(
                tiny, faults, stuckat.Execution(jobs=3, checkpoint=checkpoint, progress=progress)
            )[0]

    with pytest.raises(KeyboardInterrupt):
        run(interrupt)
    assert (
        np.array_equal(run(lambda now, total: done.append(now)), simulate_faults(tiny, faults)[0])
        and done[0] > 0
    )


def test_every_fault_has_one_name(tiny):
    faults = tiny.pins.faults(tiny.pins.numbers)
    assert np.array_equal(named_faults(tiny.netlist, faults.names(tiny.netlist)), faults)


@pytest.mark.parametrize("name", ["pipeline", "serial"])
@pytest.mark.first(1)
def test_a_users_design_equals_itself_under_icarus(tmp_path, caplog, name):
    lay_out(tmp_path)
    prepared, _ = prepare_gates(small_network(), patterns(2), dut=tmp_path / f"{name}.toml")
    assert "differs from the model" not in caplog.text
    faults = seeded_faults(prepared, 12)
    assert differing_ports(prepared, faults, icarus_ports(prepared, faults)) == 0


@pytest.mark.parametrize("decision", ["argmax", "sign", "none"])
@pytest.mark.long
def test_scores_are_judged_as_the_network_decides(tmp_path, decision):
    lay_out(tmp_path, network := small_network(decision))
    limit = 0.25 if decision == "none" else None
    prepared, _ = prepare_gates(network, patterns(6), dut=tmp_path / "pipeline.toml", max_error=limit)
    faults = seeded_faults(prepared, 500)
    beats = prepared.recording.beat_cycles
    nets = [net for n in range(3) for net in prepared.netlist.outputs["out_beat"][64 * n : 64 * n + 8]]
    bits = simulated_ports(prepared, faults, nets, beats[-1] + 1)[:, beats]
    scores = np.packbits(bits, axis=2, bitorder="little").view(np.int8).astype(int)
    right = stuckat.predict(network, patterns(6)).outputs
    wrong = {
        "argmax": scores.argmax(axis=2) != right.argmax(axis=1),
        "sign": (scores > 0) != (right > 0),
        "none": abs(scores - right) > 4,
    }
    expected = wrong[decision].reshape(500, -1).any(axis=1)
    outcomes, _ = simulate_faults(prepared, faults)
    assert np.array_equal(outcomes.verdict, expected * Verdict.SILENT)
    assert 0 < expected.sum() < 500


def test_the_kernels_are_imported_only_when_they_run():
    code = "import sys, stuckat.analysis.gates.replay; print(*sys.modules)"
    assert "gates.bench_kernels" not in subprocess.check_output([sys.executable, "-c", code], text=True)
