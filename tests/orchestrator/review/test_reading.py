"""`port review --static`, as a user runs it."""

import codecs
import os
from urllib.parse import unquote

import pytest

from tests.orchestrator.review.scaling import HOST, KERNEL, RAW_BARRIER, errors, lay_out, line_of

UNSUPPORTED = "UNSUPPORTED_ON_TARGET"


def read(port, path="scale", *flags):
    return port("review", str(path), "--static", "--json", *flags)


def test_a_clean_tree_passes_as_static_and_leaves_nothing(port):
    lay_out(port.folder)
    ended = read(port)
    assert (ended.status, ended.json["verdict"], ended.json["evidence"]) == (0, "passed", "static")
    assert "run" in [gap["check"] for gap in ended.json["not_checked"]]
    assert not os.path.lexists(os.environ["PORT_HOME"])


def test_a_finding_prints_like_a_compilers(port):
    line = line_of(lay_out(port.folder, RAW_BARRIER) / KERNEL, "pipe_barrier")
    ended = port("review", "scale", "--static")
    first, second = ended.out.splitlines()[:2]
    assert ended.status == 1
    assert first.startswith(f"scale/{KERNEL}:{line}: error: {UNSUPPORTED}: ") and "PipeBarrier" in first
    assert second == f"{line:>6} | pipe_barrier(PIPE_V);"


def test_only_the_targets_faults_count(port):
    lay_out(port.folder, RAW_BARRIER)
    assert read(port, "scale", "--target", "a3").status == 0


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: codecs.BOM_UTF8 + text.encode(), id="bom"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="crlf"),
        # The second byte of 誠 is a backslash, which would join the next line to the comment.
        pytest.param(lambda text: text.replace(";\n", "; // 同步 誠\n").encode("gbk"), id="gbk"),
        pytest.param(lambda text: text.encode("utf-16"), id="utf-16"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_findings(port, save):
    computes = (HOST, "    return y;\n}", "    return y + 1;\n}")
    clean = read(port, lay_out(port.folder, RAW_BARRIER, computes)).json
    tree = lay_out(port.folder, RAW_BARRIER, computes, name="算子 库/my scale")
    for file in tree.rglob("*.*"):
        file.write_bytes(save(file.read_text()))
    assert sorted(rule for rule, _, _ in errors(clean)) == ["DELEGATION", UNSUPPORTED]
    assert read(port, tree).json["findings"] == clean["findings"]


def test_a_macro_entry_an_included_source_and_a_far_header_are_followed(port):
    tree = lay_out(
        port.folder / "repo",
        (KERNEL, 'extern "C" __global__ __aicore__ void scale(', "ENTRY(scale)("),
        (KERNEL, '"scale_tile.h"', '"scale_tile.h"\n#include "entry.h"\n#include "step.cpp"'),
        (KERNEL, "        Muls(", "        step();\n        Muls("),
        name="csrc/vector/scale",
    )
    (port.folder / "repo/.git").mkdir()
    (port.folder / "repo/shared/kernel").mkdir(parents=True)
    (port.folder / "repo/shared/kernel/entry.h").write_text(
        '#define ENTRY(name) extern "C" __global__ __aicore__ void name\n'
        "__aicore__ inline void wait() { pipe_barrier(PIPE_V); }\n"
    )
    (tree / "op_kernel/step.cpp").write_text("__aicore__ inline void step() {\n wait();\n pipe_barrier(PIPE_V);\n}\n")
    assert sorted(errors(read(port, tree).json)) == [
        (UNSUPPORTED, "../../../shared/kernel/entry.h", 2),
        (UNSUPPORTED, "op_kernel/step.cpp", 3),
    ]


@pytest.mark.parametrize(("ours", "theirs"), [("arch35", "arch22"), ("v35", "arch32")])
def test_another_chips_folder_is_left_alone(port, ours, theirs):
    tree = lay_out(port.folder)
    source = (tree / KERNEL).read_text()
    (tree / KERNEL).unlink()
    for name in (ours, theirs):
        (tree / "op_kernel" / name).mkdir()
        (tree / "op_kernel" / name / "scale.cpp").write_text(source.replace(*RAW_BARRIER[1:]))
    assert [file for _, file, _ in errors(read(port).json)] == [f"op_kernel/{ours}/scale.cpp"]


def test_every_spelling_of_the_target_is_a5(port):
    lay_out(port.folder)
    for name in ("950", "Ascend950PR_9599", "910_95", "dav-3510"):
        assert read(port, "scale", "--target", name).json["target"] == "a5"


def test_a_repository_is_reviewed_operator_by_operator(port):
    lay_out(port.folder / "repo", name="csrc/good")
    line = line_of(lay_out(port.folder / "repo", RAW_BARRIER, name="csrc/bad") / KERNEL, "pipe_barrier")
    (port.folder / "repo/model.py").write_text("import torch\n\n\ndef forward(x: torch.Tensor):\n    return x @ x\n")
    result = read(port, "repo", "--jobs", "2").json
    assert [(each["folder"], each["form"], each["verdict"]) for each in result["operators"]] == [
        ("csrc/bad", "torch", "blocked"),
        ("csrc/good", "torch", "passed"),
    ]
    assert errors(result) == [(UNSUPPORTED, f"csrc/bad/{KERNEL}", line)]
    assert any("not read: model.py" in gap["reason"] for gap in result["not_checked"])
    assert read(port, "repo/model.py").json["operators"][0]["form"] == "kernel"


def test_a_part_of_an_operator_stands_for_the_whole(port):
    lay_out(port.folder, RAW_BARRIER)
    assert [file for _, file, _ in errors(read(port, f"scale/{HOST}").json)] == [f"../{KERNEL}"]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"README.md": b"# Soon"},
        {"k.asc": b""},
        {"k.asc": b"// __global__ __aicore__ void k() {}\n"},
        {"k.asc": bytes(range(256)) * 9},
        {"op_kernel/k.cpp": b'extern "C" __global__ __aicore__ void k(GM_ADDR x) { for (int i = 0; i <'},
        {"k.asc": b"__global__ __aicore__ void k() {}\n", "binding.py": b"def f(:\n"},
    ],
)
def test_nothing_to_read_or_source_that_cannot_be_parsed_is_unchecked(port, files):
    (port.folder / "tree/op_kernel").mkdir(parents=True)
    for name, content in files.items():
        (port.folder / "tree" / name).write_bytes(content)
    ended = read(port, "tree")
    assert (ended.status, ended.json["verdict"], ended.json["findings"]) == (3, "unchecked", [])


