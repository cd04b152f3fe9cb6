"""The oracle's headers, precompiled header and runtime. Each is built once, and cached by content."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from npuemu.compiler import was_killed
from npuemu.libraries import digest
from npuemu.toolchain import UNUSED_DAYS, Toolchain
from portio.atomic import locked, write_atomically
from portio.errors import KILLED, Unavailable
from portio.process import run_child

PACKAGE = Path(__file__).parent
# Signed overflow wraps and types may alias, since kernels that work on a GPU rely on both.
FLAGS = (
    *("-std=c++17", "-O2", "-pthread", "-fwrapv", "-fno-strict-aliasing", "-fsigned-char", "-ffp-contract=off"),
    *("-fno-math-errno", "-fno-optimize-sibling-calls"),
)
# Headers of CUDA's that bring nothing beyond one of ours.
_ALIASES = {
    "cuda_runtime.h": """builtin_types.h cuda.h cuda_device_runtime_api.h cuda_profiler_api.h cuda_runtime_api.h
        device_atomic_functions.h device_functions.h device_launch_parameters.h device_types.h driver_types.h
        host_defines.h library_types.h math_functions.h sm_20_atomic_functions.h sm_30_intrinsics.h
        sm_60_atomic_functions.h sm_61_intrinsics.h vector_functions.h vector_types.h""",
    "cooperative_groups.h": "cooperative_groups/reduce.h cooperative_groups/scan.h",
    "cub/cub.cuh": """cub/block/block_reduce.cuh cub/block/block_scan.cuh cub/warp/warp_reduce.cuh
        cub/warp/warp_scan.cuh cub/util_type.cuh cub/thread/thread_operators.cuh cub/version.cuh""",
    "cublas_v2.h": "cublas_api.h",
    "cuda_pipeline.h": "cuda_pipeline_primitives.h",
    "nvToolsExt.h": "nvtx3/nvToolsExt.h",
}


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:24]


class Kit:
    def __init__(self, toolchain: Toolchain) -> None:
        self.compiler = toolchain.compiler
        self.home = toolchain.home.parent.parent / "oracle"
        headers = [file for file in (PACKAGE / "include").rglob("*") if file.is_file()]
        self.include = self._once(f"include-{digest(_ALIASES, files=headers)}", self._copy_headers)

    def _once(self, name: str, build: Callable[[Path], None]) -> Path:
        folder = self.home / name
        try:
            with locked(self.home / f"{name}.lock"):
                if not folder.exists():
                    with tempfile.TemporaryDirectory(dir=self.home) as scratch:
                        draft = Path(scratch, name)
                        draft.mkdir()
                        build(draft)
                        draft.replace(folder)
                    self._evict()
                os.utime(folder)
        except OSError as error:
            reason = f"the build cache {self.home.parent} cannot be written: {error.strerror}"
            raise Unavailable("oracle", f"{reason}. Set PORT_CACHE to another folder") from error
        return folder

    def _evict(self) -> None:
        for entry in self.home.iterdir():
            with suppress(OSError):
                if entry.suffix != ".lock" and time.time() - entry.stat().st_mtime > UNUSED_DAYS * 86400:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def _compile(self, *arguments: str | Path) -> str:
        done = run_child(
            [
                self.compiler.path,
                "-fno-caret-diagnostics" if self.compiler.is_clang else "-fno-diagnostics-show-caret",
                *arguments,
            ],
            seconds=600,
        )
        if was_killed(done):
            raise Unavailable("oracle", f"{self.compiler} {KILLED}, while it built the oracle")
        if done.status != 0:
            raise Unavailable("oracle", f"{self.compiler} could not build the oracle:\n{done.output[:4000]}")
        return done.output

    @staticmethod
    def _copy_headers(folder: Path) -> None:
        shutil.copytree(PACKAGE / "include", folder, dirs_exist_ok=True)
        for ours, names in _ALIASES.items():
            for name in names.split():
                write_atomically(folder / name, f"#include <{ours}>\n")

    def runtime(self, part: str = "") -> Path:
        """One object, from one translation unit: most of the time would go to reading the same headers again."""
        sources = sorted((PACKAGE / "runtime" / part).glob("*.cpp"))

        def build(folder: Path) -> None:
            (folder / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources), "utf-8")
            options = (
                *FLAGS,
                "-fPIC",
                "-fno-semantic-interposition",
                "-Wall",
                "-Wextra",
                f"-I{self.include}",
                *["-O3"] * bool(part),
            )
            said = self._compile(*options, f"-I{PACKAGE}/runtime", "-c", folder / "all.cpp", "-o", folder / "runtime.o")
            (folder / "warnings").write_text(said, "utf-8")

        files = [*sources, *(PACKAGE / "runtime").glob("*.h")]
        return self._once(f"runtime-{digest(self.compiler, FLAGS, self.include, files=files)}", build) / "runtime.o"

    def precompiled(self, prelude: str, flags: Sequence[str]) -> Path:
        """`prelude` is preprocessed, so the header defines no macro that could expand in the source a second time."""
        # Clang would look for the header where it was drafted, unless its text is embedded.
        embed = ("-Xclang", "-fmodules-embed-all-files") if self.compiler.is_clang else ()

        def build(folder: Path) -> None:
            write_atomically(folder / "prelude.h", prelude)
            self._compile(*flags, *embed, "-x", "c++-header", folder / "prelude.h", "-o", folder / "prelude.h.gch")

        return self._once(f"prelude-{key_of(self.compiler, flags, prelude)}", build) / "prelude.h"
