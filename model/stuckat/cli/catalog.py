"""What `--help` says of each command. It stands apart from the commands, so that listing them imports none."""

from typing import NamedTuple


class CommandHelp(NamedTuple):
    name: str
    summary: str  # it fits on one line of the list of commands
    description: str
    example: str  # the arguments after the command's name

    @property
    def help(self) -> str:
        example = f"\b\nExample:\n  stuckat {self.name} {self.example}"  # click leaves it as it is after \b
        return f"{self.summary} {self.description}\n\n{example}"


#: In this order, each example finds the files that an earlier one wrote. Those on a user's RTL run in examples/blobs.
JOBS = {
    "Start here": [
        CommandHelp(
            "demo",
            "Train a Sonar network, and run its RTL with faults.",
            "It is quantised and co-simulated under cocotb: plain, replicated and with TMR.",
            "-o my-demo",
        ),
    ],
    "Get a fixed-point network": [
        CommandHelp(
            "train",
            "Train a float network.",
            "A quarter of DATA is held out, to test it on.",
            "sonar --hidden 8 -o float.json",
        ),
        CommandHelp(
            "import",
            "Write an ONNX or TFLite model as a network file.",
            "Every command reads those itself; use this to see the layers, or to store the labels and the decision.",
            "model.onnx -o model.json",
        ),
        CommandHelp(
            "precision",
            "Find how few bits a float network needs.",
            "It compares fixed point with float at each word length, and searches for the narrowest formats.",
            "float.json sonar -o narrow.json --report precision.html",
        ),
        CommandHelp(
            "quantize",
            "Make a fixed-point network of a given word length.",
            "Its formats are fitted to the ranges that DATA gives.",
            "float.json sonar --bits 8 -o fixed.json",
        ),
        CommandHelp(
            "predict",
            "Run the network once on every row, with any faults.",
            "It runs on the model, a simulator or a board.",
            "fixed.json sonar --fault 'layer1.bias[0].bit7=1' -o capture.csv",
        ),
    ],
    "Check RTL against the model": [
        CommandHelp(
            "cosim",
            "Check that the RTL equals the model, also under faults.",
            "It runs our Verilog, or yours with --dut, and compares every value exactly.",
            "fixed.json sonar --sample 10 --junit results.xml",
        ),
        CommandHelp(
            "describe",
            "Draft the description of your own RTL, for --dut.",
            "It reads the ports and memories of your sources, and writes a TOML file for you to check.",
            "rtl/dense.sv rtl/blobs.sv --network network.json -o dut.toml",
        ),
        CommandHelp(
            "extract",
            "Make a network file from your own RTL.",
            "It reads the words from the design's registers or memory images, and fits the arithmetic to its outputs.",
            "blobs.toml data.csv --network network.json -o fitted.json",
        ),
    ],
    "Bring up an FPGA": [
        CommandHelp(
            "export",
            "Write the Verilog, with its vectors and benches.",
            "The folder stands alone, and `make` in it runs a cocotb regression.",
            "fixed.json sonar -o exported",
        ),
        CommandHelp(
            "synth",
            "Build a bitstream with Yosys and nextpnr.",
            "The network sits behind a UART, so that other commands reach it with --on board.",
            "fixed.json --board icebreaker -o sonar.bin",
        ),
        CommandHelp(
            "board",
            "Serve a simulated board, to rehearse on.",
            "NET may also be a .bin. It prints the URL to give as --port, and runs until Ctrl-C.",
            "fixed.json --listen 7777",
        ),
        CommandHelp(
            "compare",
            "Check captured results against the model.",
            "The capture may hold raw outputs, accumulators or decisions.",
            "fixed.json sonar capture.csv",
        ),
        CommandHelp(
            "diagnose",
            "Find the fault or mistake that explains a capture.",
            "If none explains it exactly, it lists those that come nearest.",
            "fixed.json sonar capture.csv",
        ),
    ],
    "Measure and improve reliability": [
        CommandHelp(
            "assess",
            "Account for every stored bit and gate of a design.",
            "Each stuck-at fault is masked, detected, silent or hung. With an upset rate, it gives a failure rate.",
            "fixed.json sonar --upset-rate 1e-7/day --scrub 24 --report report.html",
        ),
        CommandHelp(
            "harden",
            "Recommend the cheapest protection that will do.",
            "It compares ECC, self-check, TMR and others, by the faults that they leave and by their gates.",
            "fixed.json sonar --lanes 2 -o hardened.json",
        ),
        CommandHelp(
            "faults",
            "Find which stuck bits change a decision.",
            "It tries every single fault of a kind, or a sample, on every row.",
            "fixed.json sonar --report faults.html",
        ),
        CommandHelp(
            "degrade",
            "Measure accuracy against the bit error rate.",
            "It draws many chips, in which every stored bit is faulty independently.",
            "fixed.json sonar --rate 1e-4,1e-3,1e-2 --plot degrade.png",
        ),
        CommandHelp(
            "gates",
            "Hold every pin of every gate at 0 and at 1.",
            "Yosys makes the netlist, of our RTL or of yours.",
            "fixed.json sonar --lanes 2 --sample 2000",
        ),
        CommandHelp(
            "bitstream",
            "Flip each configuration bit of an iCE40.",
            "It places the design, and simulates the chip that each flip leaves.",
            "fixed.json sonar --board icebreaker --patterns 20 --sample 2000",
        ),
    ],
    "The papers": [
        CommandHelp(
            "redundancy",
            "Find how many copies of a network tolerate any fault.",
            "This is Phatak and Koren's replication: it gives the tolerance for each number of groups, beside TMR.",
            "fixed.json sonar --plot curve.png",
        ),
        CommandHelp(
            "reproduce",
            "Repeat a paper's experiments, and judge its claims.",
            "The papers are Phatak and Koren's, and Singh, Chandra and Rai's.",
            "singh --quick",
        ),
    ],
}
COMMANDS = {entry.name: entry for commands in JOBS.values() for entry in commands}
