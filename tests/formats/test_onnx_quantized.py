"""Quantised ONNX files against ONNX Runtime, and QONNX graphs against the operators' definitions."""

import logging
import re

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantFormat,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

import stuckat
from onnx_files import QONNX, X, assert_equal_to, by_runtime, results, saved
from stuckat import InputError, load_data, load_network, with_interface
from stuckat.formats.network_file import save_network
from stuckat.formats.onnx.graph import read_onnx
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedNetwork


def stages(network):
    return " ".join(type(stage).__name__ for stage in network.stages)


def parameters(seed=1):
    rng = np.random.default_rng(seed)
    return {
        "w": rng.normal(size=(12, 9)) * rng.uniform(0.2, 0.6, 9),
        "b": rng.normal(size=9),
        "v": rng.normal(size=(9, 5)) * 0.5,
        "c": rng.normal(size=5),
        "gain": rng.normal(size=9),
        "mean": rng.normal(size=9),
        "variance": rng.uniform(0.5, 2, 9),
        "each": rng.uniform(0.1, 0.3, (1, 9)),
        "zero": 0.0,
        "one": 1.0,
        "two": 2.0,
        "three": 3.0,
        "four": 4.0,
        "six": 6.0,
        "eight": 8.0,
        "wide": 12.0,
        "half": 0.5,
        "eighth": 0.125,
        "fine": 2.0**-6,
        "free": 0.0371,
        "coarse": 0.413,
    }


class Calibration(CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": X[:100]}])

    def get_next(self):
        return next(self.batches, None)


DENSE = {
    "gemm": "h = Gemm(x, w, b) a = {} {} = Gemm(a, v, c)",
    "matmul": "m = MatMul(x, w) h = Add(m, b) a = {} n = MatMul(a, v) {} = Add(n, c)",
}
CURVES = ["Relu(h)", "Sigmoid(h)", "Tanh(h)", "LeakyRelu<alpha=0.1>(h)", "Clip(h, zero, two)"]


def statically(tmp_path, body, form, activations, weights, seed=1, **options):
    source, path = saved(tmp_path / "float.onnx", body, **parameters(seed)), tmp_path / "q.onnx"
    types = {"activation_type": QuantType[activations], "weight_type": QuantType[weights]}
    quantize_static(source, path, Calibration(), quant_format=QuantFormat[form], **types, **options)
    return path


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("dense", DENSE)
@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        ("QDQ", "QInt8", "QInt8", False),
        ("QDQ", "QUInt8", "QUInt8", True),
        ("QDQ", "QUInt8", "QInt4", False),
        ("QOperator", "QUInt8", "QInt8", True),
        ("QOperator", "QUInt8", "QUInt8", False),
    ],
)
def test_static_quantisation(tmp_path, form, activations, weights, per_channel, dense, curve):
    path = statically(
        tmp_path, DENSE[dense].format(curve, "y"), form, activations, weights, per_channel=per_channel
    )
    network = assert_equal_to(by_runtime(path), path)
    stored = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    assert np.array_equal(network.layers[0].weights.T, stored["w_quantized"].astype(int))
    if dense == "gemm":
        assert np.array_equal(network.layers[0].bias, stored["b_quantized"])
        assert network.accumulator_bits(0) == 32


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(("activations", "weights"), [("QInt16", "QInt8"), ("QUInt16", "QInt16")])
def test_sixteen_bits(tmp_path, curve, activations, weights):
    """The runtime's own float sums are not exact to a step here."""
    path = statically(tmp_path, DENSE["gemm"].format(curve, "y"), "QDQ", activations, weights)
    assert_equal_to(by_runtime(path), path, rows=1)


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_softmax_leaves_the_scores(tmp_path, form):
    path = statically(
        tmp_path, DENSE["gemm"].format("Relu(h)", "s") + " y = Softmax(s)", form, "QUInt8", "QInt8"
    )
    theirs, (_, decisions) = by_runtime(path), results(load_network(path))
    assert np.array_equal(np.take_along_axis(theirs, decisions, 1)[:, 0], theirs.max(axis=1))


