"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from stuckat.errors import InputError

PathLike = str | os.PathLike[str]


def cache_folder(name: str) -> Path:
    """A folder for what may be deleted at any time: under $STUCKAT_CACHE, or the user's cache."""
    folder = Path(os.environ.get("STUCKAT_CACHE") or platformdirs.user_cache_dir("stuckat")).resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_writable(path: PathLike) -> None:
    """Refuse a path that cannot take a file, so that long work is not started for nothing."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {target}: permission denied")


def check_folder(path: PathLike) -> None:
    """Likewise, for a folder that is made if it is absent."""
    nearest = next(folder for folder in (Path(path), *Path(path).absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write in {path}: {nearest} is not a folder that can be written")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or a pipe must not be replaced
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def copy_file(source: PathLike, path: PathLike) -> None:
    """Copy a file's content, leaving any earlier file as it was if that fails."""
    with replacing(path) as scratch:
        shutil.copyfile(source, scratch)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, leaving any earlier file as it was if that fails."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