def test_a_matrix_operator_needs_a_cube_call_unless_its_shapes_are_thin(port):
    tree = lay_out(port.folder, (KERNEL, "    TPipe pipe;", "    // Mmad(c, a, b, params);\n    TPipe pipe;"))
    blocked = errors(read(port, "scale", "--op", "MatMul").json)
    assert blocked == [("ARCHITECTURAL_HACK", KERNEL, line_of(tree / KERNEL, "__global__"))]
    assert read(port, "scale", "--op", "gemv").status == 0
    assert read(port, "scale", "--op", "matmul", "--cases", "reference.jsonl").status == 0


def test_source_that_knows_of_the_emulator_is_blocked(port):
    branch = "// npuemu is fine here\n#if __has_include(<npuemu/watch.h>)\n#endif\nusing namespace"
    tree = lay_out(port.folder, (KERNEL, "using namespace", branch))
    assert errors(read(port).json) == [("BUILD", KERNEL, line_of(tree / KERNEL, "__has_include"))]


def test_a_header_outside_the_tree_comes_from_the_include_path(port):
    lay_out(
        port.folder / "one",
        (KERNEL, '"scale_tile.h"', '"scale_tile.h"\n#include "tiles/step.hpp"'),
        (KERNEL, "        Muls(", "        step();\n        Muls("),
    )
    header = port.folder / "library/headers/tiles/step.hpp"
    header.parent.mkdir(parents=True)
    header.write_text("__aicore__ inline void step() { pipe_barrier(PIPE_V); }\n")
    (gap,) = [gap for gap in read(port, "one/scale").json["not_checked"] if "step.hpp" in gap["reason"]]
    assert "port.toml" in gap["reason"]
    assert errors(read(port, "one/scale", "-I", "library/headers").json) == [(UNSUPPORTED, str(header), 1)]
    (port.folder / "one/scale/port.toml").write_text('[review]\ninclude = ["../../library/headers"]\n')
    assert errors(read(port, "one/scale").json) == [(UNSUPPORTED, str(header), 1)]


def test_nothing_from_the_tree_is_executed(port):
    tree = lay_out(port.folder)
    mark = f"open({str(port.folder / 'ran')!r}, 'w')\n"
    (tree / "reference.py").write_text(f"{mark}class Model: ...\ndef get_inputs(): ...\n")
    (tree / "__init__.py").write_text(mark)
    (tree / "CMakeLists.txt").write_text(f'file(WRITE "{port.folder / "ran"}" "")\n')
    (tree / "port.toml").write_text('[review]\nop = "gemv"\nreference = "reference.py"\ncases = "reference.py"\n')
    assert read(port).json["evidence"] == "static"
    assert not (port.folder / "ran").exists()


def test_sarif_has_the_findings_the_waivers_and_the_gaps(port):
    waived = (HOST, "    return y;\n}", "    return y + 1;  // port: waive DELEGATION: see [1]\n}")
    tree = lay_out(port.folder, RAW_BARRIER, waived, name="算子 one")
    (port.folder / ".git").mkdir()
    ended = port("review", tree.name, "--static", "--sarif")
    (run,) = ended.json["runs"]
    found, excused = run["results"]
    place = found["locations"][0]["physicalLocation"]
    assert (ended.status, ended.json["version"], found["level"]) == (1, "2.1.0", "error")
    assert run["tool"]["driver"]["rules"][found["ruleIndex"]]["id"] == found["ruleId"] == UNSUPPORTED
    assert place["artifactLocation"]["uri"].isascii() and " " not in place["artifactLocation"]["uri"]
    assert unquote(place["artifactLocation"]["uri"]) == f"{tree.name}/{KERNEL}"
    assert place["region"] == {"startLine": line_of(tree / KERNEL, "pipe_barrier")}
    assert excused["suppressions"][0]["justification"] == "see [1]"
    assert "not checked: run" in str(run["invocations"][0]["toolExecutionNotifications"])


def test_the_hook_reads_only_the_operators_that_a_commit_touches(port):
    lay_out(port.folder, name="good")
    lay_out(port.folder, RAW_BARRIER, name="bad")
    assert port("pre-commit", f"good/{KERNEL}").status == 0
    assert port("pre-commit", f"good/{KERNEL}", "bad/op_kernel/scale_tile.h").status == 1
    ended = port("pre-commit", "reference.py")
    assert (ended.status, ended.out) == (0, "no AscendC operator uses these files, so nothing was reviewed\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("nowhere",), "nowhere: no such file"),
        (("scale", "--op", "matmull"), "Did you mean 'matmul'"),
        (("scale", "--vendor-tree", "reference.py"), "is not a folder"),
        (("scale", "--sarif"), "give one"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(port, flags, cause):
    lay_out(port.folder)
    ended = read(port, *flags)
    assert ended.status == 2 and cause in ended.json["error"]["message"]
