"""The headings under which `--help` lists a command's options."""

from enum import Enum
from typing import Any

import click
import cloup

from stuckat.cli.parsing import Decorator

_ARGUMENTS = {
    "net": "A network: stuckat's own .json, or .onnx or .tflite.",
    "data": "Rows of inputs, with or without labels: CSV or other text, .npy, .npz, or a built-in name such as sonar.",
    "capture": "What your design gave for DATA: CSV, a hex dump, a logic analyser's export or .npy.",
    "dut": "The description of your design, which describe drafts.",
    "sources": "Your Verilog, SystemVerilog or VHDL files.",
}


class Heading(Enum):
    """In the order of the help. A command's own options need none, and come first."""

    OWN = "Options"
    FAULTS = "Which faults"
    FAILURE = "What counts as a failure"
    PROTECTION = "Protection"
    HARDWARE = "The hardware"
    TARGET = "Where to run"
    RESULTS = "Results"
    NETWORK = "Reading NET"
    DATA = "Reading DATA"
    CAPTURE = "Reading CAPTURE"
    RUNNING = "Long runs"

    def option(self, *names: str, **settings: Any) -> Decorator:
        return click.option(*names, cls=HeadedOption, heading=self, **settings)


class HeadedOption(cloup.Option):
    def __init__(self, *arguments: Any, heading: Heading, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


class SectionedCommand(cloup.Command):
    """Commands share their options' definitions, so each makes its own sections from their headings."""

    def format_params(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        assert isinstance(formatter, cloup.HelpFormatter)
        arguments = []
        options: dict[Heading, list[tuple[str, str]]] = {heading: [] for heading in Heading}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Argument):
                if parameter.name in _ARGUMENTS:
                    arguments.append((parameter.human_readable_name, _ARGUMENTS[parameter.name]))
            elif record := parameter.get_help_record(ctx):
                heading = parameter.heading if isinstance(parameter, HeadedOption) else Heading.OWN
                options[heading].append(record)
        sections = {"Arguments": arguments} | {heading.value: rows for heading, rows in options.items()}
        formatter.write_many_sections(
            [cloup.HelpSection(title, rows) for title, rows in sections.items() if rows]
        )
