"""A module for each command, so that a run imports only what its command needs.

A command names the options that it handles itself. It passes the rest, as `**settings`, to the Python function that
does the work, whose keyword arguments have the same names.
"""

import keyword
from importlib import import_module
from typing import Any

import click

#: Each command's help. It is here so that listing the commands imports none.
SUMMARIES = {
    "assess": "Account for every stored bit and gate of a design, and give its failure rate.",
    "bitstream": "Place the design on an iCE40, and flip each of its configuration bits.",
    "board": "Run a simulated board, of a network or of a .bin, until Ctrl-C, and print the URL to give as --port.",
    "compare": "Check a capture of the raw outputs, the accumulators or the decisions against the model.",
    "cosim": "Check the RTL against the model, fault by fault and value by value.",
    "degrade": "Accuracy against the bit error rate, with every stored bit faulty independently.",
    "demo": "Train, quantise and co-simulate a Sonar network: plain, replicated and with TMR.",
    "describe": "Draft the TOML file that --dut takes, from the ports and memories of your own Verilog.",
    "diagnose": "Find the faults and the usual mistakes that explain a capture, or come nearest.",
    "export": "Write the Verilog, memory images, vectors and a self-checking bench, as a folder that stands alone.",
    "extract": "Make the network of your own RTL from its registers or images, and fit its arithmetic.",
    "faults": "Try every single fault, or a sample, on every pattern.",
    "gates": "Every pin of every gate stuck at 0 and at 1, in a netlist that Yosys makes of the design.",
    "harden": "Compare the protection schemes, and recommend the cheapest that meets the target.",
    "import": "Write an ONNX or TFLite model as a network file.",
    "precision": "Study fixed point against float, and find the narrowest formats.",
    "predict": "Run the network once on every pattern.",
    "quantize": "Make a fixed-point network, with formats fitted to the ranges on DATA.",
    "redundancy": "Tolerance against replication, beside TMR, and the least number of groups that is complete.",
    "reproduce": "Repeat a paper's experiments, and judge each of its claims.",
    "synth": "Build a bitstream with Yosys and nextpnr.",
    "train": "Train a float network.",
}


class LazyCommands(click.Group):
    """Lists placeholders, and imports a command's module only when that command is asked for."""

    def __init__(self, **settings: Any) -> None:
        placeholders = [click.Command(name, help=summary) for name, summary in SUMMARIES.items()]
        super().__init__(commands=placeholders, **settings)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in SUMMARIES:
            return None
        module = f"{name}_" if keyword.iskeyword(name) else name
        command: click.Command = import_module(f"{__name__}.{module}").command
        command.help = SUMMARIES[name]
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        click.Group(commands=self.commands).format_commands(context, formatter)
