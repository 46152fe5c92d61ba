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
_TRAILING_COMMENT = re.compile(r'\s+#\s[^"]*$')

#: Text by the number of its first line, from 1.
Lines = dict[int, str]


def read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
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


def _join_quoted(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines of a record whose quoted cell holds line breaks."""
    for start, record in lines:
        parts = [record]
        if record.count('"') % 2 and not _COMMENT.match(record) and _OPEN_QUOTE.search(record):
            for _, line in lines:
                parts.append(line)
                if line.count('"') % 2:
                    break
            else:
                raise InputError(f"line {start}: a quote is left open")
        yield start, "\n".join(parts)


def _strip_trailing_comments(records: Lines) -> None:
    with_hash = {n: line for n, line in records.items() if "#" in line}
    matches = {n: match for n, line in with_hash.items() if (match := _TRAILING_COMMENT.search(line))}
    on_few_rows = 2 * len(matches) < len(records)
    for n, match in matches.items():
        before = records[n][: match.start()]
        # On most rows, and after a word, it is part of a label such as "Class # 2".
        if before[-1:].isdecimal() or (on_few_rows and re.search(r"\d", before)):
            records[n] = before


def split_lines(text: str) -> tuple[Lines, Lines]:
    """The records, and the comments without their #. Blank lines and Markdown's fences are dropped."""
    lines: Iterator[tuple[int, str]] = enumerate(text.split("\n"), 1)
    if '"' in text:
        lines = _join_quoted(lines)
    records = {n: line for n, line in lines if line.strip(_BLANK) and not line.startswith("```")}
    if "#" not in text:
        return records, {}
    comments = {n: line.lstrip()[1:] for n, line in records.items() if _COMMENT.match(line)}
    # Where most lines begin with a cell such as #ff0000, those lines are records.
    like_cells = {n for n, comment in comments.items() if comment[:1].isalnum()}
    if len(comments) == len(records) or 2 * len(like_cells) > len(records) > 2:
        comments = {n: comment for n, comment in comments.items() if n not in like_cells}
    records = {n: line for n, line in records.items() if n not in comments}
    _strip_trailing_comments(records)
    return records, {n: comment.lstrip("# ") for n, comment in comments.items()}
