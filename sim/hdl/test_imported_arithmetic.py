"""The arithmetic of imported networks, on the whole design and through each way into it."""

from copy import deepcopy
from pathlib import Path

import cocotb
import numpy as np
import pytest

from benches import SEED, checked, mutant
from cases import CODED, SCHEMES, deployed_network, random_faults
from mutation.networks import CASES
from stuckat import (
    Board,
    CheckError,
    Design,
    FixedLayer,
    FixedNetwork,
    Format,
    Icarus,
    Verilator,
    export,
    predict,
    simulated_board,
)
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.hardware.tools.process import run_tool
from stuckat.rtl import commands
from stuckat.rtl.digest import design_digest
from stuckat.rtl.stages import stage_parameters
from stuckat.testbench import Driver, Layout, Monitor, Scoreboard, run_bench, write_design
from stuckat.testbench.drill.run import run_drill

SEEDS = (0, 1, 3, 4, 6, 13, 132, 167, 522)
ALL_SCHEMES = (*SCHEMES, *CODED)


def case(seed):
    network, x = deployed_network(seed)
    design = Design(network, ALL_SCHEMES[seed % 8], lanes=seed % 3 + 1)
    return design, network.encode(x), design.lanes


def features(design):
    network = design.network
    found = {str(design.redundancy), f"{network.input_format.encoding} inputs"}
    found |= {f"{network.decision} of outputs"} if network.decides_on_outputs else set()
    found |= {"summed outputs"} if network.decides_on_outputs and design.redundancy.summed > 1 else set()
    for k, (layer, stage) in enumerate(zip(network.layers, network.stages, strict=True)):
        place, narrows = "last" if k == network.last else "hidden", hasattr(stage, "leak")
        has = {
            f"{place} {stage_parameters(stage).circuit.name}": True,
            f"{place} {layer.output_format.encoding}": True,
            f"{layer.weight_format.encoding} weights": True,
            f"{layer.bias_format.encoding} biases": True,
            f"scale {layer.scale and layer.scale.rounding}": layer.scale,
            f"products {network.product_rounding}": network.product_shift(k),
            f"{place} wraps": network.wraps(k),
            f"unsigned {network.overflow}": narrows and stage.unsigned,
            "narrow": narrows and stage.narrow,
            "leak": narrows and stage.leak,
            "scaled table": layer.scale and layer.table,
            "scale per unit": layer.scale and len(layer.scale.multiplier) > 1,
            "zero of values": network.source_format(k).zero,
            "zero of weights": layer.weight_format.zero,
            "zeros per unit": layer.weight_zeros is not None,
            "values wider than sums": network.source_format(k).bits > Layout(design).acc_bits,
        }
        found |= {name for name, present in has.items() if present}
    return found


def test_the_seeds_cover_every_feature():
    at_both = ("NARROWS", "CLAMPS", "SCALES", "COMPARES", "s", "u", "b", "wraps")
    assert set().union(*(features(case(seed)[0]) for seed in SEEDS)) >= {
        *map(str, ALL_SCHEMES),
        *(f"{place} {what}" for place in ("hidden", "last") for what in at_both),
        *(f"{encoding} {what}" for encoding in "sub" for what in ("inputs", "weights")),
        *(f"{encoding} biases" for encoding in ("s", "u", "none")),
        *(f"{what} {mode}" for what in ("scale", "products") for mode in ("floor", "half_up", "half_even")),
        *(
            "scale double",
            "scaled table",
            "scale per unit",
            "unsigned wrap",
            "unsigned saturate",
            "narrow",
            "leak",
        ),
        *("zero of values", "zero of weights", "zeros per unit", "values wider than sums"),
        *("sign of outputs", "argmax of outputs", "summed outputs"),
    }


def agrees(design, raw, target, sets=3):
    rng = np.random.default_rng(SEED)
    return (
        checked(design, target, raw, [random_faults(rng, design, n % 5) for n in range(sets)]).mismatch
        is None
    )


