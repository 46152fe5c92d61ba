"""The report on a drafted description of a user's design."""

from pathlib import Path

from stuckat.hardware.dut.draft import Draft
from stuckat.hardware.dut.keys import UNFILLED
from stuckat.report.content import Report


def draft_report(draft: Draft, path: Path) -> Report:
    to_do = "Nothing is left to fill in."
    if draft.unfilled:
        to_do = f'Replace "{UNFILLED}" at {", ".join(draft.unfilled)}.'
    data = {"file": str(path), "top": draft.top, "unfilled": draft.unfilled}
    note = "Its ports and registers are guesses: nothing was simulated. `stuckat cosim --dut` checks them."
    return Report(
        "A design's description", f"Drafted {path} for {draft.top}. {to_do}", data, leaves_out=[note]
    )