def test_two_wide_roundings_in_a_row_are_reported(tmp_path, caplog):
    path = statically(tmp_path, DENSE["matmul"].format("Relu(h)", "y"), "QDQ", "QInt16", "QInt8")
    with caplog.at_level(logging.INFO, "stuckat"):
        values, _ = results(load_network(path), X[:100])
    assert "differs from the source's float arithmetic on about 1 in" in caplog.text
    assert np.abs(values - by_runtime(path, X[:100])).max() < 2e-3


class Quant(OpRun):
    op_domain = QONNX

    def _run(self, x, scale, zero, bits, signed=1, narrow=0, rounding_mode="ROUND"):
        y, bits = x / scale + zero, int(bits)
        if bits == 1 and signed:
            return (np.where(y >= 0, scale, -scale),)
        y = np.clip(
            y, *((narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1 - narrow))
        )
        whole = {"ROUND": np.rint, "FLOOR": np.floor, "CEIL": np.ceil, "DOWN": np.trunc}[rounding_mode](y)
        return ((whole - zero) * scale,)


class BipolarQuant(OpRun):
    op_domain = QONNX

    def _run(self, x, scale):
        return (np.where(x >= 0, scale, -scale),)


def quant(x, scale, bits, zero="zero", signed=1, narrow=0, mode="ROUND"):
    return f'{QONNX}.Quant<signed={signed}, narrow={narrow}, rounding_mode="{mode}">({x}, {scale}, {zero}, {bits})'


def qonnx_graph(**parts):
    defaults = {
        "i": quant("x", "eighth", "six"),
        "qw": quant("w", "eighth", "four", narrow=1),
        "qb": quant("b", "eighth", "six"),
        "h": "Gemm(i, qw, qb)",
        "r": "Relu(h)",
        "a": quant("r", "half", "four", signed=0),
        "qv": quant("v", "eighth", "four"),
        "s": "MatMul(a, qv)",
        "t": "Identity(s)",
        "y": "Identity(s)",
    }
    return " ".join(f"{name} = {part}" for name, part in (defaults | parts).items())


NORM = "BatchNormalization(h, gain, b, mean, variance)"
QONNX_CASES = {
    "powers of two": ({}, "Narrowing Narrowing"),
    "float bias": ({"h": "Gemm(i, qw, b)", "y": "Add(s, c)"}, "Rescaling Rescaling"),
    "scalar bias": ({"h": "Gemm(i, qw, coarse)"}, "Rescaling Narrowing"),
    "bias off the grid": ({"qb": quant("b", "free", "eight")}, "Rescaling Narrowing"),
    "per channel": ({"qw": quant("w", "each", "three"), "h": "Gemm(i, qw, b)"}, "Rescaling Narrowing"),
    "zero points": (
        {
            "i": quant("x", "free", "eight", "six"),
            "qw": quant("w", "eighth", "four", "eight", 0),
            "a": quant("h", "coarse", "six", "three"),
        },
        "Rescaling Rescaling",
    ),
    "floor": (
        {"a": quant("r", "half", "six", mode="FLOOR"), "i": quant("x", "eighth", "six", mode="FLOOR")},
        "Rescaling Narrowing",
    ),
    "ceil": ({"a": quant("h", "half", "six", mode="CEIL")}, "Rescaling Narrowing"),
    "towards zero": ({"a": quant("h", "half", "six", mode="DOWN")}, "Thresholding Narrowing"),
    "batch norm": ({"r": NORM, "a": quant("r", "one", "two", narrow=1)}, "Thresholding Narrowing"),
    "wide batch norm": ({"r": NORM, "a": quant("r", "free", "eight")}, "Rescaling Rescaling"),
    "one bit": (
        {
            "i": quant("x", "one", "one"),
            "qw": quant("w", "coarse", "one"),
            "r": NORM,
            "a": f"{QONNX}.BipolarQuant(r, half)",
        },
        "Thresholding Narrowing",
    ),
    "leaky": ({"r": "LeakyRelu<alpha=0.2>(h)", "a": quant("r", "eighth", "six")}, "Thresholding Narrowing"),
    "relu6": ({"r": "Clip(h, zero, two)", "a": quant("r", "eighth", "eight")}, "Narrowing Narrowing"),
    "relu after": ({"r": quant("h", "half", "four"), "a": "Relu(r)"}, "Narrowing Narrowing"),
    "scale after": ({"r": quant("h", "half", "four"), "a": "Mul(r, coarse)"}, "Rescaling Rescaling"),
    "last quantiser": ({"y": quant("s", "one", "three")}, "Narrowing Narrowing"),
    "last relu": ({"y": "Relu(s)"}, "Narrowing Narrowing"),
    "falling scores": ({"y": "Sub(one, s)"}, "Narrowing Rescaling"),
    "last sigmoid": ({"y": "Sigmoid(s)"}, "Narrowing Lookup"),
    "sigmoid of words": (
        {"t": quant("s", "half", "four"), "y": "Sigmoid(t)"},
        "Narrowing Lookup",
    ),
    "float inputs": ({"i": "Mul(x, coarse)"}, "Narrowing Narrowing"),
}


