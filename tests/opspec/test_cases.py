import json
import math
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.platform import find_platform
from opspec.cases import AttributeInput, TensorInput, read_cases
from opspec.draw import draw_tensor
from opspec.task import Task
from portio.errors import InputError

X = {"name": "x", "type": "tensor", "required": True, "dtype": "float16", "shape": [4, 130]}
DIM = {"name": "dim", "type": "attr", "dtype": "int", "value": -1}


def line(*inputs, **others):
    return json.dumps({"inputs": inputs, **others}, ensure_ascii=False)


def read(folder, text, encoding="utf-8"):
    (folder / "cases.jsonl").write_bytes(text.encode(encoding))
    return read_cases(folder / "cases.jsonl")


def only(folder, item):
    return read(folder, line(item))[0].inputs[item["name"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_cases_keep_their_values_and_lines(tmp_path, encoding, newline):
    text = newline.join(["", line(X | {"range": [-2, 2]}, DIM, name="尾块"), "  ", line(X, note="其他")])
    first, second = read(tmp_path, text, encoding)
    assert (first.name, first.file, first.line) == ("尾块", tmp_path / "cases.jsonl", 2)
    assert first.inputs == {
        "x": TensorInput(dtype="float16", shape=(4, 130), range=(-2, 2)),
        "dim": AttributeInput(value=-1),
    }
    assert (second.name, second.line) == ("line-4", 4)


def test_indented_cases_and_an_array_of_cases_are_read(tmp_path):
    indented = json.dumps({"inputs": [DIM]}, indent=1)
    assert [case.line for case in read(tmp_path, f"{indented}\n{indented}")] == [1, 11]
    assert [case.name for case in read(tmp_path, f"[{line(X)}, {line(X)}]")] == ["line-1-1", "line-1-2"]


def test_names_are_unique_and_fit_a_folder(tmp_path):
    assert read(tmp_path, line(X, name="cafe\u0301"))[0].name == "caf\u00e9"
    text = "\n".join([line(X, name="../a b"), line(X, name="A|b"), line(X, case_id=0), line(X, name="..")])
    assert [case.name for case in read(tmp_path, text)] == ["a-b", "A-b-line-2", "0", "line-4"]


@pytest.mark.parametrize(
    ("spelling", "dtype"),
    [
        *((name, "float16") for name in ("fp16", "Half", "torch.float16", "DT_FLOAT16", "np.float16")),
        *((name, "bfloat16") for name in ("BF16", "bfloat16_t", " torch.bfloat16 ")),
        ("float", "float32"),
        ("torch.long", "int64"),
    ],
)
def test_dtype_spellings(tmp_path, spelling, dtype):
    assert only(tmp_path, X | {"dtype": spelling}).dtype == dtype


@pytest.mark.parametrize(
    "item",
    [
        X | {"required": False, "shape": None},
        {"name": "x", "type": "tensor", "required": False},
        {"name": "x", "type": "tensor", "shape": None},
        {"name": "x", "type": "tensor_list", "required": False},
        DIM | {"value": None},
    ],
)
def test_an_empty_optional_input_is_none(tmp_path, item):
    assert only(tmp_path, item) is None


@pytest.mark.parametrize(
    ("dtype", "written", "value"),
    [("float", 1, 1.0), ("float", "1e-5", 1e-5), ("int", 2.0, 2), ("bool", "False", False), ("int", [4], [4])],
)
def test_attributes_take_their_declared_type(tmp_path, dtype, written, value):
    read_value = only(tmp_path, DIM | {"dtype": dtype, "value": written}).value
    assert (read_value, type(read_value)) == (value, type(value))


def test_tensor_lists_in_both_forms(tmp_path):
    head = {"name": "xs", "type": "tensor_list", "dtype": "fp32", "dim": 0}
    assert [each.shape for each in only(tmp_path, head | {"shapes": [[2], [3, 4]]}).tensors] == [(2,), (3, 4)]
    members = [{"shape": [2]}, {"shape": [], "dtype": "int8"}]
    assert [each.dtype for each in only(tmp_path, head | {"tensors": members}).tensors] == ["float32", "int8"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{'inputs': []}", "double quotes"),
        ('{"inputs": [', "file ends before"),
        ('{"inputs": [\n' + line(X) + "\n" + line(X), "at line 4"),
        ("# note", "no comments"),
        ('{"inputs": [],}', "comma"),
        ("7", 'a list "inputs"'),
        ('{"inputs": [], "Inputs": []}', "given twice"),
        ('{"inputs": [{"name": "\\ud800"}]}', "surrogate"),
        pytest.param("[" * 100_000, "nests deeper", id="deep"),
        pytest.param("9" * 5000, "too many digits", id="digits"),
        (line(), "from 1 to 256 inputs"),
        (line(3), 'object with a "name"'),
        (line(X, X), "'x' is given twice"),
        (line(X | {"type": "tensr"}), "Did you mean 'tensor'"),
        (line(X | {"dtype": "flaot16"}), "Did you mean 'float16'"),
        (line(X | {"rnage": [0, 1]}), "Did you mean 'range'"),
        (line(X | {"shape": None}), 'needs a "shape"'),
        (line(X | {"shape": "4x130"}), "must be a list"),
        (line(X | {"shape": [4, -1]}), "negative size"),
        (line(X | {"shape": [1.5]}), "whole number"),
        (line(X | {"shape": [True]}), "whole number"),
        (line(X | {"shape": [1] * 9}), "9 axes"),
        (line(X | {"shape": [0, 1 << 20, 1 << 20]}), "beyond the limit"),
        (line(X | {"range": [2, 1]}), "low end above"),
        (line(X | {"range": [0, 1e5]}), "outside float16's"),
        (line(X | {"range": [0, math.nan]}), "outside float16's"),
        (line(X | {"range": [0, 1], "file": "x.npy"}), "keep one"),
        (line(X | {"value": [1, 2]}), "NAME.npy"),
        (line(X | {"file": "absent.npy"}), "there is no file"),
        (line({"name": "dim", "type": "attr"}), 'needs a "value"'),
        (line(DIM | {"value": "last"}), "whole number"),
        (line(DIM | {"value": [1 << 70]}), "64 bits"),
        (line(DIM | {"value": {"a": 1}}), "int, float, bool, str or list"),
        (line(DIM | {"value": json.loads("[" * 20 + "]" * 20)}), "nests deeper"),
    ],
)
def test_a_mistake_names_its_file_line_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError) as caught:
        read(tmp_path, f"{line(X)}\n{text}\n")
    assert (caught.value.file, caught.value.line) == (tmp_path / "cases.jsonl", 2)
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\n \n", "no cases"), (" " * (9 << 20), "8 MiB"), (f"{line(DIM)}\n" * 10_001, "limit of 10,000")],
    ids=["empty", "large", "many"],
)
def test_an_empty_or_oversized_file_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_real_data_is_found_beside_the_cases_and_rounded(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/x.npy", np.asfortranarray([[0.1, 2], [3, np.inf]]).astype(">f8"))
    monkeypatch.chdir(tmp_path.parent)
    tensor = only(Path(tmp_path.name), {"name": "x", "dtype": "half", "file": "data\\x.npy"})
    assert (tensor.file, tensor.shape) == (tmp_path / "data/x.npy", (2, 2))
    values = draw_tensor(tensor, 0, "x")
    assert values.tolist() == [[0.0999755859375, 2], [3, np.inf]]
    assert values.flags.c_contiguous

    np.save(tensor.file, np.zeros((2, 2)))
    with pytest.raises(InputError, match="has changed"):
        draw_tensor(tensor, 0, "x")


def test_saved_bfloat16_keeps_its_values(tmp_path):
    np.save(tmp_path / "x.npy", np.array([1.5, -3e30], ml_dtypes.bfloat16))
    values = draw_tensor(only(tmp_path, {"name": "x", "file": "x.npy"}), 0, "x")
    assert values.dtype.name == "bfloat16"
    assert values.astype(float) == pytest.approx([1.5, -3e30], rel=2**-8)


@pytest.mark.parametrize(
    ("stored", "dtype", "cause"),
    [
        (np.zeros(3), "half", r"holds \[3\]"),
        (np.array([0, 1e6]), "half", "float16 cannot hold"),
        (np.array([0, 0.5]), "int32", "int32 cannot hold"),
        (np.zeros(2, np.uint16), "bf16", "numbers or bfloat16 bits"),
        (np.array([{}, {}]), "half", "not a whole .npy file of numbers"),
        (np.array(["a", "b"]), "half", "only real numbers"),
    ],
)
def test_unusable_real_data_is_refused(tmp_path, stored, dtype, cause):
    np.save(tmp_path / "x.npy", stored)
    with pytest.raises(InputError, match=cause):
        draw_tensor(only(tmp_path, {"name": "x", "dtype": dtype, "shape": [2], "file": "x.npy"}), 0, "x")


@pytest.mark.parametrize("kept", [0, 20, 140])
def test_a_truncated_npy_file_is_refused(tmp_path, kept):
    np.save(tmp_path / "x.npy", np.zeros(100))
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:kept])
    with pytest.raises(InputError, match="not a whole"):
        only(tmp_path, {"name": "x", "file": "x.npy"})


