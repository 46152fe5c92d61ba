"""A set of faults as a text file, with a name on each line."""

from collections.abc import Iterable

from stuckat.errors import InputError
from stuckat.files import PathLike, write_text
from stuckat.formats.load import input_file
from stuckat.formats.tables.lines import read_text
from stuckat.spec.fault import Fault


def load_faults(source: PathLike) -> list[Fault]:
    """Empty lines, comments after a `#`, and quotes round a name are ignored."""
    faults = []
    with input_file(source, "file of faults") as path:
        text = read_text(path)
        if not text.strip():
            raise InputError("it is empty; for a set with no fault, write a comment such as `# none`")
        for number, line in enumerate(text.splitlines(), 1):
            name = line.partition("#")[0].strip().strip("\"',;\t")
            try:
                if name:
                    faults.append(Fault.parse(name))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
    return faults


def save_faults(faults: Iterable[Fault], path: PathLike, about: str = "") -> None:
    lines = [*(f"# {line}" for line in about.splitlines()), *map(str, faults)] or ["# none"]
    write_text(path, "".join(f"{line}\n" for line in lines))
