# The public names. lazy_loader reads this file, and imports each name when it is first used.

from .analysis.account.account import Account
from .analysis.account.assess import Assessment, assess
from .analysis.account.parts import Part
from .analysis.bitstream.run import BitstreamCampaign, run_bitstream
from .analysis.bitstream.saving import save_bitstream
from .analysis.bitstream.verify import Verification, verify_bitstream
from .analysis.bringup.diagnosis import Comparison, Diagnosis, compare, diagnose
from .analysis.bringup.export import export
from .analysis.campaign.breakdown import breakdown, by_site, worst_faults
from .analysis.campaign.checkpoint import Checkpoint
from .analysis.campaign.cosim import Cosim, cosim
from .analysis.campaign.degrade import Degradation, degrade
from .analysis.campaign.noise import Noise, run_noise
from .analysis.campaign.predict import Prediction, predict
from .analysis.campaign.results import Campaign
from .analysis.campaign.run import run_campaign
from .analysis.campaign.saving import save_campaign
from .analysis.campaign.schedule import Execution
from .analysis.extracting.fit import ArithmeticFit, fit_arithmetic
from .analysis.extracting.words import extract
from .analysis.gates.run import GateCampaign, run_gates
from .analysis.gates.saving import save_gates
from .analysis.quantizing.quantize import Quantized, quantize
from .analysis.scoring.meaning import settle_decision
from .analysis.studies.demo import Demo, demo
from .analysis.studies.harden import Hardening, harden
from .analysis.studies.held_out import trained_tolerance
from .analysis.studies.papers.phatak_koren import reproduce_phatak_koren
from .analysis.studies.papers.singh import reproduce_singh
from .analysis.studies.precision import Precision, compare_with_float, study_precision
from .analysis.studies.replication import Replication, study_replication
from .analysis.training.train import Trained, train
from .cli.progress import ProgressDisplay
from .errors import CheckError, InputError, MissingToolError, StuckatError
from .faults.lists import FaultList, Filter
from .faults.targets import Target
from .formats.captures.capture import load_capture, save_capture
from .formats.fault_file import load_faults, save_faults
from .formats.load import load_data, load_network
from .formats.network_file import save_network
from .formats.tables.roles import TableOptions
from .hardware.bitstream.serving import recovered_board
from .hardware.board import Board
from .hardware.dut.description import Dut, load_dut
from .hardware.dut.draft import describe
from .hardware.fpga.synthesis import Synthesis, synthesize
from .hardware.link.simulated import simulated_board
from .hardware.simulation.coverage import CodeCoverage
from .hardware.simulation.icarus import Icarus
from .hardware.simulation.verilator import Verilator
from .result import Result
from .spec.design import Design
from .spec.fault import Fault
from .spec.fixedpoint.constants import Scale, Table, Thresholds
from .spec.fixedpoint.formats import Format
from .spec.fixedpoint.fxp import to_fxp
from .spec.networks.dataset import Dataset
from .spec.networks.fixed import FixedLayer, FixedNetwork
from .spec.networks.network import Layer, Network, Scaling
from .spec.networks.preprocessing import with_interface
from .spec.redundancy.flatten import flatten
from .spec.redundancy.scheme import PLAIN, TMR, Redundancy

__all__ = [
    "PLAIN",
    "TMR",
    "Account",
    "ArithmeticFit",
    "Assessment",
    "BitstreamCampaign",
    "Board",
    "Campaign",
    "CheckError",
    "Checkpoint",
    "CodeCoverage",
    "Comparison",
    "Cosim",
    "Dataset",
    "Degradation",
    "Demo",
    "Design",
    "Diagnosis",
    "Dut",
    "Execution",
    "Fault",
    "FaultList",
    "Filter",
    "FixedLayer",
    "FixedNetwork",
    "Format",
    "GateCampaign",
    "Hardening",
    "Icarus",
    "InputError",
    "Layer",
    "MissingToolError",
    "Network",
    "Noise",
    "Part",
    "Precision",
    "Prediction",
    "ProgressDisplay",
    "Quantized",
    "Redundancy",
    "Replication",
    "Result",
    "Scale",
    "Scaling",
    "StuckatError",
    "Synthesis",
    "Table",
    "TableOptions",
    "Target",
    "Thresholds",
    "Trained",
    "Verification",
    "Verilator",
    "assess",
    "breakdown",
    "by_site",
    "compare",
    "compare_with_float",
    "cosim",
    "degrade",
    "demo",
    "describe",
    "diagnose",
    "export",
    "extract",
    "fit_arithmetic",
    "flatten",
    "harden",
    "load_capture",
    "load_data",
    "load_dut",
    "load_faults",
    "load_network",
    "predict",
    "quantize",
    "recovered_board",
    "reproduce_phatak_koren",
    "reproduce_singh",
    "run_bitstream",
    "run_campaign",
    "run_gates",
    "run_noise",
    "save_bitstream",
    "save_campaign",
    "save_capture",
    "save_faults",
    "save_gates",
    "save_network",
    "settle_decision",
    "simulated_board",
    "study_precision",
    "study_replication",
    "synthesize",
    "to_fxp",
    "train",
    "trained_tolerance",
    "verify_bitstream",
    "with_interface",
    "worst_faults",
]
