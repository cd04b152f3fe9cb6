import os
from pathlib import Path

import pytest

from orchestrator.settings import load_settings
from portio.errors import InputError


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PORT_HOME")


def test_flags_then_variables_then_this_folder_then_the_users(tmp_path, monkeypatch):
    assert (load_settings().home, load_settings().target) == (tmp_path / ".port", "a5")
    users = Path(os.environ["XDG_CONFIG_HOME"], "ascendc-port", "port.toml")
    users.parent.mkdir(parents=True)
    users.write_text('jobs = 11\nhome = "runs"\n')
    assert (load_settings().jobs, load_settings().home) == (11, users.parent / "runs")
    Path("port.toml").write_text('jobs = 12\nhome = ""\n')
    monkeypatch.setenv("PORT_JOBS", "")
    assert (load_settings().jobs, load_settings().home) == (12, users.parent / "runs")
    monkeypatch.setenv("PORT_JOBS", "13")
    assert (load_settings(jobs=None).jobs, load_settings(jobs=14).jobs) == (13, 14)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_the_file_as_people_save_it(tmp_path, encoding):
    Path("port.toml").write_bytes('# 设置\r\nHOME = "运行"\r\njobs = "3"\r\n'.encode(encoding))
    assert (load_settings().home, load_settings().jobs) == (tmp_path / "运行", 3)


def test_a_tilde_is_the_users_home_in_the_file_and_in_a_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("PORT_CACHE", "~/cache")
    Path("port.toml").write_text('home = "~/runs"\n')
    assert (load_settings().home, load_settings().cache) == (tmp_path / "me" / "runs", tmp_path / "me" / "cache")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("job = 2", "unknown setting 'job'. Did you mean 'jobs'?"),
        ("jobs = 0", "jobs is 0: input should be greater than or equal to 1"),
        ("jobs = true", "jobs is True"),
        ("soc = 950pr", "is not valid TOML"),
        ("format = 2", "format is 2"),
        ("[port]", "unknown setting 'port'"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, cause):
    Path("port.toml").write_text(f'target = "a5"\n{line}\n')
    with pytest.raises(InputError) as caught:
        load_settings()
    assert (caught.value.file, caught.value.line) == (Path("port.toml"), 2)
    assert cause in caught.value.cause


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("PORT_TIMEOUT", "soon")
    with pytest.raises(InputError, match="PORT_TIMEOUT is 'soon'"):
        load_settings()


def test_a_target_may_be_a_bare_number():
    Path("port.toml").write_text("target = 950\nsoc = 9392\n")
    assert (load_settings().target, load_settings().soc) == ("950", "9392")
