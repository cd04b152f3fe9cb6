"""The cube against NumPy. Each test lays out L1 itself, and lists the calls for cube.asc to make."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.xdist_group("cube")
both_targets = pytest.mark.parametrize("target", ["a5", "a3"])

RUN, GLOBAL_RUN, GRID, SQUARES, WINDOWS, SCALED, SPARSE, FILL, BIAS, MMAD, HF32, CONTROL, OUT, COPY_OUT = range(1, 15)
L1, L0A, L0B = 1, 2, 4
NZ, ND, DN = range(3)
TYPES = {
    "half": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "float": np.float32,
    "int8": np.int8,
    "uint8": np.uint8,
    "int32": np.int32,
    "int4": ml_dtypes.int4,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "hif8": np.uint8,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
SCALING = ["DEQF16", "QF322B8", "REQ8", "QF322FP8", "QF322HIF8", "HYBRID", "QS322BF16", "QF322F16", "QF322BF16", "F32"]
MODES = ["NoQuant", "F322F16", "F322BF16", *(prefix + name for name in SCALING for prefix in ("", "V"))]
HIF8_OF_WHOLE = np.array([0x00, 0x08, 0x10, 0x14, 0x94, 0x90, 0x88], np.uint8)  # 0 to 3, then -3 to -1.


def line(kind):
    return 64 if kind in ("int4", "e2m1") else 32 // np.dtype(TYPES[kind]).itemsize


def up(value, step):
    return -(-value // step)


def draw(*shape, seed=0, most=3):
    return np.random.default_rng([seed, *shape]).integers(-most, most + 1, shape)


def encode(values, kind):
    if kind == "hif8":
        return HIF8_OF_WHOLE[values].ravel()
    raw = np.ascontiguousarray(values.astype(TYPES[kind])).view(np.uint8).ravel()
    return raw[::2] & 15 | raw[1::2] << 4 if line(kind) == 64 else raw


def fractals(matrix, width, height=16):
    """Indexed by the fractal's row and column, then the element's."""
    padded = np.pad(matrix, [(0, -matrix.shape[0] % height), (0, -matrix.shape[1] % width)])
    return padded.reshape(-1, 16, padded.shape[1] // width, width).swapaxes(1, 2)


def nz(matrix, width, height=16):
    return fractals(matrix, width, height).swapaxes(0, 1)


class Script:
    def __init__(self, kernels, target, kind="half"):
        self.kernels, self.target, self.kind = kernels, target, kind
        self.image, self.calls = np.zeros(0, np.uint8), []

    def place(self, raw):
        address, raw = self.image.size, np.ascontiguousarray(raw).view(np.uint8).ravel()
        self.image = np.concatenate([self.image, raw, np.zeros(-raw.size % 512, np.uint8)])
        return address

    def put(self, values):
        return self.place(encode(values, self.kind))

    def call(self, step, *numbers, kind=None):
        self.calls.append([step, list(TYPES).index(kind or self.kind), *map(int, numbers)])

    def load(self, where, matrix):
        """The lines of `matrix` run along k."""
        arrange = fractals if (self.target, where) == ("a3", L0A) else nz
        self.load_as_is(where, arrange(matrix, line(self.kind)))

    def load_as_is(self, where, values):
        address, count = self.put(values), up(values.size, 16 * line(self.kind))
        if self.target == "a5":
            self.call(GRID, where, 0, L1, address, 0, 0, count, 1, count, count, False)
        else:
            self.call(RUN, where, 0, L1, address, 0, count, 1, 0, False, 0)

    def mmad(self, m, n, k, fresh=True, pad_k=False, bias=False, special=False, gemv=False):
        self.call(MMAD, m, n, k, fresh, pad_k, bias, special, gemv)

    def multiply(self, a, b, **options):
        self.load(L0A, a)
        self.load(L0B, b.T)
        self.mmad(a.shape[0], b.shape[1], a.shape[1], **options)
        return a @ b

    def store(self, m, n, pitch, kind, layout=ND, mode="NoQuant", step=OUT, **more):
        factor, src_pitch = more.get("factor", 0), more.get("src_pitch", up(m, 16) * 16)
        self.call(
            *(step, self.kind.startswith("int"), layout, m, n, src_pitch, pitch, MODES.index(mode)),
            *(more.get("relu", 0), more.get("split", 0), factor & 0xFFFFFFFF, factor >> 32, more.get("table", 0)),
            *(*more.get("batch", (1, 0, 0)), more.get("in_l1", 0)),
            kind=kind,
        )

    def run(self, shape, kind):
        script = np.zeros((len(self.calls) + 1, 32), np.int64)
        for row, call in zip(script, self.calls, strict=False):
            row[: len(call)] = call
        arrays = {"script": script.astype(np.int32), "image": self.image, "out": np.zeros(shape, TYPES[kind])}
        return self.kernels("api/cube.asc", self.image.size, target=self.target, **arrays)["out"]

    def result(self, m, n):
        kind = "int32" if self.kind.startswith("int") else "float"
        self.store(m, n, n, kind)
        return self.run((m, n), kind)


def same(actual, expected):
    np.testing.assert_array_equal(actual.astype(np.float64), np.asarray(expected).astype(np.float64))


def cases(a5, a3):
    return pytest.mark.parametrize(
        ("target", "kind"), [*(("a5", kind) for kind in a5.split()), *(("a3", kind) for kind in a3.split())]
    )


@cases("half bf16 float int8 e4m3 e5m2 hif8", "half bf16 float int8 int4")
@settings(max_examples=4)
@given(m=st.integers(2, 50), n=st.integers(1, 50), pairs=st.integers(1, 70))
def test_a_product_of_any_shape(kernels, target, kind, m, n, pairs):
    script = Script(kernels, target, kind)
    expected = script.multiply(draw(m, 2 * pairs), draw(2 * pairs, n, seed=1))
    same(script.result(m, n), expected)


def test_integer_sums_stay_exact_past_a_floats_mantissa(kernels):
    script = Script(kernels, "a5", "int8")
    expected = script.multiply(124 + draw(16, 4001), 124 + draw(4001, 16))
    assert expected.min() > 2**25
    same(script.result(16, 16), expected)


def test_a3s_layout_of_l0a_gives_other_numbers_on_a5(kernels):
    a, b, results = draw(32, 32), draw(32, 16), {}
    for target in ("a3", "a5"):
        script = Script(kernels, target)
        script.call(RUN, L0A, 0, L1, script.put(fractals(a, 16)), 0, 4, 1, 0, False, 0)
        script.load(L0B, b.T)
        script.mmad(32, 16, 32)
        results[target] = script.result(32, 16)
    same(results["a3"], a @ b)
    same(results["a5"], np.block([[a[:16, :16], a[16:, :16]], [a[:16, 16:], a[16:, 16:]]]) @ b)


@cases("half int8", "half int8")
def test_a_bias_starts_a_sum_that_later_products_add_to(kernels, target, kind):
    script, bias = Script(kernels, target, kind), draw(64, most=100)
    script.call(BIAS, L1, script.place(bias.astype(np.int32 if kind == "int8" else np.float32)))
    first = script.multiply(draw(20, 40), draw(40, 50), fresh=False, bias=True)
    second = script.multiply(draw(20, 33), draw(33, 50), fresh=False)
    same(script.result(20, 50), bias[:50] + first + second)


@both_targets
def test_gemv_reads_one_contiguous_row(kernels, target):
    script, a, b = Script(kernels, target), draw(1, 300), draw(300, 40)
    script.load_as_is(L0A, a)
    script.load(L0B, b.T)
    script.mmad(1, 40, 300, gemv=True)
    same(script.result(1, 40), a @ b)


def test_without_gemv_one_row_is_in_fractals(kernels):
    script = Script(kernels, "a5")
    expected = script.multiply(draw(1, 70), draw(70, 20))
    same(script.result(1, 20), expected)


def test_k_direction_align_skips_a_fractal_in_each_row(kernels):
    script, a, b = Script(kernels, "a3", "float"), draw(32, 36), draw(36, 16)
    script.load(L0A, np.pad(a, [(0, 0), (0, 12)], constant_values=9))
    script.load(L0B, b.T)
    script.mmad(32, 16, 36, pad_k=True)
    same(script.result(32, 16), a @ b)


@pytest.mark.parametrize(("target", "bits"), [("a5", 10), ("a3", 11)])
@pytest.mark.parametrize(("to_zero", "steps"), [(False, [0, 0, 1, 2]), (True, [0, 0, 1, 1])])
def test_hf32_rounds_the_operands(kernels, target, bits, to_zero, steps):
    script = Script(kernels, target, "float")
    script.call(HF32, to_zero)
    script.multiply(1 + np.array([[0.25], [0.5], [0.75], [1.5]]) / 2**bits, np.ones((1, 1)))
    same(script.result(4, 1).ravel(), 1 + np.array(steps) / 2**bits)


@pytest.mark.parametrize("keep", [False, True])
def test_ctrl_says_whether_a_sum_saturates(kernels, keep):
    script, largest = Script(kernels, "a5", "float"), np.finfo(np.float32).max
    if keep:
        script.call(CONTROL)
    script.multiply(np.array([[3e38], [-3e38], [np.nan]]), np.full((1, 1), 2))
    same(script.result(3, 1).ravel(), [np.inf, -np.inf, np.nan] if keep else [largest, -largest, 0])


@pytest.mark.parametrize("kind", ["e4m3", "e2m1"])
def test_mx_scales_apply_to_each_32_along_k(kernels, kind):
    script, scaled = Script(kernels, "a5", kind), []
    for where, lines in ((L0A, 32), (L0B, 48)):
        values, exponents = draw(lines, 128), draw(lines + 16, 6, most=2)
        scales = script.place(fractals(exponents + 127, 2).astype(np.uint8))
        grid = (0, 0, lines // 16, 128 // line(kind), lines // 16, lines // 16, False)
        source = script.put(nz(values, line(kind)))
        script.call(SCALED, where, 0, L1, source, *grid, 1, 1, lines // 16, 2, 3, 2, L1, scales)
        scaled.append(values * 2.0 ** exponents[16:, 2:].repeat(32, 1))
    script.mmad(32, 48, 128, special=True)
    same(script.result(32, 48), scaled[0] @ scaled[1].T)


def test_sparse_weights_are_placed_by_their_indices(kernels):
    script, a, kept = Script(kernels, "a3", "int8"), draw(32, 128), draw(32, 64)
    choices, dense = draw(32, 64, most=1) + 1, np.zeros((32, 128), int)
    np.add.at(dense, (np.arange(32)[:, None], np.arange(64) // 2 * 4 + np.arange(64) % 2 + choices), kept)
    index = script.place((nz(choices, 32).reshape(-1, 4) @ [1, 4, 16, 64]).astype(np.uint8))
    script.load(L0A, a)
    script.call(SPARSE, L0B, 0, L1, script.put(nz(kept, 32)), L1, index, 4)
    script.mmad(32, 32, 128, special=True)
    same(script.result(32, 32), a @ dense.T)


@pytest.mark.parametrize("kind", ["half", "float", "int8", "e2m1"])
def test_a_grid_is_transposed_at_every_width(kernels, kind):
    script, width = Script(kernels, "a5", kind), line(kind)
    whole, b = draw(192, 192), draw(64, 16)
    ones = script.place(np.full(512, 127, np.uint8))
    grids = {
        L0A: (script.put(nz(whole, width)), 4, 64 // width, 4, 128 // width, 12, 8, True),
        L0B: (script.put(nz(b.T, width)), 0, 0, 1, 64 // width, 1, 1, False),
    }
    for where, grid in grids.items():
        script.call(SCALED if kind == "e2m1" else GRID, where, 0, L1, *grid, 0, 0, 8, 1, 1, 1, L1, ones)
    script.mmad(128, 16, 64)
    same(script.result(128, 16), whole[64:128, 64:].T @ b)


@cases("half float int8", "half float int8 int4")
def test_squares_are_transposed_into_l0b(kernels, target, kind):
    script, width = Script(kernels, target, kind), line(kind)
    side = max(width, 16)
    a, b = draw(16, side), draw(side, 3 * side)
    squares = [fractals(square, width) for square in np.split(np.hstack([b[:, :side], b]), 4, axis=1)]
    gaps = (0, 2) if kind == "float" else (side // 16 - 1, 0)
    script.call(SQUARES, L0B, 0, L1, script.put(np.stack(squares)), 1, 3, 1, *gaps)
    script.load(L0A, a)
    script.mmad(16, 3 * side, side)
    same(script.result(16, 3 * side), a @ b)


@pytest.mark.parametrize(("target", "taken"), [("a3", [1, 3]), ("a5", [2, 4])])
def test_on_a5_a_runs_start_is_scaled_by_its_stride(kernels, target, taken):
    script, blocks = Script(kernels, target), draw(6, 16, 16)
    script.call(RUN, L0A, 0, L1, script.put(blocks), 1, 2, 2, 0, True, 0)
    script.load(L0B, np.eye(16))
    script.mmad(32, 16, 16)
    same(script.result(32, 16), np.vstack(blocks[taken].swapaxes(1, 2)))


def test_a3_loads_from_global_memory(kernels):
    script, blocks = Script(kernels, "a3"), draw(4, 16, 16)
    script.put(blocks)
    script.call(GLOBAL_RUN, L0B, 0, L1, 0, 1, 1, 1, 0, False, 0)
    script.call(GLOBAL_RUN, L1, 8192, L1, 0, 3, 2, 3, 0, False, 1)
    script.call(RUN, L0A, 0, L1, 8192, 0, 2, 1, 0, False, 0)
    script.mmad(32, 16, 16)
    same(script.result(32, 16), np.vstack(blocks[[3, 0]]) @ blocks[1].T)


@both_targets
def test_fill_counts_blocks_in_l1_and_fractals_in_l0(kernels, target):
    script, a = Script(kernels, target), draw(48, 16)
    script.call(FILL, L1, 0, 3, 2, 1, 7)
    script.load(L0A, a)
    a[[0, 1, 3, 4, 6, 7]] = 7
    if target == "a3":
        script.call(FILL, L0A, 1024, 1, 1, 0, 5)
        a[32:] = 5
    script.load(L0B, np.eye(16))
    script.mmad(48, 16, 16)
    same(script.result(48, 16), a)


def unfold(image, taps, strides, dilations, pads, value):
    """`image` is one group of channels, as height by width by channel."""
    padded = np.pad(image, [pads[2:], pads[:2], (0, 0)], constant_values=value)
    spans = [(count - 1) * step + 1 for count, step in zip(taps, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, (0, 1))
    windows = windows[:: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    return windows.transpose(0, 1, 3, 4, 2).reshape(windows.shape[0] * windows.shape[1], -1)


def pairs(most):
    return st.tuples(st.integers(1, most), st.integers(1, most))


@cases("half int8", "half float")
@settings(max_examples=8)
@given(taps=pairs(3), strides=pairs(2), dilations=pairs(2), pads=st.tuples(*[st.integers(0, 2)] * 4), odd=st.booleans())
def test_windows_unfold_an_image(kernels, target, kind, taps, strides, dilations, pads, odd):
    script, width = Script(kernels, target, kind), line(kind)
    groups = [draw(7, 8, channels, seed=seed) for seed, channels in enumerate([width, width, 4][: 2 + odd])]
    a = np.hstack([unfold(group, taps, strides, dilations, pads, 2) for group in groups])[1:, width:]
    (m, k), b = a.shape, draw(a.shape[1], 16)
    source = script.put(np.concatenate([group.ravel() for group in groups]))
    shape = (7, 8, 2 * width + 4 * odd, 1, width, m, k, *taps, *strides, *dilations, *pads)
    script.call(WINDOWS, L0A, 0, L1, source, *shape, 2, False, 0, 1, 0, 0)
    script.load(L0B, b.T)
    script.mmad(m, 16, k, gemv=False)
    same(script.result(m, 16), a @ b)


PLAIN = (1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0)  # One tap and no padding, so that a feature map is a matrix in NZ.


@cases("half float int8", "half float")
@pytest.mark.parametrize("along_k", [False, True])
def test_repeated_windows_are_transposed_as_one_matrix(kernels, target, kind, along_k):
    script, width, whole = Script(kernels, target, kind), line(kind), draw(96, 96)
    part = whole[:32, np.r_[:32, 64:96]] if along_k else whole[np.r_[:32, 64:96], :32]
    k, m = part.shape
    repeat = (64 // (width if along_k else 16), 2, along_k, m // 16 * (target == "a5"))
    source = script.put(nz(whole, width))
    for where in (L0A, L0B):
        script.call(WINDOWS, where, 0, L1, source, 1, 96, 96, 0, 0, 32, 32, *PLAIN, where == L0A, *repeat)
    script.mmad(m, m, k)
    same(script.result(m, m), part.T @ part)


def test_windows_wrap_at_a3s_boundary(kernels):
    script, rows = Script(kernels, "a3"), draw(64, 16)
    script.put(rows)
    script.call(WINDOWS, L0A, 0, L1, 512, 1, 48, 16, 0, 0, 48, 16, *PLAIN, False, 0, 1, 0, 1024)
    script.load(L0B, np.eye(16))
    script.mmad(48, 16, 16)
    same(script.result(48, 16), rows[np.r_[16:32, :32]])


@both_targets
@pytest.mark.parametrize(("kind", "mode"), [("half", "F322F16"), ("bf16", "F322BF16"), ("float", "NoQuant")])
@pytest.mark.parametrize("relu", [False, True])
def test_results_are_rounded_into_rows(kernels, target, kind, mode, relu):
    script = Script(kernels, target)
    c = script.multiply(draw(21, 40, most=40), draw(40, 37, most=40))
    script.store(21, 37, 45, kind, mode=mode, relu=relu)
    expected = np.pad(np.maximum(c, 0) if relu else c, [(0, 0), (0, 8)]).astype(np.float32)
    same(script.run((21, 45), kind), expected.astype(TYPES[kind]))


@pytest.mark.parametrize(("target", "layout"), [("a5", ND), ("a5", DN), ("a3", ND)])
def test_a_batch_of_results(kernels, target, layout):
    script = Script(kernels, target)
    c = script.multiply(draw(32, 16), draw(16, 64))
    script.store(20, 19, 24, "float", layout, batch=(2, 64 if target == "a5" else 4, 24 * 24))
    expected = np.pad(np.stack([c[:20, :19], c[:20, 32:51]]), [(0, 0), (0, 4), (0, 5)])
    same(script.run((2, 24, 24), "float"), expected.swapaxes(1, 2) if layout == DN else expected)


@both_targets
@pytest.mark.parametrize("step", [OUT, COPY_OUT])
@pytest.mark.parametrize(
    ("kind", "mode", "width"),
    [("float", "NoQuant", 16), ("float", "NoQuant", 8), ("half", "F322F16", 16), ("int8", "QF322B8", 32)],
)
def test_fractals_are_kept_split_or_merged(kernels, target, step, kind, mode, width):
    script, n = Script(kernels, target), 40 if width == 8 else 48
    c = script.multiply(draw(16, 8), draw(8, n))
    pitch = 16 * width if (target, step) == ("a5", OUT) else 16 * width // line(kind)
    script.store(16, n, pitch, kind, NZ, mode, step, split=width == 8, factor=factor_of(1))
    same(script.run(16 * n, kind), np.concatenate([c[:, at : at + width].ravel() for at in range(0, n, width)]))


@both_targets
def test_a_result_in_l1_feeds_the_next_product(kernels, target):
    script = Script(kernels, target)
    c = script.multiply(draw(16, 32), draw(32, 32))
    script.store(16, 32, 256 if target == "a5" else 16, "half", NZ, "F322F16", in_l1=65536)
    for where in (L0A, L0B):
        script.call(RUN, where, 0, L1, 65536, 0, 2, 1, 0, False, 0)
    script.mmad(16, 16, 32)
    same(script.result(16, 16), c @ c.T)


def factor_of(scale, offset=0, signed=True):
    return int(np.float32(scale).view(np.uint32)) | (int(offset) & 0x1FF) << 37 | signed << 46


SHARED_MODES = [("int8", "half", "DEQF16"), ("half", "int8", "QF322B8"), ("int8", "uint8", "REQ8")]
A5_MODES = [
    ("half", "e4m3", "QF322FP8"),
    ("int8", "bf16", "QS322BF16"),
    ("half", "half", "QF322F16"),
    ("half", "bf16", "QF322BF16"),
    ("half", "float", "F32"),
]


@pytest.mark.parametrize("each_column", [False, True])
@pytest.mark.parametrize(
    ("target", "step", "source", "kind", "mode"),
    [
        *((target, step, *mode) for target in ("a5", "a3") for step in (OUT, COPY_OUT) for mode in SHARED_MODES),
        *(("a5", OUT, *mode) for mode in A5_MODES),
    ],
)
def test_quantisation(kernels, target, step, source, kind, mode, each_column):
    script = Script(kernels, target, source)
    c = script.multiply(draw(20, 32, most=9), draw(32, 32, most=9))
    scales = np.linspace(0.3, 2.1, 32, dtype=np.float32) if each_column else np.full(32, 1.37, np.float32)
    offsets = np.arange(32) - 20 if each_column else np.full(32, -20)
    factors = [factor_of(scale, offset, kind != "uint8") for scale, offset in zip(scales, offsets, strict=True)]
    table = script.place(np.array(factors, np.uint64)) if each_column else 0
    script.store(20, 32, 32, kind, ND, "V" * each_column + mode, step, factor=factors[0], table=table)
    expected = c.astype(np.float32) * (scales.view(np.uint32) & 0xFFFFE000).view(np.float32)
    if kind in ("int8", "uint8"):
        limits = np.iinfo(TYPES[kind])
        expected = np.clip(np.rint(np.clip(expected, -256, 255)) + offsets, limits.min, limits.max)
    same(script.run((20, 32), kind), (np.clip(expected, -448, 448) if kind == "e4m3" else expected).astype(TYPES[kind]))


def test_quantisation_to_hifloat8(kernels):
    script, values = Script(kernels, "a5"), draw(16, 16)
    script.multiply(2 * values, np.eye(16))
    script.store(16, 16, 16, "hif8", mode="QF322HIF8", factor=factor_of(0.5))
    same(script.run((16, 16), "hif8"), HIF8_OF_WHOLE[values])


@pytest.mark.parametrize("halving", [0, 1, 2])
def test_a_result_goes_to_one_vector_core_or_is_shared(kernels, halving):
    matrix = draw(32, 32)
    square = matrix @ matrix
    out = kernels("api/cube_to_ub.asc", halving, matrix=matrix.astype(np.float16), out=np.zeros(1024, np.float32))
    same(out["out"], np.ravel(np.hsplit(square, 2) if halving == 2 else square))
