"""HTML pages and plots."""

import base64
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from stuckat.report.content import Plot, percent
from stuckat.report.figures import save_plots
from stuckat.report.maps import _max_pooled

NAME_WITH_MARKUP = "<script>alert(1)<script> & $x^{$ [red].json"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.text = []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if text.strip():
            self.text.append(text.strip())


@pytest.mark.parametrize(
    ("case", "command", "images"),
    [
        ("relu-argmax", "faults", 3),
        ("relu-argmax", "faults --tmr", 3),
        ("relu-argmax", "faults --sample 5", 2),
        ("cascade", "faults --kind stuck-node", 2),
        ("cascade", "faults --kind input-noise", 1),
        ("regression", "faults --kind zero", 2),
        ("one-one-one", "redundancy", 3),
        ("sigmoid-sign", "cosim --sample 2", 3),
    ],
)
@pytest.mark.first(4)
def test_a_page_stands_alone_and_names_stay_text(cli, case_files, case, command, images):
    net, data = case_files(case)
    Path(net).rename(NAME_WITH_MARKUP)
    verb, *options = command.split()
    arguments = [verb, NAME_WITH_MARKUP, data, *options, "--report", "page.html"]
    printed = cli(*arguments)
    page = Page("page.html")
    assert printed.status == 0
    assert page.text[3] in printed.out  # after the title, the style and the heading comes the verdict
    assert shlex.join(["stuckat", *arguments]) in page.text
    assert not {"script", "link", "a", "iframe"} & {tag for tag, _ in page.tags}
    sources = [
        attributes["src"].removeprefix("data:image/png;base64,")
        for _, attributes in page.tags
        if "src" in attributes
    ]
    assert [base64.b64decode(source)[:4] for source in sources] == [b"\x89PNG"] * images


def test_the_precision_page(cli):
    cli("train", "spirals", "--algorithm", "cascade", "--hidden", 5, "-o", "float.json")
    options = ["--bits", 8, "--table-size", 64, "--max-loss", 5, "--report", "p.html"]
    assert cli("precision", "float.json", "spirals", *options).status == 0
    assert [tag for tag, _ in Page("p.html").tags].count("img") == 6


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plots_repeat_and_keep_text_as_text(tmp_path, suffix, start):
    def draw(figure):
        figure.subplots().set(title=NAME_WITH_MARKUP, yscale="log", ylim=(1, 1000))

    first, second = (
        path.read_bytes() for path in save_plots([Plot("a", "", draw)] * 2, tmp_path / f"p.{suffix}")
    )
    assert first == second and first.startswith(start)
    assert b"<script>" not in first and b"mathdefault" not in first


def test_one_critical_weight_survives_shrinking_the_map():
    values = np.zeros((1001, 3001))
    values[1000, 3000] = 7
    tiles, _, _ = _max_pooled(values)
    assert tiles[-1, -1] == 7


def test_a_shortfall_is_never_rounded_to_all():
    assert [percent(share, 2) for share in (1, 0.9999999, 1e-7, 0.5)] == [
        "100.00%",
        "99.99999%",
        "0.00001%",
        "50.00%",
    ]
