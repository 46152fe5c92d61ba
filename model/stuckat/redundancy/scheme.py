"""N copies of a network and the combiner of their last accumulators."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.networks.network import Network

MAX_GROUPS = 1024
MAX_VOTERS = 63


@dataclass(frozen=True)
class Redundancy:
    """Replication sums the copies' last accumulators; n-MR (`vote`) takes their median."""

    copies: int = 1
    vote: bool = False

    def __post_init__(self) -> None:
        if self.vote and (self.copies % 2 == 0 or not 1 <= self.copies <= MAX_VOTERS):
            raise InputError(f"voting needs an odd number of copies, up to {MAX_VOTERS}; got {self.copies}")
        if not 1 <= self.copies <= MAX_GROUPS:
            raise InputError(f"replication takes 1 to {MAX_GROUPS} copies; got {self.copies}")

    def __str__(self) -> str:
        if self.vote:
            return "TMR" if self.copies == 3 else f"{self.copies}-MR"
        return "plain" if self.copies == 1 else f"replicated x{self.copies}"

    def applied_to(self, network: Network) -> Network:
        """The network with this scheme as its own, which its file then records."""
        return replace(network, redundancy={k: v for k, v in asdict(self).items() if v != getattr(PLAIN, k)})

    @property
    def options(self) -> list[str]:
        """The command-line options that ask for this scheme."""
        if self.vote:
            return ["--tmr"] if self.copies == 3 else ["--nmr", str(self.copies)]
        return ["--replicate", str(self.copies)] if self.copies > 1 else []

    @property
    def summed(self) -> int:
        """How many copies' accumulators add up in the combined one."""
        return 1 if self.vote else self.copies

    def combine(self, accumulators: Array) -> tuple[Array, Array]:
        """From `[copy, ...]`: the combined accumulators, and a bit for each copy that was outvoted.

        The twin of hdl/stuckat_combine.v.
        """
        if not self.vote:
            return accumulators.sum(axis=0), np.zeros(accumulators.shape[1:], np.int64)
        median = np.sort(accumulators, axis=0)[self.copies // 2]
        flags = [(acc != median).astype(np.int64) << copy for copy, acc in enumerate(accumulators)]
        return median, np.sum(flags, axis=0)

    def mean(self, combined: Array) -> Array:
        """What the last activation receives. The twin of hdl/stuckat_divide.v."""
        return combined // self.summed if combined.dtype.kind == "i" else combined / self.summed


PLAIN = Redundancy()
TMR = Redundancy(3, vote=True)
