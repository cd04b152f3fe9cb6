import csv
import io
import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.batch.file import mistakes_error, read_batch
from orchestrator.batch.jobs import Budget, Job
from orchestrator.batch.values import KEYS
from portio.errors import InputError


@pytest.fixture
def read(tmp_path):
    for folder in ("ops/add.v2", "inc", "a, b"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "gelu.py").touch()

    def read(text, name="batch.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_batch(tmp_path / name)

    return read


def refusal(read, *arguments):
    with pytest.raises(InputError) as caught:
        read(*arguments)
    return caught.value


def unplaced(batch):
    return [job.model_copy(update={"line": 0}) for job in batch.jobs]


def test_every_key_is_read(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "ops"))
    batch = read("""\
Name: night
budget: {requests: 10, tokens: 3e6, cost: 2.5}
jobs:
  - {name: 007, priority: -5, Time Limit: 30m, retries: 0, op: matmul, target: a5, soc: 950, reference: gelu.py,
     cases: inc/../gelu.py, kernel: no, --no-edge-shapes: yes, box: [a, b], jobs: 2, timeout: 1.5, source: ./gelu.py,
     set: {Tile-M: 010}, families: inc, route: model, out: ~/out, model: 1.10, max-rounds: 1, max_requests: 2,
     MAX_IDLE: 3, max tokens: 1_000, max_cost: .5, max_minutes: 6, min-roofline: 80%, tune: on}
  - {review: ops/add.v2, static: true, include: [inc, ops], -D: [A=x y, B], vendor_tree: ops, before: a, check: b,
     seed: 0, untrusted: TRUE}
""")
    file, inc = tmp_path / "gelu.py", tmp_path / "inc"
    assert (batch.file, batch.name) == (tmp_path / "batch.yaml", "night")
    assert batch.budget == Budget(requests=10, tokens=3_000_000, cost=2.5)
    assert batch.jobs == (
        Job(
            **{"name": "007", "line": 4, "priority": -5, "time_limit": 1800, "retries": 0, "op": "matmul", "jobs": 2},
            **{"target": "a5", "soc": "950", "reference": file, "cases": file, "kernel": "no", "no_edge_shapes": True},
            **{"box": ("a", "b"), "timeout": 1.5, "source": file, "set": {"tile_m": "010"}, "families": (inc,)},
            **{"route": "model", "out": tmp_path / "ops/out", "model": "1.10", "max_rounds": 1, "max_requests": 2},
            **{"max_idle": 3, "max_tokens": 1000, "max_cost": 0.5, "max_minutes": 6, "min_roofline": 0.8, "tune": True},
        ),
        Job(
            **{"name": "add.v2", "line": 8, "review": tmp_path / "ops/add.v2", "static": True, "before": "a"},
            **{"include": (inc, tmp_path / "ops"), "defines": {"A": "x y", "B": "1"}, "vendor_tree": tmp_path / "ops"},
            **{"check": "b", "seed": 0, "untrusted": True},
        ),
    )
    assert {key for job in batch.jobs for key in job.model_fields_set} >= set(KEYS)


def test_paths_follow_the_file_and_not_the_working_folder(read, tmp_path, monkeypatch):
    read("jobs: [{reference: gelu.py, out: o, families: 'a, b'}]")
    monkeypatch.chdir(tmp_path / "inc")
    batch = read_batch(Path("../batch.yaml"))
    assert batch.file == tmp_path / "batch.yaml"
    assert [(job.name, job.out, job.families) for job in batch.jobs] == [("gelu", tmp_path / "o", (tmp_path / "a, b",))]


def test_defaults_merge_are_unset_and_keep_to_their_kind(read):
    first, second, third, static, run = read("""\
defaults: {set: a=1 b=2, D: {X: 1}, box: one, model: m, soc: s, seed: 4, retries: 9}
jobs:
  - {op: a, set: {B: 3, c: 4}}
  - {op: b, set: {a: null}, soc: null, retries: ~, box: []}
  - {op: c, set: null, soc: "null"}
  - {review: inc, static: yes, D: Y}
  - {review: ops}
""").jobs
    assert (first.set, first.defines, first.seed, first.box) == ({"a": "1", "b": "3", "c": "4"}, {}, None, ("one",))
    assert (second.set, second.soc, second.retries, second.box) == ({"b": "2"}, None, 3, ())
    assert (third.set, third.soc) == ({}, "null")
    assert (static.set, static.model, static.box, static.defines) == ({}, None, (), {"X": "1", "Y": "1"})
    assert (run.box, run.seed) == (("one",), 4)


