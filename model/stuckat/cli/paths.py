"""Paths on the command line. Outputs are checked before any work is done, and never replace an input."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stuckat.cli.help import Heading, SectionedCommand
from stuckat.cli.parsing import Decorator
from stuckat.errors import InputError
from stuckat.files import check_writable, guarding_inputs, is_same_file
from stuckat.formats.load import MODEL_SUFFIXES, load_network
from stuckat.formats.network_file import network_to_dict, save_network
from stuckat.spec.networks.network import Network

PATH = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
_INPUT_PARAMETERS = ("net", "data", "capture", "fault_file", "dut", "board", "original")
_INPUT_PATHS = "stuckat.inputs"  # a key of click's `context.meta`


class OutputPath(click.Path):
    """A file to write. `check` refuses a bad one.

    With `may_extend_net` it may be NET itself. The command must then write it with `write_network`.
    """

    def __init__(self, check: Callable[[Path], None] = check_writable, may_extend_net: bool = False) -> None:
        super().__init__(path_type=Path)
        self.check = check
        self.may_extend_net = may_extend_net


def output_file(help: str, *, required: bool = True, **checks: Any) -> Decorator:
    """The option -o, which reaches its command as `destination`."""
    path = OutputPath(**checks)
    return Heading.RESULTS.option("-o", "--output", "destination", type=path, required=required, help=help)


def _is_net(path: Path, context: click.Context) -> bool:
    net = context.params.get("net")
    return net is not None and is_same_file(path, net) and Path(net).suffix.lower() not in MODEL_SUFFIXES


def _extends(network: Network, original: Network) -> bool:
    """Whether its file has the original's layers and decision, and loses no key."""
    old = network_to_dict(original)
    new = network_to_dict(network)
    old.pop("decision_is_guess", None)
    return old.keys() <= new.keys() and all(old[key] == new[key] for key in ("layers", "decision"))


def write_network(network: Network, destination: Path) -> None:
    """NET itself is replaced only by a network that extends it."""
    context = click.get_current_context()
    if _is_net(destination, context) and _extends(network, load_network(destination)):
        input_paths = context.meta[_INPUT_PATHS]
        input_paths -= {path for path in input_paths if is_same_file(path, destination)}
    save_network(network, destination)


def input_hashes() -> dict[str, str]:
    """The SHA-256 of each file that the command has read. One below the working folder goes by its relative path."""
    hashes = {}
    for path in sorted({path.resolve() for path in click.get_current_context().meta.get(_INPUT_PATHS, ())}):
        if path.is_file():
            name = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
            with path.open("rb") as file:
                hashes[str(name)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


class GuardedCommand(SectionedCommand):
    """Checks every path that it is to write, and never writes over a file that it reads."""

    def invoke(self, context: click.Context) -> Any:
        with guarding_inputs() as input_paths:
            context.meta[_INPUT_PATHS] = input_paths
            for name in _INPUT_PARAMETERS:
                if context.params.get(name):
                    input_paths.add(Path(context.params[name]))
            self._check_outputs(context)
            return super().invoke(context)

    def _check_outputs(self, context: click.Context) -> None:
        output_paths: set[Path] = set()
        for parameter in self.params:
            path = context.params.get(parameter.name or "")
            if path is None or not isinstance(parameter.type, OutputPath):
                continue
            if not (parameter.type.may_extend_net and _is_net(path, context)):
                parameter.type.check(path)
            if path.resolve() in output_paths and (path.is_file() or not path.exists()):
                raise InputError(f"cannot write {path} twice; give each output a file of its own")
            output_paths.add(path.resolve())
