import numpy as np
import pytest

from orchestrator.translation.unit.code import Code
from orchestrator.translation.unit.sample import Sample
from orchestrator.translation.unit.streaming import advice_for
from workers.translate.file import File
from workers.translate.program import Program

ROWS = 64
HEAD = """__global__ void kernel(const float* x, const float* row_value, const int* index, float* y, int width) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.x;
"""
SUM = """const float* own = x + row * width; float sum = 0;
    for (int at = threadIdx.x; at < width; at += blockDim.x) sum += own[at];
    y[row * width + threadIdx.x] = sum;"""
GATHER = "const int from = index[i / width], at = i % width; y[i] = x[from * width + at];"


def advice(body, width):
    program = Program({"k.cu": File.of("k.cu", HEAD + body + "\n}\n")}, ("k.cu",))
    sizes = {"x": ROWS * width, "y": ROWS * width, "row_value": ROWS, "index": ROWS}
    before = {name: np.zeros(size, np.float32) for name, size in sizes.items()}
    seen = Sample({"width": width}, {}, before, {"y": before["y"]})
    return advice_for(Code(program, "kernel"), program.kernels[0], seen)


@pytest.mark.parametrize(
    ("body", "width", "expected"),
    [
        ("y[i] = tanhf(x[i]) * 2;", 512, "faster as SIMD: it streams contiguous data"),
        ("store4(y + i * 4, load4(x + i * 4));", 512, "faster as SIMD: it streams contiguous data"),
        (SUM, 512, "faster as SIMD: it streams contiguous rows of 512"),
        (SUM, 32, "suits SIMT: it works in groups of 32"),
        ("y[i] = x[i] * row_value[i / width];", 32, "suits SIMT: it works in groups of 32"),
        (GATHER, 512, "faster as SIMD: it moves whole rows"),
        ("const float* at = x + index[i / width] * width + i % width; y[i] = *at;", 512, "it moves whole rows"),
        (GATHER, 8, "suits SIMT: it gathers short rows"),
        ("y[i] = x[index[i]];", 512, "suits SIMT: it reads single elements"),
        ("y[index[i]] = x[i];", 512, "suits SIMT: it scatters"),
        ("atomicAdd(y, x[i]);", 512, "suits SIMT: it uses atomics"),
        ("float v = x[i]; while (v > 1) v /= 3; y[i] = v;", 512, "suits SIMT: its threads branch"),
        ("y[i] = x[i]; // atomicAdd(y, 1)", 512, "faster as SIMD"),
    ],
)
def test_the_advice_follows_how_memory_is_reached(body, width, expected):
    assert expected in advice(body, width)


def test_a_transpose_gets_no_advice():
    assert advice("y[threadIdx.x * width + row] = x[row * width + threadIdx.x];", 512) is None