def test_anchors_and_merge_keys(read):
    jobs = read("""\
jobs:
  - &a {op: a, max-cost: 1, set: &s {x: 1, y: 2}}
  - &b {op: b, max_cost: 2, soc: s}
  - {<<: [*b, *a], name: c}
  - {<<: *a, op: d, max_cost: 3, set: {<<: *s, y: 5}}
""").jobs
    assert (jobs[2].op, jobs[2].max_cost, jobs[2].soc, jobs[2].set) == ("b", 2, "s", {"x": "1", "y": "2"})
    assert (jobs[3].name, jobs[3].max_cost, jobs[3].set) == ("d", 3, {"x": "1", "y": "5"})


@pytest.mark.parametrize(
    ("key", "text", "meant"),
    [
        *(("set", text, {"a": "1", "b": "2"}) for text in ("a=1 b=2", "a=1,b=2", "a = 1, b = 2", "a=1;b=2;")),
        ("set", "t=128,64 s='x y=1'", {"t": "128,64", "s": "x y=1"}),
        ("box", "a, b;ssh://u@h:22 a", ("a", "b", "ssh://u@h:22")),
        *(("time_limit", text, 5400) for text in ("5400", "5400s", "90m", "1,5 H", "90 min", "5.4e3")),
        *(("max_tokens", text, 3_000_000) for text in ("3,000,000", "3.000.000", "3 000 000", "3E+06", "3000000.0")),
        *(("max_cost", text, 1234.5) for text in ("1234,5", "1,234.50", "1.234,50")),
        ("max_cost", "１．５", 1.5),
        ("priority", "−3", -3),
        ("max_cost", "0,125", 0.125),
        ("max_cost", "1.125", 1.125),
    ],
)
def test_spellings_of_a_value(read, key, text, meant):
    assert getattr(read(f'jobs: [{{op: a, {key}: "{text}"}}]').jobs[0], key) == meant


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("{op: a, refrence: x}", "Did you mean 'reference'?"),
        ("{op: a, line: 3}", "unknown key 'line'"),
        ("{op: a, max-cost: 1, Max_Cost: 2}", "given twice"),
        ("{op: a, set: {k: 1, K: 2}}", "given twice"),
        ("{op: first}", "the job at line 2 is named 'first' too"),
        ('{op: a, name: "a\\eb"}', "control character"),
        ('{op: a, out: "a\\0b"}', "control character"),
        (f"{{op: {'a' * 201}}}", "limit of 200"),
        ("{op: a, name: ''}", "is empty"),
        ("{op: [a]}", "was given a list"),
        ("{op: a, priority: 1001}", "1001 should be less than or equal to 1000"),
        ("{op: a, jobs: 1.5}", "whole number"),
        ("{op: a, max_cost: nan}", "takes a number"),
        ("{op: a, max_cost: '1,500'}", "write 1500 or 1.5000"),
        ("{op: a, time_limit: 1:30}", "such as 90s"),
        ("{op: a, time_limit: 0s}", "greater than 0"),
        ("{op: a, no_edge_shapes: maybe}", "true or false"),
        ("{op: a, set: tile}", "KEY=VALUE"),
        ("{review: inc, D: {A: }}", "no default to unset"),
        ("{review: inc, D: 1A=2}", "name of a macro"),
        ("{reference: nowhere.py}", "nowhere.py does not exist"),
        ("{review: inc, include: gelu.py}", "is not a folder"),
        ("{op: a, static: true}", "static is for a review"),
        ("{review: inc, out: x}", "out is for a port"),
        ("{review: inc, static: true, box: b}", "takes no box"),
        ("{op: a, out: x/../o}", "is also the `out` of the job at line 2"),
        ("{op: a, out: o/a/b}", "lies inside the `out` of the job at line 2"),
        ("{name: a}", "nothing to do"),
        ("matmul", "must be a mapping"),
        ("{op: a, <<: x}", "takes a mapping"),
        ("{op: !env A}", "tag"),
        ("&a [*a]", "no anchor"),
        ("{op: a: b: c}", "not valid YAML"),
        ("{op: \x01}", "not valid YAML"),
        pytest.param("[" * 100 + "]" * 100, "limit of 20 levels", id="deep"),
    ],
)
def test_a_mistake_is_refused_once_at_its_line(read, job, cause):
    error = refusal(read, f"jobs:\n  - {{op: first, out: o}}\n  - {job}\n  - {{op: last, out: o-2}}\n")
    assert (error.line, cause in error.cause, "\n" in error.cause) == (3, True, False), error


