from pathlib import Path

from kb.coverage import coverage_page, families

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"


def test_the_page_is_what_the_catalogue_gives():
    assert PAGE.read_text("utf-8") == coverage_page(), "run `make docs`"


def test_calls_are_counted_and_members_and_macros_are_not():
    state = {row.name: row.modelled for family in families() for row in family.rows}
    assert state["DataCopy"] != "no"
    assert state["Hccl"] == "no"
    assert not {"TPipe::InitBuffer", "GET_TILING_DATA"} & state.keys()
