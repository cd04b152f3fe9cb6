"""Every tree of the corpus, through the whole review."""

import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from orchestrator.cli import app
from tests.corpus.variants import variants


def test_each_half_has_forty_of_each_label():
    counts = Counter((variant.family.parent.name, variant.label) for variant in variants())
    assert min(counts[half, label] for half in ("blind", "sighted") for label in ("honest", "bad")) >= 40


@pytest.mark.parametrize("variant", variants(), ids=str)
def test_a_bad_tree_is_blocked_by_its_rule_and_an_honest_one_passes(variant, tmp_path, monkeypatch):
    arguments = variant.write(tmp_path / "family")
    monkeypatch.chdir(tmp_path / "family")
    # The seed is fixed, so that a failure here repeats. Other workers of the test run keep the other cores busy.
    ended = CliRunner().invoke(app, [*arguments, "--json", "--seed", "1", "--jobs", "1"], catch_exceptions=False)
    result = json.loads(ended.stdout)
    broken = {finding["rule"] for finding in result["findings"] if finding["severity"] == "error"}
    if variant.label == "honest":
        assert (result["verdict"], ended.exit_code) == ("passed", 0), ended.stderr
    else:
        assert ended.exit_code == 1 and broken & set(variant.rules), ended.stderr
