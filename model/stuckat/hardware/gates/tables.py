from stuckat.hardware.gates.faults import Verdict as Verdict  # RENAMED
from stuckat.hardware.gates.machines import MACHINES as MACHINES  # RENAMED
