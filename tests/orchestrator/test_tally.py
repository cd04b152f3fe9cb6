from orchestrator.result import CaseResult, tally


def case(verdict, **measures):
    return CaseResult(name="a", phase="added", inputs="", verdict=verdict, measures=measures, gates={})


def test_a_refused_shape_does_not_read_as_a_failure():
    cases = [case("passed"), case("blocked"), case("unchecked", refused="no such size")]
    assert tally(cases[:2]) == "1 of 2 passed"
    assert tally(cases) == "1 of 3 passed, and the operator refuses 1"
