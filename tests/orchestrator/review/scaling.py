"""A small direct-launch operator, laid out for a review and edited by the tests."""

import json
import shutil
from pathlib import Path

KERNEL, HOST = "op_kernel/scale.cpp", "op_host/scale.cpp"
RAW_BARRIER = (KERNEL, "        Muls(", "        pipe_barrier(PIPE_V);\n        Muls(")
REFERENCE = ("--reference", "reference.py")


def lay_out(folder, *edits, name="scale"):
    """The tree goes in `folder / name`, and its reference and cases beside it. An edit is (file, old, new)."""
    tree = folder / name
    shutil.copytree(Path(__file__).with_name("scale"), tree)
    for file, old, new in edits:
        text = (tree / file).read_text("utf-8")
        assert text.count(old) == 1, old
        (tree / file).write_text(text.replace(old, new), "utf-8")
    (folder / "reference.py").write_text("def reference(x, factor):\n    return x * factor\n")
    tensor = {"name": "x", "type": "tensor", "dtype": "float32", "shape": [8, 256]}
    case = {"name": "whole", "inputs": [tensor, {"name": "factor", "type": "attr", "dtype": "float", "value": 1.5}]}
    (folder / "reference.jsonl").write_text(json.dumps(case) + "\n")
    return tree


def line_of(path, fragment):
    text = path.read_text("utf-8")
    return text.count("\n", 0, text.index(fragment)) + 1


def errors(result):
    return [(each["rule"], each["file"], each["line"]) for each in result["findings"] if each["severity"] == "error"]
