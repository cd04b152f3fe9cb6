import pytest

from kb.platform import find_platform
from kernelsrc.findings import Finding, Rule
from opspec.task import Task
from portio.errors import InputError
from workers.template import TemplateWorker


def task(target="a5", **parameters):
    return Task(op="flash_attention_score", platform=find_platform(target), parameters=parameters)


def propose(folder, findings=(), **parameters):
    return TemplateWorker().propose(task(**parameters), folder, findings, lambda _: pytest.fail("it needs no trial"))


def test_what_it_fits():
    assert TemplateWorker().fits(task()) and not TemplateWorker().fits(task("a3"))
    with pytest.raises(InputError, match="L0A"):
        TemplateWorker().fits(task(key_tile="256"))


def test_the_source_depends_on_the_parameters_alone(tmp_path):
    first, second = propose(tmp_path / "a"), propose(tmp_path / "b", key_tile="128")
    assert first.sha256 == second.sha256 != propose(tmp_path / "c", key_tile="64").sha256


def test_it_has_no_answer_to_a_finding(tmp_path):
    assert propose(tmp_path, [Finding(rule=Rule.RACE, message="")]) is None
    assert list(tmp_path.iterdir()) == []
