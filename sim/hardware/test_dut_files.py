"""A design's files as people really keep them: awkward names, other folders, and parameters in quotes."""

import re
from pathlib import Path

import pytest

import stuckat
from user_designs import edit, lay_out

FILES = ("net.json", "data.npz")
QUICK = ("--sample", 2, "--no-drill")
AWKWARD = Path('-my "rtl" $HOME')


@pytest.fixture(autouse=True)
def files(cli):
    lay_out(".", count=4)


def move(old, new):
    Path(new).parent.mkdir(parents=True, exist_ok=True)
    Path(old).rename(new)


@pytest.fixture
def awkward():
    """The serial design under names that the tools cannot take, with a define and a header that it needs."""
    source = AWKWARD / "+it's; [é].v"
    edit("serial.v", "localparam WORDS = 43;", '`include "a b.vh"')
    move("serial.v", source)
    Path("-inc dir").mkdir()
    Path("-inc dir/a b.vh").write_text("localparam WORDS = `WORDS;\n")
    edit(
        "serial.toml", '["serial.v"]', f"['''{source}''']\nincludes = ['-inc dir']\ndefines.WORDS = '40 + 3'"
    )
    return source


def test_awkward_names_on_icarus(cli, awkward):
    assert cli("cosim", *FILES, "--dut", "serial.toml", *QUICK).status == 0
    edit(awkward, "endmodule", 'initial $error("mine");\nendmodule')
    assert f"{awkward.name}:" in cli("predict", *FILES, "--dut", "serial.toml").err


def test_awkward_names_on_yosys(cli, awkward):
    result = cli("gates", *FILES, "--dut", "serial.toml", "--sample", 50, "-o", "g.csv")
    assert result.status == 0 and "differs" not in result.err
    assert f"{awkward.name}:" in Path("g.csv").read_text()


@pytest.mark.long
def test_verilator_takes_awkward_names_an_unended_image_and_its_own_coverage_file(cli, awkward):
    image = Path("all words.mem")
    image.write_text(image.read_text().rstrip())
    for _ in range(2):
        result = cli("cosim", *FILES, "--dut", "serial.toml", *QUICK, "--coverage", "coverage.dat")
        assert result.status == 0, result.err
    covered = set(re.findall("\x01f\x02([^\x01]*)", Path("coverage.dat").read_text()))
    assert covered == {str(awkward.resolve())}
    assert cli("cosim", *FILES, "--dut", "serial.toml", "--coverage", image).refused("it is an input")


def test_an_unended_image_that_is_read_in_place_is_named(caplog):
    image = Path("all words.mem").resolve()
    image.write_text(image.read_text().rstrip())
    edit("serial.toml", image.name, str(image))
    stuckat.load_dut("serial.toml")
    assert f"{image} has no final newline" in caplog.text


@pytest.mark.parametrize(
    ("read_as", "pattern"),
    [
        ('{"mem/", IMAGE}', "../hw/mem/*.mem"),
        ('{"hw", "/mem/", IMAGE}', "../hw/**.mem"),
        ('{"../mem/", IMAGE}', "../*/**/all**.mem"),
        ("IMAGE", "../hw/**"),
    ],
)
@pytest.mark.ci
def test_a_description_may_lie_in_another_folder_than_the_design_runs_in(cli, read_as, pattern):
    edit("serial.v", "(IMAGE, rom)", f"({read_as}, rom)")
    edit("serial.toml", '["serial.v"]', f'["../serial.v"]\nfiles = ["{pattern}"]')
    move("serial.toml", "ci/serial.toml")
    move("all words.mem", "hw/mem/all words.mem")
    result = cli("cosim", *FILES, "--dut", "ci/serial.toml", *QUICK)
    assert result.status == 0, result.err


def test_a_name_that_two_images_share_finds_neither(cli):
    edit("serial.toml", "clock =", 'files = ["*/*.mem"]\nclock =')
    move("all words.mem", "new/all words.mem")
    move("layer0_weights.hex", "old/all words.mem")
    assert cli("predict", *FILES, "--dut", "serial.toml").refused("all words.mem, which was not found")


@pytest.mark.parametrize(("header", "macro"), [("checks.txt", "ALWAYS"), ("checks.vh", "VERILATOR")])
@pytest.mark.long
def test_verilator_gets_every_header(cli, header, macro):
    """One is named like a memory image, and the other is hidden from slang."""
    Path(header).write_text('initial if (WORDS == 0) $error("no words");\n')
    include = f'`define ALWAYS\n`ifdef {macro}\n`include "{header}"\n`endif\n'
    edit("serial.v", "endmodule", f"{include}endmodule")
    assert stuckat.load_dut("serial.toml").has_assertions
    result = cli("predict", *FILES, "--dut", "serial.toml", "--on", "verilator")
    assert result.status == 0, result.err


def with_parameter(declaration, value):
    edit("serial.v", 'parameter IMAGE = ""', f'parameter {declaration}, parameter IMAGE = ""')
    edit("serial.toml", "{ IMAGE", f'{{ P = "{value}", IMAGE')


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        ("integer P = 1", "4"),
        ("integer P = 1", "N"),
        ("P = 1", "-4"),
        ("P = 1", "2 * 8"),
        ("P = 1", "8'hff"),
        ("P = 1", "0x10"),
        ("P = 1", "true"),
        ("[3:0] P = 1", "A"),
        ("real P = 1", "0.5"),
    ],
)
def test_text_for_a_number_is_refused(cli, declaration, value):
    with_parameter(declaration, value)
    assert cli("cosim", *FILES, "--dut", "serial.toml").refused("parameters.P: it is a number")


@pytest.mark.parametrize(
    ("declaration", "value"),
    [('P = "0"', "4"), ('string P = ""', "4"), ('[63:0] P = "0"', "12"), ("P = 0", "1.hex")],
)
def test_text_for_a_string_is_taken(declaration, value):
    with_parameter(declaration, value)
    assert stuckat.load_dut("serial.toml").parameters["P"] == f'"{value}"'
