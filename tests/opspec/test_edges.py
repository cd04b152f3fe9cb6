"""The shapes that are added to a user's cases, and the smaller ones that a failure is shrunk to."""

import numpy as np
import pytest

from opspec.cases import TensorInput, TensorListInput, read_cases, write_cases
from opspec.npy import file_sha256
from opspec.task import ShapeRules
from opspec.user import edges
from portio.errors import InputError
from tests.opspec.flash import SPEC, attention_case
from tests.opspec.own import case, task, tensor

pytestmark = pytest.mark.xdist_group("references")

SOURCE = """
import numpy as np
def reference(x, formula, w=None, n=None, k=None):
    return eval(formula)
"""
NORM = "x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("edges")


@pytest.fixture
def modest(monkeypatch):
    """For tests that do not need the large cases at their size."""
    monkeypatch.setattr(edges, "_LARGE", 1 << 14)
    monkeypatch.setattr(edges, "_MANY_ROWS", 200)
    monkeypatch.setattr(edges, "_LONG_ROW", 1 << 10)


def own(folder, *cases, **rules):
    signature = "x, formula:str, w?, n?:int, k?:int -> y"
    return task(folder, SOURCE, signature, *cases, shapes=ShapeRules(**rules))


def added(made, seed=0):
    final = made.spec.final_cases(seed, made.cases)
    assert final[: len(made.cases)] == made.cases
    return final[len(made.cases) :]


def shapes(cases, name="x"):
    assert cases
    return [each.inputs[name].shape for each in cases]


def norm(dtype, *shape):
    return case(dtype, x=tensor(dtype, *shape), w=tensor(dtype, shape[-1]), formula=NORM)


def test_every_kind_of_edge_and_every_dtype_is_covered(folder):
    made = own(folder, norm("fp16", 8, 256), norm("bf16", 64, 64), norm("fp32", 4, 128))
    cases = added(made)
    assert 10 <= len(cases) <= 16 and len({each.name for each in cases}) == len(cases)
    assert all(x[-1:] == w for x, w in zip(shapes(cases), shapes(cases, "w"), strict=True))
    assert {(1, 1), (2, 192)} < set(shapes(cases))
    assert sum(length % 64 == 0 for _, length in shapes(cases)) >= 6
    assert [each.derived for each in cases] == ["empty" if 0 in shape else "edge" for shape in shapes(cases)]
    assert [each.derived for each in cases].count("empty") == 1
    assert any(rows > 3 * 64 and rows * length > 3 * 64 * 4096 for rows, length in shapes(cases))
    assert any(length > 1 << 16 for _, length in shapes(cases))
    tails = {each.inputs["x"].dtype for each in cases if each.inputs["x"].shape[1] % 8 and each.name.startswith("tail")}
    assert tails == {"float16", "bfloat16", "float32"}
    assert added(made) == cases