def by_definition(path):
    return ReferenceEvaluator(str(path), new_ops=[Quant, BipolarQuant]).run(None, {"x": X})[0]


@pytest.mark.parametrize("case", QONNX_CASES)
def test_qonnx(tmp_path, case):
    parts, expected = QONNX_CASES[case]
    path = saved(tmp_path / "m.onnx", qonnx_graph(**parts), **parameters())
    assert stages(assert_equal_to(by_definition(path), path)) == expected


def test_a_gate_on_a_float_sum_is_a_table_that_says_how_it_differs(tmp_path, caplog):
    parts = {"i": quant("x", "free", "eight"), "r": "Gelu(h)", "y": quant("r", "free", "eight")}
    path = saved(tmp_path / "m.onnx", qonnx_graph(**parts), **parameters())
    with caplog.at_level(logging.INFO, "stuckat"):
        errors = np.abs(results(load_network(path))[0] - by_definition(path))
    one_in = int(re.search(r"about 1 in ([\d,]+) .* up to 1 output", caplog.text)[1].replace(",", ""))
    assert errors.max() < 0.04
    assert 0.1 < (errors > 1e-3).mean() * one_in < 10


def test_a_network_file_keeps_it(tmp_path):
    source = statically(
        tmp_path, DENSE["gemm"].format("Tanh(h)", "y"), "QDQ", "QUInt8", "QUInt8", per_channel=True
    )
    save_network(load_network(source), tmp_path / "n.json")
    assert_equal_to(by_runtime(source), tmp_path / "n.json")


@pytest.mark.parametrize("domain", ["onnx.brevitas", "finn.custom_op.general"])
def test_other_domains_and_a_last_sign(tmp_path, domain):
    body = qonnx_graph(y=f"{QONNX}.BipolarQuant(s, one)")
    theirs = by_definition(saved(tmp_path / "a.onnx", body, **parameters()))
    body = body.replace(".Quant", ".IntQuant").replace(QONNX, domain)
    network = load_network(saved(tmp_path / "b.onnx", body, **parameters()))
    assert np.array_equal(results(network)[1], theirs > 0)
    assert [str(layer.bias_format) for layer in network.layers] == ["s6/3", "none"]


def test_an_input_format_can_be_named(tmp_path):
    path = saved(tmp_path / "m.onnx", qonnx_graph(i="Identity(x)"), **parameters())
    network = read_onnx(path, None, Format(6, 3))
    theirs = by_definition(saved(path, qonnx_graph(), **parameters()))
    assert np.array_equal(results(network)[0], theirs)
    with pytest.raises(InputError, match="quantises its own inputs"):
        read_onnx(path, None, Format(6, 3))


