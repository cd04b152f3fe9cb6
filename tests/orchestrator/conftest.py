import pytest

from tests.orchestrator.command import Port
from tests.templates.attention import case, write_cases


@pytest.fixture
def port(tmp_path):
    """The command, in an empty working folder that has `small.jsonl`."""
    write_cases(tmp_path / "work" / "small.jsonl", case())
    return Port(tmp_path / "work")
