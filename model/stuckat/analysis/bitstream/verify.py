"""Checking a bitstream: the design that it holds must answer over its UART as the golden model does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stuckat.analysis.bringup.vectors import compact_vectors
from stuckat.analysis.extracting.patterns import telling_patterns
from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.lists import FaultList
from stuckat.files import PathLike, check_writable, copy_file, scratch_folder
from stuckat.hardware.bitstream.configuration import board_database
from stuckat.hardware.bitstream.serving import recovered_board
from stuckat.hardware.board import Board
from stuckat.hardware.fpga.boards import load_board
from stuckat.hardware.fpga.synthesis import Synthesis, synthesize
from stuckat.hardware.tools.process import require
from stuckat.spec.compare import check_run
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import run_design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.steps import step

_PATTERNS = 16
_FAULTS = 4
_SECONDS = 30.0  # nominal
_PATIENCE = 10.0  # seconds, beyond a real board's time for a reply


@dataclass(frozen=True)
class Verification:
    """The `patterns` expose the share `exposed` of the stuck bits that change a weight or a bias."""

    patterns: int
    exposed: float
    faults: int  # that its saboteurs injected, each on one pattern
    problem: str | None

    @property
    def verified(self) -> bool:
        return self.problem is None


class _AsBuilt(Board):
    loads_weights = False


def _patterns(network: FixedNetwork, rng: np.random.Generator) -> tuple[Array, float]:
    """First those that expose most stuck bits between them, and then others. Their share of those bits comes too."""
    unscaled = replace(network, scaling=None)
    pool = network.real_inputs(rng.permutation(telling_patterns(network, 8 * _PATTERNS, rng)))
    chosen, coverage = compact_vectors(unscaled, pool, _PATTERNS, rng)
    return unscaled.encode(np.vstack([chosen, pool])[:_PATTERNS]), coverage.exposed / max(coverage.active, 1)


def _compare(target: Board, design: Design, x: Array, faults: Sequence[Fault]) -> None:
    (run,) = target.run(design, x, [faults])
    _, mismatch = check_run(design.network, faults, run_design(design, x, faults), run)
    if mismatch:
        raise CheckError(f"with {mismatch}")


def verify_bitstream(
    network: Network,
    bitstream: PathLike,
    *,
    board: PathLike = "icebreaker",
    redundancy: Redundancy | None = None,
    seed: int = 0,
) -> Verification:
    """Recover the design from an iCE40's `.bin`, and run it on seeded patterns under Verilator."""
    design = Design(network, redundancy)
    rng = np.random.default_rng(seed)
    x, exposed = _patterns(design.fixed, rng)
    faults: list[Fault] = []
    try:
        with (
            step("checking the bitstream through its UART", _SECONDS),
            recovered_board(bitstream, board) as url,
        ):
            target = _AsBuilt(port=url, timeout=_PATIENCE)
            try:
                layout = target.built_layout(design)
            except InputError as error:  # it says that it is another design
                raise CheckError(str(error)) from None
            _compare(target, layout.design, x, ())
            stuck_bits = FaultList(layout.design, "stuck-bit")
            faults = [
                stuck_bits[n] for n in rng.integers(len(stuck_bits), size=_FAULTS if layout.slots else 0)
            ]
            for fault in faults:
                _compare(target, layout.design, x[:1], [fault])
    except CheckError as error:
        return Verification(len(x), exposed, len(faults), str(error))
    return Verification(len(x), exposed, len(faults), None)


def synthesize_and_verify(
    network: Network, bitstream: PathLike, *, board: PathLike = "icebreaker", **settings: Any
) -> tuple[Synthesis, Verification]:
    """It takes what `synthesize` does, and writes only a bitstream that passes."""
    check_writable(bitstream)
    board_database(load_board(board))
    require("verilator")
    with scratch_folder() as folder:
        built = folder / Path(bitstream).name
        synthesis = synthesize(network, built, board=board, **settings)
        checks = {name: settings[name] for name in ("redundancy", "seed") if name in settings}
        verification = verify_bitstream(network, built, board=board, **checks)
        if verification.verified:
            copy_file(built, bitstream)
    return synthesis, verification
