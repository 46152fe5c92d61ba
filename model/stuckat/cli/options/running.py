"""Options that say where a run goes, and on how many cores."""

import hashlib
import inspect
from pathlib import Path

import click
from click.core import ParameterSource

from stuckat.analysis.campaign.checkpoint import Checkpoint
from stuckat.analysis.campaign.cluster import DEFAULT_WAIT
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.targets import TARGETS, target_class
from stuckat.cache import cache_folder
from stuckat.cli.options.choosing import hdl, lanes
from stuckat.cli.parsing import (
    FOLDER,
    PATH,
    Decorator,
    OutputPath,
    group,
    refuse_given,
)
from stuckat.cli.terminal import progress_bar
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.files import check_folder
from stuckat.hardware.simulation.coverage import CodeCoverage
from stuckat.report.content import Report
from stuckat.report.coverage import with_code_coverage


def _target(
    on: str,
    lanes: int | None,
    hdl: Path | None,
    waves: Path | None,
    timeout: float | None,
    port: str | None,
    baud: int | None,
    dut: Path | None = None,
    coverage: Path | None = None,
) -> Target:
    context = click.get_current_context()
    if context.get_parameter_source("on") is ParameterSource.DEFAULT and (dut or coverage):
        on = "icarus" if context.command.name in ("predict", "cosim") and not coverage else "verilator"
    settings = {
        "lanes": lanes,
        "hdl": hdl,
        "dut": dut,
        "waves": waves,
        "timeout": timeout,
        "port": port,
        "baud": baud,
    }
    given: dict[str, object] = {name: value for name, value in settings.items() if value is not None}
    if coverage:
        given["coverage"] = CodeCoverage()
    taken = inspect.signature(target_class(on)).parameters
    if unused := given.keys() - taken.keys():
        raise InputError(f"--{min(unused)} has no effect with --on {on}")
    return target_class(on)(**given)


def _execution(
    jobs: int | None, scheduler: str | None, wait: float, checkpoint: Path | None, restart: bool
) -> Execution:
    """The same command in the same folder finds its own chunks again."""
    context = click.get_current_context()
    if not scheduler:
        refuse_given("without --scheduler", "wait")
    if context.params.get("coverage"):
        refuse_given("with --coverage, which always starts afresh", "checkpoint")
    if checkpoint:
        check_folder(checkpoint)
    ignored = ("scheduler", "wait", "restart", "as_json", "junit")
    command = (
        context.command_path,
        Path.cwd(),
        sorted(p for p in context.params.items() if p[0] not in ignored),
    )
    name = "campaign" if checkpoint else hashlib.sha256(repr(command).encode()).hexdigest()[:16]
    chunks = context.with_resource(
        Checkpoint(checkpoint or cache_folder("checkpoints"), name, restart=restart)
    )
    return Execution(
        jobs=jobs,
        scheduler=scheduler,
        wait=wait,
        checkpoint=chunks,
        progress=context.with_resource(progress_bar()),
    )


dut = click.option(
    "--dut",
    type=PATH,
    metavar="FILE.toml",
    help="Run the Verilog of your own that this file describes: on Icarus or, for many faults, on Verilator.",
)


def target(default: str, takes_dut: bool = True) -> Decorator:
    return group(
        "on",
        _target,
        click.option("--on", type=click.Choice(list(TARGETS)), default=default, help="Where to run."),
        lanes,
        hdl,
        *[dut] * takes_dut,
        click.option("--waves", type=OutputPath(), help="Write a VCD waveform of a single run."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, min_open=True),
            help="Seconds of processor time after which a simulator has hung, or seconds for a board's reply.",
        ),
        click.option("--port", metavar="URL", help="The board's serial device or pyserial URL."),
        click.option(
            "--baud",
            type=click.IntRange(1),
            help="The board's baud rate.  [default: 115200]",
        ),
    )


#: It goes with `target`, and its command passes the report through `covered`.
coverage = click.option(
    "--coverage",
    type=OutputPath(),
    help="Run on Verilator, report line and toggle coverage, and save it for verilator_coverage.",
)


def covered(report: Report, on: Target) -> Report:
    """Save the coverage, if it was asked for, and add it to the report."""
    gathered: CodeCoverage | None = getattr(on, "coverage", None)
    if gathered is None:
        return report
    gathered.save(click.get_current_context().params["coverage"])
    return with_code_coverage(report, gathered.files())


execution = group(
    "execution",
    _execution,
    click.option("-j", "--jobs", type=int, help="Cores to use.  [default: all]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option(
        "--wait",
        type=click.FloatRange(0),
        default=DEFAULT_WAIT,
        help="Seconds that it may be without a worker.",
    ),
    click.option(
        "--checkpoint",
        type=FOLDER,
        help="Keep finished chunks in this folder.  [default: in the cache]",
    ),
    click.option("--restart", is_flag=True, help="Discard what an interrupted run had done."),
)
