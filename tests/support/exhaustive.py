"""`pytest --exhaustive` runs the tests that download too much for CI, and only those."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.programs import succeeds

# What these tests run, and its name on conda-forge.
PROGRAMS = {
    "conda": "conda>=26",
    "micromamba": "micromamba",
    **{f"python{version}": f"python={version}" for version in ("3.7", "3.8", "3.10", "3.12")},
}


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="run only the exhaustive tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: runs only with --exhaustive")


def pytest_collection_modifyitems(config, items):
    wanted = config.getoption("exhaustive")
    chosen, others = [], []
    for item in items:
        (chosen if bool(item.get_closest_marker("exhaustive")) == wanted else others).append(item)
    items[:] = chosen
    config.hook.pytest_deselected(items=others)


@pytest.fixture(scope="session", autouse=True)
def _programs_for_exhaustive_tests(request, real_home):
    """Install the missing ones, so that the one command runs every test and skips none."""
    with pytest.MonkeyPatch.context() as patch:
        for name, spec in PROGRAMS.items() if request.config.getoption("exhaustive") else ():
            folder = Path(real_home, "programs", name)
            patch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{folder / 'bin'}")
            if not shutil.which(name):
                command = [sys.executable, "-m", "tools.conda_programs", folder, spec]
                environ = {**os.environ, "ENVSOLVE_HOME": real_home}
                succeeds(*command, env=environ, cwd=request.config.rootpath)
        yield
