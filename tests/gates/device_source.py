"""Small operators for the gates on device code. `HERE` marks the line of each error, and `WARN` of each warning."""

from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.tree import SourceTree

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
%s
extern "C" __global__ __aicore__ void kernel(GM_ADDR x, uint32_t n) {
    GlobalTensor<half> gm;
    LocalTensor<half> ub(TPosition::VECIN, 0, n), l1(TPosition::A1, 0, n);
    LocalTensor<half> a(TPosition::A2, 0, n), b(TPosition::B2, 0, n);
    LocalTensor<float> c(TPosition::CO1, 0, n);
    %s
}
"""


def kernel(body, before=""):
    return {"op.asc": KERNEL % (before, body)}


def bundle_of(folder, files, target="a5", defines=None):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
    tree = SourceTree(folder)
    (found,) = find_operators(tree)
    return make_bundle(tree, found, find_platform(target), defines or {})


def marked(files, mark):
    lines = ((name, number, line) for name in sorted(files) for number, line in enumerate(files[name].split("\n"), 1))
    return [(name, number) for name, number, line in lines if mark in line]
