"""Reading `.tflite` files."""

import zlib

import numpy as np
import pytest

from stuckat import InputError, Layer, Network, load_network, predict, save_network
from stuckat.formats.network_file import network_to_dict
from tflite_files import MAKERS, Model, int8_mlp

#: Of the runtimes' own outputs on the first eight seeds, as `make check-tflite` prints them.
CRCS = {
    "tflite-micro": {
        "FULLY_CONNECTED": 2684532648,
        "ties": 3643757232,
        "near ties": 1490184035,
        "RELU": 3577002202,
        "RELU6": 1904977486,
        "LOGISTIC": 2018971120,
        "TANH": 2070884533,
        "LEAKY_RELU": 1513840328,
        "HARD_SWISH": 4109123103,
        "ELU": 2469342639,
    },
    "litert": {
        "FULLY_CONNECTED": 553783020,
        "ties": 2115677714,
        "RELU": 3577002202,
        "RELU6": 1663899686,
        "LOGISTIC": 2018971120,
        "TANH": 2070884533,
        "LEAKY_RELU": 1513840328,
        "HARD_SWISH": 4109123103,
        "ELU": 2469342639,
        "GELU": 2714621260,
    },
}
WEIGHTS, BIAS = np.array([[90, -20, 7, 0], [-50, 30, 11, 127], [3, 4, -99, 5]]), np.array([40, -700, 5])
X = np.random.default_rng(0).uniform(-3, 3, (40, 4))


@pytest.mark.parametrize(("runtime", "name"), [(runtime, name) for runtime in CRCS for name in CRCS[runtime]])
def test_raw_outputs_are_the_runtimes(runtime, name, tmp_path):
    crc = 0
    for model, x in map(MAKERS[name], range(8)):
        network = load_network(model.save(tmp_path / "m.tflite"), runtime=runtime, decision="none")
        crc = zlib.crc32(
            predict(network, network.input_format.real(x)).outputs.astype(np.int8).tobytes(), crc
        )
    assert crc == CRCS[runtime][name]


@pytest.mark.parametrize("name", ["hello_world_int8", "ad01_int8"])
@pytest.mark.parametrize(("runtime", "key"), [(None, "outputs"), ("litert", "outputs_litert")])
def test_published_models(outside, name, runtime, key):
    network = load_network(outside / f"quantized/{name}.tflite", runtime=runtime)
    with np.load(outside / f"quantized/{name}.npz") as data:
        assert (predict(network, data["x"]).outputs == data[key]).all()


def int8(model=None, dtype="int8", weights="int8"):
    model = model or Model((1, 4), dtype, 0.025, 3)
    parameters = model.constant(WEIGHTS, weights, 0.01), model.constant(BIAS, "int32", 0.00025)
    return model.dense(*parameters, dtype, 0.05, 5)


def floats(model=None, fused="NONE"):
    model = model or Model((1, 4))
    return model.dense(
        model.constant(WEIGHTS / 100, "float32"), model.constant(BIAS / 4000, "float32"), fused=fused
    )


def flattened(model):
    """As Keras leaves it when the batch size is free."""
    shape = model.aside("SHAPE", [model.last], model.tensor((3,), "int32"))
    ends = [model.constant([n], "int32") for n in (0, 1, 1)]
    batch = model.aside("STRIDED_SLICE", [shape, *ends], model.tensor((), "int32"))
    packed = model.aside("PACK", [batch, model.constant(4, "int32")], model.tensor((2,), "int32"))
    return model.then("RESHAPE", *model.tensors[model.last][1:4], reads=[packed], shape=(1, 4))


def test_what_surrounds_the_layers_changes_no_integer(tmp_path):
    def outputs(model):
        network = load_network(model.save(tmp_path / "m.tflite"))
        assert network.decision == "argmax"
        return predict(network, X).outputs

    plain, unsigned = outputs(int8()), Model((1, 4), "uint8", 0.025, 131)
    keras = int8(flattened(Model((1, 2, 2)).then("QUANTIZE", "int8", 0.025, 3)))
    assert (outputs(keras.then("SOFTMAX", "int8", 1 / 256, -128, Beta=1).then("DEQUANTIZE")) == plain).all()
    assert (outputs(int8().then("DEQUANTIZE")) == plain).all()
    ends = int8(unsigned.then("QUANTIZE", "int8", 0.025, 3)).then("QUANTIZE", "uint8", 0.05, 133)
    assert (outputs(ends) == plain + 128).all()


def test_float_models(tmp_path):
    half = Model((1, 4))
    weights = half.aside(
        "DEQUANTIZE", [half.constant(WEIGHTS / 64, "float16")], half.tensor((3, 4), "float32")
    )
    sums = X @ WEIGHTS.T / 100 + BIAS / 4000
    for model, expected in (
        (floats(flattened(Model((1, 2, 2))), "RELU6"), np.clip(sums, 0, 6)),
        (floats().then("LEAKY_RELU", Alpha=0.25), np.maximum(sums, sums / 4)),
        (half.dense(weights, -1).then("TANH"), np.tanh(X @ WEIGHTS.T / 64)),
    ):
        assert predict(load_network(model.save(tmp_path / "m.tflite")), X).outputs == pytest.approx(
            expected, abs=1e-5
        )


