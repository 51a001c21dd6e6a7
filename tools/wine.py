"""Run this checkout as a Windows program, under Wine.

    python -m tools.wine envsolve create --tf 2.10
    python -m tools.wine pytest -m "not slow and not real"

The first run sets up a Windows drive with Python in the cache, or in the folder ENVSOLVE_WINE.
It needs Debian's wine, wine64 and binutils-mingw-w64-x86-64.
"""

import os
import shutil
import signal
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import certifi
from installer.scripts import Script
from uv import find_uv_bin

from envsolve.engines import conda_solve, worker
from envsolve.engines.conda_archive import extract
from envsolve.file_locks import file_lock
from envsolve.install import trees
from envsolve.model.plan import Host
from envsolve.model.request import Network
from envsolve.net.download import Downloader
from envsolve.paths import cache_home

ROOT = Path(__file__).parents[1]
USER = "Łucja Nowak"  # a space, and a letter that the code page 1252 lacks
PYTHON = "3.11"  # from 3.12, shutil calls CopyFile2, which Wine 8 lacks
PROGRAMS = ("wine", "wineserver", "x86_64-w64-mingw32-as", "x86_64-w64-mingw32-ld")
_TEST_PACKAGES = ("pytest", "hypothesis", "jsonschema")
_OVERRIDES = (
    "mscoree,mshtml=",  # or Wine downloads Mono and Gecko
    "winemenubuilder.exe,winedbg.exe=",  # no entries in the desktop's menu, no dialog at a crash
    "mountmgr.sys=",  # asked at every stat, which takes twice as long with it
    "wbemprox=",  # platform.platform() aborts in it
    "ucrtbase=n,b",  # Wine's own lacks feholdexcept, which TensorFlow 2.19 calls
)
_INHERITED = ("PATH", "HOME", "TERM", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def missing_programs() -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(name)]


def link_dll(path: Path, exports: str, assembly: str = "", *libraries: Path) -> None:
    """A DLL from the lines of a .def file's EXPORTS, and their code."""
    with TemporaryDirectory() as name:
        code, definition = Path(name, "code.o"), Path(name, "exports.def")
        definition.write_text(f"LIBRARY {path.name}\nEXPORTS\n{exports}\n")
        subprocess.run([PROGRAMS[2], "-o", code], input=assembly, text=True, check=True)
        link = [PROGRAMS[3], "--shared", "-e", "0", "-o", path, code, definition, *libraries]
        subprocess.run(list(map(str, link)), check=True)


