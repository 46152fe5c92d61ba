"""Which cocotb benches a design needs, and running one under Icarus."""

from dataclasses import dataclass
from functools import partial

from stuckat.errors import CheckError
from stuckat.files import PathLike, copy_file, scratch_folder
from stuckat.hardware.link.identity import write_board_design
from stuckat.hardware.simulation.device import OwnRtl, Top
from stuckat.hardware.tools.assertions import with_errors_only
from stuckat.hardware.tools.cocotb import CocotbTest
from stuckat.rtl.axi import is_axi_exported, write_axi_design
from stuckat.rtl.sources import is_edited, wrapper_files
from stuckat.testbench.benches.orders import (
    CLOCKS_PER_BIT,
    FINDINGS_FILE,
    ORDERS_FILE,
    Findings,
    Orders,
    load,
    save,
)
from stuckat.testbench.launch import run_tests


@dataclass(frozen=True)
class Bench:
    """The tests of a module in testbench/benches, on a top."""

    name: str
    module: str
    top: Top


@dataclass(frozen=True)
class BenchRun:
    name: str
    tests: list[CocotbTest]
    findings: Findings

    @property
    def failed_test(self) -> CocotbTest | None:
        """The first. It may have left the memories changed, so the later ones tell nothing."""
        return next((test for test in self.tests if test.failure), None)

    @property
    def problem(self) -> str | None:
        """What the first failing test was trying, and what it saw."""
        test = self.failed_test
        return f"{test.name}, on {self.findings.trial}: {test.failure}" if test else None


def further_benches(device: OwnRtl) -> list[Bench]:
    """One for each protection that it has, and for each wrapper that its folder has edited or exported."""
    layout, hdl, scheme = device.layout, device.hdl, device.layout.design.redundancy
    benches = []
    if scheme.is_coded:
        benches.append(Bench("code", "codes", device.top))
    if scheme.self_check:
        benches.append(Bench("checker", "checker", device.top))
    if scheme.vote and scheme.copies > 1:
        benches.append(Bench("votes", "voters", device.top))
    if is_axi_exported(hdl) or any(map(is_edited, wrapper_files("axi", hdl))):
        write = partial(write_axi_design, layout, hdl=hdl)
        benches.append(Bench("AXI wrapper", "axi", Top.of_sources("stuckat_axi_top", write, layout)))
    if any(map(is_edited, wrapper_files("board", hdl))):
        write = partial(write_board_design, layout, clocks_per_bit=CLOCKS_PER_BIT, hdl=hdl)
        benches.append(Bench("link", "link", Top.of_sources("stuckat_board", write, layout)))
    return benches


def run_bench(bench: Bench, orders: Orders, timeout: float, waves: PathLike | None) -> BenchRun:
    with scratch_folder() as folder:
        build = with_errors_only(bench.top.write(folder))
        save(orders, build.home / ORDERS_FILE)
        try:
            tests = run_tests(
                build,
                bench.top.name,
                f"stuckat.testbench.benches.{bench.module}",
                parameters=bench.top.parameters,
                seed=orders.seed,
                waves=bool(waves),
                timeout=timeout,
            )
        finally:  # a waveform is most wanted when the run failed
            if waves and (build.home / "waves.vcd").exists():
                copy_file(build.home / "waves.vcd", waves)
        if not (build.home / FINDINGS_FILE).exists():
            raise CheckError(f"the bench of the {bench.name} did not start: {tests[0].failure}")
        return BenchRun(bench.name, tests, load(build.home / FINDINGS_FILE))
