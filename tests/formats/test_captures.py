"""Captures as tools save them: a correct board passes, and a faulty one is found out, in every form."""

from dataclasses import replace
from itertools import product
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
from stuckat.spec.fixedpoint.constants import Thresholds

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


def packed(values, stride=12, bits=12):
    """A pattern to a bus, with its first word lowest. A word of fewer `bits` than its `stride` has zeros above it."""
    buses = [sum(v % 2**bits << stride * n for n, v in enumerate(row)) for row in values.tolist()]
    return np.array(buses, object)[:, None]


def reals(run):
    return NETWORKS["argmax" if run.outputs.shape[1] > 1 else "sign"].real_outputs(run.outputs)


def icarus_log(values):
    body = rows(values, "{:6}".format, " ")
    return (
        f"VCD info: dumpfile tb.vcd opened for output.\nStarting\n{body}tb.v:9: $finish called at 50 (1ns)\n"
    )


def questa_log(values):
    text = (
        f"vsim -c tb\nLoading work.tb(fast)\nrun -all\n{rows(values, str, ' ')}** Note: $finish : tb.v(9)\n"
    )
    return "".join(f"# {line}\n" for line in [*text.splitlines(), "Errors: 0, Warnings: 0"])


VALID_AND_READY, VALID = {"columns": ["y"], "valid": ["valid", "ready"]}, {"columns": ["y"], "valid": "valid"}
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
    "ILA, signed": lambda r: (ila(r.outputs, str), VALID_AND_READY),
    "ILA, unsigned": lambda r: (ila(r.outputs, lambda v: v % 4096), VALID_AND_READY),
    "ILA, binary": lambda r: (ila(r.outputs, lambda v: f"{v % 4096:012b}"), VALID_AND_READY),
    "ILA, a wider probe": lambda r: (ila(r.outputs, lambda v: f"{v % 2**18:05x}", 18), VALID_AND_READY),
    "ILA, no options": lambda r: (ila(r.outputs, lambda v: f"{v % 4096:03x}"), {}),
    "Signal Tap, bits": lambda r: (signal_tap(r.outputs), VALID),
    "Signal Tap, both": lambda r: (signal_tap(r.outputs, lambda v: f"{v % 4096:03X}"), VALID),
    "Signal Tap, a group": lambda r: (signal_tap(r.outputs, lambda v: f"{v % 4096:03X}h", bits=False), VALID),
    "decisions": lambda r: (rows(r.decisions, str), {}),
    "decisions from pandas": lambda r: (pd.DataFrame(r.decisions).to_csv(index=False), {}),
    "accumulators": lambda r: (rows(r.accumulators, str), {}),
    "accumulators on a bus": lambda r: (
        ila(r.accumulators, lambda v: f"{v % 2**35:09x}", 35),
        VALID_AND_READY,
    ),
    "accumulators in 32 bits": lambda r: (rows(r.accumulators, lambda v: f"{v % 2**32:08x}"), {}),
    "unsigned decimal": lambda r: (rows(r.outputs, lambda v: f"{v % 4096:4}", " "), {}),
    "unsigned decimal, as NumPy saves it": lambda r: (rows(r.outputs % 4096, "{:.18e}".format), {}),
    "unsigned decimal of 32 bits": lambda r: (rows(r.outputs, lambda v: str(v % 2**32)), {}),
    "reals, as C++ prints them": lambda r: (rows(reals(r), "{:g} ".format, ""), {}),
    "reals, with four decimals": lambda r: (rows(reals(r), "{:.4f}".format, "\n"), {}),
    "reals, as NumPy saves them": lambda r: (rows(reals(r), "{:.18e}".format), {}),
    "Icarus's transcript": lambda r: (icarus_log(r.outputs), {}),
    "Questa's transcript": lambda r: (questa_log(r.outputs), {}),
    ".npy, reals": lambda r: (reals(r).astype(np.float32), {}),
    ".npy, bits in a wider type": lambda r: (r.outputs % 4096, {}),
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


BUSES = {
    "a bus in an ILA": lambda r: (ila(packed(r.outputs), "{:09x}".format, 36), VALID_AND_READY),
    "a bus with spare bits": lambda r: (ila(packed(r.outputs), "{:016x}".format, 64), VALID_AND_READY),
    "a bus of sign-extended words": lambda r: (rows(packed(r.outputs, 32, 32), "{:024x}".format), {}),
    "a bus of padded words": lambda r: (rows(packed(r.outputs, 16), hex), {}),
    "a bus in binary": lambda r: (rows(packed(r.outputs), "{:036b}".format), {}),
    "a bus in decimal": lambda r: (rows(packed(r.outputs), str), {}),
    "a bus in signed decimal": lambda r: (rows(packed(r.outputs), lambda v: str(v - (v >> 35 << 36))), {}),
    "a bus from the top": lambda r: (rows(packed(r.outputs[:, ::-1]), hex), {"packed": "first-highest"}),
    "accumulators, all on one bus": lambda r: (ila(packed(r.accumulators, 30, 30), hex, 90), VALID_AND_READY),
}


