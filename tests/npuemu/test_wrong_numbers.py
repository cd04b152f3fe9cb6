"""Faults that break no rule of the machine, and show only in the numbers."""

import shlex
import sys
from pathlib import Path

import pytest

from kb.platform import find_platform
from npuemu.emulate import Emulation, emulate

SOURCE = Path(__file__).parent / "running_sum.asc"


def python(code):
    return shlex.join([sys.executable, "-c", f"import numpy as np; {code}"])


@pytest.mark.xdist_group("running_sum")
@pytest.mark.parametrize(
    ("fault", "rows", "wrong"),
    [
        ("none", 2, None),
        ("none", 64, None),
        ("small_shapes", 64, None),
        ("small_shapes", 2, "out"),
        ("stale_state", 64, "state"),
    ],
)
def test_the_check_blocks_the_run_and_names_the_tensor(toolchain, fault, rows, wrong):
    before = python(f"[np.ones(({rows}, 192), 'f4').tofile(name + '.bin') for name in ('x', 'state', 'out')]")
    check = python("[exit(name) for name in ('out', 'state') if any(np.fromfile(name + '.bin', 'f4') != 2)]")
    request = Emulation(SOURCE, find_platform("a5"), before=before, check=check, arguments=(fault, str(rows)))
    verdict = emulate(request, toolchain).verdict
    assert verdict.outcome == ("blocked" if wrong else "passed")
    assert [(finding.rule, finding.message.split()[-1]) for finding in verdict.findings] == (
        [("PRECISION", wrong)] if wrong else []
    )
