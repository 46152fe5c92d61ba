"""`stuckat describe`."""

import re
from pathlib import Path

import click

from stuckat.cli import parsing
from stuckat.cli.options import writing
from stuckat.cli.output import Output
from stuckat.formats.load import load_network
from stuckat.hardware.dut.draft import describe
from stuckat.hardware.dut.keys import UNFILLED
from stuckat.report.content import Report


def _settings(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """A callback for NAME=VALUE. A define alone is 1."""
    found = {}
    for text in given:
        name, has_value, value = text.partition("=")
        is_whole = has_value or parameter.name == "defines"
        if not (re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and value.isprintable() and is_whole):
            raise click.BadParameter(f"{text!r} is not NAME=VALUE")
        found[name] = value if has_value else "1"
    return found


def _parameter(name: str, text: str) -> int | str:
    if re.fullmatch(r"-?\d{1,18}", text, re.ASCII):
        return int(text)
    if re.match(r"-?\d*'|-?\d[\d._]*$|0x", text):
        raise click.BadParameter(f"{name}={text}: give a decimal integer, or text", param_hint="-P")
    return text.removeprefix('"').removesuffix('"')


@click.command("describe", cls=parsing.Command)
@click.argument("sources", nargs=-1, required=True, type=parsing.PATH)
@click.option("--top", help="The top module.  [default: the one that no other uses]")
@click.option("--network", "net", metavar="NET", help="Guess [registers] from this network's sizes.")
@click.option("-I", "--include", "includes", multiple=True, type=parsing.FOLDER, help="An include folder.")
@click.option(
    "-D", "--define", "defines", multiple=True, callback=_settings, metavar="NAME[=VALUE]", help="A macro."
)
@click.option(
    "-P",
    "--parameter",
    "parameters",
    multiple=True,
    callback=_settings,
    metavar="NAME=VALUE",
    help="A parameter of the top: a decimal integer, or text.",
)
@parsing.output_file("The file to write. It must not exist.  [default: dut.toml]", required=False)
@writing.output
def command(
    sources: tuple[Path, ...],
    top: str | None,
    net: str | None,
    includes: tuple[Path, ...],
    defines: dict[str, str],
    parameters: dict[str, str],
    destination: Path | None,
    output: Output,
) -> int:
    path = destination or Path("dut.toml")
    draft = describe(
        sources,
        path,
        top=top,
        network=load_network(net) if net else None,
        includes=includes,
        defines=defines,
        parameters={name: _parameter(name, text) for name, text in parameters.items()},
    )
    left = (
        f'Replace "{UNFILLED}" at {", ".join(draft.unfilled)}.'
        if draft.unfilled
        else "Nothing is left to fill in."
    )
    return output.emit(
        Report(
            "A design's description",
            f"Drafted {path} for {draft.top}. {left}",
            {"file": str(path), "top": draft.top, "unfilled": draft.unfilled},
            notes=[
                "Its ports and registers are guesses: nothing was simulated. `stuckat cosim --dut` checks them."
            ],
        )
    )
