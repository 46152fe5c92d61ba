"""One core alone, with the bench as its activation. Its weights and biases start as zeros, and are then loaded."""

import itertools
import random
import re
from dataclasses import replace
from pathlib import Path

import cocotb
import numpy as np
import pytest

from benches import cycle, per_layer, start_clock
from cases import random_network, raw_values
from stuckat import Design, FixedLayer, FixedNetwork, Format, Redundancy, Table
from stuckat.faults.names import resolve
from stuckat.rtl import commands
from stuckat.rtl.commands import Op
from stuckat.rtl.images import parameter_images
from stuckat.rtl.parameters import mlp_parameters
from stuckat.rtl.stages import extra_latency
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.codes import CORRECTED, UNCORRECTABLE
from stuckat.testbench import Layout
from stuckat.testbench.pins import known

COPY = 0xA5


def activation_latency(layout):
    return 2 + extra_latency(layout.network.stages[:-1], layout.design.redundancy.guards_every_memory)


def deep_network():
    """Six layers, some of them narrow enough to make the next one wait."""
    rng, value = np.random.default_rng(0), Format(9, 6)
    widths, layers = [5], []
    for k, (units, activation, reads) in enumerate(
        [
            (11, "relu", "previous"),
            (2, "tanh", "previous"),
            (1, "linear", "previous"),
            (8, "sigmoid", "all"),
            (3, "linear", "previous"),
            (10, "linear", "all"),
        ]
    ):
        weight, bias = Format(6 + k % 3, 5 + k % 3), Format(9 - k % 4, 8 - k)
        shape = units, sum(widths) if reads == "all" else widths[-1]
        table = Table(2, rng.integers(-99, 99, 32)) if activation in ("tanh", "sigmoid") else None
        formats = {"weight_format": weight, "bias_format": bias, "output_format": value}
        words = raw_values(rng, weight, shape), raw_values(rng, bias, units)
        layers.append(FixedLayer(*words, activation, reads, table=table, **formats))
        widths.append(units)
    return FixedNetwork(layers, "none", input_format=value)


CASES = {
    "deep": lambda: Layout(Design(deep_network(), Redundancy(ecc=True)), lanes=9, slots=3),
    "one lane": lambda: Layout(Design(deep_network()), lanes=1, slots=0),
    "two lanes": lambda: Layout(Design(random_network(0)[0], Redundancy(triplicate=(1,))), lanes=2, slots=1),
    "one layer": lambda: Layout(Design(random_network(11)[0]), lanes=3, slots=2),
}


async def configure(dut, sent):
    for command in sent:
        await cycle(dut, cfg_valid=1, cfg_command=int(replace(command, copy=COPY)))
    dut.cfg_valid.value = 0


async def infer(dut, layout, faults=(), stall=0.0):
    """Takes the results as stuckat_control would. Gives the places at which a code acted."""
    network, mask = layout.network, (1 << layout.acc_bits) - 1
    x = raw_values(np.random.default_rng(random.getrandbits(32)), network.input_format, (1, network.inputs))
    run = run_design(layout.design, x, faults)
    accs, hidden = (run.copies[0].accumulators[0] & mask).tolist(), (run.copies[0].hidden[0] & mask).tolist()
    inputs, due, trace, found = x[0].tolist(), accs[len(hidden) :], [], set()
    await cycle(dut, restart=1, in_valid=0, taken=0)
    compared = -5
    activations = {}  # by the cycle in which each is due
    for now in itertools.count():
        assert now < 10 * layout.cycles, "it hung"
        assert (known(dut.in_ready), known(dut.reply_valid)) == (bool(inputs), 0)
        if known(dut.trace_valid):
            trace.append((known(dut.trace_acc), known(dut.result)))
        if known(dut.read_flags):
            found.add((known(dut.read_flags), known(dut.read_place)))
        if known(dut.activate):
            acc = signed(np.array([[known(dut.acc)]]), layout.acc_bits)
            activations[now + activation_latency(layout)] = network.activate(
                known(dut.activate_layer), acc
            ).item()
        dut.hidden_output.value = activations.pop(now, random.getrandbits(layout.acc_bits))
        taken = now == compared + 1
        if known(dut.result_valid):
            assert (known(dut.result), known(dut.result_last)) == (due[0], len(due) == 1)
            if now > compared + 4 and random.random() >= stall:
                compared = now
        offered = random.random() >= stall  # also when the core is not ready
        data = inputs.pop(0) if inputs and offered else random.getrandbits(network.input_format.bits)
        await cycle(dut, restart=0, in_valid=offered, in_data=data, taken=taken)
        if not (due := due[taken:]):
            break
    assert trace == list(zip(accs, hidden + accs[len(hidden) :], strict=True))
    assert (known(dut.flags), known(dut.result_valid)) == (run.flags[0, 0], 0)
    assert stall or compared + 5 == layout.cycles
    return found


