"""What a design's own checks made of the faults."""

from collections.abc import Mapping
from typing import Any

from stuckat.arrays import Array
from stuckat.report.content import count


def assertion_parts(
    columns: Mapping[str, Array], first: str | None, noun: str = "fault"
) -> tuple[list[str], dict[str, Any]]:
    """The notes and the JSON of a run with a row of `columns` for each `noun`. A design without checks has neither."""
    if "noticed" not in columns:
        return [], {}
    noticed, tried = int(columns["noticed"].sum()), columns["noticed"].size
    note = "The design's own checks raised no error without a fault"
    if tried:
        note += f", and noticed {noticed:,} of the {count(tried, noun)}"
    notes = [f"{note}."]
    if first:
        notes.append(f"The first was {first}")
    return notes, {"noticed": noticed, "first_assertion": first}
