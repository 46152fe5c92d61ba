"""Which line of a table is its header, and which columns are its inputs, its label and its row numbers."""

import io
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stuckat import (
    Dataset,
    InputError,
    Layer,
    Network,
    TableOptions,
    load_data,
    predict,
    save_network,
    with_interface,
)

RNG = np.random.default_rng(0)
Y = np.arange(60) // 20  # sorted, so that a row number would give it away
X = (np.eye(4)[Y] * 5 + RNG.normal(size=(60, 4)) / 2).round(3)
NET = Network([Layer(np.eye(3, 4), np.zeros(3))], "argmax")
NAMES = ["a", "b", "c", "d"]
IDS = {
    "from 0": np.arange(60),
    "from 1": np.arange(1, 61),
    "shuffled": RNG.permutation(60),
    "with gaps": np.sort(RNG.choice(200, 60, replace=False)),
    "a shuffled part": RNG.choice(200, 60, replace=False),
    "serial numbers": RNG.integers(10**6, 10**7, 60),
}


def text(*columns, header=None, separator=","):
    rows = zip(
        *(cells for column in columns for cells in np.reshape(column, (len(column), -1)).T), strict=True
    )
    return "".join(separator.join(map(str, row)) + "\n" for row in [*([header] if header else []), *rows])


@pytest.fixture
def read(tmp_path):
    def read(content, network=None, **options):
        (tmp_path / "d.csv").write_text(content, encoding="utf-8")
        return load_data(tmp_path / "d.csv", network, TableOptions(**options))

    return read


def is_read_right(data, y=Y):
    return np.array_equal(data.x, X) and (data.y is None if y is None else np.array_equal(data.y, y))


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("name", [None, "", "id", "PassengerId", "Unnamed: 0", "#", "patient"])
def test_an_id_never_becomes_an_input_unasked(read, ids, name):
    header = None if name is None else [name, *NAMES, "label"]
    table = text(IDS[ids], X, Y, header=header)
    if name == "patient" or (name is None and ids not in ("from 0", "from 1", "shuffled")):
        with pytest.raises(InputError, match=r"column 1.* --drop=1, or --keep=1"):
            read(table)
    else:
        assert is_read_right(read(table))
    assert is_read_right(read(table, NET)) and is_read_right(read(table, drop=["1"]))
    assert read(table, keep=["1"]).x[:, 0].tolist() == IDS[ids].tolist()
    assert is_read_right(read(text(IDS[ids], X, header=header and header[:-1]), NET), y=None)


def test_an_id_does_not_stand_in_for_a_missing_input(read):
    for header in (None, ["id", "a", "b", "c", "label"]):
        with pytest.raises(InputError, match="--keep=1"):
            read(text(IDS["from 1"], X[:, :3], Y, header=header), NET)


def test_whole_numbers_that_are_measurements_stay(read):
    readings, ages = RNG.integers(0, 65536, (60, 3)), RNG.integers(18, 70, 60)
    assert read(text(readings, Y)).x.shape == (60, 3)
    assert read(text(ages, X, Y, header=["age", *NAMES, "label"])).x.shape == (60, 5)
    assert read(text(X, Y, header=["refractive index", "NO", "n", "width", "label"])).x.shape == (60, 4)
    assert read(text(np.arange(60)), Network([Layer([[1.0]], [0.0])])).x.ravel().tolist() == list(range(60))


@pytest.mark.parametrize("header", [None, ["cultivar", *NAMES]])
def test_a_label_in_the_first_column_is_no_input(read, header):
    table = text(Y + 1, X, header=header)
    assert is_read_right(read(table, NET), Y + 1)
    assert is_read_right(read(table, label=["1"]), Y + 1)
    for network in (None, replace(NET, layers=[Layer(np.zeros((3, 4)), np.zeros(3))])):
        with pytest.raises(InputError, match="--label=1 or --label=5"):
            read(table, network)


def test_a_label_in_the_middle_is_found_by_the_network(read):
    assert is_read_right(read(text(X[:, :2], Y, X[:, 2:]), NET))


