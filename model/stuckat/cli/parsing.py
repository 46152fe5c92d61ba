"""Building blocks for options: grouping them, checking paths early, and refusing what would do harm or nothing."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from stuckat.errors import InputError
from stuckat.files import check_writable, guarding_inputs, is_same_file
from stuckat.formats.load import MODEL_SUFFIXES, load_network
from stuckat.formats.network_file import network_to_dict, save_network
from stuckat.spec.networks.network import Network

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
_INPUTS = ("net", "data", "capture", "fault_file", "dut", "board", "original")
_GUARDED = "stuckat.inputs"


class OutputPath(click.Path):
    """A file to write. `check` refuses a bad one before any work is done.

    With `may_extend_net` it may be NET itself, which `write_network` then replaces only by one that holds more.
    """

    def __init__(self, check: Callable[[Path], None] = check_writable, may_extend_net: bool = False) -> None:
        super().__init__(path_type=Path)
        self.check, self.may_extend_net = check, may_extend_net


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


def output_file(what: str, *, required: bool = True, **checks: Any) -> Decorator:
    return click.option(
        "-o", "--output", "destination", type=OutputPath(**checks), required=required, help=what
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


def reals(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[float, ...]:
    """Likewise, for lists such as `1e-4,0.001`."""
    words = ",".join(given).replace(",", " ").split()
    if any(re.fullmatch(r"0\d.*", word) for word in words):
        raise click.BadParameter(
            f"{','.join(given)!r} has a decimal comma; write 0.001, and put commas between numbers"
        )
    try:
        return tuple(map(float, words))
    except ValueError:
        raise click.BadParameter(
            f"{','.join(given)!r} is not a list of numbers, such as 1e-4,0.001"
        ) from None


def names(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """Likewise, for lists such as `a,b`."""
    return tuple(name.strip() for text in given for name in text.split(","))


def refuse_given(why: str, *names: str) -> None:
    """Refuse any of these options that the user gave, since it would silently do nothing."""
    context = click.get_current_context()
    for parameter in context.command.params:
        if (
            parameter.name in names
            and context.get_parameter_source(parameter.name) is ParameterSource.COMMANDLINE
        ):
            raise InputError(f"{parameter.opts[-1]} has no effect {why}")


def _is_net(path: Path, context: click.Context) -> bool:
    net = context.params.get("net")
    return net is not None and is_same_file(path, net) and Path(net).suffix.lower() not in MODEL_SUFFIXES


def write_network(network: Network, destination: Path) -> None:
    """NET itself is replaced only if its layers and decision stay, and it loses no key."""
    context = click.get_current_context()
    if _is_net(destination, context):
        old, new = network_to_dict(load_network(destination)), network_to_dict(network)
        old.pop("decision_is_guess", None)
        if old.keys() <= new.keys() and all(old[key] == new[key] for key in ("layers", "decision")):
            context.meta[_GUARDED] -= {
                path for path in context.meta[_GUARDED] if is_same_file(path, destination)
            }
    save_network(network, destination)


class Command(click.Command):
    """Checks every path that it is to write, and never writes over a file that it reads."""

    def invoke(self, context: click.Context) -> Any:
        with guarding_inputs() as guarded:
            context.meta[_GUARDED] = guarded
            guarded.update(Path(context.params[name]) for name in _INPUTS if context.params.get(name))
            written: set[Path] = set()
            for parameter in self.params:
                kind, path = parameter.type, context.params.get(parameter.name or "")
                if isinstance(kind, OutputPath) and path is not None:
                    if not (kind.may_extend_net and _is_net(path, context)):
                        kind.check(path)
                    if path.resolve() in written and (path.is_file() or not path.exists()):
                        raise InputError(f"cannot write {path} twice; give each output a file of its own")
                    written.add(path.resolve())
            return super().invoke(context)
