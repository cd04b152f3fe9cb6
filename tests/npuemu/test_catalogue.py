"""The catalogue in kb/api says what the headers declare, and the headers declare nothing that the vendor's lack."""

import re
import subprocess

import pytest

from kb.catalogue import api_names, vendor_headers
from kb.platform import find_platform
from npuemu.on_demand import EVERY_FAMILY

NAMESPACES = ("Reg", "Simt", "Std", "Te", "platform_ascendc", "cooperative_groups")


def includes(toolchain, target):
    headers = [
        "kernel_operator.h",
        "tiling/tiling_api.h",
        "lib/matmul_intf.h",
        "c_api/asc_simd.h",
        "tensor_api/tensor.h",
    ]
    simt = sorted((toolchain.home / "include" / "simt_api").glob("*.h")) if target == "a5" else []
    return [f'#include "{header}"' for header in (*headers, *simt)]


def compile_lines(toolchain, target, lines, *options):
    command = [toolchain.compiler.path, "-std=c++17", f"-D__NPU_ARCH__={find_platform(target).npu_arch}", "-w"]
    command += [f"-I{toolchain.home / 'include'}", f"-D{EVERY_FAMILY}", *options, "-x", "c++", "-"]
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)


def is_free_name(name):
    return name.rpartition("::")[0] in ("", *NAMESPACES)


def declared(toolchain, target, names):
    """Those of `names` that a kernel can use, as the compiler sees it."""
    lines = [*includes(toolchain, target), "using namespace AscendC;", "#line 1"]
    for index, name in enumerate(names):
        use = f"namespace n{index} {{ using ::{name}; }}"
        lines += [f"#ifndef {name}" if "::" not in name else "#if 1", use, "#endif"]
    limit = "-ferror-limit=0" if toolchain.compiler.is_clang else "-fmax-errors=0"
    errors = compile_lines(toolchain, target, lines, "-fsyntax-only", limit).stderr
    missing = {
        int(line) // 3
        for line, text in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", errors, re.M)
        if not re.search("may not name|cannot refer to a namespace|namespace '.*' not allowed", text)
    }
    return {name for index, name in enumerate(names) if index not in missing}


@pytest.mark.parametrize("target", ["a3", "a5"])
def test_a_name_is_marked_as_modelled_exactly_when_it_is_declared(toolchain, target):
    rows = [
        row
        for row in api_names().values()
        if is_free_name(row.name) and target in row.targets and (row.name[0].isupper() or row.family == "c")
    ]
    found = declared(toolchain, target, [row.name for row in rows])
    assert len(found) > 100
    assert sorted(row.name for row in rows if row.modelled == "no" and row.name in found) == []
    if target == "a5":
        assert sorted(row.name for row in rows if row.modelled != "no" and row.name not in found) == []


def test_every_call_that_our_headers_name_is_one_of_the_vendors(toolchain):
    text = compile_lines(toolchain, "a5", includes(toolchain, "a5"), "-E", "-P").stdout
    words = sorted(set(re.findall(r"\b([A-Z]\w*[a-z]\w*)\s*[({]", text)))
    ours = declared(toolchain, "a5", [*words, *(f"Reg::{word}" for word in words)])
    assert {"DataCopy", "Reg::LoadAlign"} <= ours
    assert sorted(ours - {"AscendC", *NAMESPACES, *api_names()}) == []


def test_each_vendor_header_that_we_answer_for_exists(toolchain):
    answered = [header for header, ours in vendor_headers().items() if ours]
    assert len(answered) > 50
    assert [header for header in answered if not (toolchain.home / "include" / header).exists()] == []


@pytest.mark.parametrize(
    ("spelling", "ours"),
    [
        ("lib/matrix/matmul/tiling.h", "lib/matmul_intf.h"),
        ("lib/gelu/gelu.h", "kernel_operator.h"),
        ("tiling/matrix/matmul_tiling.h", "tiling/tiling_api.h"),
        ("lib/hccl/hccl.h", None),
    ],
)
def test_a_header_is_known_by_the_toolkits_other_names_for_it(spelling, ours):
    assert vendor_headers()[spelling] == ours