@pytest.mark.usefixtures("modest")
class TestTies:
    def test_the_seed_picks_the_sizes(self, folder):
        made = own(folder, norm("fp16", 8, 256))
        assert shapes(added(made, 1)) != shapes(added(made, 2))

    def test_the_users_rules_hold(self, folder):
        given = norm("fp16", 3, 8, 256)
        rules = {"fixed": ("x[0]",), "multiple_of": {"w[0]": 16}, "at_most": {"x[-1]": 1000}}
        found = shapes(added(own(folder, given, **rules)))
        assert all(batch == 3 and length % 16 == 0 and length <= 1000 for batch, _, length in found)
        assert {16, 992} <= {shape[2] for shape in found}
        assert added(own(folder, given, edges=False)) == ()

    @pytest.mark.parametrize(
        ("key", "cause"), [("z[0]", "unknown tensor 'z'"), ("w[1]", "no case gives w that axis"), ("x[a]", "as x")]
    )
    def test_a_rule_for_an_axis_that_no_case_has_is_refused(self, folder, key, cause):
        made = own(folder, norm("fp16", 8, 256), fixed=(key,))
        with pytest.raises(InputError, match=cause):
            made.spec.check(made.cases[0])

    def test_square_matrices_come_apart_as_the_reference_allows(self, folder):
        cases = added(own(folder, case(x=tensor("fp16", 64, 64), w=tensor("fp16", 64, 64), formula="x @ w")))
        assert any(len({*x, *w}) == 3 for x, w in zip(shapes(cases), shapes(cases, "w"), strict=True))

    def test_sizes_keep_the_ratio_and_the_step_that_the_reference_needs(self, folder):
        cases = added(own(folder, case(x=tensor("fp16", 5, 64), w=tensor("fp16", 32), formula="x * np.tile(w, 2)")))
        assert {x[1] / w[0] for x, w in zip(shapes(cases), shapes(cases, "w"), strict=True)} == {2}
        assert len(set(shapes(cases, "w"))) > 5
        cases = added(own(folder, case(x=tensor("fp16", 5, 64), formula="x.reshape(len(x), x.shape[1] // 8, 8)")))
        assert {length % 8 for _, length in shapes(cases)} == {0} and len(set(shapes(cases))) > 9

    def test_an_attribute_follows_the_size_that_it_mirrors(self, folder):
        given = [case(str(n), x=tensor("fp32", *shape), n=n, formula="x") for n, shape in ((90, [90]), (24, [4, 6]))]
        cases = added(own(folder, *given))
        assert [each.inputs["n"].value for each in cases] == [np.prod(shape) for shape in shapes(cases)]

    def test_no_row_gets_shorter_than_what_is_taken_from_it(self, folder):
        cases = added(own(folder, case(x=tensor("fp32", 20, 128), k=8, formula="np.sort(x)[:, :k]")))
        assert min(length for _, length in shapes(cases)) >= 8

    def test_indices_keep_their_table_and_do_not_get_more_crowded(self, folder):
        given = case(x=tensor("fp16", 100, 64), w=tensor("int32", 9, range=(0, 99)), formula="x[w]")
        cases = added(own(folder, given))
        assert {rows for rows, _ in shapes(cases)} == {100}
        assert {(1,), (9,)} <= set(shapes(cases, "w")) and max(shapes(cases, "w")) == (9,)

    def test_lengths_stay_within_their_rows(self, folder):
        formula = "x * (np.arange(x.shape[1]) < w[:, None])"
        cases = added(own(folder, case(x=tensor("fp16", 6, 64), w=tensor("int32", 6, range=(1, 40)), formula=formula)))
        assert 40 <= min(length for _, length in shapes(cases)) < 64

    def test_a_file_pins_its_axes(self, folder):
        np.save(folder / "w.npy", np.ones(48, np.float16))
        stored = tensor("fp16", 48, file=folder / "w.npy", sha256=file_sha256(folder / "w.npy"))
        cases = added(own(folder, case(x=tensor("fp16", 6, 48), w=stored, formula=NORM)))
        assert {length for _, length in shapes(cases)} == {48}

    def test_a_shape_that_gives_nan_is_dropped(self, folder):
        cases = added(own(folder, case(x=tensor("fp32", 6, 48), formula="x.var(-1, ddof=1)")))
        assert min(length for _, length in shapes(cases)) > 1

    def test_smaller_cases_keep_the_name_and_the_ties_and_end(self, folder):
        made = own(folder, norm("fp16", 40, 1000))
        smaller = list(made.spec.smaller(made.cases[0]))
        assert shapes(smaller)[:2] == [(1, 1), (1, 1000)] and (40, 40) in shapes(smaller)
        assert all(each.name == "fp16" and each.inputs["w"].shape == each.inputs["x"].shape[1:] for each in smaller)
        assert list(made.spec.smaller(smaller[0])) == []


def test_a_reference_that_grows_with_the_square_gets_a_shorter_row(folder):
    cases = added(own(folder, case(x=tensor("fp32", 50), formula="np.abs(x[:, None] - x).mean(-1)")))
    assert 1000 < max(shapes(cases))[0] < 10_000


def test_attention_shrinks_within_its_contract():
    given = attention_case(200, 150, mode=3)
    smaller = list(SPEC.smaller(given))
    assert shapes(smaller, "query")[0] == (1, 1, 1, 64)
    assert all(
        SPEC.check(each) == [] and each.name == given.name and each.elements < given.elements for each in smaller
    )


def test_written_cases_read_back_the_same(tmp_path):
    np.save(tmp_path / "数 据.npy", np.arange(6.0))
    stored = tensor("bf16", 6, file=tmp_path / "数 据.npy", sha256=file_sha256(tmp_path / "数 据.npy"))
    given = case(
        "尾-1",
        a=tensor("int64", 2, 0, range=(-(2**62), 2**62 + 1)),
        b=TensorInput(dtype="float16", shape=(), range=(0.1, 0.3), group=0, special="-inf"),
        c=TensorListInput(tensors=(stored, tensor("bool", 3))),
        limit=float("inf"),
        whole=2.0,
        sizes=[[1], [True, "a"]],
    )
    given = given.model_copy(update={"inputs": given.inputs | {"absent": None}})
    write_cases(tmp_path / "again/cases.jsonl", [given])
    (again,) = read_cases(tmp_path / "again/cases.jsonl")
    assert again.model_dump_json(include={"name", "inputs"}) == given.model_dump_json(include={"name", "inputs"})
