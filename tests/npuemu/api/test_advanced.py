"""The advanced calls against NumPy. Where the host can size a call's scratch, it has the least that is allowed."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.npuemu.api.advanced import first, image, on_both, run

pytestmark = pytest.mark.xdist_group("advanced")


@pytest.fixture(scope="module")
def call(kernels):
    return lambda *given, **options: run(kernels, *given, **options)["ub"]


def close(found, expected):
    tolerance = 2e-3 if found.dtype == np.float16 else 2e-5
    assert_allclose(found, np.broadcast_to(expected, found.shape), tolerance, tolerance)


def to_nz(matrices):
    *outer, rows, columns = matrices.shape
    return matrices.reshape(*outer, rows, columns // 16, 16).swapaxes(-2, -3).ravel()


def padded(array, axis, step=16):
    return np.pad(array, [(0, -size % step * (index == axis)) for index, size in enumerate(array.shape)])


# ---- Element by element ----


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


lgamma = np.vectorize(math.lgamma)
WITHIN_ONE = {"Acos": np.arccos, "Asin": np.arcsin, "Atanh": np.arctanh}
ABOVE_ONE = {"Acosh": np.arccosh, "Log": np.log, "Log2": np.log2, "Log10": np.log10}
OF_ONE = {
    **WITHIN_ONE,
    **ABOVE_ONE,
    **{name: getattr(np, name.lower()) for name in ("Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh", "Sign")},
    **{name: getattr(np, name.lower()) for name in ("Ceil", "Floor", "Round", "Trunc")},
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Erf": np.vectorize(math.erf),
    "Erfc": np.vectorize(math.erfc),
    "Lgamma": lgamma,
    "Digamma": lambda x: (lgamma(x + 1e-6) - lgamma(x - 1e-6)) / 2e-6,
    "Frac": lambda x: np.modf(x)[0],
    "Exp": lambda x: np.exp(np.floor(x)) * (1 + x % 1 + (x % 1) ** 2 / 2),
    "Power": lambda x: 3**x,
    "ClampMax": lambda x: np.minimum(x, 0.5),
    "ClampMin": lambda x: np.maximum(x, 0.5),
    "Sigmoid": sigmoid,
    "Silu": lambda x: x * sigmoid(x),
    "Swish": lambda x: x * sigmoid(3 * x),
    "Gelu": gelu,
    "FasterGelu": lambda x: x * sigmoid(1.702 * x),
    "FasterGeluV2": lambda x: (
        x * (np.sign(x) * (0.5 - 0.1444 * (np.minimum(abs(0.7071 * x), 1.769) - 1.769) ** 2) + 0.5)
    ),
    "Arange": lambda x: 3 + np.arange(len(x)) / 2,
}
ON_A5 = {
    "Hypot": lambda a, b, c, d: np.hypot(b, c),
    "Fma": lambda a, b, c, d: b * c + d,
    "Rint": lambda a, b, c, d: np.rint(b),
    "SinCos": lambda a, b, c, d: np.cos(b),
    "Clamp": lambda a, b, c, d: np.clip(b, 0.25, c),
}
FORMULAS = {
    **{name: lambda a, b, c, d, formula=formula: formula(b) for name, formula in OF_ONE.items()},
    **ON_A5,
    "Fmod": lambda a, b, c, d: np.fmod(b, c),
    "Axpy": lambda a, b, c, d: a + 3 * b,
    "GeGLU": lambda a, b, c, d: b * gelu(c),
    "ReGlu": lambda a, b, c, d: b * np.maximum(c, 0),
    "SwiGLU": lambda a, b, c, d: b * c * sigmoid(3 * c),
}


# The formulas are the same on both chips, and A3 is the one that needs scratch for them.
@pytest.mark.parametrize("name", FORMULAS)
def test_a_function_writes_its_count_of_elements_and_no_more(call, name):
    ub = image(np.float32, *(-0.9, 0.9) if name in WITHIN_ONE else (1, 9) if name in ABOVE_ONE else ())
    ub[1, 0] = ub[1, 0] if name in WITHIN_ONE else 2.5
    after = call(name, ub, 203, target="a5" if name in ON_A5 else "a3")
    close(after[0, :203], FORMULAS[name](*ub[:4, :203].astype(float)))
    assert_array_equal(after[0, 203:], ub[0, 203:])


def test_logic_choices_and_long_integers_are_exact(call):
    ub = image()
    ub[1, ::3], ub[2, ::2], ub[1, 1] = 0, 0, np.nan
    assert_array_equal(call("IsNan", ub, 70)[0].view(bool)[:70], np.isnan(ub[1, :70]))
    assert_array_equal(call("LogicalXor", ub, 70)[0].view(bool)[:70], np.logical_xor(ub[1, :70], ub[2, :70]))
    assert_array_equal(call("Where", ub, 70)[0, :70], np.where(ub[2].view(np.uint8)[:70], ub[1, :70], 7))
    longs = ub.view(np.int64)[:, :70]
    assert_array_equal(call("BitwiseAnd", ub, 70).view(np.int64)[0, :70], longs[1] & longs[2])


def test_philox_gives_the_published_answer_for_zeros_and_counts_on(call):
    drawn = call("PhiloxRandom", image(), 10)[0].view(np.uint32)
    assert list(drawn[:4]) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert_array_equal(call("PhiloxRandom", image(), 6, 1)[0].view(np.uint32)[:6], drawn[4:10])


# ---- Softmax ----


def exponentials(x, floor=-np.inf):
    top = np.maximum(x.max(1, keepdims=True), floor).astype(float)
    powers = np.exp(x - top)
    return powers, powers.sum(1, keepdims=True), top


@on_both
@pytest.mark.parametrize(("name", "dtype"), [("SoftMax", np.float16), ("LogSoftMax", np.float32)])
def test_softmax_leaves_padding_out_and_fills_a_block_with_each_statistic(call, target, name, dtype):
    ub, block = image(dtype), 32 // np.dtype(dtype).itemsize
    first(ub[1], 5, 80)[:, 75:] = 9
    after = call(name, ub, 5, 80, 75, target=target)
    powers, total, top = exponentials(first(ub[1], 5, 80)[:, :75])
    close(first(after[0], 5, 80)[:, :75], powers / total if name == "SoftMax" else np.log10(powers / total))
    close(first(after[2], 5, block), total)
    close(first(after[3], 5, block), top)


def test_softmax_of_an_nz_tensor_runs_along_its_rows(call):
    ub = image()
    x = first(ub[1], 16, 48).copy()
    ub[1, : x.size] = to_nz(x)
    powers, total, _ = exponentials(x)
    close(call("SoftMaxNZ", ub, 16, 48, 48)[0, : x.size], to_nz(powers / total))


@on_both
def test_two_steps_of_flash_softmax_make_the_whole(call, target):
    ub = image(np.float16)
    after = call("SoftmaxFlashV2", ub, 8, 64, 64, target=target)
    powers, total, top = exponentials(np.hstack([first(ub[1], 8, 64), first(ub[1, 2048:], 8, 64)]))
    close(first(after[0], 8, 64) * first(after[4], 8, 16)[:, :1], powers[:, :64])
    close(first(after[0, 2048:], 8, 64), powers[:, 64:])
    close(first(after[2].view(np.float32), 8, 8), total)
    close(first(after[3].view(np.float32), 8, 8), top)


@on_both
def test_the_forms_that_are_given_statistics(call, target):
    ub = image()
    ub[5:7] = np.repeat(image(low=1, high=3)[:2, :256], 8, axis=1)
    x, sums, maxima = first(ub[1], 4, 24), first(ub[5], 4, 8)[:, :1], first(ub[6], 4, 8)[:, :1]
    close(first(call("SimpleSoftMax", ub, 4, 24, 24, target=target)[0], 4, 24), np.exp(x - maxima) / sums)
    powers, total, top = exponentials(x, maxima)
    kept = sums * np.exp(maxima - top)
    after = call("SoftmaxFlash", ub, 4, 24, 24, target=target)
    close(first(after[0], 4, 24), powers / (total + kept))
    close(first(after[4], 4, 8), kept / (total + kept))


def test_narrow_statistics_take_one_element_for_each_row(call):
    ub = image()
    after, x = call("Narrow", ub, 8, 24, 24), first(ub[1], 8, 24)
    _, total, top = exponentials(x, ub[6, :8, None])
    close(after[2, :8], total[:, 0] + ub[5, :8] * np.exp(ub[6, :8] - top[:, 0]))
    close(after[7, :8], x.max(1))
    assert_array_equal(after[2:, 8:], ub[2:, 8:])


@on_both
def test_the_third_flash_form_shifts_each_part_by_its_mean(call, target):
    ub = image(np.float16)
    after = call("SoftmaxFlashV3", ub, 8, 512, 512, target=target)
    parts = first(ub[1], 8, 8, 64).astype(float)
    shifted = parts + 15 * (parts.mean(2, keepdims=True) - parts.mean((1, 2), keepdims=True))
    close(first(after[0], 8, 512), exponentials(shifted.reshape(8, 512))[0])
    close(first(after[5].view(np.float32), 8, 8), parts.mean((1, 2))[:, None])


@on_both
def test_the_gradient_of_softmax(call, target):
    ub = image()
    y, dy = first(ub[1], 3, 24)[:, :20], first(ub[2], 3, 24)[:, :20]
    dots = (y * dy).sum(1, keepdims=True)
    close(first(call("SoftmaxGrad", ub, 3, 24, 20, target=target)[0], 3, 24)[:, :20], (dy - dots) * y)
    close(first(call("SoftmaxGrad", ub, 3, 24, 20, 1, target=target)[0], 3, 8), dots)


def test_rows_with_a_given_maximum_are_replaced(call):
    ub = image()
    assert_array_equal(call("AdjustSoftMaxRes", ub, 3, 16, 16), ub)
    ub[1, 8] = 1
    after = call("AdjustSoftMaxRes", ub, 3, 16, 16)
    ub[0, 16:32], ub[2, 0] = 7, 1
    assert_array_equal(after, ub)


# ---- Normalisation ----


def normalised(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 0.25)


@on_both
@pytest.mark.parametrize("name", ["LayerNorm", "LayerNormRstd", "DeepNorm", "RmsNorm", "Normalize"])
def test_a_norm_over_padded_rows(call, target, name):
    ub = image()
    ub[5] = abs(ub[5])
    after = call(name, ub, 5, 40, 37, target=target)
    x, gamma, beta = first(ub[1], 5, 40)[:, :37], ub[2, :37], ub[3, :37]
    x = 3 * x + first(ub[6], 5, 40)[:, :37] if name == "DeepNorm" else x
    expected = {
        "RmsNorm": x / np.sqrt((x * x).mean(1, keepdims=True) + 0.25) * gamma,
        "Normalize": (x - ub[4, :5, None]) / np.sqrt(ub[5, :5, None] + 0.25) * gamma + beta,
    }
    close(first(after[0], 5, 40)[:, :37], expected.get(name, normalised(x, 1) * gamma + beta))
    if name not in expected:
        close(after[4, :5], x.mean(1))
        close(after[5, :5], (x.var(1) + 0.25) ** -0.5 if name == "LayerNormRstd" else x.var(1))


@on_both
def test_batch_and_group_norms_take_their_own_axes(call, target):
    ub = image()
    x = first(ub[1], 6, 16)
    close(
        first(call("BatchNorm", ub, 6, 16, target=target)[0], 6, 16),
        normalised(x, 0) * ub[2, :6, None] + ub[3, :6, None],
    )
    x = first(ub[1], 2, 3, 2, 16)[..., :15]
    after = call("GroupNorm", ub, 2, 6, 3, 5, 3, target=target)
    close(first(after[0], 2, 3, 2, 16)[..., :15], normalised(x, (2, 3)) * first(ub[2], 3, 2, 1) + first(ub[3], 3, 2, 1))
    close(first(after[5], 2, 3), x.var((2, 3)))


def test_the_gradient_of_layer_norm_matches_a_finite_difference(call):
    ub = image()
    x, dy, gamma = first(ub[1], 4, 16).astype(float), first(ub[3], 4, 16), ub[2, :16]
    ub[4, :4], ub[5, :4] = x.mean(1), x.var(1)
    after = call("LayerNormGrad", ub, 4, 16, 16, target="a3")
    slopes = [((normalised(x + h, 1) - normalised(x - h, 1)) * gamma * dy).sum(1) / 2e-5 for h in np.eye(16) * 1e-5]
    close(first(after[0], 4, 16), np.transpose(slopes))
    close(after[7, :16], (normalised(x, 1) * dy).sum(0))
    close(after[7, 512:528], dy.sum(0))


@on_both
def test_welford_gives_the_moments_of_all_steps(call, target):
    ub = image()
    ub[2:4] = 0
    close(call("Welford", ub, 5, 24, target=target)[4:6, 0], [ub[1, :120].mean(), ub[1, :120].var()])


# ---- Reductions and orders ----


@pytest.mark.parametrize(("target", "pitch"), [("a3", 72), ("a5", 70)])
@pytest.mark.parametrize("kind", ["Sum", "Mean", "Prod", "Max", "Min", "Any"])
def test_a_reduction_takes_padded_rows_on_a3_and_dense_ones_on_a5(call, target, pitch, kind):
    ub = (image() > 1.9).astype(np.float32) if kind == "Any" else image(low=0.5, high=1.5)
    x = first(ub[1], 5, pitch)[:, :70]
    for axis in (0, 1):
        expected = getattr(np, kind.lower())(x, axis)
        close(call(f"Reduce{kind}", ub, 5, 70, axis, target=target)[0, : len(expected)], expected)


def test_sums_of_halves_are_rounded_pair_by_pair(call):
    ub = image(np.float16)
    terms = padded(first(ub[1], 3, 208)[:, :200], 1, 256)
    while terms.shape[1] > 1:
        terms = terms[:, ::2] + terms[:, 1::2]
    assert_array_equal(call("Sum", ub, 3, 208, 200, target="a3")[0, :3], terms[:, 0])


def test_means_and_running_sums(call):
    ub = image()
    x = first(ub[1], 4, 80)
    close(call("Mean", ub, 4, 80, 77)[0, :4], x[:, :77].mean(1))
    for axis in (0, 1):
        after = call("CumSum", ub, 4, 80, axis)
        assert_array_equal(first(after[0], 4, 80), x.cumsum(axis))
        assert_array_equal(after[2, :80], x.cumsum(axis)[-1])


@pytest.mark.parametrize(("target", "largest"), [("a3", 0), ("a5", 1)])
def test_top_k_is_stable_and_ignores_padding(call, target, largest):
    ub = np.round(image() * 4)
    after, x = call("TopK", ub, 3, 64, 50, 5, largest, target=target), first(ub[1], 3, 64)[:, :50]
    order = np.argsort(-x if largest else x, kind="stable")[:, :5]
    assert_array_equal(first(after[2].view(np.int32), 3, 8)[:, :5], order)
    assert_array_equal(first(after[0], 3, 8)[:, :5], np.take_along_axis(x, order, 1))


def test_sort_tells_long_integers_apart(call):
    ub = image()
    keys = ub[1].view(np.int64)
    keys[:50] = np.random.default_rng(1).integers(0, 9, 50) + np.resize([2**62, -(2**62)], 50)
    after, order = call("Sort", ub, 50), np.argsort(-keys[:50], kind="stable")
    assert_array_equal(after[2].view(np.uint32)[:50], order)
    assert_array_equal(after[0].view(np.int64)[:50], keys[order])


# ---- Quantisation ----


@on_both
def test_the_older_quantisation_rounds_each_step_to_half_and_saturates(call, target):
    ub = image(np.float16, -15, 15)
    expected = np.clip(np.rint(first(ub[1], 3, 32) * ub[2, :32] + ub[3, :32]), -128, 127)
    assert_array_equal(first(call("AscendQuant", ub, 3, 32, target=target)[0].view(np.int8), 3, 32), expected)


@pytest.mark.parametrize("axis", [0, 1])
def test_antiquantisation_groups_along_k(call, axis):
    ub = image(np.float16)
    shape = (4, 2) if axis else (2, 64)
    scale, offset = (np.repeat(first(part, *shape), 32 if axis else 2, axis) for part in ub[2:4])
    after = call("AscendAntiQuant", ub, 4, 64, axis, target="a3")
    assert_array_equal(first(after[0], 4, 64), (first(ub[1].view(np.int8), 4, 64) + offset) * scale)


def test_scales_by_group_by_channel_and_by_token(call):
    ub = image(low=-9, high=9)
    scale, offset = (np.repeat(first(part, 3, 2), 32, 1) for part in ub[2:4])
    after = call("Quantize", ub, 3, 64, 32)
    assert_array_equal(first(after[0].view(np.int8), 3, 64), np.floor(first(ub[1], 3, 64) * scale + offset))
    sums = first(ub[1].view(np.int32), 3, 16)
    close(first(call("AscendDequant", ub, 3, 16, 13, target="a3")[0], 3, 16)[:, :13], sums[:, :13] * ub[2, :13])
    close(first(call("Dequantize", ub, 3, 16)[0], 3, 16), sums * ub[2, :3, None])


# ---- Masks and shapes ----


@on_both
def test_masks_of_bytes_and_of_bits(call, target):
    ub = image()
    mask = ub[2].view(np.uint8)
    mask &= 0x41
    x = first(ub[1], 3, 16)
    close(first(call("Select", ub, 3, 16, 32, target=target)[0], 3, 16), np.where(first(mask, 3, 32)[:, :16], 7, x))
    close(
        first(call("DropOut", ub, 3, 16, 2, 4, target=target)[0], 48),
        np.unpackbits(mask[:6], bitorder="little") * x.ravel() * 4,
    )


@on_both
def test_broadcasts_and_padding(call, target):
    ub = image()

    def result(name, shape, *numbers):
        return first(call(name, ub, *numbers, target=target)[0], *shape)

    close(result("Broadcast", (5, 13), 5, 13, 5, 1, 1), ub[1, :5, None])
    close(result("Broadcast", (5, 16), 5, 16, 1, 16, 0), ub[1, :16])
    close(result("Pad", (8, 16), 8, 13, 13, 1, 2), np.pad(first(ub[1], 8, 13), [(0, 0), (1, 2)], constant_values=7))
    close(result("Pad", (3, 16), 3, 16, 13, 0, 3), np.where(np.arange(16) < 13, first(ub[1], 3, 16), 7))
    close(result("UnPad", (3, 13), 3, 16, 3), first(ub[1], 3, 16)[:, :13])


def test_a5_broadcasts_along_any_axes(call):
    ub = image()
    close(first(call("BroadcastAny", ub, 3, 4, 5, 3, 1, 5)[0], 3, 4, 5), first(ub[1], 3, 1, 5))


@pytest.mark.parametrize("kind", range(1, 7))
def test_heads_are_swapped_split_and_joined(call, kind):
    ub = image()
    apart = first(ub[2], 2, 2, 16, 32)
    swapped = apart.swapaxes(1, 2)
    joined = swapped.reshape(2, 16, 64)
    ub[1] = to_nz(joined if kind in (3, 4) else apart)
    expected = [swapped, to_nz(swapped), to_nz(apart), apart, joined, to_nz(joined)][kind - 1]
    assert_array_equal(call("Transpose", ub, *apart.shape, kind, target="a3")[0], expected.ravel())


@pytest.mark.parametrize(("kind", "axes"), [(7, (1, 0)), (13, (0, 2, 1)), (14, (1, 0, 2)), (15, (2, 1, 0))])
def test_axes_are_exchanged(call, kind, axes):
    ub = image()
    x = first(ub[1], *(16, 32) if kind == 7 else (3, 4, 5))
    assert_array_equal(call("Transpose", ub, *(*x.shape, 0, 0)[:4], kind)[0, : x.size], x.transpose(axes).ravel())


def test_channels_are_tiled_with_zeros_and_taken_back(call):
    ub = image(np.float16)
    tiles = padded(first(ub[1], 2, 19, 2, 16)[..., :3], 1).reshape(2, 2, 16, 2, 3)
    fractals = padded(tiles, 0).transpose(3, 1, 4, 0, 2).ravel()
    assert_array_equal(call("TransData", ub, 2, 19, 2, 3)[0, : fractals.size], fractals)
    plain = first(ub[1], 2, 2, 2, 16, 16).transpose(0, 2, 4, 1, 3).reshape(2, 32, 2, 16)[:, :19]
    assert_array_equal(first(call("TransData", ub, 2, 19, 2, 16, 1)[0], *plain.shape), plain)