@dataclass(frozen=True)
class Wine:
    folder: Path

    @property
    def drive(self) -> Path:
        return self.folder / "prefix/drive_c"

    @property
    def home(self) -> Path:
        return self.drive / "users" / USER

    @property
    def data(self) -> Path:
        """Where envsolve keeps its environments by default."""
        return self.home / "AppData/Local/envsolve"

    @property
    def python(self) -> Path:
        return self.drive / "Python/python.exe"

    def program(self, name: str) -> Path:
        return self.python if name == "python" else self.drive / f"Python/Scripts/{name}.exe"

    def path(self, path: Path) -> str:
        """As Windows programs spell it."""
        if path.is_relative_to(self.drive):
            return str(PureWindowsPath("C:/", path.relative_to(self.drive)))
        return str(PureWindowsPath(f"Z:{path.absolute()}"))

    def environ(self) -> dict[str, str]:
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # With a bundle, the conda index comes through envsolve's own client. rattler's asks
        # whether the certificate is revoked, which fails under Wine.
        bundle = os.environ.get("SSL_CERT_FILE") or certifi.where()
        return variables | {
            "SSL_CERT_FILE": self.path(Path(bundle)),
            "WINEPREFIX": str(self.folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": ";".join(_OVERRIDES),
            "WINEPATH": self.path(self.program("envsolve").parent),
            "USER": USER,
            "LANG": "C.UTF-8",
        }

    def start(
        self, *command: str | Path, environ: Mapping[str, str] | None = None, **options: Any
    ) -> "subprocess.Popen[bytes]":
        args = [self.path(word) if isinstance(word, Path) else word for word in command]
        options = {"cwd": self.home, "stdin": subprocess.DEVNULL, **options}
        return subprocess.Popen(
            ["wine", *args], env={**self.environ(), **(environ or {})}, **options
        )

    def run(
        self, *command: str | Path, input: str = "", timeout: float = 1800, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        # Pipes, since Python cannot start under Wine 8 with a file for a stream.
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(*command, **pipes, start_new_session=True, **options) as process:
            try:
                said = process.communicate(input.encode(), timeout)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)  # with the programs that it started
                raise
        texts = (text.decode(errors="replace").replace("\r\n", "\n") for text in said)
        return subprocess.CompletedProcess(command, process.returncode, *texts)

    def set_up(self) -> None:
        """Make the drive unless it is there, and keep Wine's server up between programs."""
        with file_lock(self.folder / "lock"):
            (self.folder / "prefix").mkdir(exist_ok=True)
            self._server("--persistent=120")
            # Wine's services start with the first program, and would hold its pipes open.
            quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self.start("cmd", "/c", "exit", cwd=self.folder, **quiet).wait()
            if not self.program("envsolve").exists():
                self._configure()
                _unpack_python(PYTHON, self.python.parent)
                self._install_packages()
            source = self.path(ROOT / "src")
            (self.python.parent / "Lib/site-packages/envsolve.pth").write_text(source + "\n")

    def unpacked_python(self, version: str) -> Path:
        """The folder of another of conda-forge's Pythons."""
        folder = self.folder / f"python-{version}"
        with file_lock(self.folder / "lock"):
            if not folder.exists():
                _unpack_python(version, folder)
        return folder

    def stop(self) -> None:
        """End every program of this drive."""
        self._server("--kill")

    def _server(self, option: str) -> None:
        quiet = subprocess.DEVNULL
        subprocess.run(["wineserver", option], env=self.environ(), stdout=quiet, stderr=quiet)

    def _configure(self) -> None:
        self.run("winecfg", "-v", "win10").check_returncode()
        # uv and rattler take random numbers from ProcessPrng, which Wine 8 lacks.
        library = self.drive / "windows/system32/bcryptprimitives.dll"
        if not library.exists():
            link_dll(library, "ProcessPrng = advapi32.SystemFunction036")

    def _install_packages(self) -> None:
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        site, scripts = self.python.parent / "Lib/site-packages", self.program("uv").parent
        command = [find_uv_bin(), "pip", "install", "--quiet", "--only-binary=:all:"]
        command += ["--python", sys.executable, "--python-version", PYTHON, "--target", str(site)]
        command += ["--python-platform", "windows", "--cache-dir", str(cache_home() / "uv")]
        subprocess.run([*command, *project["dependencies"], *_TEST_PACKAGES], check=True)
        scripts.mkdir(exist_ok=True)
        (site / "bin/uv.exe").replace(self.program("uv"))
        for name, target in {"pytest": "pytest:main", **project["scripts"]}.items():
            module, _, function = target.partition(":")
            launcher = Script(name, module, function, "console")
            self.program(name).write_bytes(
                launcher.generate(self.path(self.python), "win-amd64")[1]
            )


def _unpack_python(version: str, folder: Path) -> None:
    """On Windows, conda's Python runs from wherever it is unpacked."""
    packages = conda_solve.solve([f"python={version}"], Host("win-64"), Network())
    downloader = Downloader(Network())
    with worker.Worker() as engine, TemporaryDirectory(dir=folder.parent) as name:
        (whole := Path(name, "whole")).mkdir()
        for package in packages:
            engine.call(extract, downloader.package(package), Path(name, package.name))
            trees.merge(Path(name, package.name), whole.resolve())
        trees.delete(folder)
        whole.rename(folder)


def main(name: str, *args: str) -> int:
    if missing := missing_programs():
        sys.exit(f"not installed: {', '.join(missing)}")
    wine = Wine(Path(os.environ.get("ENVSOLVE_WINE") or cache_home() / "wine").absolute())
    wine.set_up()
    program = wine.program(name) if wine.program(name).exists() else name
    library = wine.python.parent / "Library"  # has the openssl that some tests run
    environ = {
        "WINEPATH": ";".join(map(wine.path, (wine.program("envsolve").parent, library / "bin"))),
    }
    return wine.start(program, *args, environ=environ, cwd=None, stdin=None).wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