def test_outs_that_meet_through_a_link_are_refused(read, tmp_path):
    (tmp_path / "link").symlink_to("inc")
    assert "is also" in refusal(read, "jobs: [{op: a, out: inc/x}, {op: b, out: link/x}]").cause


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        *((text, "b.yaml", "has no jobs") for text in ("", "jobs:", "jobs: []", "defaults: {op: a}")),
        *((text, "b.csv", "has no jobs") for text in ("", "name,op\n,\n")),
        ("job: [{op: a}]", "b.yaml", "Did you mean 'jobs'?"),
        ("jobs: {op: a}", "b.yaml", "must be a list"),
        ("budget: {cost: -1}\njobs: [{op: a}]", "b.yaml", "greater than 0"),
        ("jobs: [{op: a}]\n---\njobs: [{op: b}]", "b.yaml", "second YAML document"),
        ("PK", "b.XLSX", "as CSV"),
        ("name,opp\na,b\nc,d\n", "b.csv", "b.csv:1: unknown key 'opp'. Did you mean 'op'?"),
        ("op,OP\na,b\n", "b.csv", "b.csv:1: the column 'OP' is given twice"),
        ("op,max_cost\n\na,1,5\n", "b.csv", "b.csv:3: '5' is in column 3"),
        ('op,set\na,"x=1\nb,y=2\n', "b.csv", "b.csv:2: this row cannot be read"),
        ("op;max_cost\na;1.500\n", "b.csv", "two ways"),
        ('sep=;\nop;set\na;"x=1\ny=2"\n\na;\n', "b.csv", "b.csv:6: the job at line 3"),
    ],
)
def test_a_mistake_in_the_whole_file(read, text, name, cause):
    said = str(refusal(read, text, name))
    assert cause in said and "\n" not in said


def test_aliases_cannot_stand_for_a_huge_file(read):
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 10}]\n" for n in range(12))
    assert "limit of 5,000,000 values" in refusal(read, "k0: &k0 x\n" + levels).cause


def test_all_mistakes_come_at_once_in_the_order_of_lines(read, tmp_path):
    error = refusal(read, "jobs:\n- {op: a, out: o}\n- {op: b, out: o}\n- {op: c, jobs: x}\ndefaults: {cases: gone}\n")
    places = [line.partition(": ")[0] for line in str(error).splitlines()]
    assert places == [f"{tmp_path / 'batch.yaml'}:{line}" for line in (3, 4, 5)]


def test_the_list_of_mistakes_is_capped():
    error = mistakes_error([InputError(f"cause {n}", "f", n) for n in range(1, 61)])
    assert (error.file, error.line) == ("f", 1)
    assert str(error).splitlines() == [*(f"f:{n}: cause {n}" for n in range(1, 51)), "... and 10 more mistakes"]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


SHEET = "name,op,review,static,max_cost\n加法,add,,FALSE,1.5\n007,,inc,TRUE,\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(SHEET.replace("\n", "\r\n").encode(encoding) for encoding in ("utf-8", "utf-8-sig", "gbk", "utf-16")),
        SHEET.replace(",", ";").replace("1.5", "1,5"),
        SHEET.replace(",", "\t"),
        SHEET.replace(",", " , "),
        "sep=;\n" + SHEET.replace(",", ";"),
        "\n,,\n" + SHEET.replace("\n", ",,\n,,,,\n\n"),
        "Night's jobs,,,,\n\n" + SHEET,
        SHEET.replace("name,op", "Name,--OP").replace("max_cost", "Max Cost"),
    ],
)
def test_a_sheet_as_it_is_saved_gives_the_jobs_of_the_yaml(read, saved):
    clean = read("jobs: [{name: 加法, op: add, max_cost: 1.5}, {name: 007, review: inc, static: true}]")
    assert unplaced(read(saved, "batch.CSV")) == unplaced(clean)


NAMES = st.text(st.characters(categories=("L", "N", "P", "S"), max_codepoint=0xFFFF), min_size=1, max_size=12)


@given(st.dictionaries(NAMES, st.integers(-1000, 1000), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_names_come_back_as_written_in_both_forms(tmp_path, priorities, delimiter):
    jobs = [{"name": name, "op": "a", "priority": priority} for name, priority in priorities.items()]
    writer = csv.DictWriter(sheet := io.StringIO(), jobs[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(jobs)
    for name, text in (("b.csv", sheet.getvalue()), ("b.yaml", json.dumps({"jobs": jobs}))):
        (tmp_path / name).write_bytes(text.encode())
        assert unplaced(read_batch(tmp_path / name)) == [Job(**job) for job in jobs]


PIECES = st.sampled_from([*"[]{},;:\"'\n\t\0~=-./ ", "&a ", "*a", "<<: ", "1e99", "null", "a=", "1", "~nobody-here"])


@given(st.dictionaries(st.sampled_from(KEYS), st.lists(PIECES, max_size=5).map("".join), max_size=3))
def test_any_text_gives_jobs_or_a_placed_refusal(tmp_path, fields):
    fields = {"op": "a"} | fields
    for name, text in (
        ("b.yaml", "jobs:\n-\n" + "".join(f"  {key}: {text}\n" for key, text in fields.items())),
        ("b.json", json.dumps({"defaults": fields, "jobs": [fields]})),
        ("b.csv", ",".join(fields) + "\n" + ",".join(fields.values())),
    ):
        (tmp_path / name).write_text(text)
        try:
            assert read_batch(tmp_path / name).jobs
        except InputError as error:
            assert (error.file, error.line >= 1) == (tmp_path / name, True)