def test_drawn_data_fills_its_range():
    floats = draw_tensor(TensorInput(dtype="float32", shape=(9000,), range=(1, 3)), 0, "x")
    assert (floats.min(), floats.mean(), floats.max()) == pytest.approx((1, 2, 3), abs=0.02)
    assert set(draw_tensor(TensorInput(dtype="int8", shape=(200,), range=(-1, 2)), 0, "x")) == {-1, 0, 1, 2}


def test_a_task_survives_a_checkpoint(tmp_path):
    np.save(tmp_path / "w.npy", np.zeros(2))
    values = [True, 1, 1.0, -math.inf, "a", [1, [2.5, math.inf]], None]
    attributes = [{"name": f"a{number}", "value": value} for number, value in enumerate(values)]
    cases = read(tmp_path, line(X | {"range": [0, 1]}, {"name": "w", "file": "w.npy"}, *attributes))
    task = Task(op="flash_attention_score", platform=find_platform("a5"), cases=cases, reference=tmp_path / "r.py")
    assert repr(Task.model_validate(json.loads(json.dumps(task.model_dump(mode="json"))))) == repr(task)
    assert repr(Task.model_validate_json(task.model_dump_json())) == repr(task)


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4)
WORDS = st.sampled_from(["tensor", "attr", "tensor_list", "int", "float", "bool", "bf16", "x.npy"])
KEYS = st.sampled_from(["name", "type", "required", "dtype", "shape", "shapes", "tensors", "range", "file", "value"])
VALUES = st.recursive(
    LEAVES | WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from([X, DIM]), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_input_is_read_faithfully_or_refused_at_its_line(tmp_path_factory, item, changes):
    try:
        (case,) = read(tmp_path_factory.getbasetemp(), line(item | changes))
    except InputError as error:
        assert error.line == 1
    else:
        assert type(case).model_validate(case.model_dump(mode="json")) == case
