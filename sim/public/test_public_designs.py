"""Six public designs, unedited, with the descriptions and drivers of this folder. docs/reference/code.md lists them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
CHECKOUTS = ("mnist-fpga-nn", "LLM_NN_FPGA", "neuralNetwork", "hardware-mlp", "finn", "logicnets")
IRIS_C = "LLM_NN_FPGA/Baseline Implementation/FCNN_Iris/weights.cpp"
MNIST_FORMATS = "input=u8/0 weight=s8/0 bias=s32/0 layer0.output=s8/0 layer1.output=s32/0"
#: The sizes, the formats, other options of `extract`, the range of the inputs, and what must be fitted.
DESIGNS = {
    "mnist_fpga_nn": (
        "784,32,10",
        f"{MNIST_FORMATS} accumulator=s32/0",
        [],
        255,
        {"layer0.scale": "26456 / 2^27"},
    ),
    "fcnn_iris": (
        "4,8,3",
        "input=s16/8 weight=s16/8 layer0.weight=s9/8 layer0.bias=u7/8",
        ["--image", f"layer1.weight={IRIS_C}:layer2_weights", "--image", f"layer1.bias={IRIS_C}:layer2_bias"],
        4,
        {"layer0.accumulator": "s16/8", "layer1.accumulator": "s16/8"},
    ),
    "zynet": (
        "784,30,30,10,10",
        "input=s16/15 weight=s16/12 bias=s16/11",
        ["--activation", "relu"] * 4,
        0.99,
        {"rounding": "floor"},
    ),
    "hardware_mlp": (
        "4,4,3",
        "input=s16/8 weight=s16/8",
        [],
        4,
        {"layer0.accumulator": "s24/16", "layer1.accumulator": "s24/16"},
    ),
    "finn_mvu": ("8,4", "input=u4/0 weight=s4/0 bias=none output=s12/0", [], 15, {}),
}


@pytest.fixture(autouse=True)
def files(cli, designs):
    for name in CHECKOUTS:
        assert (designs / name).is_dir(), (
            f"{designs} lacks {name}; docs/reference/code.md lists the checkouts"
        )
        Path(name).symlink_to(designs / name)
    shutil.copytree(HERE, ".", dirs_exist_ok=True)


def extract(cli, name, sizes, formats, options, largest):
    """With seeded rows: a few sparse images, or more of a small network's."""
    inputs = int(sizes.partition(",")[0])
    rng = np.random.default_rng(0)
    x = rng.uniform(0, largest, (12, inputs))
    np.save("x.npy", x[:2] * (rng.random((2, inputs)) < 0.2) if inputs > 100 else x)
    formats = [word for format in formats.split() for word in ("--format", format)]
    return cli(
        "extract", f"{name}.toml", "x.npy", "--sizes", sizes, *formats, *options, "-o", "net.json", "--json"
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_with_weights_runs_every_command(cli, name):
    *settings, fitted = DESIGNS[name]
    assert len(Path(f"{name}.py").read_text().splitlines()) <= 25
    made = extract(cli, name, *settings)
    assert (made.status, made.json["changes"], made.json["differing_seeded"]) == (0, fitted, 0), made

    def run(command, sample):
        result = cli(command, "net.json", "x.npy", "--dut", f"{name}.toml", "--sample", sample, "--json")
        assert result.status == 0, result
        return result.json

    assert run("cosim", 8)["visible"] > 0
    assert run("faults", 250)["mismatches"] == 0
    assert run("gates", 250)["silent"] > 0


def test_a_sum_that_overflows_only_under_a_fault_is_reported(cli):
    """Its sums have no more bits than its biases."""
    assert extract(cli, "mnist_fpga_nn", "784,32,10", MNIST_FORMATS, [], 255).status == 0
    result = cli("faults", "net.json", "x.npy", "--dut", "mnist_fpga_nn.toml", "--part", "bias", "--bit", 31)
    assert result.status == 1 and "First mismatch: layer0.bias[" in result.out


def test_a_net_of_case_tables_runs_gates_with_no_network(cli):
    np.save("x.npy", np.indices([4] * 4).reshape(4, -1).T)
    result = cli("gates", "x.npy", "--dut", "logicnets.toml", "--json")
    assert (result.status, result.json["patterns"]) == (0, 256) and result.json["silent"] > 50


def test_an_hls_design_runs_gates_with_no_network(cli):
    np.save("x.npy", np.random.default_rng(0).integers(-512, 512, (4, 4)))
    assert cli("gates", "x.npy", "--dut", "fcnn_iris.toml", "--sample", 100, "--json").json["silent"] > 0
