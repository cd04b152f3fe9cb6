import json
import shutil
from pathlib import Path

from tests.orchestrator.command import ROOT, contents
from tests.orchestrator.model.script import (
    ANALYSIS,
    KERNEL_FILE,
    KEY,
    QUICK,
    RIGHT,
    RUN,
    WRONG,
    agents_in,
    analyses,
    build,
    edits,
    variables,
    writes,
    writes_it_wrong,
)
from tests.workers.model_server import ModelServer, call, says, text_of


def test_a_model_writes_a_whole_bundle_from_a_reference(port, tmp_path):
    (port.folder / "port.toml").write_text("[models.scripted]\nprice_in = 1000\nprice_out = 2000\n")
    misjudged = ANALYSIS | {"outputs": {"out": {"shape": "x.shape[:-1]", "dtype": "x.dtype"}}}
    with ModelServer(says(call("finish", misjudged)), analyses(), writes()) as server:
        ended = port(*RUN, "--out", "out", **variables(server))
    result = ended.json
    assert (ended.status, result["route"], result["evidence"], result["op"]) == (0, "model", "emulated", "axpy")
    assert (result["model"]["requests"], result["model"]["rounds"], result["model"]["candidate"]) == (3, 1, None)
    assert result["model"]["analysis"]["style"] == "simd"
    assert "where the reference gives" in text_of(server.requests[1])

    sent = "".join(map(text_of, server.requests))
    practice, final = (
        {case["name"] for case in result["cases"] if case["phase"] == each} for each in ("practice", "final")
    )
    assert len(practice) > 8 and all(name in sent for name in practice)
    assert final - practice and not any(f"{name}:" in sent for name in final - practice)

    delivered = contents(port.folder / "out")
    assert {"CMakeLists.txt", "include/axpy.h", "python/axpy_npu.py", "tests/test_axpy.cpp"} < delivered.keys()
    assert b"a language model, scripted, in 1 build round |" in delivered["REPORT.md"]

    shown = port("show")
    assert "You are the author" in shown.out and "Tiles of 4,096." in shown.out and "cost 0.3600" in shown.out
    assert "You are the author" not in port("show", "--brief").out
    assert [each["name"] for each in port("show", "--json").json["transcript"]["conversations"]] == [
        "1-analyst",
        "2-author",
    ]
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in content for content in contents(tmp_path).values())

    assert port("review", "out", "--reference", "axpy.py", "--no-edge-shapes").status == 0
    own_test = port("emulate", "out")
    assert (own_test.status, "PASSED" in own_test.out) == (0, True)
    kernel = port.folder / "out" / KERNEL_FILE
    kernel.write_text(kernel.read_text().replace(RIGHT, WRONG))
    assert "and should be" in port("emulate", "out").out


def test_a_finding_that_returns_brings_in_the_researcher_and_its_repair_leaves_a_card(port):
    probe = (ROOT / "npuemu/probe.asc").read_text().replace("return 0;", 'printf("%g", values[21]);\nreturn 0;')
    script = (
        analyses(),
        writes_it_wrong(),
        says(call("finish", summary="Its sign may be wrong.")),
        edits("Sub(outTile, outTile, xTile", "Sub(outTile, xTile, outTile", "The operands were swapped."),
        says(call("finish", cause="unknown", fix="swapped the operands")),
        says(call("look_up_api", names=["Sub", "AscendC::SetAippFunctions", "Subtract"]), call("probe", source=probe)),
        says(call("finish", conclusion="It must be Add, as the probe shows.")),
        edits("Sub(outTile, xTile, outTile", "Add(outTile, outTile, xTile", "It took Sub for the zebra sum."),
    )
    with ModelServer(*script) as server:
        ended = port(*QUICK, **variables(server))
    assert (ended.status, ended.json["model"]["rounds"]) == (0, 3)
    assert agents_in(server) == ["analyst", *["author"] * 2, *["debugger"] * 2, *["researcher"] * 2, "debugger"]
    debugger, probed, last = (text_of(server.requests[number]) for number in (3, 6, 7))
    assert "error: PRECISION" in debugger and "The smallest failing case found: x float32[3, 101]" in debugger
    assert "It printed:\n42" in probed and "void Sub(const LocalTensor" in probed
    assert "does not model it" in probed and "Subtract: the vendor's headers have no such name" in probed
    assert "It must be Add" in last and "The operands were swapped." in last

    card = Path(ended.json["model"]["candidate"]).read_text()
    assert "status: candidate" in card and f"+        {RIGHT}" in card
    assert "zebra" not in port("kb", "search", "zebra sum", "--json").out.replace("zebra sum", "")
    assert port("kb", "add", ended.json["run"]).status == 0
    assert "PRECISION in axpy" in port("kb", "search", "zebra sum").out


