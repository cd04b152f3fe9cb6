"""The matrix work that a reference asks of the cube."""

import pytest

from tests.opspec.own import case, task, tensor

pytestmark = pytest.mark.xdist_group("references")

NUMPY = """
import numpy as np
from numpy import asarray
def soft(s):
    e = np.exp(s - s.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)
def filled(a, b):
    c = np.zeros(a.shape, np.float32)
    c[:] = a
    return c @ np.array(b.tolist())
def reference(a, b, formula):
    return eval(formula), a * 2
"""
TORCH = """
import torch
import torch.nn.functional as F
def reference(a, b, formula):
    return eval(formula), a * 2
"""
M, K, N = 48, 32, 64


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {source: tmp_path_factory.mktemp("products") for source in (NUMPY, TORCH)}


def demand(folders, source, formula, dtype="fp16"):
    given = case(a=tensor(dtype, M, K), b=tensor(dtype, K, N), formula=formula)
    spec = task(folders[source], source, "a, b, formula:str -> y, doubled", given).spec
    work = spec.matrix_work(spec.draw(given, 0))
    assert spec.matrix_outputs == (("y",) if work else ())
    return work


@pytest.mark.parametrize(
    ("source", "formulas"),
    [
        (NUMPY, ["a @ b", "a.dot(b)", "np.inner(a, b.T)", "np.tensordot(a, b, 1)", "np.einsum('...k,kn', a, b)"]),
        (NUMPY, ["np.matmul(asarray(a, np.float32), asarray(b)).astype(np.float16)", "filled(a, b)"]),
        (NUMPY, ["a.reshape(3, 16, 32) @ b", "np.einsum('bmk,kn->bmn', a.reshape(12, 4, 32), b)"]),
        (TORCH, ["a.float() @ b.float()", "F.linear(a, b.T, b[0])", "torch.einsum('mk,kn->mn', a, b)"]),
        (TORCH, ["torch.bmm(a[None], b[None])", "torch.inference_mode()(torch.matmul)(a, b)"]),
    ],
    ids=["numpy", "copies", "batches", "torch", "more torch"],
)
def test_every_spelling_of_a_product_is_counted(folders, source, formulas):
    assert [demand(folders, source, formula) for formula in formulas] == [M * K * N] * len(formulas)


@pytest.mark.parametrize(
    "formula",
    ["a[:15] @ b", "a @ b[:, 0]", "a[:, :8] @ b[:8]", "np.tri(48) @ a", "(a @ b, a)[1]", "np.einsum('mk,mk->m', a, a)"],
)
def test_thin_unused_and_disguised_products_ask_for_nothing(folders, formula):
    assert demand(folders, NUMPY, formula) == 0


def test_the_cube_is_not_asked_for_a_dtype_that_it_lacks(folders):
    assert demand(folders, NUMPY, "a @ b", "int32") == 0


def test_masked_work_is_not_demanded(folders):
    visible = sum(range(1, M + 1))
    causal = "soft(np.where(np.tri(48, 64) > 0, a @ b, -np.inf)) @ b.T"
    fused = "F.scaled_dot_product_attention(a[None, None], b.T[None, None], b.T[None, None], is_causal={})"
    assert demand(folders, NUMPY, "soft(a @ b) @ b.T") == demand(folders, TORCH, fused.format(False)) == 2 * M * K * N
    for masked in (demand(folders, NUMPY, causal), demand(folders, TORCH, fused.format(True))):
        assert masked == pytest.approx(2 * visible * K, abs=1)
    assert demand(folders, NUMPY, "np.tril(a @ b)") == visible * K
    assert demand(folders, NUMPY, "a @ a.T") == M * M * K // 2


def test_a_chain_may_be_multiplied_in_its_cheaper_order(folders):
    assert demand(folders, NUMPY, "a @ b @ b.T") == K * N * K + M * K * K


def test_a_convolution_asks_for_a_share_of_its_taps(folders):
    convolution = "F.conv1d(a.T[None], b.T[:, :, None].repeat(1, 1, 3))"
    assert demand(folders, TORCH, convolution) == (M - 2) // 16 * 16 * N * K * 3 // 4  # Whole blocks of rows.
    assert (
        demand(folders, TORCH, "torch.nn.grad.conv1d_weight(a.T[None], (32, 32, 1), b[None, :, :48])") == M * K * K // 4
    )
    assert demand(folders, TORCH, "F.conv1d(a.T[None], b[:, None, :17], groups=32)") == 0
