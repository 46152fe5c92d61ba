"""Work that is kept between runs. A cache that is damaged, full or unwritable costs time, and never a run."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

from stuckat.errors import InputError, progress
from stuckat.files import atomic_file

_DIGEST_BYTES = 32


def cache_folder(name: str) -> Path:
    """Under $STUCKAT_CACHE, or the user's cache. It may not exist, and may be deleted at any time."""
    return Path(os.environ.get("STUCKAT_CACHE") or platformdirs.user_cache_dir("stuckat")).absolute() / name


def cache_path(folder: str, identity: object) -> Path:
    """Where to keep what is made of `identity`, whose `repr` must tell all that it depends on."""
    return cache_folder(folder) / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]


@cache
def package_digest() -> bytes:
    """A digest of all the package's code but its Verilog library, which the simulators' identities cover."""
    package = Path(__file__).parent
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = sorted({*subfolders} - {"hdl", "__pycache__"})
        for name in sorted(names):
            if name.endswith((".py", ".j2", ".v", ".cpp")):
                digest.update(Path(folder, name).read_bytes())
    return digest.digest()


def read_cached(path: Path) -> bytes | None:
    """What `write_cached` stored; None if it is absent or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content, digest = stored[:-_DIGEST_BYTES], stored[-_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


@cache
def _report_unwritable_once(folder: Path) -> None:
    progress.info("cannot write in %s, so this run goes on without keeping its work there", folder)


def write_cached(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as scratch:
            scratch.write_bytes(content + hashlib.sha256(content).digest())
    except (OSError, InputError):
        _report_unwritable_once(path.parent)
