import pytest

from tests.templates.attention import Bench


@pytest.fixture
def bench(tmp_path, cache, toolchain):
    return Bench(tmp_path, cache, str(toolchain.compiler.path))