REFUSED = {
    "hybrid": lambda: int8(dtype="float32"),
    "int16 values": lambda: int8(dtype="int16"),
    "uint8 weights": lambda: int8(dtype="uint8", weights="uint8"),
    "convolution (CONV_2D)": lambda: floats(Model((1, 4)).then("CONV_2D")),
    "branches (at ADD)": lambda: floats().then("ADD", reads=[0]),
    "operator SIN": lambda: floats().then("SIN"),
    "must come last": lambda: floats().then("SOFTMAX", Beta=1).then("RELU"),
    "flatten them first": lambda: floats(Model((1, 5, 4))),
    "mixes float and integer": lambda: int8().then("DEQUANTIZE").then("TANH"),
    "changes the scale": lambda: int8().then("QUANTIZE", "int8", 0.1, 5),
    "tanh follows relu": lambda: floats(fused="RELU").then("TANH"),
    "before the first dense": lambda: floats(Model((1, 4)).then("RELU")),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_their_cause(cause, cli, tmp_path):
    assert cli("import", REFUSED[cause]().save(tmp_path / "m.tflite"), "-o", "n.json").refused(cause)


def test_damage_gives_a_refusal_or_a_network(tmp_path):
    content, path = int8().then("HARD_SWISH", "int8", 0.04, -90).content(), tmp_path / "m.tflite"
    for length in range(0, len(content) - 8, 7):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"damaged|no TFLite"):
            load_network(path)
    refused = 0
    for place in range(len(content)):
        path.write_bytes(
            content[:place] + bytes([content[place] ^ (1, 128, 255)[place % 3]]) + content[place + 1 :]
        )
        try:
            load_network(path)
        except InputError:
            refused += 1
    assert 0 < refused < len(content)


def test_import_says_what_it_took(cli, tmp_path):
    path = int8_mlp(4)[0].save(tmp_path / "m.tflite")
    result = cli("import", path, "-o", "n.json", "--json")
    assert "--runtime litert" in result.err
    assert [result.json["layers"][0][key] for key in ("stage", "accumulator_bits")] == [
        "scale per unit (double)",
        32,
    ]
    assert network_to_dict(load_network("n.json")) == network_to_dict(load_network(path))
    assert "scale per unit (half_up)" in cli("import", path, "-o", "n.json", "--runtime", "litert").out
    assert cli("import", path, "-o", path).status == 2


def test_reading_options_are_refused_where_they_do_nothing(cli, tmp_path):
    save_network(Network([Layer(WEIGHTS, BIAS)]), "n.json")
    for net in ("n.json", floats().save(tmp_path / "f.tflite")):
        assert cli("export", net, "-o", "out", "--runtime", "litert").refused("--runtime has no effect")
        assert cli("synth", net, "--input-format", "u8/8").refused("--input-format has no effect")


def test_replay_commands_carry_the_runtime(cli, tmp_path):
    np.savez("x.npz", x=X)
    net = int8().save(tmp_path / "m.tflite")
    assert cli("faults", net, "x.npz", "--runtime", "litert", "-j", 1, "--report", "p.html").status == 0
    assert "x.npz --runtime litert --fault" in (tmp_path / "p.html").read_text()


def test_precision_compares_with_the_float_model(cli, tmp_path):
    fixed, original = int8().save(tmp_path / "q.tflite"), floats().save(tmp_path / "f.tflite")
    exact, run = predict(load_network(original), X), predict(load_network(fixed), X)
    np.savez("x.npz", x=X, y=exact.decisions[:, 0])
    data = cli("precision", fixed, "x.npz", "--float", original, "--json").json
    assert data["max_error"] == pytest.approx(
        np.abs((run.outputs - 5) * 0.05 - exact.outputs).max(), abs=1e-6
    )
    assert (data["float_accuracy"], data["accuracy"]) == (1, (run.decisions == exact.decisions).mean())
    assert data["accumulator_widths"][0]["needed"] == int(np.abs(run.accumulators).max()).bit_length() + 1
    assert "--float FILE" in cli("precision", fixed, "x.npz").err
    assert cli("precision", original, "x.npz", "--float", original).status == 2
    assert "--bits has no effect" in cli("precision", fixed, "x.npz", "--float", original, "--bits", 8).err
    save_network(Network([Layer(WEIGHTS[:2], BIAS[:2])]), "other.json")
    assert (
        "float one has 4 inputs, 2 outputs" in cli("precision", fixed, "x.npz", "--float", "other.json").err
    )
