"""What the simulators share: playing a script on a device, in a scratch folder."""

import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import ClassVar

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.names import describe_faults
from stuckat.faults.sources import FaultSets, FaultSource
from stuckat.faults.tally import Job
from stuckat.faults.targets import Target
from stuckat.files import PathLike, check_writable, copy_file, scratch_folder
from stuckat.hardware.dut.description import Dut, load_dut
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.dut.takes import DriverWiring
from stuckat.hardware.dut.wiring import Wiring
from stuckat.hardware.simulation.device import CocotbTop, Device, StuckatRtl
from stuckat.hardware.simulation.driven_rtl import DrivenRtl
from stuckat.hardware.simulation.driver_run import DriverJob, run_driver
from stuckat.hardware.simulation.edited_files import edits_not_run
from stuckat.hardware.simulation.script import WORD_BITS, PlayerRecords, Script, TransferResult
from stuckat.hardware.simulation.user_rtl import UserRtl
from stuckat.hardware.tools.assertions import failed_assertions, with_errors_only
from stuckat.hardware.tools.build import Build, check_images
from stuckat.hardware.tools.process import require
from stuckat.rtl import commands, damage
from stuckat.rtl.exported import layout_for
from stuckat.rtl.layout import DEFAULT_SLOTS, Layout
from stuckat.rtl.sources import configured_top, module_files, own_files
from stuckat.rtl.streams import Traffic
from stuckat.spec.design import Design
from stuckat.spec.golden import Run
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.redundancy.scheme import PLAIN

HARNESS = Path(__file__).parent / "harness"
_MOST_INSTRUCTIONS = 500_000  # a script that grows past this is played, and another begun, to bound memory


@lru_cache(4)
def user_device(dut: Dut, design: Design) -> UserRtl:
    if design.redundancy != PLAIN:
        raise InputError(f"--dut runs the design as it is, so it cannot be {design.redundancy}")
    network = require_fixed(design.network, "the RTL")
    if dut.keys.driver:
        return DrivenRtl(DriverWiring(dut, network), RegisterMap(dut, design))
    return UserRtl(Wiring(dut, network), RegisterMap(dut, design))


def _script_for(device: Device, x: Array, fault_sets: FaultSets) -> tuple[Script, list[list[int]]]:
    """Stream the patterns under each set of faults in turn, for as many sets as fit in one script.

    Beside the script come each set's transfers: one for each place that its word has.
    """
    script = Script(device.streams)
    words = device.words(x)
    first_pattern = device.words(x[:1])
    transfers: list[list[int]] = []
    for n, faults in enumerate(fault_sets):
        about = f"with {describe_faults(faults)}"
        transfers.append([])
        for in_place in device.with_each_place(faults):
            if n == 0 or device.remembers_faults:
                device.start(script)
            if faults and device.has_assertions:
                script.mark_faulty()
            before, after = in_place.inject(faults)
            script.configure(before)
            if device.may_fetch_ahead and (faults or n):
                script.stream(about, first_pattern, 1, Traffic())
            transfers[-1].append(script.stream(about, words, len(x), Traffic()))
            script.configure(after)
        if len(script.instructions) > _MOST_INSTRUCTIONS:
            break
    return script, transfers


@dataclass(frozen=True)
class SimulatorRun:
    """One start of a simulator. The build's home holds the script and the device's files."""

    build: Build  # the device's Verilog, and the player
    player_parameters: dict[str, int]
    script: Script
    timeout: float


