"""`stuckat describe`."""

import re
from pathlib import Path
from typing import Any

import click

from stuckat.cli import paths
from stuckat.cli.options import writing
from stuckat.cli.output import ReportOutput
from stuckat.formats.load import load_network
from stuckat.hardware.dut.draft import describe
from stuckat.report.draft import draft_report


def _assignments(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    """A callback for NAME=VALUE. A define without a value is 1."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        is_complete = equals or parameter.name == "defines"
        if not (re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and value.isprintable() and is_complete):
            raise click.BadParameter(f"{text!r} is not NAME=VALUE")
        values[name] = value if equals else "1"
    return values


def _parameter_value(name: str, text: str) -> int | str:
    if re.fullmatch(r"-?\d{1,18}", text, re.ASCII):
        return int(text)
    if re.match(r"-?\d*'|-?\d[\d._]*$|0x", text):
        raise click.BadParameter(f"{name}={text}: give a decimal integer, or text", param_hint="-P")
    return text.removeprefix('"').removesuffix('"')


@click.command("describe", cls=paths.GuardedCommand)
@click.argument("sources", nargs=-1, required=True, type=paths.PATH)
@click.option("--top", help="The top module.  [default: the one that no other uses]")
@click.option("--network", "net", metavar="NET", help="Guess [registers] from this network's sizes.")
@click.option("-I", "--include", "includes", multiple=True, type=paths.FOLDER, help="An include folder.")
@click.option(
    "-D", "--define", "defines", multiple=True, callback=_assignments, metavar="NAME[=VALUE]", help="A macro."
)
@click.option(
    "-P",
    "--parameter",
    "parameters",
    multiple=True,
    callback=_assignments,
    metavar="NAME=VALUE",
    help="A parameter of the top: a decimal integer, or text.",
)
@paths.output_file("The file to write. It must not exist.  [default: dut.toml]", required=False)
@writing.output
def command(
    sources: tuple[Path, ...],
    net: str | None,
    parameters: dict[str, str],
    destination: Path | None,
    output: ReportOutput,
    **settings: Any,
) -> int:
    path = destination or Path("dut.toml")
    network = load_network(net) if net else None
    values = {name: _parameter_value(name, text) for name, text in parameters.items()}
    draft = describe(sources, path, network=network, parameters=values, **settings)
    return output.emit(draft_report(draft, path))
