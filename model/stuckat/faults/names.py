"""A single fault and its name, such as `copy2.layer0.weight[3,7].bit15=1`."""

import re
from dataclasses import dataclass

from stuckat.errors import InputError

#: What each part can be stuck at as a whole, and what one of its bits can do.
WORD_EFFECTS = {
    "weight": ("0", "+W", "-W", "neg"),
    "bias": ("0", "+W", "-W", "neg"),
    "node": ("0", "1"),
}
BIT_EFFECTS = ("0", "1", "flip")

_NAME = re.compile(
    r"(?:copy(?P<copy>\d{1,9})\.)?layer(?P<layer>\d{1,9})\.(?P<part>weight|bias|node)"
    r"\[(?P<unit>\d{1,9})(?:,(?P<input>\d{1,9}))?\](?:\.bit(?P<bit>\d{1,9}))?=(?P<value>.+)"
)


@dataclass(frozen=True)
class Effect:
    """What a fault does to its site: `value` is the text after the `=`, for one `bit` or the whole word."""

    value: str
    bit: int | None = None

    def __str__(self) -> str:
        return f"={self.value}" if self.bit is None else f".bit{self.bit}={self.value}"


@dataclass(frozen=True)
class Fault:
    """One fault. `input` is None except on a weight; `copy` is None where the name leaves it out."""

    layer: int
    part: str
    unit: int
    input: int | None
    effect: Effect
    copy: int | None = None

    def __post_init__(self) -> None:
        if (self.part == "weight") != (self.input is not None):
            raise InputError(f"fault {self}: write weight[unit,input], bias[unit] or node[unit]")
        if self.part == "node" and self.effect.bit is not None:
            raise InputError(f"fault {self}: a node is stuck as a whole, at 0 or 1")
        allowed = WORD_EFFECTS[self.part] if self.effect.bit is None else BIT_EFFECTS
        if self.effect.value not in allowed:
            raise InputError(f"fault {self}: the value after = must be one of {', '.join(allowed)}")

    def __str__(self) -> str:
        copy = "" if self.copy is None else f"copy{self.copy}."
        return f"{copy}layer{self.layer}.{self.part}[{','.join(map(str, self.index))}]{self.effect}"

    @property
    def index(self) -> tuple[int, ...]:
        """The site within its layer's weights, biases or nodes."""
        return (self.unit,) if self.input is None else (self.unit, self.input)

    @classmethod
    def parse(cls, name: str) -> "Fault":
        match = _NAME.fullmatch("".join(name.split()).replace("\N{MINUS SIGN}", "-"))
        if not match:
            raise InputError(
                f"{name!r} is not a fault name; write, for example, layer0.weight[3,7].bit15=1, "
                "copy2.layer1.bias[0].bit0=0 or layer0.weight[3,7]=+W"
            )
        copy, input_, bit = (
            None if match[key] is None else int(match[key]) for key in ("copy", "input", "bit")
        )
        return cls(
            int(match["layer"]), match["part"], int(match["unit"]), input_, Effect(match["value"], bit), copy
        )
