"""Evaluating a template of `[registers]`, such as `core[{unit}].w[8 * {input} +: 8]`, to bits of a signal."""

import ast
import operator
import re
from collections.abc import Callable
from functools import cache
from math import prod
from typing import NamedTuple

from stuckat.errors import InputError
from stuckat.hardware.dut.elaboration import Declaration, dimension_size, suggestion

_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda value, shift: value << min(shift, 64),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
#: It begins the place of a word that the driver holds, in a list or an array at the top of its file.
IN_DRIVER = "driver:"
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_BRACES = re.compile(r"\{([^{}]*)\}")
#: Only the brackets after the last name are selects. Earlier ones are part of the signal's path.
_TEMPLATE = re.compile(r"(?P<path>.*?)(?P<selects>(?:\[[^\[\]]*\]\s*)*)", re.DOTALL)


class RegisterPlace(NamedTuple):
    """Where a design keeps one weight or bias: `width` bits of a word, from bit `offset` up."""

    signal: str  # with all the indices of an array but the last
    word: int | None  # the last index; None if the signal is no array
    offset: int
    width: int
    word_bits: int

    @property
    def is_in_driver(self) -> bool:
        return self.signal.startswith(IN_DRIVER)

    def __str__(self) -> str:
        word = self.signal if self.word is None else f"{self.signal}[{self.word}]"
        return f"{word} from bit {self.offset}" if self.offset else word


@cache
def _parse(text: str) -> ast.expr:
    return ast.parse(text.replace("{", "(").replace("}", ")").strip(), mode="eval").body


def _evaluate(node: ast.expr, variables: dict[str, int]) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.Name(id=name) if name in variables:
            return variables[name]
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left, variables), _evaluate(right, variables))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, variables)
    raise ValueError(node)


def _integer(text: str, variables: dict[str, int]) -> int:
    try:
        return _evaluate(_parse(text), variables)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
        names = ", ".join(f"{{{name}}}" for name in variables)
        raise InputError(f"{text.strip()!r} is no integer arithmetic on {names}") from None


def _select(text: str, variables: dict[str, int]) -> tuple[int, int]:
    """The lowest and the highest index of `a`, `a:b`, `a +: b` or `a -: b`."""
    if ":" not in text:
        index = _integer(text, variables)
        return index, index
    left, colon, right = re.split(r"([+-]?:)", text, maxsplit=1)
    first, second = _integer(left, variables), _integer(right, variables)
    last = {":": second, "+:": first + second - 1, "-:": first - second + 1}[colon]
    return min(first, last), max(first, last)


def _find_variable(signals: dict[str, Declaration], path: str) -> Declaration:
    if path not in signals:
        candidates = [name for name, signal in signals.items() if signal.kind == "variable"]
        raise InputError(f"the design has no signal {path}{suggestion(path, candidates)}")
    if signals[path].kind != "variable":
        raise InputError(
            f"{path} is a {signals[path].kind}, which cannot hold a fault; name a reg, or leave [registers] out"
        )
    return signals[path]


def _check_selects(path: str, signal: Declaration, selects: list[tuple[int, int]]) -> None:
    """Every unpacked dimension needs an index. Only the last select may be a range, and only of a packed one."""
    dimensions = signal.unpacked + signal.packed
    indices = selects[: max(len(signal.unpacked), len(selects) - 1)]
    if not len(signal.unpacked) <= len(selects) <= len(dimensions) or any(
        low != high for low, high in indices
    ):
        raise InputError(f"{path} is declared {''.join(map(str, dimensions))}; select one word of it")
    for (low, high), dimension in zip(selects, dimensions, strict=False):
        if low < min(dimension) or high > max(dimension):
            raise InputError(
                f"{path} has no index {low if low < min(dimension) else high} in its {dimension}"
            )


def locate(signals: dict[str, Declaration], template: str, variables: dict[str, int]) -> RegisterPlace:
    """`variables` are the values of `unit` and, for a weight, of `input`."""
    parts = _TEMPLATE.fullmatch(template.strip())
    assert parts is not None
    path = _BRACKETS.sub(lambda match: f"[{_integer(match[1], variables)}]", parts["path"])
    path = _BRACES.sub(lambda match: str(_integer(match[1], variables)), path)
    path = "".join(path.split())
    signal = _find_variable(signals, path)
    selects = [_select(text, variables) for text in _BRACKETS.findall(parts["selects"])]
    _check_selects(path, signal, selects)

    offset = 0
    width = signal.width
    for n, (low, high) in enumerate(selects[len(signal.unpacked) :]):
        element_bits = prod(map(dimension_size, signal.packed[n + 1 :]))
        lowest_element = signal.packed[n].right
        offset += min(abs(low - lowest_element), abs(high - lowest_element)) * element_bits
        width = (high - low + 1) * element_bits
    indices = [index for index, _ in selects[: len(signal.unpacked)]]
    word = indices.pop() if indices else None
    return RegisterPlace(path + "".join(f"[{index}]" for index in indices), word, offset, width, signal.width)


def locate_in_driver(template: str, variables: dict[str, int], bits: int) -> RegisterPlace:
    """For a template such as `driver:W[{unit}][{input}]`."""
    parts = _TEMPLATE.fullmatch(template.removeprefix(IN_DRIVER).strip())
    assert parts is not None
    indices = [_integer(text, variables) for text in _BRACKETS.findall(parts["selects"])]
    if not (parts["path"].isidentifier() and indices) or min(indices) < 0:
        raise InputError(
            f"name one entry of a variable of the driver's, as in {IN_DRIVER}W[{{unit}}][{{input}}]"
        )
    *outer, word = indices
    return RegisterPlace(IN_DRIVER + parts["path"] + "".join(f"[{n}]" for n in outer), word, 0, bits, bits)
