"""What the simulators share: a scratch folder with the design, the stimulus and the fault commands."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from stuckat.arrays import Array
from stuckat.faults.design import Design
from stuckat.faults.golden import Run
from stuckat.files import PathLike, check_writable, copy_file, scratch_folder
from stuckat.rtl import commands
from stuckat.rtl.beats import decode
from stuckat.rtl.layout import DEFAULT_LANES, DEFAULT_SLOTS, Image, Layout
from stuckat.rtl.sources import module_files, write_design
from stuckat.targets.base import FaultSets

HARNESS = Path(__file__).parent / "harness"


def simulated_cycles(layout: Layout) -> float:
    """The work of one inference, in cycles of one plain copy. Each kind of weight word adds a decoder."""
    design = layout.design
    words = {
        (layer.weight_format.bits, design.registers(k, "weight").bits)
        for k, layer in enumerate(layout.network.layers)
    }
    decoders = sum(2.0 if stored > bits else 0.4 * (len(words) > 1) for bits, stored in words)
    return layout.copies * layout.cycles * (1 + decoders)


@dataclass(frozen=True)
class Session:
    """One start of a simulator. Its folder holds `stimulus.hex` and `commands.hex`, and no answers."""

    layout: Layout
    folder: Path
    sources: list[Path]
    patterns: int
    timeout: float

    @property
    def beats(self) -> int:
        """Output beats under each set of faults."""
        return self.patterns * self.layout.network.outputs

    @property
    def cycle_limit(self) -> int:
        """Cycles under each set of faults after which the RTL has hung."""
        return 2 * self.patterns * self.layout.cycles + 100


@dataclass(frozen=True, kw_only=True)
class Simulator(ABC):
    """`hdl` is a folder of Verilog to use instead of stuckat's own. `waves` is a VCD file to write.

    `timeout` is the seconds that one start of the simulator may take; by default, 20 times the nominal
    time and half a minute more.
    """

    parallel: ClassVar[bool] = True

    lanes: int = DEFAULT_LANES
    hdl: PathLike | None = None
    waves: PathLike | None = None
    timeout: float | None = None

    @abstractmethod
    def seconds(self, design: Design) -> float: ...

    @abstractmethod
    def simulate(self, session: Session) -> tuple[Array, Array]:
        """Return the words of the output beats and of the trace."""

    def prepare(self, design: Design) -> None:
        Layout(design, self.lanes)
        module_files(self.hdl)
        if self.waves:
            check_writable(self.waves)

    def run(self, design: Design, x: Array, fault_sets: FaultSets) -> list[Run]:
        layout = Layout(design, self.lanes, max(DEFAULT_SLOTS, *map(commands.slots_needed, fault_sets)))
        timeout = self.timeout or 30 + 20 * self.seconds(design) * len(x) * len(fault_sets)
        with scratch_folder() as folder:
            stimulus = Image(x.reshape(-1, 1), layout.network.input_format.bits)
            (folder / "stimulus.hex").write_text(stimulus.hex_text())
            lines = (" ".join(bytes(c).hex() for c in commands.arm(layout, faults)) for faults in fault_sets)
            (folder / "commands.hex").write_text("\n".join(lines) + "\n")
            try:
                words = self.simulate(
                    Session(layout, folder, write_design(layout, folder, self.hdl), len(x), timeout)
                )
            finally:  # a waveform is most wanted when the run failed
                if self.waves and (folder / "waves.vcd").exists():
                    copy_file(folder / "waves.vcd", self.waves)
        return decode(layout, len(fault_sets), len(x), *words)
