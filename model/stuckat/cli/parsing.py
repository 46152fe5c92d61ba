"""Building blocks for options: grouping them, checking paths early, and refusing what would do harm or nothing."""

import functools
import inspect
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from stuckat.errors import InputError
from stuckat.files import check_writable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda inner, decorate: decorate(inner), reversed(decorators), command
    )


def group(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Add `options` to a command, and pass it `build(their values)` as the argument `name`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            own = {key: values.pop(key) for key in inspect.signature(build).parameters if key in values}
            return command(**values, **{name: build(**own)})

        return together(*options)(gather)

    return decorate


def checked(
    check: Callable[[Path], None],
) -> Callable[[click.Context, click.Parameter, Path | None], Path | None]:
    """A callback that refuses a bad output path before any work is done."""

    def callback(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path is not None:
            check(path)
        return path

    return callback


def output_file(
    what: str, *, required: bool = True, check: Callable[[Path], None] = check_writable
) -> Decorator:
    return click.option(
        "-o", "--output", "destination", type=PATH, required=required, callback=checked(check), help=what
    )


def integers(
    context: click.Context, parameter: click.Parameter, given: str | tuple[str, ...] | None
) -> tuple[int, ...]:
    """A callback for lists such as `64,32`, in an option that may also be repeated."""
    text = given if isinstance(given, str) else ",".join(given or ())
    try:
        return tuple(int(word) for word in text.replace(",", " ").split())
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 3 or 64,32") from None


def refuse_given(why: str, *names: str) -> None:
    """Refuse any of these options that the user gave, since it would silently do nothing."""
    context = click.get_current_context()
    for parameter in context.command.params:
        if (
            parameter.name in names
            and context.get_parameter_source(parameter.name) is ParameterSource.COMMANDLINE
        ):
            raise InputError(f"{parameter.opts[-1]} has no effect {why}")


class Command(click.Command):
    """Refuses to write over one of its inputs. Only a network file may be replaced, by a network file."""

    def invoke(self, context: click.Context) -> Any:
        given = {name: Path(value) for name, value in context.params.items() if isinstance(value, str | Path)}
        for written, read in product(
            ("destination", "page", "plot", "suggest", "waves"), ("net", "data", "capture")
        ):
            if written in given and read in given and given[written].resolve() == given[read].resolve():
                rewrites = (written, read, given[read].suffix) == (
                    "destination",
                    "net",
                    ".json",
                ) and self.name != "synth"
                if not rewrites:
                    raise InputError(f"cannot write {given[written]}: it is an input of this command")
        return super().invoke(context)
