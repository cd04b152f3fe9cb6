import pytest

from kb.platform import find_platform
from npubox.cann import query
from npubox.remote import connection
from npuemu.stand_in import write_stand_in
from tests.npubox.cann.mock_smi import MockSmi
from tests.npubox.sshd import Relay, Sshd
from tests.orchestrator.box.lab import Lab


@pytest.fixture
def lab(port, tmp_path, tmp_path_factory, toolchain, monkeypatch):
    """The box finds its toolkit by itself. Whatever a test did, nothing may be left there."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.02)
    with Sshd(tmp_path / "sshd") as sshd, Relay(sshd.port) as relay:
        sshd.admit(tmp_path / "home", port=relay.port)
        write_stand_in(sshd.home / "Ascend" / "cann", toolchain, find_platform("a5"))
        config = tmp_path / "port-config" / "ascendc-port" / "port.toml"
        made = Lab(port.folder, sshd, relay, tmp_path_factory.getbasetemp() / "lab", config)
        yield made
        made.assert_left_clean()


@pytest.fixture
def card(lab, tmp_path, monkeypatch):
    """Gives the mock npu-smi. Its `chip` holds what the runtime says."""
    smi, read_query = MockSmi(tmp_path / "tools"), query.read_query
    smi.chip = {"runtime": "card"}
    monkeypatch.setattr(query, "read_query", lambda output: read_query(output).model_copy(update=smi.chip))
    lab.add_to_path(smi.folder)
    return smi
