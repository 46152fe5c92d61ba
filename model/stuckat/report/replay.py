"""Command lines that repeat one result of a run."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from stuckat.faults.targets import Target
from stuckat.faults.trials import BitErrorTrials
from stuckat.spec.compare import Mismatch
from stuckat.spec.design import Design
from stuckat.spec.geometry import DEFAULT_LANES

_WAVES = ("--waves", "replay.vcd")
_CHIP_FILE = "chip.txt"


def option_words(values: Mapping[str, object]) -> list[str]:
    """Each option that has a value, followed by that value."""
    return [word for option, value in values.items() if value for word in (option, str(value))]


@dataclass(frozen=True)
class ReplayCommands:
    """Writes commands that name the network and the data as the user did, with the options for reading them."""

    net: str | None = "NET"
    data: str = "DATA"
    reading_options: tuple[str, ...] = ()

    def _command(self, verb: str, design: Design, faults: Iterable[object], options: Sequence[object]) -> str:
        words: list[object] = ["stuckat", verb, *filter(None, [self.net]), self.data, *self.reading_options]
        words += design.redundancy.options
        if design.network.redundancy and not design.redundancy.options:  # the file's scheme was turned off
            words += ["--replicate", 1]
        if design.lanes != DEFAULT_LANES and "--lanes" not in options:
            words += ["--lanes", design.lanes]
        if design.w is not None:
            words += ["--w", design.w]
        for fault in faults:
            words += ["--fault", fault]
        return shlex.join(map(str, [*words, *options]))

    def predict(self, design: Design, fault: object) -> str:
        return self._command("predict", design, [fault], ())

    def save_chip(self, trials: BitErrorTrials, rate: float, trial: int) -> str:
        design = trials.design
        options = ["--kind", trials.kind, "--rate", repr(rate), "--seed", trials.seed, "--trials", trial + 1]
        if design.criterion:
            options += design.criterion.options
        return self._command("degrade", design, (), [*options, "--save-trial", trial, "-o", _CHIP_FILE])

    def predict_saved_chip(self, design: Design) -> str:
        return self._command("predict", design, (), ["--faults", _CHIP_FILE])

    def cosim(self, design: Design, mismatch: Mismatch, target: Target) -> str:
        """The mismatch's pattern and faults, on the same simulator where there is one."""
        options = ["--pattern", mismatch.difference.pattern, *target.replay_options, *_WAVES]
        return self._command("cosim", design, list(mismatch.faults) or ["none"], options)

    def gates(self, design: Design, fault: str, options: Sequence[object], verb: str = "gates") -> str:
        criterion = design.criterion.options if design.criterion else ()
        return self._command(verb, design, [fault], [*options, *criterion, *_WAVES])

    def drill(self, design: Design, seed: int, target: Target) -> str:
        options = ["--pattern", 0, "--drill", "--seed", seed, *target.replay_options, *_WAVES]
        return self._command("cosim", design, ["none"], options)


def first_mismatch_notes(problem: object, command: str) -> list[str]:
    return [f"First mismatch: {problem}.", f"Replay it with a waveform: {command}"]


def mismatch_notes_and_data(
    mismatch: Mismatch | None, design: Design, target: Target, replay: ReplayCommands
) -> tuple[list[str], dict[str, Any] | None]:
    if mismatch is None:
        return [], None
    command = replay.cosim(design, mismatch, target)
    data = {"faults": mismatch.faults, **asdict(mismatch.difference), "replay": command}
    return first_mismatch_notes(mismatch, command), data
