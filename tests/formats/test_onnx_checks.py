"""An ONNX file is read as it computes or is refused, and a small one cannot take much memory."""

import logging
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_files import QONNX, X, assert_equal_to, by_runtime, saved
from stuckat import InputError, load_network, quantize
from stuckat.formats.onnx import operators, quantizers
from stuckat.spec.networks.network import MAX_MODEL_BYTES

RNG = np.random.default_rng(5)
WORDS = {"w": RNG.integers(-127, 128, (12, 4)).astype(np.int8), "z": np.int8(0), "s": 1 / 32, "t": 1 / 64}
CLIPPED = (
    "q = QuantizeLinear(x, s, z) i = DequantizeLinear(q, s, z) d = DequantizeLinear(w, t, z) "
    "c = Clip(d, {}) m = MatMul(i, c) o = QuantizeLinear(m, u, z) y = DequantizeLinear(o, u, z)"
)
NORMED = "m = MatMul(x, v) r = Relu(m) n = BatchNormalization(r, g, b, b, g) y = MatMul(n, k)"
REALS = {
    "v": RNG.normal(size=(12, 4)),
    "k": RNG.normal(size=(4, 3)),
    "g": RNG.uniform(1, 2, 4),
    "b": np.ones(4),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def clipped(path, bounds, opset=21):
    return saved(path, CLIPPED.format(bounds), opset, low=-0.5, high=0.25, odd=0.3, u=1 / 8, **WORDS)


@pytest.mark.parametrize("bounds", ["low", 'low, ""', '"", high', "low, high"])
def test_a_clip_on_dequantised_weights(path, bounds):
    network = assert_equal_to(by_runtime(clipped(path, bounds)), path)
    assert np.ptp(network.layers[0].weights) < np.ptp(WORDS["w"].astype(int))


def test_a_clip_off_the_weights_grid_is_refused(path):
    with pytest.raises(InputError, match="its weights are float"):
        load_network(clipped(path, "odd"))


@pytest.mark.parametrize("opset", [13, 17, 21])
def test_a_misread_quantised_graph_is_caught(path, monkeypatch, opset):
    monkeypatch.setattr(quantizers, "_clip_reals", lambda node, low, high: node.quantized[0])
    with pytest.raises(InputError, match="differ from those of ONNX's reference evaluator"):
        load_network(clipped(path, "low", opset))


@pytest.mark.parametrize("opset", [9, 15, 21])
@pytest.mark.parametrize("ending", ["y = Identity(e)", "y = Softmax(e)"])
def test_a_misread_float_graph_is_caught(path, monkeypatch, opset, ending):
    saved(path, NORMED.replace("y =", "e =") + f" {ending}", opset, **REALS)
    assert load_network(path).shape == "12-4-3"
    monkeypatch.setitem(operators.OPERATORS, "BatchNormalization", lambda node: node.tensor.affine(1, 0.01))
    with pytest.raises(InputError, match="layer 1's outputs differ"):
        load_network(path)


def test_the_form_of_pytorchs_own_int8_export(path):
    body = """
        q = QuantizeLinear(x, s, middle) c = Cast<to=2>(q) i = DequantizeLinear(c, s, middle)
        d = DequantizeLinear(w, t, z)
        zeros = ConstantOfShape<value=int32[1]{0}>(one) none = Cast<to=6>(zeros) b = DequantizeLinear(bias, st, none)
        m = Gemm(i, d, b) o = QuantizeLinear(m, u, middle) p = Cast<to=2>(o) y = DequantizeLinear(p, u, middle)
    """
    own = {
        "middle": np.uint8(120),
        "one": np.array([1]),
        "bias": np.int32([900, -70, 0, 4000]),
        "st": [2**-11],
    }
    network = assert_equal_to(by_runtime(saved(path, body, 17, u=1 / 8, **own, **WORDS)), path)
    assert network.layers[0].bias.tolist() == [900, -70, 0, 4000]


def test_a_quant_is_narrow_only_if_it_says_so_and_is_said_to_be_unchecked(path, caplog):
    body = f"i = {QONNX}.Quant(x, s, nil, four) d = {QONNX}.Quant<narrow=1>(v, s, nil, four) y = MatMul(i, d)"
    with caplog.at_level(logging.INFO):
        network = load_network(saved(path, body, s=0.5, nil=0.0, four=4.0, **REALS))
    assert (network.input_format.min, network.layers[0].weight_format.min) == (-8, -7)
    assert "the import is not checked" in caplog.text


def test_float16_is_said_to_differ(path, caplog):
    body = "q = QuantizeLinear(x, s, z) i = DequantizeLinear(q, s, z) d = DequantizeLinear(w, s, z) y = MatMul(i, d)"
    load_network(saved(path, body, inputs="float16[N, 12] x", **WORDS | {"s": np.float16(0.03)}))
    assert "16-bit floats" in caplog.text


def test_steps_after_the_last_quantiser_add_no_layer(path):
    body = CLIPPED.format("low").replace("y =", "e =") + " y = Add(e, g)"
    with pytest.raises(InputError, match="after its last quantiser"):
        load_network(saved(path, body, low=-0.5, u=1 / 8, **WORDS, **REALS))


@pytest.mark.parametrize(
    ("body", "step"),
    [
        (NORMED, "batch norm"),
        ("m = MatMul(x, v) y = BatchNormalization(m, g, b, b, g)", "batch norm"),
        ("m = MatMul(x, v) y = Div(m, g)", "scaling"),
        ("m = MatMul(x, v) r = Relu(m) n = Mul(r, g) y = MatMul(n, k)", "scaling"),
        ("m = MatMul(x, v) y = Softmax(m)", "softmax"),
    ],
)
def test_hls4ml_is_refused_a_step_that_it_would_compute_on_its_own(cli, path, body, step):
    assert cli("import", saved(path, body, **REALS), "-o", "n.json").status == 0
    with pytest.raises(InputError, match=f"the model's .*{step}"):
        quantize(load_network("n.json"), X, hls4ml="ap_fixed<16,6>")


@pytest.mark.parametrize(
    "growth",
    [
        " ".join(f"c{n + 1} = Concat<axis=0>(c{n}, c{n})" for n in range(30)),
        "c30 = ConstantOfShape(huge)",
        "a = ConstantOfShape(tall) t = Transpose(a) c30 = Add(a, t)",
    ],
    ids=["Concat", "ConstantOfShape", "broadcast"],
)
def test_constants_that_grow_are_refused_early(path, growth):
    sizes = {"huge": np.array([1 << 30]), "tall": np.array([4000, 1])}
    saved(path, f"{growth} y = MatMul(x, c30)", c0=np.ones(8), **sizes)
    tracemalloc.start()
    with pytest.raises(InputError, match="its constants grow"):
        load_network(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize("name", ["m.onnx", "m.tflite", "m.data"])
def test_a_file_past_the_limit_is_not_read(path, name):
    model = onnx.load(saved(path, NORMED, **REALS))
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    with Path(large := path.with_name(name)).open("ab") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(InputError, match="may have up to 256,000,000 bytes"):
        load_network(path if name == "m.data" else large)
