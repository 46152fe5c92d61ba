"""A text file as numbered records and comments."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from stuckat.errors import InputError

MAX_CHARACTERS = 256 << 20
_BLANK = " \t,;|\N{NO-BREAK SPACE}"
_OPEN_QUOTE = re.compile(r'(^|[,;|\s])"([^"]|"")*$')
_COMMENT = re.compile(r"\s*#(?![,;|\t]|N/A|[A-Z/0]+[!?])")  # not a column called #, or a spreadsheet's error
_REMARK = re.compile(r'\s+#\s[^"]*$')

#: Text by the number of its first line, from 1.
Lines = dict[int, str]


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = str(file.read(MAX_CHARACTERS + 1))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; from a spreadsheet, save it as 'CSV UTF-8'") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is not a whole gzip file: {error}") from None
    if "\0" in text:
        raise InputError("it is not UTF-8 text, since it has zero bytes; save it as CSV in UTF-8, or as .npy")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a text table may have up to {MAX_CHARACTERS >> 20} MiB; use .npz for more")
    return text


def _joined(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A quoted cell may hold line breaks."""
    for start, line in lines:
        parts = [line]
        is_open = bool(line.count('"') % 2 and not _COMMENT.match(line) and _OPEN_QUOTE.search(line))
        while is_open:
            if (following := next(lines, None)) is None:
                raise InputError(f"line {start}: a quote is left open")
            parts.append(following[1])
            is_open = following[1].count('"') % 2 == 0
        yield start, "\n".join(parts)


def split_lines(text: str) -> tuple[Lines, Lines]:
    """The records that are not blank or Markdown's fence, and the comments without their #."""
    lines: Iterator[tuple[int, str]] = enumerate(text.split("\n"), 1)
    records = {
        n: line
        for n, line in (_joined(lines) if '"' in text else lines)
        if line.strip(_BLANK) and line[:3] != "```"
    }
    if "#" not in text:
        return records, {}
    marked = {n: line.lstrip()[1:] for n, line in records.items() if _COMMENT.match(line)}
    if (
        len(marked) == len(records)
        or 2 * sum(rest[:1].isalnum() for rest in marked.values()) > len(records) > 2
    ):
        marked = {n: rest for n, rest in marked.items() if not rest[:1].isalnum()}  # cells such as #ff0000
    records = {n: line for n, line in records.items() if n not in marked}
    remarks = {n: found for n, line in records.items() if "#" in line and (found := _REMARK.search(line))}
    for n, remark in remarks.items():
        before = records[n][: remark.start()]
        # On most rows, and after a word, it is part of a label such as "Class # 2".
        if before[-1:].isdecimal() or (2 * len(remarks) < len(records) and re.search(r"\d", before)):
            records[n] = before
    return records, {n: rest.lstrip("# ") for n, rest in marked.items()}
