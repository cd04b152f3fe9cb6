"""`port run` on a CUDA program, as a user runs it."""

import shutil
from pathlib import Path

import pytest

from tests.orchestrator.command import ROOT, contents
from tests.orchestrator.model.script import QUICK, analyses, lay_out, variables, writes
from tests.workers.model_server import ModelServer, call, says, text_of

SOFTMAX, LAYER = ROOT / "examples/cuda/softmax.cu", Path(__file__).with_name("layer.cu")
ORACLE, OWN_CHECK = "the CUDA original, on the CPU", "the program's own check"
_IN_PTX = """int row;
    asm("mov.u32 %0, %%tid.x;" : "=r"(row));
    row += blockIdx.x * blockDim.x;"""


def line_with(file, text):
    (line,) = (number for number, line in enumerate(file.read_text().split("\n"), 1) if text in line)
    return line


def edited(port, *edits, encoding="utf-8"):
    text = SOFTMAX.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (port.folder / "softmax.cu").write_bytes(text.encode(encoding))
    return port.folder / "softmax.cu"


def errors(result):
    return [finding for finding in result["findings"] if finding["severity"] == "error"]


def test_one_kernel_comes_back_with_main_and_its_check_and_runs_with_no_flag(port):
    source = edited(port, ("// One warp takes", "// 一个线程束. One warp takes"), ("\n", "\r\n"), encoding="gbk")
    before = source.read_bytes()
    result = port("run", "--source", source, "--kernel", "softmax_by_warp", "--out", "out", "--json").json
    assert (result["verdict"], result["evidence"], result["route"]) == ("passed", "emulated", "translate")
    assert result["translation"]["compared_with"] == [ORACLE, OWN_CHECK]
    assert {"benchmark", "precision against fp64", "device run"} <= {gap["check"] for gap in result["not_checked"]}
    narrowed = [(each["file"], each["line"], each["severity"]) for each in result["findings"]]
    assert ("softmax.cu", line_with(SOFTMAX, "1.0 /"), "warning") in narrowed
    ported = (port.folder / "out/op_kernel/arch35/softmax.asc").read_text("utf-8")
    assert "// 一个线程束. One warp takes a row" in ported and "void softmax_by_thread" not in ported
    assert source.read_bytes() == before
    emulated = port("emulate", "out")
    assert emulated.status == 0 and "passed\n" in emulated.out


def test_a_whole_program_has_each_kernel_run_and_a_failing_check_blocks_it(port):
    source = edited(port, ("step = 16", "step = 8"))
    result = port("run", "--source", source, "--out", "out", "--json").json
    assert [(case["name"], case["verdict"]) for case in result["cases"]] == [("main", "passed"), ("main 2", "blocked")]
    (error,) = errors(result)
    assert error["rule"] == "PRECISION" and "original fails too" in error["message"] and "mismatch" in error["message"]
    assert not (port.folder / "out").exists()


def test_a_wrong_translation_is_caught_by_the_oracle_where_the_program_has_no_check(port, tmp_path):
    script = tmp_path / "mistranslating.py"
    script.write_text(
        "import workers.translate.layout as layout\n"
        "right = layout.lay_out\n"
        "layout.lay_out = lambda *given: {n: t.replace('/ sum;', '/ sum / .999f;') for n, t in right(*given).items()}\n"
        "from orchestrator.cli import main\n"
        "main()\n"
    )
    source = edited(port, ("<= 1e-4 * expected", "<= INFINITY"))
    result = port("run", "--source", source, "--kernel", "softmax_by_thread", "--json", program=(str(script),)).json
    (error,) = errors(result)
    assert error["rule"] == "PRECISION" and "`y` of softmax_by_thread" in error["message"]
    assert error["line"] == line_with(SOFTMAX, "void softmax_by_thread")


def test_what_has_no_a5_form_is_named_with_its_line(port):
    ended = port("run", "--source", LAYER, "--json")
    reasons = " ".join(gap["reason"] for gap in ended.json["not_checked"] if gap["required"])
    assert ended.status == 3 and "--kernel" in reasons
    for text in ("double wide", "asm(", "cublasSgemm("):
        assert f"layer.cu:{line_with(LAYER, text)}:" in reasons


def test_a_kernel_behind_a_library_call_is_ported_alone_and_judged_by_the_programs_check(port):
    result = port("run", "--source", LAYER, "--kernel", "add_bias", "--out", "out", "--json").json
    assert result["verdict"] == "passed" and result["translation"]["compared_with"] == [ORACLE, OWN_CHECK]
    assert "cublasSgemm" in result["translation"]["notes"][0]
    delivered = b"".join(contents(port.folder / "out", report=False).values())
    assert b"launch_add_bias" in delivered and b"main(" not in delivered and b"cublas" not in delivered

    (error,) = errors(port("run", "--source", LAYER, "--kernel", "add_bias", "--json", "--", "0.5").json)
    assert "FAILED" in error["message"]


