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
    """Install them, so that no test skips. Those on PATH may be pyenv's shims, which do not run."""
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("exhaustive"):
            (links := Path(real_home, "programs", "bin")).mkdir(parents=True, exist_ok=True)
            for name, spec in PROGRAMS.items():
                if not (links / name).exists():
                    folder = links.with_name(name)
                    shutil.rmtree(folder, ignore_errors=True)  # left by an interrupted run
                    command = [sys.executable, "-m", "tools.conda_programs", folder, spec]
                    environ = {**os.environ, "ENVSOLVE_HOME": real_home}
                    succeeds(*command, env=environ, cwd=request.config.rootpath)
                    (links / name).symlink_to(folder / "bin" / name)
            patch.setenv("PATH", str(links), prepend=os.pathsep)
        yield