@pytest.fixture
def short_drill(monkeypatch):
    monkeypatch.setattr("stuckat.testbench.drill.run.BUDGET_SECONDS", 0.3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.first(1)
def test_faults_and_the_drill(short_drill, seed):
    design, raw, lanes = case(seed)
    assert agrees(design, raw[:4], Icarus(lanes=lanes), 5)
    assert run_drill(design, Icarus(lanes=lanes), SEED).mismatches == 0


@pytest.mark.parametrize(("clip", "output"), [("clip(100,120)", 100), ("clip(-120,-100)", -100)])
def test_a_clip_lifts_a_sum_out_of_the_accumulator_s_range(clip, output):
    word = Format(2, 0)
    formats = {"weight_format": word, "bias_format": word, "output_format": Format(8, 0)}
    layer = FixedLayer(np.array([[1]]), np.array([1]), clip, **formats)
    run = predict(FixedNetwork([layer], "none", input_format=word), np.array([[-2], [1]]), on="icarus")
    assert run.outputs.tolist() == [[output]] * 2


@pytest.mark.long
def test_verilator():
    assert run_drill(case(522)[0], Verilator(lanes=2), SEED).mismatches == 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.ci
def test_an_export_passes_its_bench_and_needs_its_whole_accumulator(folder, seed):
    design, _, lanes = case(seed)
    layout = export(design.network, folder, redundancy=design.redundancy, lanes=lanes, vectors=4).layout
    run_tool(["iverilog", "-g2005", "-o", "tb.vvp", "stuckat_tb.v", "-f", "files.f"], folder, timeout=60)
    assert "PASS" in run_tool(["vvp", "tb.vvp"], folder, timeout=60)
    *_, top = sources = write_design(layout, folder)
    top.write_text(
        top.read_text().replace(f".ACC_BITS({layout.acc_bits})", f".ACC_BITS({layout.acc_bits - 1})")
    )
    with pytest.raises(CheckError, match="ACC_BITS_is_too_narrow"):
        compile_icarus(Build(sources, folder), "stuckat_top", {}, waves=False)


@cocotb.test()
async def loads_its_words_and_takes_the_stated_cycles(dut):
    design, raw, lanes = case(int(Path("case").read_text()))
    layout = Layout(design, lanes)
    driver, monitor = Driver(dut, layout), Monitor(dut, layout)
    await driver.start()
    await driver.configure(commands.load(layout))
    cocotb.start_soon(driver.send(raw[:1]))
    Scoreboard(design).check(raw[:1], await monitor.receive(1))
    assert monitor.cycles == layout.cycles


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.first(3)
def test_timing(folder, seed):
    design, _, lanes = case(seed)
    (folder / "case").write_text(str(seed))
    sources = write_design(Layout(design, lanes), folder)
    for image in (folder / "weights.hex", folder / "biases.hex"):
        image.write_text("0\n" * len(image.read_text().split()))
    assert len(run_bench(sources, "stuckat_top", "hdl.test_imported_arithmetic", folder)) == 1


@pytest.mark.ci
def test_a_board():
    network, x, *_ = CASES["low-bit"]
    with simulated_board(network, lanes=2, all_sites=True) as url:
        assert agrees(Design(network, lanes=2), network.encode(np.vstack([x, -x])), Board(port=url), 2)


@pytest.mark.parametrize(
    ("name", "constant"),
    [
        ("int8", lambda layers: layers[0].weight_zeros[1:]),
        ("int8", lambda layers: layers[0].scale.shift[1:]),
        ("int8", lambda layers: layers[1].scale.offset),
        ("low-bit", lambda layers: layers[1].thresholds.values[0]),
    ],
)
def test_the_digest_covers_each_constant(name, constant):
    network = deepcopy(CASES[name][0])
    before = design_digest(Layout(Design(network)))
    constant(network.layers)[0] -= 1
    assert design_digest(Layout(Design(network))) != before


BUGS = {
    "a +-1 weight is 0 or 1": ("code", "word[0] ? ONE : ~ZERO", "word[0] ? ONE : ZERO", "low-bit"),
    "an unsigned weight has a sign": ("code", "ENCODING == SIGNED && word", "word", "int8"),
    "a +-1 value is inverted": ("value_store", "? MINUS_ONE : PLUS_ONE", "? PLUS_ONE : MINUS_ONE", "low-bit"),
    "values keep their zero point": ("value_store", "raw - zero[OPERAND_BITS-1:0]", "raw", "int8"),
    "every pass has the first zero points": ("centre", "pass <= pass + 1'b1", "pass <= pass", "int8"),
    "products are floored": ("mac_array", ".rounding(ROUNDING[1:0])", ".rounding(2'd0)", "low-bit"),
    "a tie goes up": ("round", "nudge = nudge - ONE", "nudge = nudge", "int8"),
    "double rounding is single": ("round", "dropped > 6'd31", "1'b0", "int8"),
    "a sum does not wrap": ("bias_adder", "WRAP_BITS[32*k +: 32] != 0 &&", "1'b0 &&", "low-bit"),
    "no offset": ("scale", "product + product_offset", "product", "int8"),
    "a scale does not saturate": ("scale", "(wide > most)", "(1'b0)", "int8"),
    "a threshold must be passed": ("threshold", "value >= $signed", "value > $signed", "low-bit"),
    "no output falls": ("activation", "FALLING >> unit", "0", "low-bit"),
    "a spare lane's threshold counts": ("threshold", "t < steps && ", "", "low-bit"),
    "no leak": ("clamp", "product[16 +: ACC_BITS] : acc", "acc : acc", "low-bit"),
    "no ceiling": ("clamp", "(wide > CEILING)", "(1'b0)", "low-bit"),
    "a narrow range is whole": ("activation", "NARROW[32*k] &&", "1'b0 &&", "low-bit"),
    "every unit has the first row": ("activation", "units_done + 1'b1", "units_done", "int8"),
    "a reset keeps the output's row": (
        "control",
        "rewind  = rst ||",
        "rewind  = (rst && ^state === 1'bx) ||",
        "int8",
    ),
    "a delay inverts": ("delay", "{stages, early}", "{stages, BITS > 2 ? ~early : early}", "int8"),
    "a decision comes early": ("control", "= since_divided[EXTRA_LATENCY];", "= since_divided[0];", "int8"),
}


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.long
def test_the_drill_catches_the_bug(folder, bug):
    module, old, new, name = BUGS[bug]
    network, _, scheme, lanes = CASES[name]
    hdl = mutant(folder, f"stuckat_{module}.v", old, new)
    try:
        assert run_drill(Design(network, scheme), Icarus(lanes=lanes, hdl=hdl), 0).mismatches > 0
    except CheckError as error:
        assert str(error).startswith("the RTL")  # and not that it failed to compile
