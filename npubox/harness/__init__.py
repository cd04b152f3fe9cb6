"""The programs that take one case through an operator: one kind for each form of source tree."""

from kernelsrc.bundle import Form
from npubox.harness.bundle import BundleHarness
from npubox.harness.harness import Harness
from npubox.harness.program import ProgramHarness
from npubox.harness.registered.harness import RegisteredHarness
from npubox.harness.torch.harness import TorchHarness

HARNESSES: dict[Form, Harness] = {
    "bundle": BundleHarness(),
    "registered": RegisteredHarness(),
    "torch": TorchHarness(),
    "program": ProgramHarness(),
    "kernel": ProgramHarness(),
}