def test_a_regression_s_target_in_the_first_column_is_no_input(read):
    network = Network([Layer([[1.0, -2.0, 0.5, 0.0]], [0.0])])
    y = predict(network, X).outputs.round(3)
    assert is_read_right(read(text(X, y), network), y[:, 0])
    with pytest.raises(InputError, match="--label=1"):
        read(text(y, X), network)


def test_a_label_does_not_stand_in_for_a_missing_input(read):
    with pytest.raises(InputError, match=r"4 inputs but the data has 3 and the label, column 4 \('target'\)"):
        read(text(X[:, :3], Y, header=["a", "b", "c", "target"]), NET)
    with pytest.raises(InputError, match=r"column 4 looks like the label.*--keep=4"):
        read(text(X[:, :3], Y), NET)
    assert read(text(X[:, :3], Y), NET, keep=["4"]).x.shape == (60, 4)
    with pytest.raises(InputError, match="both look like the label"):
        read(text(X, Y, Y, header=[*NAMES, "class", "target"]))


def test_label_none_leaves_the_label_out(read):
    assert is_read_right(read(text(X, Y), NET, label=["none"]), y=None)


@pytest.mark.parametrize(
    "names",
    [
        ["400", "450", "500", "550", "species"],
        ["401.3", "452.8", "498.1", "560.0", "kind"],
        ["1", "2", "3", "4", "species"],
        ["0", "1", "2", "3", "0"],
        ["2019", "2020", "2021", "2022", "2023"],
        ["height", "width", "2020", "2021", "kind"],
    ],
)
@pytest.mark.parametrize("labels", [Y, np.array(["oak", "ash", "elm"])[Y]], ids=["numbers", "text"])
def test_a_header_of_numbers(read, names, labels):
    if names[-1] == "0":
        with pytest.raises(InputError, match="cannot name one column"):
            read(text(X, labels, header=names))
    else:
        assert is_read_right(read(text(X, labels, header=names)), labels)


def test_a_first_row_that_could_be_either_is_refused(read):
    counts = RNG.integers(300, 900, (30, 4))
    with pytest.raises(InputError, match="--header 0 or --header 1"):
        read(text(counts, Y[::2], header=["400", "500", "600", "700", "800"]))
    with pytest.raises(InputError, match="--header 0 or --header 1"):
        read(pd.DataFrame(X[:, :2]).to_csv(index=False))


def test_first_rows_that_are_data(read):
    for first in (["0", "0", "0", "0", "oak"], ["0.5", "0.25", "1.5", "0.125", "yew"]):
        assert len(read(text(X, np.array(["oak", "ash", "elm"])[Y], header=first))) == 61
    assert len(read("1,2,3,0\n4,5,6,1\n7,8,9,0\n")) == 3


def test_numpy_s_comments_and_headers(read):
    for header, features in (("held-out set\nsecond run", None), ("run 2\na b c d label", tuple(NAMES))):
        np.savetxt(saved := io.StringIO(), np.column_stack([X, Y]), header=header, footer="the end")
        data = read(saved.getvalue(), NET)
        assert is_read_right(data) and data.features == features


def test_labels_and_notes_may_hold_a_hash_or_a_line_break(read):
    for labels in (["#ff0000", "#00ff00", "#0000ff"], ["Class # 1", "Class # 2", "Class # 3"]):
        y = np.array(labels)[Y]
        assert is_read_right(read(text(y, X)), y) and is_read_right(read(text(X, y)), y)
    notes = np.where(np.arange(60) == 3, '"two\n\nlines, and ""a quote"""', "-")
    table = text(X, notes, Y, header=[*NAMES, "note", "label"])
    assert is_read_right(read(table, drop=["note"]))
    with pytest.raises(InputError, match="line 64 has 2 cells"):
        read(table + "1,2\n", drop=["note"])


def accuracy(network, y, x=X):
    return predict(network, Dataset(x, y)).accuracy


def test_labels_that_count_from_one(cli):
    assert accuracy(NET, Y + 1) == accuracy(NET, (Y + 1)[20:], X[20:]) == accuracy(NET, Y[20:], X[20:]) == 1
    with pytest.raises(InputError, match="--labels 0,1,2 or --labels 1,2,3"):
        accuracy(NET, (Y + 1)[:40], X[:40])
    with pytest.raises(InputError, match="--labels 1,2,3"):
        accuracy(with_interface(NET, labels=[0, 1, 2]), Y + 1)
    save_network(NET, "net.json")
    np.savez("d.npz", x=X[:40], y=Y[:40] + 1)
    assert (
        cli("quantize", "net.json", "d.npz", "--labels", "1,2,3", "-o", "q.json", "--json").json["accuracy"]
        == 1
    )


