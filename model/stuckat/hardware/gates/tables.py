"""What the kernels read and write."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned

WORDS = 8
MACHINES = 64 * WORDS
ALWAYS = 1 << 62
#: The columns of a machine's books. LAG is how many more words it has taken than the fault-free machine.
LAG, BEATS, DUE, WRONG, BEST, CHOICE, VERDICT, ENDED = range(8)
BOOKS = 8
#: The rows of a vector's masks.
PENDING, ALIVE, FLAGGED, EXPOSED, ASTRAY = range(5)
MASKS = 5


class Verdict(IntEnum):
    MASKED = 0
    DETECTED = 1
    SILENT = 2
    HUNG = 3


class Feed(NamedTuple):
    """Shared nets, and what goes into them. `last` is -1 where no port marks a pattern's last beat."""

    high: Array  # always 1
    reset: int
    reset_cycles: int
    in_valid: int
    in_ready: int
    in_data: Array
    words: Array  # [word, bit]
    words_per_pattern: int
    out_valid: int
    last: int
    beats_per_pattern: int
    alarms: Array  # levels
    beat_alarms: Array  # which count on a beat
    out_data: Array


class Rules(NamedTuple):
    """A beat is wrong if a field lies outside its bounds; a pattern also if its largest score is not its `choice`."""

    fields: Array  # [field, bit]: shared nets
    is_signed: bool
    low: Array  # [beat, field]
    high: Array
    scores: int  # of a pattern, or 0 if they make no choice
    choices: Array
    patience: int  # cycles from one pattern's end to the next, at most


class Work(NamedTuple):
    """What one vector of machines needs while it runs."""

    slots: Array
    differences: Array  # [cycle's parity, shared net]
    ram: Array
    tainted: Array  # per memory: the machines whose contents may not be the fault-free ones
    until: Array  # per block: the last cycle in which it is known to be needed
    dirty: Array  # per block: a bit for each parity in which it left differences
    computed: Array  # per block: whether its slots hold results
    stuck: Array  # the value of each machine's fault
    fixes: Array  # [step, word, and in that word the machines in which its a, b, s and out are stuck]
    first_fix: Array  # per run


def zeros(*rows: int) -> Array:
    """Each vector in a cache line of its own."""
    (found := aligned(np.int64, *rows, WORDS))[...] = 0
    return found
