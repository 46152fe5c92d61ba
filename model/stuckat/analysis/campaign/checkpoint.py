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

from stuckat.cache import read_cached, write_cached
from stuckat.errors import InputError, StuckatError
from stuckat.faults.tally import Tally
from stuckat.files import PathLike
from stuckat.spec.compare import Difference, Mismatch

_PATIENCE = 2.0  # seconds before the first chunk is written
_TOTAL = "total "  # begins the stored name of each of a tally's totals


class _Backlog:
    """Delays the first writes, since a run that ends soon would only delete its chunks again."""

    def __init__(self) -> None:
        self._pending: list[Callable[[], None]] = []
        self._is_delaying = True
        self._lock = threading.Lock()
        self._timer = threading.Timer(_PATIENCE, self.flush)
        self._timer.daemon = True
        self._timer.start()

    def add(self, write: Callable[[], None]) -> None:
        with self._lock:
            if self._is_delaying:
                self._pending.append(write)
            else:
                write()

    def flush(self, discard: bool = False) -> None:
        """Do or discard the pending writes, and delay no more."""
        self._timer.cancel()
        with self._lock:
            self._is_delaying = False
            while self._pending and not discard:
                self._pending.pop(0)()
            self._pending.clear()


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
        arrays = tally.columns | {_TOTAL + name: total for name, total in tally.totals.items()}
        if tally.mismatch:
            arrays["mismatch"] = np.array(json.dumps(asdict(tally.mismatch)))
        if tally.assertion:
            arrays["assertion"] = np.array(tally.assertion)
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        write_cached(self._path(start, count), content.getvalue())

    def load(self, start: int, count: int) -> Tally | None:
        """None if the chunk is absent or damaged, so that it is run again."""
        content = read_cached(self._path(start, count))
        if content is None:
            return None
        arrays = dict(np.load(io.BytesIO(content)))
        total_names = [name for name in arrays if name.startswith(_TOTAL)]
        totals = {name.removeprefix(_TOTAL): arrays.pop(name) for name in total_names}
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
        self.folder = Path(folder)
        self.name = name
        self._begun = self._finished = 0  # campaigns
        self._backlog: _Backlog | None = None
        if restart:
            self._clear()

    def __enter__(self) -> Self:
        self._begun = self._finished = 0
        self._backlog = _Backlog()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # A refusal or a failed check that follows finished work is no interruption, and must not block the next run.
        all_finished = 0 < self._begun == self._finished
        is_over = error_type is None or (issubclass(error_type, StuckatError) and all_finished)
        if self._backlog:
            self._backlog.flush(discard=is_over)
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
        self._begun += 1
        stem = f"{self.name}.{self._begun}."
        if any(fingerprint not in path.name for path in self._files(f"{stem}*.chunk")):
            raise InputError(
                "cannot resume: the network, the data, the options or stuckat itself changed since this "
                "run was interrupted; give --restart to discard what it had done"
            )
        return ChunkStore(self.folder, f"{stem}{fingerprint}.", self._backlog)