@pytest.mark.parametrize("classes", [None, (0, 1), ("False", "True")])
@pytest.mark.parametrize(
    "written", [("False", "True"), ("FALSE", "TRUE"), ("false", "true"), (0, 1), ("no", "yes")]
)
def test_truth_values(read, classes, written):
    network = Network([Layer([[1, 0, 0, 0]], [-2.5])], "sign", labels=classes)
    for rows in (slice(None), slice(20)):
        table = text(X[rows], np.array(written)[(Y[rows] == 0) * 1])
        assert predict(network, read(table, network)).accuracy == 1


def test_truth_values_as_inputs(read):
    assert read("a,b,label\nTrue,0.5,x\nFalse,1.5,y\n").x.tolist() == [[1, 0.5], [0, 1.5]]


@pytest.mark.parametrize("names", [("1.1", "1.10", "1.2"), ("007", "07", "7")])
def test_names_that_are_equal_as_numbers_stay_apart(cli, read, names):
    table, network = text(X, np.array(names)[Y]), with_interface(NET, labels=names)
    assert predict(network, read(table, network)).accuracy == 1
    assert predict(network, read(text(X[20:40], [names[1]] * 20), network)).accuracy == 1
    read(table)
    assert cli("train", "d.csv", "--epochs", 5, "-o", "n.json", "--json").json["labels"] == list(names)


def test_one_and_one_point_zero_are_one_class(read):
    assert is_read_right(read(text(X, [f"{y}{'.0' * (n % 2)}" for n, y in enumerate(Y)])))


@pytest.mark.parametrize("network_form", ["NFC", "NFD"])
@pytest.mark.parametrize("data_form", ["NFC", "NFD"])
def test_accents_in_either_form(read, network_form, data_form):
    names = ["érable", "chêne", "hêtre"]
    network = replace(NET, labels=tuple(unicodedata.normalize(network_form, name) for name in names))
    y = np.array([unicodedata.normalize(data_form, name) for name in names])[Y]
    assert accuracy(network, y) == predict(network, read(text(X, y), network)).accuracy == 1


@pytest.mark.parametrize("y", [X[:, 0].round(1), np.arange(60) * 7, X[:, :3], np.where(Y == 1, 1, X[:, 0])])
def test_real_valued_targets_give_no_accuracy(y):
    assert accuracy(NET, y) is None


@pytest.mark.parametrize("command", ["quantize", "precision --bits 8", "harden --memories-only"])
def test_a_network_no_better_than_chance_stops_the_command(cli, command):
    save_network(NET, "net.json")
    np.savez("good.npz", x=X, y=Y)
    np.savez("d.npz", x=X, y=RNG.permutation(Y))
    cli("quantize", "net.json", "good.npz", "-o", "fixed.json")
    arguments = (
        *command.split(),
        "fixed.json" if "harden" in command else "net.json",
        "d.npz",
        "-o",
        "out.json",
    )
    result = cli(*arguments)
    assert result.refused("no better than chance") and all(
        word in result.err for word in ("scaling", "--label")
    )
    assert cli(*arguments, "--label", "none").status == 0


def test_a_network_below_the_commonest_class_s_share_may_still_beat_chance(cli):
    y = np.arange(400) < 20
    np.savez(
        "d.npz", x=np.where(y | (np.arange(400) > 370), 1.0, -1.0), y=y
    )  # 93% right, of 95% in one class
    for bias, status in ((0.0, 0), (-9.0, 2)):
        save_network(Network([Layer([[1.0]], [bias])], "sign"), "net.json")
        assert cli("quantize", "net.json", "d.npz", "-o", "out.json").status == status


def test_a_column_of_remarks_is_left_out(read):
    assert is_read_right(read(text(X, Y, ["checked", ""] * 30, header=[*NAMES, "kind", "Remarks"])))
