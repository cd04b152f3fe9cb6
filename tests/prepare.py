"""`python -m tests.prepare` does ahead of the tests what they would otherwise do at their start, or many times over.

It builds the emulator and the oracle. For packages that were installed without bytecode, it also compiles the modules
that are imported in a sandbox, where bytecode cannot be written, or by every worker at once.
"""

import compileall
import importlib
import re
import sys

IN_A_SANDBOX = "cmake ml_dtypes numpy torch torch._dynamo torch.fx.experimental.symbolic_shapes"
IN_EVERY_WORKER = "pytest xdist.remote hypothesis.strategies orchestrator.graph"


def main():
    sys.dont_write_bytecode = False
    from npuemu.cuda.kit import Kit
    from npuemu.libraries import runtime_parts
    from tests.conftest import CACHE, COMPILERS, open_toolchain
    from tests.orchestrator.warm_start import LOADED

    for name in (*IN_A_SANDBOX.split(), *IN_EVERY_WORKER.split(), *LOADED):
        importlib.import_module(name)
    compileall.compile_dir(sys.modules["numpy"].__path__[0], rx=re.compile("/(tests|f2py|distutils)/"), quiet=2)
    for compiler in COMPILERS:
        toolchain = open_toolchain(CACHE, compiler)
        toolchain.add_parts(runtime_parts())
        for part in ("", "blas"):
            Kit(toolchain).runtime(part)


if __name__ == "__main__":
    main()
