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
from stuckat.cli.help import Heading
from stuckat.cli.options.choosing import hdl, lanes
from stuckat.cli.parsing import Decorator, option_group, refuse_options
from stuckat.cli.paths import FOLDER, PATH, OutputPath
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.files import check_folder
from stuckat.hardware.simulation.coverage import CodeCoverage
from stuckat.report.content import Report
from stuckat.report.coverage import with_code_coverage

#: These parameters change no result, so a run that differs only in them takes up the same checkpoint.
_NOT_IN_CHECKPOINT_NAME = (
    "scheduler",
    "wait",
    "restart",
    "as_json",
    "verbose",
    "junit",
    "fail_above",
    "baseline",
)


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
    described = None
    if dut:
        from stuckat.hardware.dut.description import load_dut  # slow to import
        from stuckat.hardware.simulation.choosing import needs_verilator

        described = load_dut(dut)
    if context.get_parameter_source("on") is ParameterSource.DEFAULT:
        if coverage:
            on = "verilator"
        elif described:
            is_short = context.command.name in ("predict", "cosim")
            on = "icarus" if is_short and not needs_verilator(described) else "verilator"
    options = {
        "lanes": lanes,
        "hdl": hdl,
        "dut": described,
        "waves": waves,
        "timeout": timeout,
        "port": port,
        "baud": baud,
        "coverage": CodeCoverage() if coverage else None,
    }
    settings = {name: value for name, value in options.items() if value is not None}
    make_target = target_class(on)
    unused = settings.keys() - inspect.signature(make_target).parameters.keys()
    if unused:
        raise InputError(f"--{min(unused)} has no effect with --on {on}")
    return make_target(**settings)


def _checkpoint_name(context: click.Context) -> str:
    """The same command in the same folder gets the same name, and so finds its chunks again."""
    parameters = {
        name: value for name, value in context.params.items() if name not in _NOT_IN_CHECKPOINT_NAME
    }
    command = (context.command_path, Path.cwd(), sorted(parameters.items()))
    return hashlib.sha256(repr(command).encode()).hexdigest()[:16]


def _execution(
    jobs: int | None, scheduler: str | None, wait: float, checkpoint: Path | None, restart: bool
) -> Execution:
    context = click.get_current_context()
    if not scheduler:
        refuse_options("without --scheduler", "wait")
    if context.params.get("coverage"):
        refuse_options("with --coverage, which always starts afresh", "checkpoint")
    if checkpoint:
        check_folder(checkpoint)
        chunks = Checkpoint(checkpoint, "campaign", restart=restart)
    else:
        chunks = Checkpoint(cache_folder("checkpoints"), _checkpoint_name(context), restart=restart)
    return Execution(
        jobs=jobs,
        scheduler=scheduler,
        wait=wait,
        checkpoint=context.with_resource(chunks),
    )


_dut = Heading.HARDWARE.option(
    "--dut",
    type=PATH,
    metavar="FILE.toml",
    help="Run the Verilog of your own that this file describes: on Icarus or, for many faults, on Verilator.",
)


def target(default: str, takes_dut: bool = True) -> Decorator:
    verilog_options = [hdl, _dut] if takes_dut else [hdl]
    return option_group(
        "on",
        _target,
        Heading.TARGET.option(
            "--on", type=click.Choice(list(TARGETS)), default=default, help="What runs the design."
        ),
        lanes,
        *verilog_options,
        Heading.RESULTS.option("--waves", type=OutputPath(), help="Write a VCD waveform of a single run."),
        Heading.TARGET.option(
            "--timeout",
            type=click.FloatRange(0, min_open=True),
            help="Seconds of processor time after which a simulator has hung, or seconds for a board's reply.",
        ),
        Heading.TARGET.option("--port", metavar="URL", help="The board's serial device or pyserial URL."),
        Heading.TARGET.option(
            "--baud", type=click.IntRange(1), help="The board's baud rate.  [default: 115200]"
        ),
    )


#: It goes with `target`, and its command passes the report through `with_coverage`.
coverage = Heading.RESULTS.option(
    "--coverage",
    type=OutputPath(),
    help="Run on Verilator, report line and toggle coverage, and save it for verilator_coverage.",
)


def with_coverage(report: Report, on: Target) -> Report:
    """Save the coverage, if it was asked for, and add it to the report."""
    code_coverage: CodeCoverage | None = getattr(on, "coverage", None)
    if code_coverage is None:
        return report
    code_coverage.save(click.get_current_context().params["coverage"])
    return with_code_coverage(report, code_coverage.files())


execution = option_group(
    "execution",
    _execution,
    Heading.RUNNING.option("-j", "--jobs", type=int, help="Cores to use.  [default: all]"),
    Heading.RUNNING.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    Heading.RUNNING.option(
        "--wait",
        type=click.FloatRange(0),
        default=DEFAULT_WAIT,
        help="Seconds for which the cluster may be without a worker.",
    ),
    Heading.RUNNING.option(
        "--checkpoint", type=FOLDER, help="Keep finished chunks in this folder.  [default: in the cache]"
    ),
    Heading.RUNNING.option("--restart", is_flag=True, help="Discard what an interrupted run had done."),
)
