"""How the golden model applies faults: as a tap on the arrays of its loop."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.redundancy.codes import Flags
from stuckat.spec.signals import Signal
from stuckat.spec.sites.constants import ConstantSite
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.store import FaultyStore
from stuckat.spec.words import Effect


class FaultTap:
    """It applies some faults to one copy or output path. After a run, `flags` are what its decoders raised."""

    def __init__(self, design: Design, faults: Sequence[Fault]) -> None:
        self._design = design
        self.flags: Flags = 0
        self._read: dict[tuple[int, Signal], Array] = {}  # in place of what a memory should hold
        self._entry_flags: dict[int, Array] = {}  # of a layer's table; they count only where an entry is read
        self._waiting: dict[tuple[int, Signal], list[tuple[Site, Index, list[Effect]]]] = defaultdict(list)

        # Faults on one place apply in the order given.
        effects_at: dict[tuple[Site, int, Signal, Index], list[Effect]] = defaultdict(list)
        for fault in faults:
            site, k = fault.site, fault.layer
            signal = site.signal(design, k) if fault.effect.bit is None else site.bit_signal(design, k)
            effects_at[site, k, signal, fault.index].append(fault.effect)

        # Those of weights, biases and constants go into their memories now. The others wait until their signal passes.
        stores: dict[Signal, FaultyStore] = {}
        for (site, k, signal, index), effects in effects_at.items():
            if signal in (Signal.WEIGHTS, Signal.BIASES):
                if signal not in stores:
                    store = design.weight_store if signal is Signal.WEIGHTS else design.bias_store
                    stores[signal] = FaultyStore(store)
                self._raise(site.corrupt(design, k, stores[signal], index, effects))
            elif isinstance(site, ConstantSite):
                self._corrupt_constant(site, k, index, effects)
            else:
                self._waiting[k, signal].append((site, index, effects))

        for signal, faulty_store in stores.items():
            layers, flags = faulty_store.read()
            self._raise(flags)
            for k, values in enumerate(layers):
                self._read[k, signal] = values if signal is Signal.WEIGHTS else values[:, 0]

    def _raise(self, flags: Flags | None) -> None:
        if flags is not None:
            self.flags = self.flags | flags

    def _corrupt_constant(self, site: ConstantSite, k: int, index: Index, effects: Sequence[Effect]) -> None:
        constants = self._read.setdefault((k, site.read_as), site.stored(self._design, k).copy())
        flags = site.corrupt(self._design, k, constants, index, effects)
        if site.read_as is not Signal.TABLE:
            self._raise(flags)
        elif flags:
            self._entry_flags.setdefault(k, np.zeros_like(constants))[index] = flags

    def _raise_table_flags(self, k: int, acc: Array) -> None:
        """Look the accumulators up in a table whose entries are the flags."""

        def read(signal: Signal, constants: Array) -> Array:
            return self._entry_flags[k] if signal is Signal.TABLE else self(k, signal, constants)

        of_each_unit = self._design.network.stages[k].with_memories(read)(acc)
        self._raise(np.bitwise_or.reduce(of_each_unit, axis=1, keepdims=True))

    def __call__(self, k: int, signal: Signal, values: Array) -> Array:
        if (k, signal) in self._read:
            return self._read[k, signal]
        if signal is Signal.STAGE_INPUTS and k in self._entry_flags:
            self._raise_table_flags(k, values)
        if (k, signal) in self._waiting:
            values = values.copy()
            for site, index, effects in self._waiting[k, signal]:
                self._raise(site.corrupt(self._design, k, values, index, effects))
        return values
