"""Stuck-at fault injection for fixed-point MLPs. docs/python.md describes this interface."""

from stuckat.bringup.diagnosis import Comparison, Diagnosis, compare, diagnose
from stuckat.bringup.export import export
from stuckat.campaign.breakdown import breakdown, by_site, worst_faults
from stuckat.campaign.checkpoint import Checkpoint
from stuckat.campaign.cosim import Cosim, cosim
from stuckat.campaign.degrade import Degradation, degrade
from stuckat.campaign.gates.run import GateCampaign, run_gates
from stuckat.campaign.gates.saving import save_gates
from stuckat.campaign.noise import Noise, run_noise
from stuckat.campaign.predict import Prediction, predict
from stuckat.campaign.results import Campaign
from stuckat.campaign.run import run_campaign
from stuckat.campaign.saving import save_campaign
from stuckat.campaign.schedule import Execution
from stuckat.design.design import Design
from stuckat.dut.description import Dut, load_dut
from stuckat.dut.draft import describe
from stuckat.errors import CheckError, InputError, MissingToolError, StuckatError
from stuckat.faults.lists import FaultList, Filter
from stuckat.faults.names import Fault
from stuckat.fixedpoint.formats import Format
from stuckat.fixedpoint.fxp import to_fxp
from stuckat.fixedpoint.stages import Scale, Table, Thresholds
from stuckat.fpga.synthesis import Synthesis, synthesize
from stuckat.link.simulated import simulated_board
from stuckat.networks.dataset import Dataset
from stuckat.networks.file import save_network
from stuckat.networks.fixed import FixedLayer, FixedNetwork
from stuckat.networks.network import Layer, Network, Scaling
from stuckat.networks.preprocessing import with_interface
from stuckat.quantizing.quantize import Quantized, quantize
from stuckat.readers.capture import load_capture, save_capture
from stuckat.readers.fault_file import load_faults, save_faults
from stuckat.readers.load import load_data, load_network
from stuckat.readers.roles import TableOptions
from stuckat.redundancy.flatten import flatten
from stuckat.redundancy.scheme import PLAIN, TMR, Redundancy
from stuckat.studies.demo import Demo, demo
from stuckat.studies.harden import Hardening, harden
from stuckat.studies.held_out import trained_tolerance
from stuckat.studies.papers.phatak_koren import reproduce_phatak_koren
from stuckat.studies.papers.singh import reproduce_singh
from stuckat.studies.precision import Precision, compare_with_float, study_precision
from stuckat.studies.replication import Replication, study_replication
from stuckat.targets.base import Target
from stuckat.targets.board import Board
from stuckat.targets.coverage import CodeCoverage
from stuckat.targets.icarus import Icarus
from stuckat.targets.verilator import Verilator
from stuckat.training.train import Trained, train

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
