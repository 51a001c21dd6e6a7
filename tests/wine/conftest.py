"""envsolve.exe under Wine, for a user whose name has a space and a letter outside cp1252."""

import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from envsolve.install import trees
from tests.conftest import Result
from tests.support import archives
from tools import wine as wine_tool

LIMIT_PATHS = Path(__file__).with_name("site")
_UNUSED = ("test", "tests", "idlelib", "tkinter", "turtledemo", "lib2to3", "site-packages")


@pytest.fixture
def wine(real_home):
    if sys.platform != "linux" or wine_tool.missing_programs():
        pytest.skip("it needs Linux, with wine, wine64 and binutils-mingw-w64-x86-64")
    wine = wine_tool.Wine(Path(os.environ.get("ENVSOLVE_WINE") or f"{real_home}/wine").absolute())
    wine.set_up()
    return wine


class Windows:
    """`windows("plan --tf 2.4")` runs envsolve.exe in `folder`."""

    def __init__(self, wine, folder):
        self.wine, self.folder = wine, folder
        self.data = folder.with_name("data")
        self.environ = {
            "ENVSOLVE_HOME": wine.path(self.data),
            "JUPYTER_DATA_DIR": wine.path(folder.with_name("jupyter")),
            "PYTHONPATH": wine.path(LIMIT_PATHS),
        }

    def __call__(self, line, *more, **options):
        return self.run(self.wine.program("envsolve"), *shlex.split(line), *more, **options)

    def ok(self, line, *more, **options):
        result = self(line, *more, **options)
        assert result.status == 0, result.out + result.err
        return result

    def run(self, *command, **options):
        done = self.wine.run(*command, **{"cwd": self.folder, "environ": self.environ, **options})
        return Result(done.returncode, done.stdout, done.stderr)

    def start(self, *command, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        return self.wine.start(*command, cwd=self.folder, environ=self.environ, **options)

    def python(self, prefix, code):
        """What the environment's own Python prints, with no activation."""
        result = self.run(prefix / "python.exe", "-c", code)
        assert result.status == 0, result.err
        return result.out.strip()

    def use(self, mirror):
        self.environ["CONDA_CHANNEL_ALIAS"] = mirror.channel_alias
        self.environ["PIP_INDEX_URL"] = mirror.index_url


@pytest.fixture
def windows(wine):
    root = Path(tempfile.mkdtemp(prefix="", dir=wine.home))
    (root / "work").mkdir()
    yield Windows(wine, root / "work")
    trees.delete(root)


@cache
def _packed_python(folder):
    """conda-forge's Python with its library in a zip file, since Wine is slow at each file."""
    version = next(folder.glob("python3?*.dll")).stem.removeprefix("python")
    patterns = ("python.exe", "*.dll", "DLLs/*.pyd", "DLLs/*.dll", "Library/bin/*ffi*", "Lib/os.py")
    patterns += ("Library/bin/*zlib*.dll", "Library/bin/*bz2*.dll", "Library/bin/*lzma*.dll")
    patterns += ("Library/bin/sqlite3.dll",)
    found = (path for pattern in patterns for path in folder.glob(pattern))
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in found
        if not path.name.startswith("api-ms-")
    }
    library = {}
    for top in (folder / "Lib").iterdir():
        for path in [] if top.name in _UNUSED else [top, *top.rglob("*")]:
            if path.suffix == ".py":
                name = path.relative_to(folder / "Lib").as_posix()
                compiled = path.parent / f"__pycache__/{path.stem}.cpython-{version}.pyc"
                library |= {name + "c": compiled} if compiled.exists() else {name: path}
    packed = archives.zipped({name: path.read_bytes() for name, path in library.items()}, 0)
    return files | {f"python{version}.zip": packed, "Lib/site-packages/README.txt": ""}


@pytest.fixture
def pythons(wine):
    """The files of a real Python. Ask for it before `mirror`, which hides the real channel."""
    folders = {version: wine.unpacked_python(version) for version in ("3.7", "3.10")}
    return lambda version: _packed_python(folders[version])


@pytest.fixture
def channel(pythons, windows, mirror):
    """The loopback mirror, where `channel.python(version)` offers a Python for Windows."""
    windows.use(mirror)
    for tool in ("pip", "setuptools", "wheel"):
        mirror.conda(tool, "70.0", noarch="generic")
    mirror.python = lambda version="3.10": mirror.conda(
        "python", f"{version}.9", pythons(version), subdir="win-64"
    )
    return mirror
