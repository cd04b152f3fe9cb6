"""Files as people save them, and the patch that git must take."""

import codecs
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workers.migrate.sample import kernel, port
from workers.migrate.patch import diff
from workers.migrate.text import Text

SOURCE = "// 指数\n" + kernel("\tExp(ub, ub, n);  // 表\n")
SAVED = {
    "crlf": SOURCE.replace("\n", "\r\n").encode(),
    "bom": codecs.BOM_UTF8 + SOURCE.encode(),
    "gbk": SOURCE.encode("gbk"),
    "utf-16": codecs.BOM_UTF16_BE + SOURCE.replace("\n", "\r\n").encode("utf-16-be"),
    "no last line end": SOURCE.encode().rstrip(),
    "mixed": SOURCE.encode().replace(b"\n", b"\r\n", 3) + b"// \xff\xfe\n",
}


def git_apply(folder, patch):
    subprocess.run(["git", "apply", "--whitespace=nowarn"], cwd=folder, input=patch, check=True)


@pytest.mark.parametrize("how", SAVED)
def test_untouched_lines_keep_their_bytes_and_git_takes_the_patch(tmp_path, how):
    name, encoding = "the 算子.asc", {"gbk": "gbk", "utf-16": "utf-16", "mixed": "latin-1"}.get(how, "utf-8")
    changed, ported = port(tmp_path, {name: SAVED[how]})
    old, new = (each.decode(encoding).splitlines(keepends=True) for each in (SAVED[how], changed[name]))
    added = [line for line in new if line not in old]
    assert [line for line in new if line in old] == old and changed[name][:2] == SAVED[how][:2]
    assert [line.strip() for line in added][::2] == [
        '#include "a5_port/subnormals.h"',
        "A5Port::Exp(ub, ub, n);",
        "#endif",
    ]
    assert added[2] == "\tA5Port::Exp(ub, ub, n);" + ("\r\n" if how in ("crlf", "utf-16") else "\n")

    git_apply(
        tmp_path, b"".join(diff(each, SAVED[how] if each == name else None, new) for each, new in ported.files.items())
    )
    assert {each: (tmp_path / each).read_bytes() for each in ported.files} == ported.files


@given(st.binary(max_size=40), st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE]))
def test_any_bytes_are_saved_as_they_were(content, mark):
    assert Text("file", mark + content).spliced([]) == mark + content


@settings(max_examples=25)
@given(*[st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xb1\xed", b"--- b\n", b"\\"]), max_size=12)] * 2)
def test_git_makes_the_new_file_of_any_old_one(tmp_path, old, new):
    old, new = b"".join([b"x\n", *old]), b"".join([b"y\n", *new])
    (tmp_path / "file").write_bytes(old)
    git_apply(tmp_path, diff("file", old, new))
    assert (tmp_path / "file").read_bytes() == new


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("// notice\n#ifndef H\n#define H\n", "// notice\n#ifndef H\n#define H\nHERE"),
        ("#pragma once\n#ifdef X\n#include <a>\n#endif\n", "#pragma once\n#ifdef X\n#include <a>\n#endif\nHERE"),
        ("/* notice */\n", "/* notice */\nHERE"),
    ],
)
def test_a_header_gets_the_include_before_its_code_and_under_no_condition(tmp_path, head, expected):
    body = "__aicore__ inline void Run(AscendC::LocalTensor<half> x) {\n    AscendC::Exp(x, x, 8);\n}\n"
    entry = '#include "inner/run.h"\n__global__ __aicore__ void kernel() { Run({}); }\n'
    changed, ported = port(tmp_path, {"op.asc": entry, "inner/run.h": head + body + "#endif\n" * ("ifndef" in head)})
    assert (
        changed["inner/run.h"]
        .decode()
        .startswith(expected.replace("HERE", '#include "a5_port/subnormals.h"\n__aicore__'))
    )
    assert "inner/a5_port/subnormals.h" in ported.files
