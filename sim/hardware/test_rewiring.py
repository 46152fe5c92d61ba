"""The gate simulator's LUTs, carries and rewired pins, against Icarus. It needs no chip database."""

from dataclasses import replace

import numpy as np
import pytest

from stuckat.hardware.bitstream.flips import add_noise
from stuckat.hardware.gates.bench import RESET_CYCLES, ExpectedBeats, GateBench
from stuckat.hardware.gates.faults import rewired
from stuckat.hardware.gates.netlist import CellKind, Netlist, NetlistBuilder, fan_in, pruned_and_sorted
from stuckat.hardware.gates.recording import record_fault_free
from stuckat.hardware.gates.rewiring import FIRST_ROW, CellPin, Joint, Patch, Rewirings
from stuckat.hardware.gates.simulation import probe
from stuckat.hardware.gates.verilog import outputs_under_icarus

WORDS = 40
PINS = {CellKind.LUT: 4, CellKind.CARRY: 3, CellKind.MUX: 3}


def random_netlist(rng):
    """A stream with a beat for each word. Some of its cells reach no output."""
    builder = NetlistBuilder()
    inputs = {name: (builder.new_net(),) for name in ("rst", "valid", "ready")}
    inputs["x"] = tuple(builder.new_net() for _ in range(4))
    flops = [builder.new_net() for _ in range(10)]
    nets = [*inputs["x"], *flops]
    for kind in rng.choice(list(PINS), 60, p=[0.7, 0.15, 0.15]):
        pins = rng.choice(nets[-20:], PINS[kind]).tolist()
        nets.append(builder.add(CellKind(kind), *pins, table=int(rng.integers(1 << 16))))
    for n, flop in enumerate(flops):
        builder.add(CellKind.FLOP, int(rng.choice(nets[14:])), output=flop, name=f"state{n // 2}[{n}]")
    outputs = {"takes": (1,), "sends": inputs["valid"], "y": tuple(nets[30:60:5])}
    noise = add_noise(builder, 0)
    whole = Netlist("top", "clk", inputs, outputs, builder.cells, [], taps=(*nets, noise))
    return pruned_and_sorted(whole, {}), noise


def random_rewirings(netlist, rng, count):
    """Of one to three pins, or of a LUT's row. No source lies after its own pins."""
    gates = [n for n, cell in enumerate(netlist.cells) if cell.kind in PINS]
    for _ in range(count):
        cells = rng.choice(gates, rng.integers(1, 4), replace=False).tolist()
        if netlist.cells[cells[0]].kind is CellKind.LUT and rng.random() < 0.2:
            yield (Patch((CellPin(cells[0], FIRST_ROW + int(rng.integers(16))),), Joint.REPLACE, 1),)
            continue
        reached = set()
        for n, cell in enumerate(netlist.cells):
            if cell.kind is not CellKind.FLOP and (n in cells or reached.intersection(cell.inputs)):
                reached.update(cell.outputs)
        source = int(rng.choice([net for net in (0, 1, *netlist.taps) if net not in reached]))
        pins = tuple(CellPin(n, int(rng.integers(len(netlist.cells[n].inputs)))) for n in cells)
        yield (Patch(pins, Joint(rng.integers(len(Joint))), source),)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.ci
def test_every_port_is_as_under_icarus(seed):
    rng = np.random.default_rng(seed)
    netlist, noise = random_netlist(rng)
    used = set(fan_in(netlist, netlist.output_nets))
    rewirings = [r for r in random_rewirings(netlist, rng, 240) if all(pin.cell in used for pin in r[0].pins)]
    netlist = replace(netlist, rewirings=Rewirings.of(rewirings, noise))
    (reset,), (valid,), (ready,), x = netlist.inputs.values()
    bench = GateBench(rng.integers(2, size=(WORDS, 4)), WORDS, 1, 10, reset, valid, 1, x, valid, ready)
    recording = record_fault_free(netlist, bench)
    anything = np.zeros((WORDS, 1), np.int64)
    expected = ExpectedBeats(
        np.zeros((1, 1), np.int64), False, anything, anything + 1, 0, anything[:, 0], 99, 1
    )
    faults = rewired(netlist, np.arange(len(rewirings)))
    faults = faults._replace(cycle=rng.integers(2, size=len(rewirings)) * (RESET_CYCLES + 7))

    cycles = RESET_CYCLES + WORDS
    seen = outputs_under_icarus(netlist, bench, faults, cycles)
    assert np.array_equal(probe(recording, expected, faults, netlist.output_nets, cycles), seen)
    compiled = recording.compiled
    reads_a_spare = compiled.block_of_net[compiled.rewirings.source] >= compiled.first_spare_block
    assert len(np.unique(seen, axis=0)) > 20 and reads_a_spare.any()
    assert compiled.is_late(np.arange(len(compiled.rewirings.cell))).any()
