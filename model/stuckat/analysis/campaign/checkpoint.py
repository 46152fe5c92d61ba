"""Keeping finished chunks on disk, so that an interrupted campaign resumes."""

import io
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from stuckat.cache import fetch, keep
from stuckat.errors import InputError, StuckatError
from stuckat.faults.tally import Tally
from stuckat.files import PathLike
from stuckat.spec.compare import Difference, Mismatch

_PATIENCE = 2.0  # seconds


class _Backlog:
    """Holds writes back at first, since a run that ends by then would only delete them."""

    def __init__(self) -> None:
        self._held: list[Callable[[], None]] | None = []
        self._lock = threading.Lock()
        self._timer = threading.Timer(_PATIENCE, self.release)
        self._timer.daemon = True
        self._timer.start()

    def add(self, write: Callable[[], None]) -> None:
        with self._lock:
            if self._held is None:
                write()
            else:
                self._held.append(write)

    def release(self, wanted: bool = True) -> None:
        """Do or drop what was held, and hold nothing more."""
        self._timer.cancel()
        with self._lock:
            held, self._held = self._held or [], None
            for write in held if wanted else ():
                write()


@dataclass(frozen=True)
class ChunkStore:
    """One campaign's chunks. Each file's name holds the fingerprint of its inputs, so no two campaigns mix."""

    folder: Path
    prefix: str
    backlog: _Backlog | None

    def _path(self, start: int, count: int) -> Path:
        return self.folder / f"{self.prefix}{start}+{count}.chunk"

    def save(self, start: int, count: int, tally: Tally) -> None:
        if self.backlog:
            self.backlog.add(partial(self._write, start, count, tally))
        else:
            self._write(start, count, tally)

    def _write(self, start: int, count: int, tally: Tally) -> None:
        arrays = tally.columns | {f"total {name}": total for name, total in tally.totals.items()}
        if tally.mismatch:
            arrays["mismatch"] = np.array(json.dumps(asdict(tally.mismatch)))
        if tally.assertion:
            arrays["assertion"] = np.array(tally.assertion)
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        keep(self._path(start, count), content.getvalue())

    def load(self, start: int, count: int) -> Tally | None:
        """None if the chunk is absent or damaged, so that it is run again."""
        if (content := fetch(self._path(start, count))) is None:
            return None
        arrays = dict(np.load(io.BytesIO(content)))
        totals = {
            name.removeprefix("total "): arrays.pop(name)
            for name in list(arrays)
            if name.startswith("total ")
        }
        assertion = arrays.pop("assertion").item() if "assertion" in arrays else None
        mismatch = None
        if "mismatch" in arrays:
            stored = json.loads(arrays.pop("mismatch").item())
            mismatch = Mismatch(tuple(stored["faults"]), Difference(**stored["difference"]))
        return Tally(arrays, mismatch, totals, assertion)


class Checkpoint:
    """A context in which campaigns keep their chunks in `folder`. They are removed if it ends normally.

    `name` tells this run's files from those of others in the folder.
    """

    def __init__(self, folder: PathLike, name: str = "campaign", *, restart: bool = False) -> None:
        self.folder, self.name = Path(folder), name
        self._campaigns = self._finished = 0
        self._backlog: _Backlog | None = None
        if restart:
            self._clear()

    def __enter__(self) -> Self:
        self._campaigns = self._finished = 0
        self._backlog = _Backlog()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # A refusal or a failed check that follows finished work is no interruption, and must not block the next run.
        is_over = kind is None or (issubclass(kind, StuckatError) and 0 < self._campaigns == self._finished)
        if self._backlog:
            self._backlog.release(wanted=not is_over)
        if is_over:
            self._clear()

    def _clear(self) -> None:
        for path in self._files(f"{self.name}.*.chunk") + self._files(f".*.{self.name}.*.chunk"):
            with suppress(OSError):
                path.unlink()

    def _files(self, pattern: str) -> list[Path]:
        try:
            return list(self.folder.glob(pattern))
        except OSError:
            return []

    def finish(self) -> None:
        """The campaign that was last begun has all its chunks."""
        self._finished += 1

    def begin(self, fingerprint: str) -> ChunkStore:
        """The store of the next campaign in this context."""
        self._campaigns += 1
        stem = f"{self.name}.{self._campaigns}."
        if any(fingerprint not in path.name for path in self._files(f"{stem}*.chunk")):
            raise InputError(
                "cannot resume: the network, the data, the options or stuckat itself changed since this "
                "run was interrupted; give --restart to discard what it had done"
            )
        return ChunkStore(self.folder, f"{stem}{fingerprint}.", self._backlog)
