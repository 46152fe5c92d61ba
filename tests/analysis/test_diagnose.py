"""Reading captures, comparing them, and explaining them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cases import conformance, pick, random_network
from stuckat import (
    Design,
    FaultList,
    FixedLayer,
    FixedNetwork,
    Format,
    InputError,
    Layer,
    Network,
    Redundancy,
    diagnose,
    load_capture,
    load_data,
    predict,
    quantize,
    save_network,
)
from stuckat.analysis.bringup import vectors
from stuckat.engine.job import EngineJob
from stuckat.engine.metrics import Reference
from stuckat.faults.names import resolve
from stuckat.spec.golden import run_design

NETWORK, X = conformance("relu-argmax")  # three outputs of 8 bits
OUTPUTS = predict(NETWORK, X).outputs


def table(form, separator=" ", head=""):
    return head + "".join(separator.join(map(form, row)) + "\n" for row in OUTPUTS.tolist())


def ila(radix, form):
    head = "Sample in Buffer,Sample in Window,TRIGGER,top/valid,top/y[7:0]\n" + radix
    beats = "".join(f"0,0,0,0,11\n0,0,0,1,{form(value)}\n" for value in OUTPUTS.ravel().tolist())
    return head + beats, {"columns": ["y"], "valid": "valid"}


def flagged(off, on):
    rows = "".join(f"{off},1,2,3\n{on},{a},{b},{c}\n" for a, b, c in OUTPUTS.tolist())
    return "valid,a,b,c\n" + rows, {"valid": "valid"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table(str), {}),
        (table(str, ",", "\ufeffout0,out1,out2\r\n"), {}),
        (table("{:.18e}".format), {}),
        (table(str).replace("-", "\N{MINUS SIGN}"), {}),
        (table(str, ",", "a,b,c\n"), {}),
        (table(str, "\n", "acc\n"), {}),
        (table(hex, ",", "d0,d1,d2\n"), {}),
        (table(lambda v: f"{v % 256:02x}", ",", "a,b,c\n"), {}),
        (table(lambda v: f"{v % 256:02x}", head="// from $writememh\n"), {}),
        (table(lambda v: f"0x{v % 256:X}", ";"), {}),
        (table(lambda v: f"{v % 2**32:08X}", "\t"), {}),
        (table(hex, ","), {}),
        (table(lambda v: f"8'h{v % 256:02x}"), {"radix": "hex"}),
        (table(str, "\n"), {}),
        (table(lambda v: f"7,{v}", ","), {"columns": ["2", "4", "6"]}),
        ila("Radix - UNSIGNED,UNSIGNED,UNSIGNED,HEX,HEX\n", lambda v: f"{v % 256:02x}"),
        ila("Radix - UNSIGNED,UNSIGNED,UNSIGNED,HEX,SIGNED\n", str),
        ila("Radix - UNSIGNED,UNSIGNED,UNSIGNED,HEX,UNSIGNED\n", lambda v: v % 256),
        ila("Radix - UNSIGNED,UNSIGNED,UNSIGNED,BINARY,BINARY\n", lambda v: f"{v % 256:08b}"),
        ila("", lambda v: f"{v % 256:02x}"),
        *(
            flagged(form(0), form(1))
            for form in (str, hex, "{:.1f}".format, "{:.18e}".format, "1'b{}".format)
        ),
    ],
)
def test_forms_of_a_capture(tmp_path, text, options):
    (tmp_path / "c.csv").write_text(text, encoding="utf-8")
    assert load_capture(tmp_path / "c.csv", NETWORK, **options).tolist() == OUTPUTS.tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n4 xx 6\n", "line 2, column 2"),
        ("1 2 3\n4 n/a 6\n", "'n/a' is no raw integer in the radix dec"),
        ("0.5001 1 2\n", "line 1, column 1"),
        ("1 2\n", "--columns"),
        (ila("", str)[0].replace("top/valid", "top/state"), "top/y"),
        ("", "empty"),
    ],
)
def test_bad_captures(tmp_path, text, cause):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_capture(tmp_path / "c.csv", NETWORK)


@pytest.mark.parametrize("later", ["01 02 03", "1 2 a3"])
def test_a_first_row_of_hexadecimal_letters_is_data(tmp_path, later):
    (tmp_path / "c.csv").write_text(f"ff fe fd\n{later}\n")
    assert load_capture(tmp_path / "c.csv", NETWORK)[0].tolist() == [-1, -2, -3]


def test_an_unknown_valid_flag_is_refused(tmp_path):
    (tmp_path / "c.csv").write_text(flagged("x", 1)[0])
    with pytest.raises(InputError, match="line 2, column 1: 'x' is no valid flag"):
        load_capture(tmp_path / "c.csv", NETWORK, valid="valid")


def test_compare(cli, case_files):
    def status(outputs, *options):
        np.savetxt("c.txt", outputs, "%d")
        return cli("compare", *case_files("relu-argmax"), "c.txt", *options, "--json")

    assert [
        status(*case).status
        for case in ([OUTPUTS], [OUTPUTS[:5]], [OUTPUTS[:5], "--partial"], [OUTPUTS % 256, "--radix", "dec"])
    ] == [0, 2, 0, 1]
    wrong = OUTPUTS.copy()
    wrong[[7, 9], [2, 0]] += 1
    result = status(wrong)
    first = {"pattern": 7, "output": 2, "model": OUTPUTS[7, 2], "capture": wrong[7, 2]}
    assert (result.status, result.json["mismatches"], result.json["first_difference"]) == (1, 2, first)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.first(8)
def test_the_candidates_are_exactly_the_faults_that_explain_it(seed):
    rng, (network, x) = np.random.default_rng(seed), random_network(seed, widest=7)
    scheme, x = Redundancy(seed % 2 + 1), np.vstack([x, x[::-1] / 2])
    healthy = predict(network, x).outputs
    captures = {
        f: predict(network, x, faults=[f], redundancy=scheme).outputs
        for f in FaultList(Design(network, scheme))
    }
    capture = pick(rng, [c for c in captures.values() if (c != healthy).any()] or [healthy + 1])
    found = diagnose(network, x, capture, kind="stuck-bit", redundancy=scheme)
    assert found.candidates == [fault for fault, outputs in captures.items() if (outputs == capture).all()]
    if found.inputs is not None:
        seen = [
            {predict(network, found.inputs, faults=[f], redundancy=scheme).outputs.tobytes() for f in g}
            for g in found.groups
        ]
        assert set(map(len, seen)) == {1} and len(set.union(*seen)) == len(seen) > 1


def edited(network, k, **changes):
    return replace(
        network, layers=[replace(n, **changes) if place == k else n for place, n in enumerate(network.layers)]
    )


def test_each_usual_mistake_is_recognised():
    rng = np.random.default_rng(0)
    x, layers = (
        rng.normal(size=(30, 4)),
        [Layer(rng.normal(size=(5, 4)), rng.normal(size=5), "relu"), Layer(rng.normal(size=(2, 5)), [1, -1])],
    )
    network = quantize(Network(layers), x[:6]).network  # the other rows overflow
    good, (hidden, last) = predict(network, x).outputs, network.layers
    coarser = Format(16, last.output_format.frac - 1)
    mistakes = [
        ("rows shifted by one: the capture is one row late", np.roll(good, 1, axis=0)),
        ("rows shifted by one: the capture is one row late", np.vstack([good[:1] * 0, good])),
        ("rows shifted by one: the capture is one row early", good[1:]),
        ("signed read as unsigned", good.astype(np.uint16)),
        ("swapped bytes: the outputs", good.astype(np.int16).byteswap()),
        ("swapped bytes: the outputs", good.astype(np.uint16).byteswap()),
        (
            "swapped bytes: the weights of layer 0",
            edited(network, 0, weights=hidden.weights.astype(np.int16).byteswap()),
        ),
        ("another rounding mode: floor", replace(network, rounding="floor")),
        ("another overflow mode: wrap", replace(network, overflow="wrap")),
        ("binary point off by one", good * 2),
        ("binary point off by one", good // 2),
        ("binary point off by one", edited(network, 1, output_format=coarser)),
        (
            "binary point off by one",
            edited(network, 0, weight_format=Format(16, hidden.weight_format.frac + 1)),
        ),
        ("transposed weights: layer 0", edited(network, 0, weights=hidden.weights.T.reshape(5, 4))),
    ]
    for name, wrong in mistakes:
        found = diagnose(
            network, x, wrong if isinstance(wrong, np.ndarray) else predict(wrong, x).outputs
        ).mistakes
        assert found and all(each.startswith(name) for each in found), (name, found)


def test_the_command_says_when_nothing_needs_or_has_an_explanation(cli, case_files):
    files = case_files("relu-argmax")

    def run(outputs, *options):
        np.savetxt("c.txt", outputs, "%d")
        return cli("diagnose", *files, "c.txt", *options)

    assert "nothing to explain" in run(OUTPUTS).out
    nothing = run(OUTPUTS + np.arange(12)[:, None])
    assert (nothing.status, "Nothing explains" in nothing.out) == (1, True)


def test_the_suggested_inputs_single_out_the_true_fault(cli):
    """With both inputs at 1, the same bit of either weight or of the bias gives the same output."""
    word = Format(8, 0)
    layer = FixedLayer([[1, 1]], [1], weight_format=word, bias_format=word, output_format=Format(20, 0))
    network, fault = FixedNetwork([layer], input_format=word), "layer0.weight[0,1].bit2=1"
    save_network(network, "net.json")
    np.savez("data.npz", x=[[1, 1]])
    Path("c.txt").write_text("7\n")
    assert (
        "cannot tell the 3 faults apart"
        in cli(
            "diagnose", "net.json", "data.npz", "c.txt", "--kind", "stuck-bit", "--suggest", "more.npz"
        ).out
    )
    np.savetxt("c.txt", predict(network, load_data("more.npz"), faults=[fault]).outputs, "%d")
    assert cli("diagnose", "net.json", "more.npz", "c.txt", "--kind", "stuck-bit", "--json").json[
        "candidates"
    ] == [fault]


def small():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 6))
    layers = [
        Layer(rng.normal(size=(n, m)), rng.normal(size=n), a)
        for n, m, a in ((7, 6, "sigmoid"), (3, 7, "linear"))
    ]
    return quantize(Network(layers, decision="argmax"), x).network, x


SMALL, ROWS = small()
GOOD = predict(SMALL, ROWS).outputs
BIT, OTHER_BIT = "layer0.weight[2,3].bit12=flip", "layer1.weight[1,4].bit7=flip"


def under(*names, lanes=None, redundancy=None, holds="outputs"):
    design = Design(SMALL, redundancy, lanes=lanes)
    return getattr(run_design(design, SMALL.encode(ROWS), resolve(design, names)), holds)


def stuck(flip):
    """The stuck bit that acts as this flip does."""
    return next(name for value in "01" if (under(name := flip.replace("flip", value)) != GOOD).any())


def glitched(capture):
    capture = capture.copy()
    capture[17] ^= 0x1234
    return capture


def first_three(found):
    return [entry.mistake or set(map(str, entry.faults)) for entry in found.nearest[:3]]


@pytest.mark.parametrize("scheme", [None, Redundancy(ecc_row=True)])
@pytest.mark.parametrize(
    "name",
    ["lane1=0", "weights.address2=1", "layer0.node[4].bit9=1", "layer0.input[2].bit11=0", "layer0.node[1]=0"],
)
def test_every_kind_is_tried(name, scheme):
    found = diagnose(SMALL, ROWS, under(name, lanes=4, redundancy=scheme), lanes=4, redundancy=scheme)
    if scheme and ".bit" in name:  # the code corrects it
        assert found.matches
    else:
        assert found.explained and {name} in first_three(found) and found.nearest[0].matching == len(ROWS)


def test_the_candidates_of_all_kinds_are_exact_and_have_no_repeats():
    found = diagnose(SMALL, ROWS[:2], capture := under(stuck(BIT))[:2])
    assert len(set(found.candidates)) == len(found.candidates) > 0
    assert all((under(str(fault))[:2] == capture).all() for fault in found.candidates)


@pytest.mark.parametrize("kind", ["stuck-bit", "table-bit", "node-bit", "data-line"])
@pytest.mark.parametrize("copies", [1, 2])
def test_the_engine_gives_the_distance_of_the_golden_model(kind, copies):
    design, x, wanted = Design(SMALL, Redundancy(copies)), SMALL.encode(ROWS), under(BIT)
    faults = FaultList(design, kind)
    some = np.sort(np.random.default_rng(0).choice(len(faults), 60, replace=False))
    found = EngineJob(faults, x, reference=Reference(wanted, distance=np.abs))(some).columns["distance"]
    assert found.tolist() == [np.abs(run_design(design, x, [faults[n]]).outputs - wanted).sum() for n in some]


def test_a_lane_order_an_unloaded_memory_and_an_output_bit():
    hidden, last = SMALL.layers
    backwards = np.pad(hidden.weights, ((0, 1), (0, 0)))[[3, 2, 1, 0, 7, 6, 5]]
    empty = replace(hidden.table, values=0 * hidden.table.values)
    for name, wrong in {
        "reversed lane order: the weights of layer 0": edited(SMALL, 0, weights=backwards),
        "unloaded memory: all ones in the biases of layer 1": edited(SMALL, 1, bias=0 * last.bias - 1),
        "unloaded memory: zeros in the weights of layer 0": edited(SMALL, 0, weights=0 * hidden.weights),
        "unloaded memory: zeros in the table of layer 0": edited(SMALL, 0, table=empty),
        "stuck output bit: bit 3 of every output is 1": GOOD | 8,
        "stuck output bit: bit 5 of output 1 is 0": GOOD & ~np.array([0, 32, 0]),
    }.items():
        capture = wrong if isinstance(wrong, np.ndarray) else predict(wrong, ROWS).outputs
        assert name in diagnose(SMALL, ROWS, capture, lanes=4).mistakes


@pytest.mark.parametrize(
    ("capture", "truth"),
    [
        (GOOD, set()),
        (under(BIT), {stuck(BIT)}),
        (under("weights.lane2.bit10=1"), {"weights.lane2.bit10=1"}),
        (GOOD | 8, "stuck output bit: bit 3 of every output is 1"),
        (np.roll(GOOD, 1, axis=0), "rows shifted by one: the capture is one row late"),
    ],
)
@pytest.mark.ci
def test_a_glitched_row_hides_nothing_and_is_not_called_explained(capture, truth):
    found = diagnose(SMALL, ROWS, glitched(capture))
    assert (first_three(found)[0], found.nearest[0].matching, found.explained) == (
        truth,
        len(ROWS) - 1,
        False,
    )


def test_two_faults_are_found_together():
    found = diagnose(SMALL, ROWS, under(BIT, OTHER_BIT))
    assert found.explained and not found.candidates
    assert first_three(found)[0] == {stuck(BIT), stuck(OTHER_BIT)}
    for entry in found.nearest:
        for cause in filter(lambda cause: not cause.mistake, (entry.cause, *entry.alike)):
            assert (under(*cause.faults) == under(BIT, OTHER_BIT)).all(axis=1).sum() == entry.matching


def test_a_table_entry_that_one_row_reads_may_be_a_glitch():
    faults = FaultList(Design(SMALL), "table-bit")
    matching = EngineJob(faults, SMALL.encode(ROWS), reference=Reference(GOOD))(range(len(faults))).columns[
        "matching"
    ]
    fault = faults[np.flatnonzero(matching == len(ROWS) - 1)[-1]]
    found = diagnose(SMALL, ROWS, under(fault))
    assert fault in found.candidates and not found.explained and set() in first_three(found)


def test_the_command_takes_lanes_and_decisions(cli):
    save_network(SMALL, "net.json")
    np.savez("data.npz", x=ROWS)

    def run(capture, *options):
        np.savetxt("c.txt", capture, "%d")
        return cli("diagnose", "net.json", "data.npz", "c.txt", *options)

    dead = under("lane1=0", lanes=2)
    right, wrong = run(dead, "--lanes", "2", "--json"), run(dead)
    best = right.json["nearest"][0]
    assert (right.status, best["faults"], best["matching"]) == (0, ["lane1=0"], len(ROWS))
    assert wrong.status == 1 and "With --lanes 2," in wrong.out and "Tried, with 8 lanes" in wrong.out
    decisions = under(name := "layer1.weight[0,1].bit15=flip", holds="decisions")
    found = run(decisions, "--holds", "decisions", "--json").json["candidates"]
    assert stuck(name) in found
    assert f"Decisions alone leave {len(found)} candidate" in run(decisions, "--holds", "decisions").out


def test_vectors_chosen_on_a_sample_have_their_exact_coverage(monkeypatch):
    monkeypatch.setattr(vectors, "_POOL_WORK", 0)
    monkeypatch.setattr(vectors, "_SAMPLE_WORK", 0)
    monkeypatch.setattr(vectors, "_FEWEST_SAMPLED", 100)
    chosen, coverage = vectors.compact_vectors(NETWORK, X, 5, np.random.default_rng(0))
    design, x = Design(NETWORK), NETWORK.encode(chosen)
    healthy = run_design(design, x).accumulators
    exposed = [(run_design(design, x, [fault]).accumulators != healthy).any() for fault in FaultList(design)]
    assert (coverage.exposed, 2 * coverage.active) == (sum(exposed), len(exposed))


def test_words_that_a_loading_mistake_leaves_as_they_are():
    weights = SMALL.layers[0].weights * (np.arange(SMALL.inputs) % 2)
    network = edited(edited(SMALL, 0, weights=weights), 1, bias=0 * SMALL.layers[1].bias)
    capture = predict(edited(network, 0, weights=0 * weights), ROWS).outputs
    assert "unloaded memory: zeros in the weights of layer 0" in diagnose(network, ROWS, capture).mistakes
