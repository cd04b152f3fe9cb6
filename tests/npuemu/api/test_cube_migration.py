"""What faults/cube_migration.asc is accused of on A5 is clean on A3."""

import re
from pathlib import Path

import pytest

SOURCE = "faults/cube_migration.asc"
WAYS = re.findall(r'way == "(\w+)"', (Path(__file__).parent.parent / SOURCE).read_text())


@pytest.mark.xdist_group("cube_migration-a3")
@pytest.mark.parametrize("way", [way for way in WAYS if way != "first_3d_form"])
def test_a3_has_what_a5_drops(kernels, way):
    outcome = kernels(SOURCE, way, target="a3")
    assert (outcome.verdict.findings, outcome.verdict.not_checked, outcome.status) == ((), (), 0), outcome.output
