"""Builds a CUDA program once, and runs it on the oracle."""

from functools import cache
from pathlib import Path

import pytest

from kb.platform import find_platform
from npuemu.cuda.oracle import Original, build_original, run_original

HERE = Path(__file__).parent


class Oracle:
    def __init__(self, toolchain, folder):
        self.toolchain, self.folder = toolchain, folder
        self.build = cache(self._build)

    def _build(self, source, strict, others):
        original = Original(source.parent, (source, *others))
        folder = self.folder / str(self.build.cache_info().misses)
        return build_original(original, self.toolchain, folder, contracted=strict, exact=strict), original

    def __call__(self, source, *arguments, strict=False, others=(), seconds=60, **options):
        """A `strict` build is both contracted and exact."""
        built, where = self.build(HERE / source, strict, others), {"folder": self.folder, "cwd": self.folder}
        platform = find_platform("a5")
        return run_original(*built, self.toolchain, platform, arguments=arguments, seconds=seconds, **where, **options)


@pytest.fixture(scope="session")
def oracle(each_toolchain, tmp_path_factory):
    return Oracle(each_toolchain, tmp_path_factory.mktemp("oracle"))
