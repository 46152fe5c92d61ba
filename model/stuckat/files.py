"""Writing files whole or not at all, and never over an input; and scratch space."""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stuckat.errors import InputError

PathLike = str | os.PathLike[str]

_guarded_inputs: list[set[Path]] = []  # a set for each open `guarding_inputs`
_scratch_paths: set[Path] = set()


@contextmanager
def guarding_inputs() -> Iterator[set[Path]]:
    """Within this, no file that was read can be written. It yields the set of them."""
    _guarded_inputs.append(set())
    try:
        yield _guarded_inputs[-1]
    finally:
        _guarded_inputs.pop()


def note_input(path: PathLike) -> None:
    for inputs in _guarded_inputs:
        inputs.add(Path(path))


def is_same_file(one: PathLike, other: PathLike) -> bool:
    return Path(one).is_file() and Path(other).is_file() and Path(one).samefile(other)


def check_writable(path: PathLike) -> None:
    """Refuse a path that cannot take a file, so that long work is not started for nothing."""
    target = Path(path)
    if any(is_same_file(target, source) for inputs in _guarded_inputs for source in inputs):
        raise InputError(f"cannot write {target}: it is an input of this command")
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {target}: permission denied")


def _nearest_existing(path: PathLike) -> Path:
    return next(folder for folder in (Path(path), *Path(path).absolute().parents) if folder.exists())


def check_folder(path: PathLike) -> None:
    """Refuse a folder that can be neither written nor made."""
    nearest = _nearest_existing(path)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write in {path}: {nearest} is not a folder that can be written")


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def _temporary(path: Path, shown_as: PathLike) -> Iterator[Path]:
    """Remove `path` afterwards. An `OSError` that names it, or no file, is made to name `shown_as`."""
    _scratch_paths.add(path)
    try:
        yield path
    except OSError as error:
        is_about_path = error.filename is None or str(path) in f"{error.filename}{error.filename2}"
        if error.errno and is_about_path:
            error.filename = os.fspath(shown_as)
            error.strerror = os.strerror(error.errno)
        raise
    finally:
        _remove(path)
        _scratch_paths.discard(path)


def remove_scratch() -> None:
    """Remove all scratch files now, for a process that will end without unwinding."""
    for path in list(_scratch_paths):
        _remove(path)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for tools to work in. Verilator's Makefile and Yosys's ABC need a path of plain characters."""
    is_plain = re.fullmatch(r"[\w./+-]+", str(Path(tempfile.gettempdir()).resolve()), re.ASCII)
    path = Path(tempfile.mkdtemp(prefix="stuckat-", dir=None if is_plain else "/tmp"))
    with _temporary(path, path.parent):
        yield path


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or a pipe must not be replaced
        return
    target = Path(path).resolve()
    with _temporary(target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}"), path) as scratch:
        yield scratch
        scratch.replace(target)


@contextmanager
def atomic_folder(folder: PathLike) -> Iterator[Path]:
    """Yield a scratch folder whose files all move into `folder` on success. On failure nothing is changed or made."""
    check_folder(folder)
    target = Path(folder)
    with _temporary(_nearest_existing(target) / f".stuckat-{uuid.uuid4().hex[:8]}", target) as scratch:
        scratch.mkdir()
        yield scratch
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            scratch.rename(target)
            return
        names = [path.name for path in scratch.iterdir()]
        for name in names:
            check_writable(target / name)
        for name in names:
            (scratch / name).replace(target / name)


def copy_file(source: PathLike, path: PathLike) -> None:
    """Copy a file's content, leaving any earlier file as it was if that fails."""
    with atomic_file(path) as scratch:
        shutil.copyfile(source, scratch)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, leaving any earlier file as it was if that fails."""
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
