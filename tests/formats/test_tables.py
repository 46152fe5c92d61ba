"""Tables as people save them: the clean file's result, or a message that names the cause."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from stuckat import InputError, Layer, Network, TableOptions, load_data, load_network
from stuckat.formats.tables.cells import parse_number, parse_numbers

WITH_HEADER = """length,width,weight,kind
1.5,0.25,1200.5,cat
2.25,-3.5,980.25,dog
0.5,1.125,1500.75,cat
3.5,2.5,2100.5,dog
"""
NO_HEADER = WITH_HEADER.partition("\n")[2]
X, Y = (
    [[1.5, 0.25, 1200.5], [2.25, -3.5, 980.25], [0.5, 1.125, 1500.75], [3.5, 2.5, 2100.5]],
    ["cat", "dog"] * 2,
)
NAMED = Network(
    [Layer(np.ones((1, 3)), [0])], "sign", features=("length", "width", "weight"), label_column="kind"
)

FORMS = {
    "clean": lambda t: t,
    "BOM and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "semicolons": lambda t: t.replace(",", ";"),
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": lambda t: t.replace(",", " ").replace(".", ","),
    "quoted decimal commas": lambda t: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', t),
    "aligned": lambda t: "\n".join(
        "".join(cell.rjust(10) for cell in line.split(",")) for line in t.splitlines()
    ),
    "quotes": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t),
    "quotes and semicolons": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t).replace(",", ";"),
    "spaces after commas": lambda t: t.replace(",", ", "),
    "blank rows": lambda t: "\n" + t.replace("\n", "\n  \n,,,\n"),
    "trailing separator": lambda t: t.replace("\n", ",\n"),
    "title": lambda t: "Pets, as measured in 2024\n\n" + t,
    "title right above": lambda t: "Pets\n" + t,
    "padded title": lambda t: "Pets,,,\n,,,\n" + t,
    "comments": lambda t: (
        "# Pets\n# label in last column\n" + t.replace("dog\n", "dog\n  # again\n#9,9,9,cat\n", 1)
    ),
    "Markdown": lambda t: f"```csv\n{t}```\n",
    "a remark": lambda t: t.replace("dog\n", "dog  # the old one\n", 1),
    "minus sign": lambda t: t.replace("-", "\N{MINUS SIGN}"),
    "label first": lambda t: re.sub(r"(?m)^(.*),(\w+)$", r"\2,\1", t),
}


@pytest.fixture
def read(tmp_path):
    def read(text, network=None, **options):
        (tmp_path / "d.csv").write_bytes(text.encode())
        return load_data(tmp_path / "d.csv", network, TableOptions(**options))

    return read


@pytest.mark.parametrize("text", [WITH_HEADER, NO_HEADER], ids=["header", "bare"])
@pytest.mark.parametrize("form", FORMS)
def test_forms(read, form, text):
    data = read(FORMS[form](text))
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)
    assert data.features == (NAMED.features if text == WITH_HEADER else None)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("names", [None, ["a", "b", "c", "d"]])
def test_what_pandas_writes(read, names, index):
    frame = pd.DataFrame(np.column_stack([X, [0, 1, 0, 1]]), columns=names)
    data = read(frame.to_csv(index=index))
    assert (data.x.tolist(), data.y.tolist()) == (X, [0, 1, 0, 1])


def test_what_numpy_writes(tmp_path):
    np.savetxt(tmp_path / "d.txt.gz", X, header="length width weight")
    np.save(tmp_path / "d.npy", X)
    for name in ("d.txt.gz", "d.npy"):
        data = load_data(tmp_path / name, NAMED)
        assert (data.x.tolist(), data.y) == (X, None)


def test_columns_are_matched_by_name(read):
    data = read("Kind,WEIGHT ,notes,width,length\ncat,3,,2,1\ndog,6,a note,5,4\n", NAMED)
    assert (data.x.tolist(), data.y.tolist()) == ([[1, 2, 3], [4, 5, 6]], ["cat", "dog"])
    with pytest.raises(InputError, match="such as 'width'"):
        read(WITH_HEADER.replace("width", "girth"), NAMED)


def test_choosing_columns(read):
    data = read(WITH_HEADER, label=["length"], drop=["-1", "2"])
    assert (data.features, data.label_column, data.y.tolist()) == (
        ("weight",),
        "length",
        [1.5, 2.25, 0.5, 3.5],
    )
    assert read(WITH_HEADER, label=["none"], drop=["kind"]).y is None
    assert read(WITH_HEADER, label=["1", "2"], drop=["kind"]).y.shape == (4, 2)
    assert read("label,a,b\n7,1,2\n8,3,4\n").y.tolist() == [7, 8]
    assert read("400,410,label\n1,2,a\n3,4,b\n").features == ("400", "410")
    with pytest.raises(InputError, match="from 1 to 4"):
        read(WITH_HEADER, label=["0"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WITH_HEADER.replace("-3.5", ""), r"line 3, column 2 \('width'\): the value is missing"),
        (WITH_HEADER.replace("-3.5", "NaN"), "line 3, column 2"),
        (WITH_HEADER.replace("-3.5", "inf"), "line 3, column 2"),
        (WITH_HEADER.replace("-3.5", "3_5"), "line 3, column 2"),
        (WITH_HEADER.replace("-3.5", "3.5 cm"), "'3.5 cm' is not a finite number"),
        (WITH_HEADER.replace("dog", "?", 1), "line 3, column 4"),
        (WITH_HEADER.replace("dog", "Dog", 1), "look like one class"),
        (WITH_HEADER.replace("-3.5,", ""), "line 3 has 3 cells"),
        (WITH_HEADER.replace("-3.5", "-3,5"), "line 3 has 5 cells"),
        (WITH_HEADER.replace(".", ","), "header of 4 names, but the rows have 7"),
        (WITH_HEADER.replace("kind\n", "kind\ncm,cm,g,name\n"), "both look like the header"),
        (WITH_HEADER.replace("2.25", "#N/A"), "line 3, column 1"),
        (WITH_HEADER.replace("cat", '"cat', 1), "line 2: a quote is left open"),
        ("% pets\n@RELATION pets\n@attribute a numeric\n@data\n1,x\n", "ARFF"),
        ('[{"a": 1}]', "JSON"),
        ("id,a,label\n1,0.5,0\n2,1.5,1\nTotal,2,1\n", "line 4 looks like a row of totals"),
        (re.sub("cat|dog", "", WITH_HEADER), "line 2, column 4"),
        (WITH_HEADER + WITH_HEADER, "line 6, column 1"),
        (WITH_HEADER.replace("width", "length"), "cannot name one column"),
        (WITH_HEADER.replace("1200.5", '"1,200.5"'), "line 2, column 3"),
        (NO_HEADER.replace("1.5,0.25", "?,?"), "line 1, column 1"),
        (NO_HEADER.replace("1.5,0.25,1200.5", "?,?,?"), "line 1"),
        (NO_HEADER.replace("1.5,0.25,1200.5", ",,"), "line 1, column 1"),
        (NO_HEADER.replace("1.5,0.25,", ""), "line 1 has 2 cells"),
        ("a;b;c\n1,200;3;x\n2,500;4;y\n", "decimal comma or a thousands mark"),
        ("0,1,2,3,4\n5,5,5,5,1\n6,6,6,6,0\n", "--header 0"),
        ("a,b,c\nred,big,x\nblue,small,y\n", "column 1.* inputs must be numbers"),
        ("a,b,c\n", "no rows"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_options_settle_what_is_ambiguous(read):
    assert read("a;b;c\n1,200;3;x\n2,500;4;y\n", decimal=",").x[:, 0].tolist() == [1.2, 2.5]
    assert [len(read("0,1,2,3,4\n5,5,5,5,1\n", header=line)) for line in (0, 1)] == [2, 1]


def test_files_that_are_not_text(tmp_path):
    for name, content, cause in [
        ("a.csv", WITH_HEADER.encode("utf-16"), "UTF-8"),
        ("a.csv.gz", gzip.compress(b"1,2\n" * 99)[:-9], "gzip"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=cause):
            load_data(tmp_path / name)


def test_commands_name_the_label_count_dropped_rows_and_remember_the_column(cli, tmp_path):
    (tmp_path / "d.csv").write_text("".join(f"{n % 2},{n / 7},{n % 2 + 5}\n" for n in range(20)) + "1,?,3\n")
    assert cli("train", "d.csv", "-o", "n.json").refused("line 21, column 2")
    trained = cli(
        "train", "d.csv", "--label", 1, "--drop-incomplete", "--epochs", 50, "-o", "n.json", "--json"
    )
    assert "label: column 1" in trained.err and "left out 1 incomplete row" in trained.err
    assert (trained.json["patterns"], load_network("n.json").labels) == (20, (0, 1))
    assert cli("predict", "n.json", "d.csv", "--drop-incomplete", "--json").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes"),
    [
        ("sonar.all-data", {}, (208, 60), 2),
        ("iris.data", {}, (150, 4), 3),
        ("winequality-red.csv", {}, (1599, 11), 6),
        ("breast-cancer-wisconsin.data", {"drop": ["1"], "drop_incomplete": True}, (683, 9), 2),
    ],
)
def test_outside_tables(outside, name, options, shape, classes):
    data = load_data(outside / "tables" / name, options=TableOptions(**options))
    assert (data.x.shape, len(set(data.y))) == (shape, classes)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("breast-cancer-wisconsin.data", "column 1 looks like a row number or an ID"),
        ("breast-cancer.csv", "must be numbers"),
    ],
)
def test_outside_refusals(outside, name, cause):
    with pytest.raises(InputError, match=cause):
        load_data(outside / "tables" / name)


@pytest.mark.parametrize("damage", [None, "?", "1,5"])
def test_a_long_table_reads_like_a_short_one(read, damage):
    """Its inner columns take a faster way."""
    rows = [f"{n / 8},{n % 3 / 4}, {-n}e-2,{('1.1', '1.10')[n % 2]},{n / 2}" for n in range(300)]
    rows[150] = f'0.5,"{damage or 7}",1,1.1,2'
    if damage:
        with pytest.raises(InputError, match="line 151, column 2"):
            read("\n".join(rows), label=["4"])
    data = read("\n".join(rows), label=["4"], drop_incomplete=True)
    assert (len(data), data.x[-1].tolist(), data.y[-1]) == (
        299 if damage else 300,
        [37.375, 0.5, -2.99, 149.5],
        "1.10",
    )


@pytest.mark.parametrize("odd", ["1e5", "", "1e", "+-1", "1_0", "inf", "1,5", "true", "."])
def test_a_column_is_read_as_its_cells_are(odd):
    column = ["1", odd, "-.5"]
    np.testing.assert_array_equal(parse_numbers(column), list(map(parse_number, column)))