@pytest.mark.parametrize(("name", "form"), [*product(NETWORKS, FORMS), *product(["argmax"], BUSES)])
@pytest.mark.ci
def test_a_correct_board_passes_and_a_faulty_one_is_diagnosed(tmp_path, name, form):
    network, saved = NETWORKS[name], (FORMS | BUSES)[form]
    fault_free = captured(tmp_path, network, *saved(predict(network, X)))
    result = compare(network, X, fault_free)
    assert len(result.differences) == 0 and diagnose(network, X, fault_free).matches
    assert result.holds == next((h for h in ("decisions", "accumulators") if form.startswith(h)), "outputs")
    faulty = captured(tmp_path, network, *saved(predict(network, X, faults=[FAULT])))
    assert len(compare(network, X, faulty).differences) > 0
    assert any(
        str(fault).startswith(FAULT.removesuffix("flip")) for fault in diagnose(network, X, faulty).candidates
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


@pytest.mark.parametrize(
    "form", [*BUSES, "unsigned decimal", "reals, as C++ prints them", "Icarus's transcript"]
)
@pytest.mark.parametrize("output", range(3))
def test_one_wrong_low_bit_is_found(tmp_path, form, output):
    network = NETWORKS["argmax"]
    run = predict(network, X)
    run.outputs[-1, output] ^= 1
    run.accumulators[-1, output] ^= 1
    capture = captured(tmp_path, network, *(FORMS | BUSES)[form](run))
    assert compare(network, X, capture).differences.tolist() == [[23, output]]


def test_a_bus_is_loaded_as_outputs_and_may_be_partial(tmp_path):
    network = NETWORKS["argmax"]
    outputs = predict(network, X).outputs[:6]
    capture = captured(tmp_path, network, ila(packed(outputs), hex, 36), VALID_AND_READY)
    assert capture.tolist() == outputs.tolist()
    assert compare(network, X, capture, partial=True).capture.tolist() == outputs.tolist()
    with pytest.raises(InputError, match="has 6 rows and the data has 24"):
        compare(network, X, capture)


@pytest.mark.parametrize("partial", [False, True])
def test_a_bus_in_reverse_order_passes_only_if_that_is_said(tmp_path, partial):
    network = NETWORKS["argmax"]
    text = rows(packed(predict(network, X).outputs[:, ::-1]), hex)
    with pytest.raises(InputError, match="--packed first-highest if"):
        compare(network, X, captured(tmp_path, network, text, {}), partial=partial)
    assert len(compare(network, X, captured(tmp_path, network, text, {"packed": "first-lowest"})).differences)


@pytest.mark.parametrize("stray", [1 << 13, 1 << 46, 1 << 100])
def test_a_stray_bit_beside_a_bus_s_words_is_a_difference(tmp_path, stray):
    network = NETWORKS["argmax"]
    buses = packed(predict(network, X).outputs, 16)
    buses[5] ^= stray
    assert compare(network, X, captured(tmp_path, network, rows(buses, hex), {})).differences[
        :, 0
    ].tolist() == [5]


def test_part_of_a_capture_is_not_failed_as_a_bus(tmp_path):
    network = NETWORKS["argmax"]
    outputs = predict(network, X).outputs
    first_words = rows(outputs[:8], lambda v: f"{v % 2**64:016x}", "\n")
    for text in (first_words, rows(outputs[:, :1] % 4096, str)):
        with pytest.raises(InputError, match=r"has 8 rows .* --partial .* --packed"):
            compare(network, X, captured(tmp_path, network, text, {}))


def test_a_dead_bus_does_not_pass_for_decisions(tmp_path):
    network = NETWORKS["argmax"]
    x = X[predict(network, X).decisions[:, 0] == 0]
    with pytest.raises(InputError, match="--holds decisions"):
        compare(network, x, captured(tmp_path, network, "y\n" + "0\n" * len(x), {}))


def test_idle_rows_do_not_stand_in_for_outputs(tmp_path):
    network, x = identity("s8/0"), [[0, 0, 5], [0, 0, 9]]
    text = "y[23:0],valid\n" + "".join(f"000000,0\n000000,0\n00000{v},1\n" for v in (5, 9))
    with pytest.raises(InputError, match="two ways"):
        compare(network, x, captured(tmp_path, network, text, {}))


def test_reals_with_too_few_digits_can_fail_but_never_pass(tmp_path):
    network = NETWORKS["argmax"]
    values = reals(predict(network, X))
    with pytest.raises(InputError, match="print more digits"):
        compare(network, X, captured(tmp_path, network, rows(values, "{:.1f}".format), {}))
    values[3, 1] += 0.25
    capture = captured(tmp_path, network, rows(values, "{:.1f}".format), {})
    assert compare(network, X, capture).differences.tolist() == [[3, 1]]


def test_reals_that_the_format_cannot_hold_are_refused(tmp_path):
    network = NETWORKS["argmax"]
    values = reals(predict(network, X))
    values[2, 1] += network.output_step / 4
    with pytest.raises(InputError, match=r"line 3, column 2: .* is no value of the outputs' format"):
        captured(tmp_path, network, rows(values, repr), {})


def identity(format):
    word = Format.parse(format)
    layer = FixedLayer(
        np.eye(3), np.zeros(3), weight_format=Format(4, 0), bias_format=Format(4, 0), output_format=word
    )
    return FixedNetwork([layer], "argmax", input_format=word)


def test_unsigned_outputs_may_be_printed_as_signed(tmp_path):
    network, x = identity("u8/0"), [[200, 3, 128], [0, 255, 127]]
    assert (
        compare(network, x, captured(tmp_path, network, "-56 3 -128\n0 -1 127\n", {})).capture.tolist() == x
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda p: rows(np.minimum(np.rint(256 * p), 255).astype(int) - 128, str),
        lambda p: rows(np.minimum(np.rint(256 * p), 255).astype(int), "{:02x}".format),
        lambda p: rows(np.rint(16 * p) / 16, str),
    ],
)
def test_probabilities_are_refused_unless_they_show_a_wrong_class(tmp_path, saved):
    network, x = replace(identity("s8/4"), left_out=("softmax",)), 2 * X[:, :3]
    powers = np.exp(network.real_outputs(predict(network, x).outputs))
    probabilities = powers / powers.sum(axis=1, keepdims=True)
    for text in (saved(probabilities), rows(probabilities, "{:g}".format)):
        with pytest.raises(InputError, match="last softmax"):
            compare(network, x, captured(tmp_path, network, text, {}))
    surest = int(probabilities.max(axis=1).argmax())
    probabilities[surest] = np.roll(probabilities[surest], 1)
    result = compare(network, x, captured(tmp_path, network, saved(probabilities), {}))
    assert (result.holds, result.differences.tolist()) == ("decisions", [[surest, 0]])