QCDQ = """q = QuantizeLinear(x, free, s0) i = DequantizeLinear(q, free, s0)
    wq = QuantizeLinear<axis=1>(w, steps, zeros)
    wc = Clip(wq, low, high) qw = DequantizeLinear<axis=1>(wc, steps, zeros)
    h = Gemm(i, qw, b) {} aq = QuantizeLinear(r, eighth, u0)
    ac = Clip(aq, u0, top) a = DequantizeLinear(ac, eighth, u0)
    vq = QuantizeLinear(v, free, s0) qv = DequantizeLinear(vq, free, s0) y = Gemm(a, qv, c)"""
QCDQ_CONSTANTS = {
    "s0": np.int8(0),
    "u0": np.uint8(0),
    "low": np.int8(-3),
    "high": np.int8(3),
    "top": np.uint8(31),
    "steps": np.linspace(0.1, 0.3, 9),
    "zeros": np.zeros(9, np.int8),
    **parameters(),
}


@pytest.mark.parametrize(
    "curve", ["r = Relu(h)", "p = QuantizeLinear(h, free, s0) d = DequantizeLinear(p, free, s0) r = Gelu(d)"]
)
def test_qcdq(tmp_path, curve):
    path = saved(tmp_path / "m.onnx", QCDQ.format(curve), **QCDQ_CONSTANTS)
    layer = assert_equal_to(by_runtime(path), path).layers[0]
    assert (layer.weight_format.bits, layer.weight_format.narrow, str(layer.output_format)) == (
        3,
        True,
        "u5/3",
    )


def test_quantised_weights_alone_give_a_float_network(tmp_path, caplog):
    body = "q = QuantizeLinear(w, free, s0) d = DequantizeLinear(q, free, s0) y = Gemm(x, d, b)"
    path = saved(tmp_path / "m.onnx", body, **QCDQ_CONSTANTS)
    assert not isinstance(assert_equal_to(by_runtime(path), path), FixedNetwork)
    assert "only the weights are quantised" in caplog.text


@pytest.mark.parametrize(
    ("parts", "why"),
    [
        ({"qv": "Identity(v)"}, "weights are float"),
        ({"a": "Identity(r)"}, "layer 0 does not end in a quantiser"),
        ({"a": quant("r", "each", "four")}, "activations per tensor"),
        ({"qv": quant("v", "rows", "four")}, "per output channel"),
        ({"a": quant("r", "zero", "four")}, "scales must be above zero"),
        ({"a": quant("r", "one", "half")}, "bit width"),
        ({"a": quant("r", "one", "four", mode="DICE")}, "rounding mode 'DICE'"),
        ({"i": quant("x", "one", "four", mode="CEIL")}, "use ROUND, FLOOR or HALF_UP"),
        (
            {"i": quant("x", "one", "four") + " j = Add(i, one)", "h": "Gemm(j, qw)"},
            "changed after their quantiser",
        ),
        ({"r": "Add(h, h)"}, "no branches"),
        ({"h": "Conv(i, qw)"}, "Conv; .* no convolutions"),
    ],
)
def test_refusals(tmp_path, parts, why):
    path = saved(
        tmp_path / "m.onnx", qonnx_graph(**parts), rows=np.linspace(1, 2, 9)[:, None], **parameters()
    )
    with pytest.raises(InputError, match=why):
        load_network(path)


def test_dynamic_quantisation_is_refused(tmp_path):
    source = saved(tmp_path / "f.onnx", DENSE["matmul"].format("Relu(h)", "y"), **parameters())
    quantize_dynamic(source, tmp_path / "q.onnx")
    with pytest.raises(InputError, match=r"DynamicQuantizeLinear, MatMulInteger; .* quantize_static"):
        load_network(tmp_path / "q.onnx")


