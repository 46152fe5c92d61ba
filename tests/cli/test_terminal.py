"""Tables, on a terminal and in a pipe."""

import io
import sys

import click

from stuckat.report.content import ReportTable
from stuckat.report.text import table_text


def print_table(table):
    click.echo(table_text(table, sys.stdout))


def test_a_table_is_laid_out_alike_on_a_terminal_and_in_a_pipe(capsys, monkeypatch):
    rows = [{"class": "猫猫猫猫", "n": 1200, "note": "a"}, {"class": "dog", "n": None, "note": "longer"}]
    table = ReportTable("", rows)
    print_table(table)
    piped = capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(table)
    assert click.unstyle(capsys.readouterr().out) == piped
    assert piped.splitlines()[3] == "dog            -   longer"


def test_a_pipe_gets_whole_rows_of_plain_text(capsys, monkeypatch):
    for name, value in {"COLUMNS": "20", "FORCE_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    text = "[red]a[/red] :smile:" * 1000
    print_table(ReportTable("", [{"[b]": text, "n": 1}]))
    header = f"{'[b]':{len(text)}}   n"
    assert capsys.readouterr().out == f"{header}\n{'─' * len(header)}\n{text}   1\n"


def test_a_pipe_without_unicode_gets_a_rule_of_dashes(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "latin-1")
    monkeypatch.setattr(sys, "stdout", pipe)
    print_table(ReportTable("", [{"a": 1, "b": 2}]))
    assert pipe.buffer.getvalue() == b"a   b\n-----\n1   2\n"
