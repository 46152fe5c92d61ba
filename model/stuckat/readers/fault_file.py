"""A set of faults as a text file, with a name on each line."""

from collections.abc import Iterable

from stuckat.errors import InputError
from stuckat.faults.names import Fault
from stuckat.files import PathLike, write_text
from stuckat.readers.lines import read_text
from stuckat.readers.load import reading


def load_faults(source: PathLike) -> list[Fault]:
    """Empty lines are passed over, as are all that follows a `#`, and quotes round a name."""
    faults = []
    with reading(source, "file of faults") as path:
        for number, line in enumerate(read_text(path).splitlines(), 1):
            try:
                faults += (
                    [Fault.parse(name)] if (name := line.partition("#")[0].strip().strip("\"',;\t")) else []
                )
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
    return faults


def save_faults(faults: Iterable[Fault], path: PathLike, about: str = "") -> None:
    write_text(path, "".join(f"{line}\n" for line in (*(f"# {n}" for n in about.splitlines()), *faults)))