def test_a_model_rewrites_the_device_function_that_stops_the_port_and_cannot_touch_the_check(port):
    source = edited(
        port,
        (
            "float largest = -INFINITY, sum = 0.0f;\n    for (int at = 0",
            "float largest = -INFINITY; double sum = 0;\n    for (int at = 0",
        ),
    )
    text = SOFTMAX.read_text()
    in_floats = text[text.index("__global__ void softmax_by_thread") : text.index("template <bool")]
    cheats = says(
        call("replace_function", name="main", text="int main() { return 0; }"),
        call("replace_function", name="softmax_by_thread", text="#define fabs(x) 0\n" + in_floats),
    )
    honest = says(call("replace_function", name="softmax_by_thread", text=in_floats), call("translate"))
    with ModelServer(cheats, honest) as server:
        asked = ("run", "--source", source, "--kernel", "softmax_by_thread", "--model", "m", "--json")
        result = port(*asked, **variables(server)).json
    assert f"softmax.cu:{line_with(source, 'INFINITY; double')}:" in text_of(server.requests[0])
    assert text_of(server.requests[1]).count("refused:") == 2
    assert (result["verdict"], result["route"], result["model"]["rounds"]) == ("passed", "model", 1)
    assert result["translation"]["compared_with"] == [ORACLE, OWN_CHECK]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--kernel", "softmax_by_wrap"), "softmax_by_warp"),
        (("--target", "a3"), "CUDA is ported to a5"),
        (("--set", "tiles=4"), "cube"),
        (("--apply",), "--apply is for a port of your own A3"),
    ],
)
def test_a_mistake_in_the_command_is_refused_before_any_work(port, words, said):
    ended = port("run", "--source", SOFTMAX, *words)
    assert ended.status == 2 and said in ended.err


def test_a_folder_of_several_programs_asks_for_one(port):
    for source in (SOFTMAX, LAYER):
        shutil.copy(source, port.folder)
    ended = port("run", "--source", ".")
    assert ended.status == 2 and "layer.cu, softmax.cu" in ended.err


def test_a_race_that_a_gpu_gets_away_with_is_mended_by_a_barrier_unless_that_is_ruled_out(port):
    racing = """__shared__ float first[kThreads];
    first[threadIdx.x] = x[0];
    const float same = first[kThreads - 1 - threadIdx.x];
    float largest = same, sum = 0.0f;
    for (int at = 0"""
    source = edited(
        port, ("float largest = -INFINITY, sum = 0.0f;\n    for (int at = 0", racing), ("rows = 130", "rows = 128")
    )
    asked = ("run", "--source", source, "--kernel", "softmax_by_thread", "--json")
    assert {each["rule"] for each in errors(port(*asked, "--set", "barriers=off").json)} & {"RACE"}
    result = port(*asked).json
    (warning,) = (each for each in result["findings"] if each["rule"] == "RACE")
    assert result["verdict"] == "passed" and warning["line"] == line_with(source, "const float same")


def test_a_library_that_only_the_benchmark_calls_does_not_stop_a_programs_only_kernel(port):
    text = LAYER.read_text()
    product = text[text.index("    cublasSgemm(") : text.index("    add_bias<float>")]
    others = text[text.index("__global__ void in_double") : text.index("int main")]
    text = text.replace(others, "").replace(product, "    cudaMemset(device_y, 0, sizeof(y));\n")
    text = text.replace("k < kSize; ++k", "k < 0; ++k").replace("    puts(", product + "    puts(")
    (port.folder / "timed.cu").write_text(text)
    result = port("run", "--source", "timed.cu", "--json").json
    assert result["verdict"] == "passed" and result["translation"]["compared_with"] == [ORACLE, OWN_CHECK]
    assert line_with(port.folder / "timed.cu", "cublasSgemm(") in {each["line"] for each in result["findings"]}


def test_ptx_that_a_model_replaces_is_judged_by_the_programs_check_and_not_by_the_oracle(port):
    source = edited(port, ("const int row = blockIdx.x * blockDim.x + threadIdx.x;", _IN_PTX))
    text = SOFTMAX.read_text()
    plain = text[text.index("__global__ void softmax_by_thread") : text.index("template <bool")]
    with ModelServer(says(call("replace_function", name="softmax_by_thread", text=plain), call("translate"))) as server:
        asked = ("run", "--source", source, "--kernel", "softmax_by_thread", "--model", "m", "--json")
        result = port(*asked, **variables(server)).json
    assert (result["verdict"], result["translation"]["compared_with"]) == ("passed", [OWN_CHECK])


def test_with_a_reference_the_agents_start_from_the_original_and_the_partial_port(port):
    lay_out(port.folder)
    (port.folder / "axpy.cu").write_text(
        "__global__ void axpy(const float* x, const float* y, float* out, int n, float alpha) {\n"
        "    for (int i = threadIdx.x; i < n; i += 32) { double wide = y[i]; out[i] = x[i] + alpha * wide; }\n}\n"
        "void launch(const float* x, const float* y, float* out, int n, float alpha) {\n"
        "    axpy<<<1, 32>>>(x, y, out, n, alpha);\n}\n"
    )
    with ModelServer(analyses(), writes()) as server:
        result = port(*QUICK, "--source", "axpy.cu", **variables(server)).json
    shown = text_of(server.requests[0])
    assert "original/axpy.cu" in shown and "translated/op_kernel/arch35/axpy.asc" in shown
    assert (result["verdict"], result["route"]) == ("passed", "model")
