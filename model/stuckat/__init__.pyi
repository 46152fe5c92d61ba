# The public names. lazy_loader reads this file, and imports each name when it is first used.

from .bringup.diagnosis import Comparison, Diagnosis, compare, diagnose
from .bringup.export import export
from .campaign.breakdown import breakdown, by_site, worst_faults
from .campaign.checkpoint import Checkpoint
from .campaign.cosim import Cosim, cosim
from .campaign.degrade import Degradation, degrade
from .campaign.gates.run import GateCampaign, run_gates
from .campaign.gates.saving import save_gates
from .campaign.noise import Noise, run_noise
from .campaign.predict import Prediction, predict
from .campaign.results import Campaign
from .campaign.run import run_campaign
from .campaign.saving import save_campaign
from .campaign.schedule import Execution
from .design.design import Design
from .dut.description import Dut, load_dut
from .dut.draft import describe
from .errors import CheckError, InputError, MissingToolError, StuckatError
from .faults.lists import FaultList, Filter
from .faults.names import Fault
from .fixedpoint.formats import Format
from .fixedpoint.fxp import to_fxp
from .fixedpoint.stages import Scale, Table, Thresholds
from .fpga.synthesis import Synthesis, synthesize
from .link.simulated import simulated_board
from .networks.dataset import Dataset
from .networks.file import save_network
from .networks.fixed import FixedLayer, FixedNetwork
from .networks.network import Layer, Network, Scaling
from .networks.preprocessing import with_interface
from .quantizing.quantize import Quantized, quantize
from .readers.capture import load_capture, save_capture
from .readers.fault_file import load_faults, save_faults
from .readers.load import load_data, load_network
from .readers.roles import TableOptions
from .redundancy.flatten import flatten
from .redundancy.scheme import PLAIN, TMR, Redundancy
from .scoring.meaning import settle_decision
from .studies.demo import Demo, demo
from .studies.harden import Hardening, harden
from .studies.held_out import trained_tolerance
from .studies.papers.phatak_koren import reproduce_phatak_koren
from .studies.papers.singh import reproduce_singh
from .studies.precision import Precision, compare_with_float, study_precision
from .studies.replication import Replication, study_replication
from .targets.base import Target
from .targets.board import Board
from .targets.coverage import CodeCoverage
from .targets.icarus import Icarus
from .targets.verilator import Verilator
from .training.train import Trained, train

__all__ = [
    "PLAIN",
    "TMR",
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
    "Precision",
    "Prediction",
    "Quantized",
    "Redundancy",
    "Replication",
    "Scale",
    "Scaling",
    "StuckatError",
    "Synthesis",
    "Table",
    "TableOptions",
    "Target",
    "Thresholds",
    "Trained",
    "Verilator",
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
    "flatten",
    "harden",
    "load_capture",
    "load_data",
    "load_dut",
    "load_faults",
    "load_network",
    "predict",
    "quantize",
    "reproduce_phatak_koren",
    "reproduce_singh",
    "run_campaign",
    "run_gates",
    "run_noise",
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
    "with_interface",
    "worst_faults",
]
