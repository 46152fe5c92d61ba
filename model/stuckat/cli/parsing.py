"""Building blocks for options: grouping them, reading lists, and refusing an option that would do nothing."""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
from click.core import ParameterSource

from stuckat.errors import InputError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def stack(*decorators: Decorator) -> Decorator:
    """One decorator that does what these do when they are written above each other."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def option_group(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Add `options` to a command, and pass it `build(their values)` as the argument `name`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def call_with_group(**values: Any) -> Any:
            keys = [key for key in inspect.signature(build).parameters if key in values]
            group_values = {key: values.pop(key) for key in keys}
            return command(**values, **{name: build(**group_values)})

        return stack(*options)(call_with_group)

    return decorate


def integers(
    context: click.Context, parameter: click.Parameter, value: str | tuple[str, ...] | None
) -> tuple[int, ...]:
    """A callback for lists such as `64,32`, in an option that may also be repeated."""
    text = value if isinstance(value, str) else ",".join(value or ())
    try:
        return tuple(int(word) for word in text.replace(",", " ").split())
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 3 or 64,32") from None


def reals(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[float, ...]:
    """A callback for lists such as `1e-4,0.001`."""
    text = ",".join(values)
    words = text.replace(",", " ").split()
    if any(re.fullmatch(r"0\d.*", word) for word in words):
        raise click.BadParameter(f"{text!r} has a decimal comma; write 0.001, and put commas between numbers")
    try:
        return tuple(map(float, words))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers, such as 1e-4,0.001") from None


def share(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    """A callback for a number from 0 to 1, or a percentage."""
    if text is None:
        return None
    with suppress(ValueError):
        value = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
        if 0 <= value <= 1:
            return value
    raise click.BadParameter(f"{text!r} is no share from 0 to 1; write, for example, 0.001 or 0.1%")


def names(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """A callback for lists such as `a,b`."""
    return tuple(name.strip() for text in values for name in text.split(","))


def assignments(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """A callback for a repeated NAME=VALUE."""
    values = {}
    for text in texts:
        name, equals, value = (word.strip() for word in text.partition("="))
        if not equals:
            raise InputError(f"{parameter.opts[-1]} takes {parameter.metavar}; got {text!r}")
        values[name] = value
    return values


def refuse_options(reason: str, *names: str) -> None:
    """Refuse any of these options that the user gave, since it would silently do nothing."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in names and source is ParameterSource.COMMANDLINE:
            raise InputError(f"{parameter.opts[-1]} has no effect {reason}")
