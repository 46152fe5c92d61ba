"""Commands that repeat one fault."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from stuckat.faults.targets import Target
from stuckat.faults.trials import BitErrorTrials
from stuckat.spec.compare import Mismatch
from stuckat.spec.design import Design
from stuckat.spec.geometry import DEFAULT_LANES


@dataclass(frozen=True)
class Source:
    """How the network and the data were named on the command line, with the options for reading them."""

    arguments: tuple[str, ...] = ("NET", "DATA")

    def _command(self, verb: str, design: Design, faults: Iterable[object], options: Sequence[object]) -> str:
        w = () if design.w is None else ("--w", design.w)
        scheme = design.redundancy.options
        if not scheme and design.network.redundancy:  # the network's own was turned off
            scheme = ["--replicate", "1"]
        named = (word for fault in faults for word in ("--fault", fault))
        lanes = () if design.lanes == DEFAULT_LANES or "--lanes" in options else ("--lanes", design.lanes)
        words = ("stuckat", verb, *self.arguments, *scheme, *lanes, *w, *named, *options)
        return shlex.join(map(str, words))

    def predict(self, design: Design, fault: object) -> str:
        return self._command("predict", design, [fault], ())

    def trial(self, trials: BitErrorTrials, rate: float, trial: int) -> tuple[str, str]:
        """The commands that save one chip's faults, and that run them."""
        design, file = trials.design, "chip.txt"
        options = ["--kind", trials.kind, "--rate", repr(rate), "--seed", trials.seed, "--trials", trial + 1]
        options += [
            *(design.criterion.options if design.criterion else ()),
            "--save-trial",
            trial,
            "-o",
            file,
        ]
        return self._command("degrade", design, (), options), self._command(
            "predict", design, (), ["--faults", file]
        )

    def waveform(self, design: Design, faults: Iterable[object], pattern: int, target: Target) -> str:
        """The co-simulation of one pattern under these faults, on the same simulator where there is one."""
        options = ["--pattern", pattern, *target.replay_options, "--waves", "replay.vcd"]
        return self._command("cosim", design, list(faults) or ["none"], options)

    def gate(self, design: Design, fault: str, options: Sequence[object]) -> str:
        criterion = design.criterion.options if design.criterion else ()
        return self._command("gates", design, [fault], [*options, *criterion, "--waves", "replay.vcd"])

    def drill(self, design: Design, seed: int, target: Target) -> str:
        options = ["--pattern", 0, "--drill", "--seed", seed, *target.replay_options, "--waves", "replay.vcd"]
        return self._command("cosim", design, ["none"], options)


def describe_mismatch(
    mismatch: Mismatch | None, design: Design, target: Target, source: Source
) -> tuple[dict[str, Any] | None, list[str]]:
    """The first mismatch, as JSON and as lines of text."""
    if mismatch is None:
        return None, []
    replay = source.waveform(design, mismatch.faults, mismatch.difference.pattern, target)
    data = {"faults": mismatch.faults, **asdict(mismatch.difference), "replay": replay}
    return data, [f"First mismatch: {mismatch}.", f"Replay it with a waveform: {replay}"]