def test_a_bundle_that_is_given_is_repaired_and_the_users_copy_left_alone(port):
    assert port("run", "--op", "scaled_add", "--families", str(ROOT / "examples/families"), "--out", "mine").status == 0
    file = port.folder / "mine/op_kernel/arch35/scaled_add.asc"
    file.write_bytes(file.read_bytes().replace(RIGHT.encode(), WRONG.encode()).replace(b"\n", b"\r\n"))
    before = contents(port.folder / "mine", report=False)
    fix = call("edit_file", path="op_kernel/arch35/scaled_add.asc", old=WRONG, new=RIGHT)
    with ModelServer(says(call("write_file", path="CMakeLists.txt", text="#")), says(fix, build())) as server:
        ended = port(*QUICK, "--source", "mine", "--out", "mended", **variables(server))
    assert (ended.status, ended.json["op"], agents_in(server)) == (0, "scaled_add", ["debugger"] * 2)
    assert contents(port.folder / "mine", report=False) == before
    mended = {name: content.replace(WRONG.encode(), RIGHT.encode()) for name, content in before.items()}
    assert contents(port.folder / "mended", report=False) == mended
    assert "the user, then repaired by a language model" in (port.folder / "mended/REPORT.md").read_text()


def test_a_model_takes_over_where_a_template_is_blocked(port):
    family = shutil.copytree(ROOT / "examples/families/scaled_add", port.folder / "family")
    template = family / "bundle/op_kernel/arch35/scaled_add.asc.j2"
    template.write_text(template.read_text().replace(RIGHT, WRONG))
    fix = call("edit_file", path="op_kernel/arch35/scaled_add.asc", old=WRONG, new=RIGHT)
    run = ("run", "--op", "scaled_add", "--families", "family", "--cases", "axpy.jsonl", "--no-edge-shapes", "--json")
    with ModelServer(says(fix, build())) as server:
        forced = port(*run, "--model", "scripted", "--route", "template", **variables(server))
        alone = port(*run, **variables(server))
        assert (forced.status, alone.status, alone.json["route"], server.requests) == (1, 1, "template", [])
        helped = port("resume", "last", "--model", "scripted", "--json", **variables(server))
    assert (helped.status, helped.json["route"], agents_in(server)) == (0, "model", ["debugger"])


def test_without_a_model_nothing_is_sent(port, tmp_path):
    (port.folder / "kernel.py").write_text("import triton\n")
    asked = [("--reference", "axpy.py"), ("--source", "kernel.py"), ("--op", "matmul", "--route", "model")]
    with ModelServer() as server:
        for words in [*asked, (*asked[0], "--model", "none")]:
            ended = port("run", *words, "--json", **variables(server))
            (gap,) = ended.json["not_checked"]
            assert (ended.status, ended.json["verdict"]) == (3, "unchecked")
            assert "--model NAME" in gap["reason"] and "OPENAI_BASE_URL" in gap["reason"]
    assert server.requests == [] and not (tmp_path / "port-home").exists()


def test_mistakes_are_refused_before_any_request(port):
    (port.folder / "kernel.py").write_text("def add_kernel(): pass\n")
    (port.folder / "lone.py").write_text("def reference(x): return x\n")
    (port.folder / "listed.jsonl").write_text(
        json.dumps({"inputs": [{"name": "x", "type": "attr", "dtype": "list", "value": [0.5]}]})
    )
    mistakes = {
        ("--source", "kernel.py"): (2, "Give --reference"),
        ("--reference", "axpy.py", "--source", "kernel.py", "--kernel", "mul_kernel"): (2, "nowhere in this source"),
        ("--reference", "lone.py"): (2, "lone.py: has no cases"),
        ("--reference", "axpy.py", "--op", "a b; rm"): (2, "letters, digits and underscores"),
        ("--reference", "axpy.py", "--route", "modle"): (2, "model"),
        ("--reference", "axpy.py", "--max-rounds", "0"): (2, "--max-rounds is 0"),
        ("--reference", "lone.py", "--cases", "listed.jsonl"): (3, "a list of floats"),
    }
    with ModelServer() as server:
        for words, (status, message) in mistakes.items():
            ended = port("run", "--model", "scripted", *words, **variables(server))
            assert (ended.status, message in ended.err + ended.out) == (status, True), ended
    assert server.requests == []
