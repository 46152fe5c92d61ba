"""Settings that take one of a few names."""

import re
from collections.abc import Collection
from enum import StrEnum
from typing import Self

from stuckat.errors import InputError


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")


class Mode(StrEnum):
    """Users give a mode by its name, and Verilog and the kernels by its `number`."""

    @classmethod
    def names(cls) -> list[str]:
        return [mode.value for mode in cls]

    @classmethod
    def parse(cls, name: str, among: Collection[Self] = (), what: str | None = None) -> Self:
        """`among` narrows the choice. `what` names the setting in an error, where the class's name does not."""
        if not (isinstance(name, cls) and name in (among or cls)):
            class_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cls.__name__).lower()
            check_choice(what or class_name, name, among or cls.names())
        return cls(name)

    @property
    def number(self) -> int:
        return self.names().index(self)