def test_the_scores_before_a_softmax_pass_and_fail_as_any_others(tmp_path):
    network, x = replace(identity("s8/4"), left_out=("softmax",)), X[:, :3]
    scores = predict(network, x).outputs
    for values in (scores, scores + 1, scores // 2, 0 * scores):
        result = compare(network, x, captured(tmp_path, network, rows(values, str), {}))
        assert result.differences.tolist() == np.argwhere(values != scores).tolist()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("w.txt", '$var wire 8 " y $end\n$enddefinitions $end\n#0\nb101 "\n', "waveforms such as VCD"),
        ("w.fst", "\0\0", "waveforms such as VCD"),
        (
            "s.txt",
            "y = 1 2 3\ny = 4 5 6\ntb.v:9: $finish called at 5\n",
            "transcript, with no line of outputs",
        ),
        ("s.log", "1 2 3\nERROR: late by 1 cycle\n4 5 6\n", "transcript, with other text .* line 2"),
        ("s.log", "1 2 3\n4 5 6\nx x x\n- tb.v:9: Verilog $finish\n", "line 3, column 1: 'x'"),
    ],
)
def test_waveforms_and_mixed_transcripts_are_refused_by_name(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_capture(tmp_path / name, NETWORKS["argmax"])


def test_a_dead_board_s_zeros_do_not_pass_for_decisions(tmp_path):
    network = NETWORKS["sign"]
    x = X[predict(network, X).decisions[:, 0] == 0]
    with pytest.raises(InputError, match="--holds decisions"):
        compare(network, x, captured(tmp_path, network, "y\n" + "0\n" * len(x), {}))


def test_the_decision_port_gives_the_best_so_far(tmp_path):
    network = NETWORKS["argmax"]
    acc = predict(network, X).accumulators
    beats = np.column_stack([acc[:, : n + 1].argmax(axis=1) for n in range(3)])
    assert (
        len(compare(network, X, captured(tmp_path, network, ila(beats, str, 2), VALID_AND_READY)).differences)
        == 0
    )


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
