"""The help is whole, grouped by job, and has an example of each command."""

import re
import shlex
from pathlib import Path

import click
import pytest

from stuckat.cli import commands
from stuckat.cli.catalog import COMMANDS, JOBS
from stuckat.cli.main import stuckat


def test_every_command_is_listed_whole_under_its_job(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    modules = {path.stem.rstrip("_") for path in Path(commands.__file__).parent.glob("[!_]*.py")}
    assert modules == COMMANDS.keys()
    paragraphs = [
        [line.split(None, 1) for line in text.splitlines()] for text in cli("--help").out.split("\n\n")
    ]
    for job, entries in JOBS.items():
        assert [f"{job}:".split(None, 1), *([entry.name, entry.summary] for entry in entries)] in paragraphs


def test_a_misspelt_command_gets_a_suggestion(cli):
    result = cli("fault")
    assert result.refused("faults") and result.err.count("Did you mean") == 1


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_s_help_has_an_example_and_short_sections(cli, name):
    text = cli(name, "--help").out
    assert f"  stuckat {name} {COMMANDS[name].example}\n" in text
    assert max(len(re.findall(r"^  -", section, re.MULTILINE)) for section in text.split("\n\n")) <= 14

    command = stuckat.get_command(click.Context(stuckat), name)
    for option in command.params:
        if isinstance(option, click.Option):
            assert (
                option.help and len(re.findall(rf"^  (-\w, )?{option.opts[-1]}\s", text, re.MULTILINE)) == 1
            )
    assert command.make_context(name, shlex.split(COMMANDS[name].example)).params
