"""Work that is kept between runs. A cache that is damaged, full or unwritable costs time, and never a run."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

from stuckat.errors import InputError, progress
from stuckat.files import replacing

_DIGEST_BYTES = 32


def cache_folder(name: str) -> Path:
    """Under $STUCKAT_CACHE, or the user's cache. It may not exist, and may be deleted at any time."""
    return Path(os.environ.get("STUCKAT_CACHE") or platformdirs.user_cache_dir("stuckat")).absolute() / name


@cache
def package_digest() -> bytes:
    """Of all the package's code but its Verilog library, which the simulators' own identities cover."""
    package = Path(__file__).parent
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = sorted({*subfolders} - {"hdl", "__pycache__"})
        for name in sorted(names):
            if name.endswith((".py", ".j2", ".v", ".cpp")):
                digest.update(Path(folder, name).read_bytes())
    return digest.digest()


def sealed(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()


def fetch(path: Path) -> bytes | None:
    """What `keep` stored; None if it is absent or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[:-_DIGEST_BYTES]
    return content if sealed(content) == stored else None


@cache
def _say_once(folder: Path) -> None:
    progress.info("cannot write in %s, so this run goes on without keeping its work there", folder)


def keep(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(sealed(content))
    except (OSError, InputError):
        _say_once(path.parent)
