"""Running chunks on a Dask cluster. Everything travels through the scheduler; no file system is shared."""

import pickle
import warnings
from collections.abc import Callable, Generator, Mapping
from typing import Any

from stuckat.campaign.fingerprint import fingerprint
from stuckat.campaign.tally import Tally
from stuckat.errors import CheckError, InputError, MissingToolError
from stuckat.faults.lists import Indices

Work = Callable[[Indices], Tally]


def _unpack(payload: bytes, expected: str) -> Work:
    job: Work = pickle.loads(payload)
    if fingerprint(job) != expected:
        raise InputError("a Dask worker has another version of stuckat, or other Verilog, than this machine")
    return job


def _run(job: Work, indices: Indices) -> Tally:
    return job(indices)


def on_cluster(
    job: Work, chunks: Mapping[int, Indices], address: str
) -> Generator[tuple[int, Tally], None, None]:
    try:
        import distributed
    except ImportError:
        raise MissingToolError("--scheduler needs Dask: install stuckat with its 'dask' extra") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=20, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client, warnings.catch_warnings():
        # The job is a task and not scattered data, so the scheduler can rebuild it when a worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_unpack, pickle.dumps(job), fingerprint(job), pure=False)
        futures = {client.submit(_run, shared, chunk, pure=False): start for start, chunk in chunks.items()}
        try:
            for future in dask.as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.result()
                future.release()
        except (dask.KilledWorker, dask.CancelledError) as error:
            raise CheckError(f"the Dask cluster lost a chunk for good: {error}") from None