async def read_back(dut, layout):
    latency = 3 + layout.slots + layout.design.redundancy.is_coded
    writes = list(commands.load(layout))
    for part in (0, 1):
        of_part = [write for write in writes if write.part == part]
        for write in random.choices(of_part, k=15):
            await configure(dut, [replace(write, op=Op.READ, data=0)])
            for _ in range(latency - 1):
                assert not known(dut.reply_valid)
                await cycle(dut)
            assert (known(dut.reply_valid), known(dut.reply)) == (1, write.data % (1 << 32))


async def runs_with_faults(dut, layout):
    network, design = layout.network, layout.design
    for k, layer in enumerate(network.layers):
        unit, source = layer.units - 1, layer.fan_in - 1
        names = [f"layer{k}.weight[{unit},{source}]=neg", f"layer{k}.bias[{unit}].bit1=flip"]
        names += [f"layer{k}.node[{n}]={level}" for n, level in {0: 0, unit: 1}.items()][: layout.slots]
        for faults in (resolve(design, names[:2]), resolve(design, names[2:])):
            await configure(dut, commands.arm(layout, faults))
            await infer(dut, layout, faults)
    if design.redundancy.ecc:
        names = ["layer5.weight[8,20].bit0=flip", "layer5.bias[9].bit1=flip", "layer5.bias[9].bit2=flip"]
        faults = resolve(design, names)
        await configure(dut, commands.arm(layout, faults))
        assert await infer(dut, layout, faults) == {
            (CORRECTED, layout.address(5, "weight", (8, 20))[0]),
            (UNCORRECTABLE, 1 << 24 | layout.address(5, "bias", (9,))[0]),
        }
    await configure(dut, commands.arm(layout, resolve(design, ["layer0.node[0]=1", "layer0.bias[0]=neg"])))
    await cycle(dut, rst=1, restart=1)
    dut.rst.value = 0
    assert await infer(dut, layout) == set()


@cocotb.test()
async def follows_the_golden_model_and_its_timing(dut):
    layout = CASES[Path("case").read_text()]()
    await start_clock(dut)
    await cycle(dut, rst=1, restart=1, cfg_valid=0, cfg_copy=COPY, in_valid=0, taken=0, hidden_flags=0)
    dut.rst.value = 0
    await configure(dut, commands.load(layout))
    await read_back(dut, layout)
    for stall in (0, 0, 0.7):
        assert await infer(dut, layout, stall=stall) == set()
    for busy in random.sample(range(layout.cycles), 2):  # a restart abandons all that is under way
        await cycle(dut, restart=1, taken=0)
        for _ in range(busy):
            await cycle(dut, restart=0, in_valid=1)
        await infer(dut, layout)
    if layout.slots:
        await runs_with_faults(dut, layout)


def core_parameters(layout):
    """What stuckat_mlp gives a core, for a network whose words are all signed and have no zero point."""
    network, of_mlp = layout.network, mlp_parameters(layout)
    sources = [network.sources(k) for k in range(len(network.layers))]
    value_bits = max([of_mlp["IN_BITS"], *of_mlp["OUT_BITS"][:-1]])
    return {
        **{name: of_mlp[name] for name in ("LAYERS", "LANES", "IN_BITS", "ACC_BITS", "SLOTS")},
        **{
            name: f'"{value}"' for name, value in of_mlp.items() if re.fullmatch("(WEIGHT|BIAS).*_FILE", name)
        },
        "OPERAND_BITS": value_bits,
        "GUARDED": of_mlp.get("GUARDED", 0),
        "EXTRA_LATENCY": activation_latency(layout) - 2,
        **dict.fromkeys(["RAW_WEIGHT_BITS", "FACTOR_BITS"], max(of_mlp["WEIGHT_BITS"])),
        **per_layer(
            **{name: of_mlp[name] for name in ("WEIGHT_BITS", "BIAS_BITS", "BIAS_SHIFT", "CODE")},
            SOURCE_BITS=[of_mlp["IN_BITS"], *of_mlp["OUT_BITS"][:-1]],
            FIRST_SOURCE=[values.start for values in sources],
            LAST_SOURCE=[values.stop - 1 for values in sources],
            END_UNIT=network.first_unit[1:],
            END_ROW=layout.geometry.first_row[1:],
        ),
        "LAYER_BITS": max(network.last.bit_length(), 1),
        "RESULT_BITS": layout.acc_bits,
        "INSPECT": 1,
    }


@pytest.mark.parametrize("case", CASES)
def test_core(bench, folder, case):
    layout = CASES[case]()
    (folder / "case").write_text(case)
    for stem, image in parameter_images(layout).items():
        (folder / f"{stem}.hex").write_text(re.sub(r"\w", "0", image.hex_text()))
    assert bench("stuckat_core", **core_parameters(layout)) == ["follows_the_golden_model_and_its_timing"]