@pytest.mark.parametrize(
    ("curve", "opset", "name"),
    [
        ("a = LeakyRelu(h)", 21, "leaky_relu"),
        ("a = LeakyRelu<alpha=0.2>(h)", 21, "leaky_relu(0.2)"),
        ("a = Clip(h, zero, six)", 21, "relu6"),
        ("a = Clip(h, , half)", 21, "clip(-inf,0.5)"),
        ("a = Clip<min=-1.0, max=1.0>(h)", 10, "clip(-1.0,1.0)"),
        ("a = Elu<alpha=0.5>(h)", 21, "elu(0.5)"),
        ("a = HardSigmoid(h)", 21, "hard_sigmoid(0.2,0.5)"),
        ("a = HardSwish(h)", 21, "hard_swish"),
        ("g = HardSigmoid<alpha=0.16666667>(h) a = Mul(h, g)", 13, "hard_swish"),
        ("g = Sigmoid(h) a = Mul(g, h)", 21, "silu"),
        ("a = Gelu(h)", 21, "gelu"),
        ('a = Gelu<approximate="tanh">(h)', 21, "gelu_tanh"),
        ("r = Sqrt(two) d = Div(h, r) e = Erf(d) f = Add(e, one) g = Mul(h, f) a = Mul(g, half)", 17, "gelu"),
        (
            "k = Constant<value=float {0.044715}>() l = Constant<value_float=0.7978846>() p = Pow(h, three) "
            "d = Mul(k, p) e = Add(h, d) f = Mul(l, e) t = Tanh(f) g = Add(one, t) j = Mul(h, g) a = Mul(half, j)",
            17,
            "gelu_tanh",
        ),
    ],
)
def test_float_curves(tmp_path, curve, opset, name):
    path = saved(tmp_path / "m.onnx", f"h = Gemm(x, w, b) {curve} y = Gemm(a, v, c)", opset, **parameters())
    assert assert_equal_to(by_runtime(path), path).layers[0].activation == name


def test_another_gate_is_a_branch(tmp_path):
    path = saved(tmp_path / "m.onnx", "h = Gemm(x, w, b) g = Tanh(h) y = Mul(h, g)", **parameters())
    with pytest.raises(InputError, match="no branches"):
        load_network(path)


@pytest.mark.parametrize(
    "name",
    [
        "TFC_1W1A",
        "TFC_2W2A",
        "brev_qcdq",
        "brev_qonnx",
        "ort_qdq",
        "ort_qdq_pc",
        "ort_qop",
        "qkeras_jettagging",
        "unsw_nb15-mlp-w2a2",
    ],
)
def test_outside_deployed_networks(outside, name):
    theirs = np.load(outside / "quantized" / f"{name}.npz")
    values, decisions = results(load_network(outside / "quantized" / f"{name}.onnx"), theirs["x"])
    assert np.array_equal(decisions, theirs["decisions"])
    assert np.abs(values - theirs["values"]).max() < 1e-3


def test_outside_mnist_in_two_bits(outside):
    network = with_interface(load_network(outside / "quantized" / "TFC_2W2A.onnx"), divide_by=255)
    data = load_data(outside / "mnist_5k.csv.gz", network)
    assert (results(network, data.x)[1][:, 0] == np.ravel(data.y)).sum() == 4870  # as the qonnx executor gets


def test_import_names_thresholds_and_not_their_activation(cli):
    word = stuckat.Format(4, 0)
    formats = {"weight_format": word, "bias_format": word}
    steps = stuckat.FixedLayer(
        [[1]],
        [0],
        **formats,
        output_format=stuckat.Format.parse("b1/0"),
        thresholds=stuckat.Thresholds([[0]]),
    )
    last = stuckat.FixedLayer([[1]], [0], **formats, output_format=word)
    stuckat.save_network(stuckat.FixedNetwork([steps, last], "sign", input_format=word), "net.json")
    assert "(thresholds, linear)" in cli("import", "net.json", "-o", "out.json").out
