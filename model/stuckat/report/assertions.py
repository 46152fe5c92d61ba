"""How many faults a design's own assertions noticed."""

from collections.abc import Mapping
from typing import Any

from stuckat.arrays import Array
from stuckat.report.content import count


def assertion_notes_and_data(
    columns: Mapping[str, Array], first_assertion: str | None, noun: str = "fault"
) -> tuple[list[str], dict[str, Any]]:
    """`columns` has a row for each `noun` that was tried. A design without assertions gets no notes and no data."""
    if "noticed" not in columns:
        return [], {}
    noticed = int(columns["noticed"].sum())
    tried = columns["noticed"].size
    note = "The design's own checks raised no error without a fault"
    if tried:
        note += f", and noticed {noticed:,} of the {count(tried, noun)}"
    notes = [f"{note}."]
    if first_assertion:
        notes.append(f"The first was {first_assertion}")
    return notes, {"noticed": noticed, "first_assertion": first_assertion}
