"""Fixtures for every test: an isolated PORT_HOME, one shared toolchain, and no skipping."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from npuemu.toolchain import open_toolchain

# Kept between test runs, and keyed by content, so that the emulator is built once.
CACHE = Path(os.environ.get("PORT_TEST_CACHE") or Path(__file__).parent.parent / ".pytest_cache" / "port").absolute()
# The first serves every test. Any others get the tests that depend on the compiler.
COMPILERS = os.environ.get("PORT_TEST_COMPILERS", "g++").split()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PORT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PORT_HOME", str(tmp_path / "port-home"))
    monkeypatch.setenv("PORT_CACHE", str(CACHE))
    monkeypatch.setenv("PORT_CXX", COMPILERS[0])
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "port-config"))


@pytest.fixture(scope="session")
def cache():
    return CACHE


@pytest.fixture(scope="session")
def toolchain():
    return open_toolchain(CACHE, COMPILERS[0])


@pytest.fixture(scope="session", params=COMPILERS)
def each_toolchain(request):
    return open_toolchain(CACHE, request.param)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = "a skipped test checks nothing, so it fails"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = "a skipped module checks nothing, so it fails"
    return report
