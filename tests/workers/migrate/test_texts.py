"""Each file in `texts/` is named after a rewrite, and holds its samples as text before and after.

A sample starts with `=== what it shows`, and each of its files with `--- NAME`. `body` stands for the inside of a small
kernel. A line that starts with `+` is only in the port, and one with `-` only in the original. `// LEFT` marks a line
that is reported and left alone, and `// ASSUMED` one whose edit is reported.
"""

import re
from pathlib import Path

import pytest

from tests.workers.migrate.sample import applied, kernel, port
from workers.migrate import rewrites

TEXTS = Path(__file__).with_name("texts")
SAMPLES = {
    f"{file.stem}: {title}": text
    for file in sorted(TEXTS.glob("*.txt"))
    for title, text in re.findall(r"^=== (.*)\n((?:(?!=== ).*\n)*)", file.read_text("utf-8"), re.MULTILINE)
}


def side(text, sign):
    files = {}
    for name, lines in re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)*)", text, re.MULTILINE):
        kept = "".join(line[1:] or "\n" for line in lines.splitlines(keepends=True) if line[0] in f" {sign}")
        files |= {"op.asc": kernel(kept)} if name == "body" else {name: kept} if kept else {}
    return files


def without_includes(text):
    return re.sub(r'#include "a5_port/\w+\.h"\n', "", text)


def marked(files, mark):
    return {(name, at) for name, text in files.items() for at, line in enumerate(text.split("\n"), 1) if mark in line}


@pytest.mark.parametrize("title", SAMPLES)
def test_a_sample_becomes_its_text_after_and_then_stays(tmp_path, title):
    before, after, renames = side(SAMPLES[title], "-"), side(SAMPLES[title], "+"), title.startswith("renamed")
    changed, ported = port(tmp_path / "first", before, renames=renames)
    assert before | {name: without_includes(new.decode()) for name, new in changed.items()} == after
    assert {(each.file, each.line) for each in ported.left} == marked(before, "// LEFT")
    assert {(each.file, each.line) for each in ported.assumed} == marked(before, "// ASSUMED")
    assert port(tmp_path / "again", applied(before, ported), renames=renames)[1].files == {}


def test_every_rewrite_has_a_sample_that_it_changes():
    modules = {file.stem for file in Path(rewrites.__file__).parent.glob("[a-z]*.py")}
    changing = {title.partition(":")[0] for title, text in SAMPLES.items() if side(text, "-") != side(text, "+")}
    assert modules <= changing and len(modules) == len(rewrites.REWRITES)
