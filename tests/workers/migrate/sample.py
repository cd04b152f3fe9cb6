"""Small A3 operators, and what the rewrites make of them."""

from kb.platform import find_platform
from tests.gates.device_source import bundle_of
from workers.migrate.choices import Choices
from workers.migrate.porting import is_support, port_operator

HEAD = """\
#include "kernel_operator.h"
using namespace AscendC;
constexpr uint32_t M = 32, K = 64;
__global__ __aicore__ void kernel(GM_ADDR x, uint32_t n) {
    GlobalTensor<half> gm;
    LocalTensor<half> ub(TPosition::VECIN, 0, n), l1(TPosition::A1, 0, n);
    LocalTensor<half> a(TPosition::A2, 0, n), b(TPosition::B2, 0, n);
    LocalTensor<float> c(TPosition::CO1, 0, n), bias(TPosition::C2, 0, n), staged(TPosition::C1, 0, n);
"""


def kernel(body):
    return f"{HEAD}{body}}}\n"


def port(folder, files, **choices):
    """The files that change, without our own headers, and the whole answer."""
    ported = port_operator(
        bundle_of(folder, files, "a3"), bundle_of(folder, files), find_platform("a5"), Choices(**choices)
    )
    return {name: content for name, content in ported.files.items() if not is_support(name)}, ported


def applied(files, ported):
    return files | ported.files
