"""The account of one design."""

from dataclasses import dataclass
from functools import cached_property

from stuckat.analysis.account.configuration import ConfigurationAccount
from stuckat.analysis.account.logic import LogicAccount
from stuckat.analysis.account.memories import MemoryAccount
from stuckat.analysis.account.parts import Part
from stuckat.analysis.account.rates import Rates, with_logic, with_staying
from stuckat.spec.design import Design


@dataclass(frozen=True, eq=False)
class Account:
    """What becomes of every fault of a design, by part. Without `logic`, it covers the memories alone."""

    memories: MemoryAccount
    logic: LogicAccount | None = None
    memory_rates: Rates | None = None
    configuration: ConfigurationAccount | None = None

    @property
    def design(self) -> Design:
        return self.memories.design

    @property
    def has_flags(self) -> bool:
        return self.logic.campaign.subject.bench.has_flags if self.logic else self.design.redundancy.has_flags

    @property
    def parts(self) -> list[Part]:
        logic = self.logic.parts if self.logic else []
        return [*self.memories.parts, *logic, *([self.configuration.part] if self.configuration else [])]

    @cached_property
    def total(self) -> Part:
        return Part.joined(self.parts, self.memories.confidence)

    @cached_property
    def rates(self) -> Rates | None:
        """If an upset rate was given."""
        rates = self.memory_rates
        if rates and self.logic:
            rates = with_logic(rates, self.logic)
        if rates and self.configuration:
            rates = with_staying(rates, self.configuration.part)
        return rates
