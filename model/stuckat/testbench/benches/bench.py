"""What all the drill's benches share inside the simulator."""

from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import cocotb
import numpy as np

from stuckat.arrays import Array
from stuckat.faults.names import listed
from stuckat.rtl.commands import changed_words, slots_needed
from stuckat.rtl.layout import Layout
from stuckat.rtl.paths import stored_bit
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.spec.sites.catalog import NODE
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.words import Effect
from stuckat.testbench.benches.orders import FINDINGS_FILE, ORDERS_FILE, Findings, Orders, load, save
from stuckat.testbench.benches.stimulus import random_patterns
from stuckat.testbench.driver import Driver
from stuckat.testbench.injector import Injector
from stuckat.testbench.monitor import Monitor
from stuckat.testbench.pins import handle_at
from stuckat.testbench.scoreboard import Scoreboard

_Item = TypeVar("_Item")
_B = TypeVar("_B", bound="Bench")
#: Of all the tests in this run of the simulator.
findings = Findings()


@cache
def orders() -> Orders:
    given: Orders = load(Path(ORDERS_FILE))
    return given


class MissingSignalError(Exception):
    """An edited design has no signal of that name, so a test cannot upset it."""


class Bench:
    """One test's view of a top. The memories outlast a test, so each leaves them as it found them."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.rng = np.random.default_rng(orders().seed)
        self.trial = "the start"

    @classmethod
    async def start(cls, dut: Any) -> Self:
        return cls(dut)


def drill_test(
    kind: type[_B], counted: str | None = None
) -> Callable[[Callable[[_B], Coroutine[Any, Any, None]]], Any]:
    """Make a cocotb test of a function that takes a started bench. The count is reported even if it stays at 0."""

    def decorate(body: Callable[[_B], Coroutine[Any, Any, None]]) -> Any:
        async def test(dut: Any) -> None:
            bench, has_passed = None, False
            if counted:
                findings.counts[counted] += 0
            try:
                bench = await kind.start(dut)
                await body(bench)
                has_passed = True
            except MissingSignalError as error:
                findings.missing.append(str(error))
                has_passed = True
            finally:  # also when another task has failed the test
                if not (has_passed or findings.trial):
                    findings.trial = bench.trial if bench else "the start"
                save(findings, Path(FINDINGS_FILE))

        return cocotb.test(name=body.__name__)(test)

    return decorate


class OwnBench(Bench):
    """For any top round stuckat_mlp."""

    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        self.layout: Layout = orders().subject[0]
        self.design = self.layout.design
        self.network = self.layout.network
        self.injector = Injector(dut, self.layout)

    def below(self, limit: int) -> int:
        return int(self.rng.integers(limit))

    def some(self, trials: Sequence[_Item], least: int = 1) -> Sequence[_Item]:
        """All of them or, for a large network, the first few."""
        return trials[: max(least, round(len(trials) * orders().share))]

    def patterns(self, count: int) -> Array:
        return random_patterns(self.network, count, self.rng)

    def wrapper_signal(self, path: str) -> Any:
        """By its path below the top."""
        try:
            return handle_at(self.dut, path)
        except LookupError:
            raise MissingSignalError(path) from None

    def signal(self, path: str) -> Any:
        """By its path below stuckat_mlp."""
        return self.wrapper_signal(f"mlp.{path}")

    def bad_bits(self, site: Site, k: int, index: Index, bits: Sequence[int], copy: int = 0) -> list[Fault]:
        input_ = index[1] if index[1:] else None
        return [Fault(k, site.name, index[0], input_, Effect("flip", int(bit)), copy) for bit in bits]

    def telling_faults(self) -> list[Fault]:
        """They show in any inference; none, if it has no saboteurs."""
        copies = range(self.layout.copies if self.layout.slots else 0)
        return [Fault(self.network.last, NODE.name, 0, None, Effect("top"), copy) for copy in copies]

    def flip_stored(self, faults: Sequence[Fault]) -> None:
        """Invert those bits in the memories themselves, which needs no saboteur."""
        places = [stored_bit(self.layout, fault) for fault in faults]
        for word, bit in [(self.signal(path), bit) for path, bit in places]:
            self.injector.flip(word, 1 << bit)


class TopBench(OwnBench):
    """For stuckat_top, with all four pieces."""

    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        self.driver = Driver(dut, self.layout, seed=orders().seed)
        self.monitor = Monitor(dut, self.layout, seed=orders().seed)
        self.injector = self.driver.injector

    @classmethod
    async def start(cls, dut: Any) -> Self:
        bench = cls(dut)
        await bench.driver.start()
        return bench

    async def infer(self, x: Array, upset_copies: Sequence[int] = ()) -> Run:
        cocotb.start_soon(self.driver.send(x))
        run = await self.monitor.receive(len(x), upset_copies=upset_copies)
        findings.counts["inferences"] += len(x)
        return run

    async def check(self, x: Array, faults: Sequence[Fault] = (), upset_copies: Sequence[int] = ()) -> Run:
        """Run some patterns, and compare them with the model of the weights that it now holds."""
        run = await self.infer(x, upset_copies)
        Scoreboard(self.design).check(x, run, faults, upset_copies=upset_copies)
        return run

    async def rewrite(self, design: Design) -> None:
        """Write the words in which that design differs from the one that it holds."""
        await self.driver.configure(
            write.command(self.layout) for write in changed_words(self.design, design)
        )
        self.design = design

    @asynccontextmanager
    async def spoilt(self, faults: Sequence[Fault]) -> AsyncIterator[None]:
        """With these bits inverted: by the saboteurs if they have room, or else in the memories. It then resets."""
        self.trial = listed(faults)
        are_stored = slots_needed(self.design, faults) > self.layout.slots
        if are_stored:
            self.flip_stored(faults)
        else:
            await self.driver.inject(faults)
        yield
        if are_stored:
            self.flip_stored(faults)
        await self.driver.reset()


def in_copies(faults: Sequence[Fault], copies: Sequence[int]) -> list[Fault]:
    return [replace(fault, copy=copy) for copy in copies for fault in faults]