@dataclass(frozen=True, kw_only=True)
class Simulator(Target):
    """A target that plays scripts on a device.

    `hdl` is a folder of Verilog to use instead of stuckat's own. If it is an export, its top and images run as
    they are, with the lanes and slots that they have.
    `waves` is a VCD file to write.
    `timeout` is the processor time for one start of the simulator; by default, 30 s and 20 times the nominal time.
    `dut` is the TOML file of a design to run in place of stuckat_top, or a function that makes any other `Device`.
    """

    programs: ClassVar[tuple[str, ...]] = ()  # that must be installed
    lanes: int | None = None
    hdl: PathLike | None = None
    waves: PathLike | None = None
    timeout: float | None = None
    dut: PathLike | Dut | Callable[[Design], Device] | None = None

    def __post_init__(self) -> None:
        if self.dut is not None and (self.hdl or self.lanes):
            raise InputError("--hdl and --lanes are for stuckat's own RTL, and have no effect with --dut")
        if isinstance(self.dut, str | os.PathLike):
            object.__setattr__(self, "dut", load_dut(self.dut))

    @abstractmethod
    def simulate(self, session: SimulatorRun) -> str:
        """Play the script, and return the simulator's log."""

    @abstractmethod
    def records(self, session: SimulatorRun, log: str) -> PlayerRecords:
        """Read what the player recorded during `simulate`."""

    @property
    def identity(self) -> object:
        """What a fingerprint covers: the Verilog and not its path, and every setting that can change a result."""
        names = [field.name for field in fields(self) if field.name not in ("hdl", "timeout", "replay")]
        settings = [getattr(self, name) for name in names]
        return settings, [path.read_bytes() for path in own_files(self.hdl)]

    @property
    def replay_options(self) -> list[object]:
        dut_path = self.dut.path if isinstance(self.dut, Dut) else None
        options = {"--on": self.name, "--lanes": self.lanes, "--hdl": self.hdl, "--dut": dut_path}
        return [word for option, value in options.items() if value for word in (option, value)]

    def layout(self, design: Design, slots: int = DEFAULT_SLOTS, all_sites: bool = False) -> Layout:
        """An export keeps the slots and sites that it was built with."""
        all_sites = all_sites and not configured_top(self.hdl)
        return layout_for(design, self.hdl, self.lanes, None, (design.lanes, slots), all_sites)

    def own_lanes(self, design: Design) -> int | None:
        return self.layout(design).lanes if configured_top(self.hdl) else self.lanes

    def device(self, design: Design, fault_sets: FaultSets = ()) -> Device:
        """A device that has the slots and sites for each of these sets of faults."""
        if isinstance(self.dut, Dut):
            return user_device(self.dut, design).with_slots_for(fault_sets)
        if callable(self.dut):
            return self.dut(design)
        slots = DEFAULT_SLOTS
        all_sites = False
        for faults in fault_sets:
            stored, armed = damage.split(design, faults, DEFAULT_SLOTS)
            slots = max(slots, commands.slots_needed(design, armed))
            if stored or any(commands.needs_all_sites(design, fault) for fault in armed):
                all_sites = True
        layout = self.layout(design, slots, all_sites)
        for faults in fault_sets:
            commands.check_lanes(layout, design, faults)
        return StuckatRtl(layout, self.hdl)

    def takes_faults(self, design: Design) -> bool:
        return self.device(design).takes_faults

    def fault_list(self, design: Design, kind: str | None, keep: Filter | None) -> FaultList:
        return FaultList(design, kind, self.device(design).narrow_filter(keep or Filter()))

    def caveats(self, design: Design) -> list[str]:
        return self.device(design).caveats

    def details(self, design: Design) -> list[str]:
        return self.device(design).details

    def edits_not_run(self, design: Design, other_tops: Sequence[CocotbTop] = ()) -> list[str]:
        top = self.device(design).top
        return edits_not_run(self.hdl, [top, *other_tops]) if self.hdl and top else []

    def prepare(self, design: Design) -> None:
        device = self.device(design)
        module_files(self.hdl)  # refuses a folder that lacks a module
        if self.waves:
            check_writable(self.waves)
        require(*self.programs)
        device.check_registers(partial(replace(self, waves=None).play, design, device))

    def job(self, faults: FaultSource, x: Array, expected: Array | None = None, errors: bool = False) -> Job:
        if self.waves:
            raise InputError("a waveform shows a single run; name its faults with cosim or predict")
        return super().job(faults, x, expected, errors)

    def play(self, design: Design, device: Device, script: Script) -> list[TransferResult]:
        shape = device.streams
        inferences = script.cycles / shape.cycles_per_pattern
        timeout = self.timeout or 30 + 20 * self.seconds(design) * inferences
        player_parameters = {
            "WORD_BITS": WORD_BITS * shape.input_width,
            "BEAT_BITS": WORD_BITS * shape.output_width,
            "TRACE_BITS": WORD_BITS * shape.trace_width,
        }
        with scratch_folder() as folder:
            build = with_errors_only(device.write(folder)).with_sources(HARNESS / "stuckat_player.v")
            script.write(build.home)
            session = SimulatorRun(build, player_parameters, script, timeout)
            try:
                log = self.simulate(session)
            finally:  # a waveform is most wanted when the run failed
                if self.waves and (build.home / "waves.vcd").exists():
                    copy_file(build.home / "waves.vcd", self.waves)
            check_images(log)
            assertions = failed_assertions(log)
            records = self.records(session, log)
        try:
            return script.results(records, assertions)
        except CheckError as error:
            raise CheckError(f"{error}{device.stream_error_hint}") from None

    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        device = self.device(design, fault_sets)
        if isinstance(device, DrivenRtl):
            return self.run_driven(design, device, x, fault_sets)
        return self.run_scripted(design, device, x, fault_sets)

    def run_driven(self, design: Design, device: DrivenRtl, x: Array, fault_sets: FaultSets) -> list[Run]:
        """Through the design's own driver."""
        job = DriverJob(device.wiring, design, x, fault_sets, needs_icarus="iverilog" in self.programs)
        return run_driver(job, self.waves, self.timeout).runs

    def run_scripted(self, design: Design, device: Device, x: Array, fault_sets: FaultSets) -> list[Run]:
        runs: list[Run] = []
        while remaining := fault_sets[len(runs) :]:
            script, transfers = _script_for(device, x, remaining)
            results = self.play(design, device, script)
            for faults, of_places in zip(remaining, transfers, strict=False):
                in_places = zip(device.with_each_place(faults), of_places, strict=True)
                first, *others = (
                    in_place.observed_run(len(x), faults, results[n]) for in_place, n in in_places
                )
                runs.append(replace(first, places=(first, *others)) if device.is_protected else first)
        return runs
