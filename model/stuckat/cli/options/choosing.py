"""Options that choose the design, its faults, and what counts as a failure."""

from pathlib import Path

import click

from stuckat.cli.help import Heading
from stuckat.cli.parsing import Decorator, assignments, integers, option_group, stack
from stuckat.cli.paths import PATH
from stuckat.errors import InputError
from stuckat.faults.kinds import KINDS
from stuckat.faults.lists import Filter
from stuckat.formats.fault_file import load_faults
from stuckat.spec.fault import Fault
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.redundancy.scheme import TMR, Redundancy
from stuckat.spec.sites.catalog import SITES


def _redundancy(
    replicate: int | None,
    tmr: bool,
    nmr: int | None,
    ecc: bool,
    ecc_row: bool,
    triplicate: tuple[int, ...],
    self_check: bool,
) -> Redundancy | None:
    """None if no option names a scheme, so that the network's file decides."""
    copies = [number for number in (replicate, TMR.copies if tmr else None, nmr) if number is not None]
    if len(copies) > 1:
        raise InputError("choose one of --replicate, --tmr and --nmr")
    if not (copies or ecc or ecc_row or triplicate or self_check):
        return None
    vote = tmr or nmr is not None
    return Redundancy(copies[0] if copies else 1, vote, ecc, triplicate, ecc_row, self_check)


redundancy = option_group(
    "redundancy",
    _redundancy,
    Heading.PROTECTION.option("--replicate", type=int, metavar="G", help="Sum G copies of the network."),
    Heading.PROTECTION.option("--tmr", is_flag=True, help="Take the median of three copies (TMR)."),
    Heading.PROTECTION.option("--nmr", type=int, metavar="N", help="Take the median of N copies, N odd."),
    Heading.PROTECTION.option(
        "--ecc", is_flag=True, help="Guard every memory with a code that corrects one bad bit (SECDED)."
    ),
    Heading.PROTECTION.option(
        "--ecc-row", is_flag=True, help="The same, with one code for each row of --lanes weights."
    ),
    Heading.PROTECTION.option(
        "--triplicate",
        callback=integers,
        metavar="K,...",
        help="Keep the top K bits of each layer's words three times.",
    ),
    Heading.PROTECTION.option(
        "--self-check", is_flag=True, help="Add a checker that raises an alarm on a fault."
    ),
)


def kind(*extra_kinds: str) -> Decorator:
    kinds = [*KINDS, *extra_kinds]
    help = f"The kind of fault: {', '.join(kinds)}.  [default: stuck-bit, or stuck-value for a float network]"
    return Heading.FAULTS.option("--kind", type=click.Choice(kinds), metavar="KIND", help=help)


FILTERS = ("layers", "parts", "bits")  # the parameters of `keep`
keep = option_group(
    "keep",
    Filter,
    Heading.FAULTS.option(
        "--layer",
        "layers",
        multiple=True,
        callback=integers,
        metavar="N,...",
        help="Only faults in these layers.",
    ),
    Heading.FAULTS.option(
        "--part",
        "parts",
        multiple=True,
        type=click.Choice(list(SITES)),
        metavar="PART",
        help=f"Only faults in this part: {', '.join(SITES)}.",
    ),
    Heading.FAULTS.option(
        "--bit", "bits", multiple=True, callback=integers, metavar="N,...", help="Only faults in these bits."
    ),
)


w = Heading.FAULTS.option(
    "--w", type=float, help="The magnitude W of a stuck value.  [default: the network's largest]"
)


def _formats(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, int | str]:
    choices = assignments(context, parameter, texts)
    return {name: int(choice) if choice.isdecimal() else choice for name, choice in choices.items()}


formats = click.option(
    "--format",
    "formats",
    multiple=True,
    callback=_formats,
    metavar="NAME=FORMAT",
    help="Set one format: input=Q2.14, layer0.weight=s12/9, layer1.accumulator=s16/10, or bias=s8/4 for every layer.",
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds every random choice."
)
lanes = Heading.HARDWARE.option(
    "--lanes",
    type=click.IntRange(1),
    help=f"Multipliers in each copy of the RTL. Row ECC, lines and lanes depend on it.  [default: {DEFAULT_LANES}]",
)
lanes_for_board = Heading.HARDWARE.option(
    "--lanes",
    type=click.IntRange(1),
    help=f"Multipliers in each copy.  [default: {DEFAULT_LANES}, or 1 on a --board]",
)
dut = Heading.HARDWARE.option(
    "--dut", type=PATH, metavar="FILE.toml", help="Run the Verilog of your own that this file describes."
)
upsets = stack(
    click.option(
        "--upset-rate",
        metavar="R",
        help="Upsets for each bit and hour; or with a unit, as 1e-7/day or 74FIT/Mbit.",
    ),
    click.option(
        "--scrub",
        metavar="HOURS",
        help="The time between reloads of all memories, or else the whole mission.",
    ),
)
criterion = stack(
    Heading.FAILURE.option(
        "--max-error",
        type=float,
        metavar="E",
        help="A regression fails where an output moves by more than E.",
    ),
    Heading.FAILURE.option(
        "--reconstruction",
        type=float,
        metavar="T",
        help="An autoencoder decides whether its outputs' MSE against its inputs is above T.",
    ),
)


def _named_faults(fault: tuple[str, ...], fault_file: Path | None) -> list[Fault | str] | None:
    """None if neither option is given. `--fault none` gives an empty list."""
    if not (fault or fault_file):
        return None
    from_file = load_faults(fault_file) if fault_file else []
    return [*from_file, *(name for name in fault if name != "none")]


faults = option_group(
    "faults",
    _named_faults,
    Heading.FAULTS.option(
        "--fault",
        multiple=True,
        metavar="NAME",
        help="A fault, such as 'layer0.weight[3,7].bit15=1', or 'none'. Repeat it to combine faults.",
    ),
    Heading.FAULTS.option(
        "--faults", "fault_file", type=PATH, help="A file of faults to combine, a name on each line."
    ),
)


hdl = Heading.HARDWARE.option(
    "--hdl",
    type=PATH,
    help="A folder of Verilog to use instead of stuckat's own, or an export to take as it is.",
)


def hardware(default_lanes: int, default_slots: int | str) -> Decorator:
    """The options that configure the RTL. The defaults are only shown in the help."""
    return stack(
        redundancy,
        Heading.HARDWARE.option(
            "--lanes", type=int, help=f"Multipliers in each copy.  [default: {default_lanes}]"
        ),
        Heading.HARDWARE.option(
            "--slots",
            type=int,
            help=f"Faults that each saboteur holds; 0 removes them.  [default: {default_slots}]",
        ),
        Heading.HARDWARE.option(
            "--all-sites",
            is_flag=True,
            help="Add saboteurs on every other memory, and on lines and lanes.",
        ),
        hdl,
    )
