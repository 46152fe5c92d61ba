"""Boards as data: a TOML file with the part, the clock and its pins."""

from itertools import combinations
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from stuckat.choices import check_choice
from stuckat.errors import InputError, validation_problem
from stuckat.files import PathLike, note_input
from stuckat.hardware.dut.keys import read_toml
from stuckat.hardware.fpga.ecp5 import Ecp5
from stuckat.hardware.fpga.family import Family
from stuckat.hardware.fpga.ice40 import Ice40

FAMILIES: tuple[Family, ...] = (Ice40(), Ecp5())
BOARDS = {path.stem: path for path in sorted(Path(__file__).parent.glob("descriptions/*.toml"))}
DEFAULT_BAUD = 115200
_MIN_CLOCKS_PER_BIT = 8
_MAX_BAUD_ERROR = 0.02

# These go into a constraints file and onto a command line, so they are kept to plain words.
_Word = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9:]*$")]
_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class _BoardModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Pins(_BoardModel):
    clk: _Word
    rx: _Word
    tx: _Word


class BoardDescription(_BoardModel):
    device: str
    package: _Word
    clock_mhz: float = Field(gt=0)
    baud: int = Field(DEFAULT_BAUD, gt=0)
    pins: Pins
    held_high: dict[_Name, _Word] = {}

    @property
    def high_ports(self) -> dict[str, str]:
        """The top's outputs that are always 1, with their pins. No other name in it ends in `_high`."""
        return {f"{name}_high": pin for name, pin in self.held_high.items()}

    @property
    def ports(self) -> dict[str, str]:
        """The pin of each port of the top."""
        return dict(self.pins) | self.high_ports

    @property
    def family(self) -> Family:
        return next(family for family in FAMILIES if self.device in family.devices)

    @property
    def clocks_per_bit(self) -> int:
        return round(self.clock_mhz * 1e6 / self.baud)


def load_board(name: PathLike) -> BoardDescription:
    """A board that stuckat knows, by name, or your own TOML file."""
    path = BOARDS.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"there is no board {name}; give one of {', '.join(BOARDS)}, or a TOML file")
    note_input(path)
    try:
        board = BoardDescription.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {validation_problem(error)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    devices = [device for family in FAMILIES for device in family.devices]
    check_choice(f"device in {path}:", board.device, devices)
    pins = [(f"pins.{name}", pin) for name, pin in board.pins]
    pins += [(f"held_high.{name}", pin) for name, pin in board.held_high.items()]
    for (key, pin), (other_key, other_pin) in combinations(pins, 2):
        if pin.upper() == other_pin.upper():
            raise InputError(f"{path}: {key} and {other_key} are both {pin}; each needs a pin of its own")
    baud_error = abs(board.clocks_per_bit * board.baud / board.clock_mhz / 1e6 - 1)
    if board.clocks_per_bit < _MIN_CLOCKS_PER_BIT or baud_error > _MAX_BAUD_ERROR:
        raise InputError(
            f"{path}: the clock must be at least 8 times the baud rate, and within 2% of a multiple"
        )
    return board
