"""Captures as tools save them: a correct board passes, and a faulty one is found out, in every form."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stuckat import (
    FixedLayer,
    FixedNetwork,
    Format,
    InputError,
    Layer,
    Network,
    compare,
    diagnose,
    load_capture,
    predict,
    quantize,
    save_network,
)
from stuckat.fixedpoint.stages import Thresholds

RNG = np.random.default_rng(1)
X = RNG.normal(size=(24, 4))
FAULT = "layer1.weight[0,2].bit11=flip"


def network_of(outputs, decision):
    rng = np.random.default_rng(outputs)
    layers = [
        Layer(rng.normal(size=(5, 4)), np.ones(5), "relu"),
        Layer(rng.normal(size=(outputs, 5)), np.zeros(outputs)),
    ]
    layers[1] = Layer(layers[1].weights, -np.median(predict(Network(layers), X).accumulators, axis=0))
    return quantize(Network(layers, decision), X, bits=12).network


NETWORKS = {"argmax": network_of(3, "argmax"), "sign": network_of(1, "sign")}


def rows(values, form, separator=","):
    return "".join(separator.join(map(form, row)) + "\n" for row in values.tolist())


def ila(values, form, bits=12):
    """With no Radix row. The consumer stalls on every beat."""
    beats = [
        line
        for v in values.ravel().tolist()
        for line in (f"{form(0)},0,1", f"{form(v)},1,0", f"{form(v)},1,1")
    ]
    head = f"Sample in Buffer,Sample in Window,TRIGGER,u/y[{bits - 1}:0],u/valid,u/ready\n"
    return head + "".join(f"{n},{n},0,{line}\n" for n, line in enumerate(beats))


def signal_tap(values, group=None, bits=True):
    names = ["top|valid", *(["top|y[11..0]"] if group else []), *(f"top|y[{n}]" for n in range(12) if bits)]
    lines = [["X"] * len(names)]
    for value in values.ravel().tolist():
        word = [*([group(value)] if group else []), *(str(value >> n & 1) for n in range(12) if bits)]
        lines += [["0", *word], ["1", *word]]
    body = "".join(f"{n - 3}, {', '.join(cells)}, \n" for n, cells in enumerate(lines))
    return (
        f"Groups:\ntop|y[11..0] = top|y[11], top|y[10]\n\nData:\ntime unit: ns, {', '.join(names)}, \n{body}"
    )


BOTH, VALID = {"columns": ["y"], "valid": ["valid", "ready"]}, {"columns": ["y"], "valid": "valid"}
FORMS = {
    "$writememb": lambda r: ("// 0x00000000\n" + rows(r.outputs, lambda v: f"{v % 4096:012b}", "\n"), {}),
    "binary on a wider bus": lambda r: (rows(r.outputs, lambda v: f"{v % 2**18:018b}"), {}),
    "0b": lambda r: (rows(r.outputs, bin), {}),
    "Verilog's binary": lambda r: (rows(r.outputs, lambda v: f"12'b{v % 4096:014_b}"), {}),
    "pandas": lambda r: (pd.DataFrame(r.outputs).to_csv(index=False), {}),
    "pandas with its index": lambda r: (pd.DataFrame(r.outputs).to_csv(), {}),
    "numbered names": lambda r: (
        pd.DataFrame(r.outputs).add_prefix("y").iloc[:, ::-1].assign(Notes="ok").to_csv(),
        {},
    ),
    "numbered rows": lambda r: (rows(np.column_stack([np.arange(24), r.outputs]), str), {}),
    "ILA, signed": lambda r: (ila(r.outputs, str), BOTH),
    "ILA, unsigned": lambda r: (ila(r.outputs, lambda v: v % 4096), BOTH),
    "ILA, binary": lambda r: (ila(r.outputs, lambda v: f"{v % 4096:012b}"), BOTH),
    "ILA, a wider probe": lambda r: (ila(r.outputs, lambda v: f"{v % 2**18:05x}", 18), BOTH),
    "ILA, no options": lambda r: (ila(r.outputs, lambda v: f"{v % 4096:03x}"), {}),
    "Signal Tap, bits": lambda r: (signal_tap(r.outputs), VALID),
    "Signal Tap, both": lambda r: (signal_tap(r.outputs, lambda v: f"{v % 4096:03X}"), VALID),
    "Signal Tap, a group": lambda r: (signal_tap(r.outputs, lambda v: f"{v % 4096:03X}h", bits=False), VALID),
    "decisions": lambda r: (rows(r.decisions, str), {}),
    "decisions from pandas": lambda r: (pd.DataFrame(r.decisions).to_csv(index=False), {}),
    "accumulators": lambda r: (rows(r.accumulators, str), {}),
    "accumulators on a bus": lambda r: (ila(r.accumulators, lambda v: f"{v % 2**35:09x}", 35), BOTH),
    "accumulators in 32 bits": lambda r: (rows(r.accumulators, lambda v: f"{v % 2**32:08x}"), {}),
    ".npy": lambda r: (r.outputs.astype(np.int16), {}),
    ".npy, flat reals": lambda r: (r.outputs.ravel() / 1, {}),
    ".npy, unsigned": lambda r: (r.outputs.astype(np.uint16), {}),
}


def captured(tmp_path, network, content, options):
    path = tmp_path / ("c.csv" if isinstance(content, str) else "c.npy")
    if isinstance(content, str):
        path.write_text(content)
    else:
        np.save(path, content)
    return load_capture(path, network, **options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_correct_board_passes_and_a_faulty_one_is_diagnosed(tmp_path, name, form):
    network = NETWORKS[name]
    good = captured(tmp_path, network, *FORMS[form](predict(network, X)))
    result = compare(network, X, good)
    assert len(result.differences) == 0 and diagnose(network, X, good).matches
    assert result.holds == next((h for h in ("decisions", "accumulators") if form.startswith(h)), "outputs")
    bad = captured(tmp_path, network, *FORMS[form](predict(network, X, faults=[FAULT])))
    assert len(compare(network, X, bad).differences) > 0
    assert any(
        str(fault).startswith(FAULT.removesuffix("flip")) for fault in diagnose(network, X, bad).candidates
    )


def test_what_agrees_in_a_less_usual_reading_is_refused_with_the_option(tmp_path):
    network = quantize(
        Network([Layer([[1.0]], [0.0])]), [[1]], formats={"input": "s8/0", "output": "s8/0"}
    ).network
    x = [[0x12], [0x34], [0x56]]
    with pytest.raises(InputError, match=r"--radix hex if .* --radix dec"):
        compare(network, x, captured(tmp_path, network, "12\n34\n56\n", {}))
    for radix, differences in (("hex", 0), ("dec", 3)):
        capture = captured(tmp_path, network, "12\n34\n56\n", {"radix": radix})
        assert len(compare(network, x, capture).differences) == differences
    with pytest.raises(InputError, match="--capture-header 1"):
        compare(network, x, captured(tmp_path, network, "0\n18\n", {}), partial=True)


def test_a_dead_board_s_zeros_do_not_pass_for_decisions(tmp_path):
    network = NETWORKS["sign"]
    x = X[predict(network, X).decisions[:, 0] == 0]
    with pytest.raises(InputError, match="--holds decisions"):
        compare(network, x, captured(tmp_path, network, "y\n" + "0\n" * len(x), {}))


def test_the_decision_port_gives_the_best_so_far(tmp_path):
    network = NETWORKS["argmax"]
    acc = predict(network, X).accumulators
    beats = np.column_stack([acc[:, : n + 1].argmax(axis=1) for n in range(3)])
    assert len(compare(network, X, captured(tmp_path, network, ila(beats, str, 2), BOTH)).differences) == 0


def test_the_commands(cli):
    save_network(NETWORKS["argmax"], "net.json")
    np.save("x.npy", X)
    for name in ("c.csv", "c.npy"):
        values = cli("predict", "net.json", "x.npy", "-o", name, "--json").json["values"]
        assert cli("compare", "net.json", "x.npy", name).status == 0
    assert values == NETWORKS["argmax"].real_outputs(np.load("c.npy")).tolist()
    cli("predict", "net.json", "x.npy", "-o", "c.csv", "--fault", FAULT)
    assert cli("compare", "net.json", "x.npy", "c.csv").status == 1

    Path("ila.csv").write_text(ila(np.load("c.npy"), str).replace("ready", "taken"))
    command = ("compare", "net.json", "x.npy", "ila.csv", "--columns", "y", "--valid", "valid")
    assert (cli(*command).status, cli(*command, "--valid", "taken").status) == (2, 0)

    Path("two.csv").write_text("out\nraw\n" + rows(np.load("c.npy"), str, "\n"))
    advice = cli("compare", "net.json", "x.npy", "two.csv").err.partition("or give ")[2].split()
    assert cli("compare", "net.json", "x.npy", "two.csv", *advice).status == 0


@pytest.mark.parametrize(
    ("format", "text", "raw"),
    [
        ("u8/0", "0xff 0x80 0x07", [255, 128, 7]),
        ("u4/0", "4'b1111 4'b1000 4'b0001", [15, 8, 1]),
        ("b1/0", "1 0 1", [1, -1, 1]),
        ("b1/0", "0x1 0x0 0xff", [1, 0, -1]),
        ("b1/0", "1 -1 -1", [1, -1, -1]),
    ],
)
def test_words_that_are_not_signed(tmp_path, format, text, raw):
    output, word = Format.parse(format), Format(4, 0)
    levels = Thresholds([range(output.levels - 1)])
    layer = FixedLayer(
        [[1]], [0], weight_format=word, bias_format=word, output_format=output, thresholds=levels
    )
    (tmp_path / "capture.txt").write_text(text.replace(" ", "\n"))
    capture = load_capture(tmp_path / "capture.txt", FixedNetwork([layer], input_format=word))
    assert (capture[:, 0].tolist(), next(capture.readings()).fits) == (raw, 0 not in raw)
