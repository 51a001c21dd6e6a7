"""Compile what `import tensorflow` needs, on the cores that an install leaves idle.

uv compiles only whole folders, and only once they are unpacked. TensorFlow's wheel unpacks for
seconds on one core, so its sources are read from the archive meanwhile.
"""

import os
import pickle
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from envsolve.install import trees
from envsolve.install.layout import Layout
from envsolve.paths import long_path

if TYPE_CHECKING:
    from zipfile import ZipFile

_PROCESSES = min(os.cpu_count() or 1, 4)  # up to 50 MB each
_BATCH = 20
# A quarter of the sources, and next to none that TensorFlow imports.
_UNUSED = re.compile(r"(^|/)(tests?|_vendor|_distutils|distutils|f2py|lexers|examples)/")
_IN_WHEEL = re.compile(r"(?:[^/]+\.data/(?:pure|plat)lib/|(?![^/]+\.data/))(.+\.py)")
_INSTALLED = re.compile(r".*?/site-packages/(.+\.py)")


class Source(NamedTuple):
    module: str  # its path in site-packages
    mtime: int  # that the installed file has, or will have
    read: Callable[[], bytes]


class Compiler:
    """Processes of the environment's Python, which start when there is work."""

    def __init__(self, python: Path, layout: Layout) -> None:
        self._python, self._layout = python, layout
        self._threads = ThreadPoolExecutor(_PROCESSES)
        self._own = threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closing = ExitStack()
        # In the past, so that an edit right after the install gives the file another time.
        self._mtime = int(time.time()) - 2

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self._threads.shutdown()
        with suppress(BrokenPipeError):
            self._closing.close()

    def start_wheel(self, wheel: "ZipFile", output: Path) -> list[Future[None]]:
        """The bytecode is valid for the wheel's files once `stamp` has been called on them."""
        found = _modules(_IN_WHEEL, wheel.namelist())
        return self._start(
            [Source(module, self._mtime, partial(wheel.read, name)) for name, module in found],
            output,
        )

    def stamp(self, folder: Path) -> None:
        """Python takes bytecode only if it names its source's time."""
        paths = {name: entry.path for name, entry in trees.walk(folder)}
        for name, _ in _modules(_INSTALLED, paths):
            os.utime(paths[name], (self._mtime, self._mtime))

    def start_installed(self, folder: Path, output: Path) -> list[Future[None]]:
        """For a package that was built, or that another version of Python installed."""
        paths = {name: Path(entry.path) for name, entry in trees.walk(folder)}
        found = [(paths[name], module) for name, module in _modules(_INSTALLED, paths)]
        return self._start(
            [Source(module, int(path.stat().st_mtime), path.read_bytes) for path, module in found],
            output,
        )

    def _start(self, sources: list[Source], output: Path) -> list[Future[None]]:
        output.mkdir(parents=True, exist_ok=True)
        batches = (sources[at : at + _BATCH] for at in range(0, len(sources), _BATCH))
        return [self._threads.submit(self._compile, batch, output) for batch in batches]

    def _compile(self, sources: list[Source], output: Path) -> None:
        jobs = []
        for module, mtime, read in sources:
            path = output / self._layout.bytecode_of(f"{self._layout.site}/{module}")
            jobs.append((long_path(path), module, mtime, read()))
        process = self._process()
        assert process.stdin and process.stdout
        pickle.dump(jobs, process.stdin, protocol=4)
        process.stdin.flush()
        if not process.stdout.read(1):
            raise ChildProcessError(f"{self._python} ended while it compiled")

    def _process(self) -> "subprocess.Popen[bytes]":
        if not hasattr(self._own, "process"):
            script = Path(__file__).with_name("payloads") / "compiler.py"
            command: list[str | Path] = [self._python, "-ISB", "-Wignore", script]
            pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
            started = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nothing)
            self._processes.append(self._closing.enter_context(started))
            self._own.process = started
        return self._own.process  # type: ignore[no-any-return]


def _modules(pattern: re.Pattern[str], names: Iterable[str]) -> list[tuple[str, str]]:
    """The files to compile, each with its path in site-packages."""
    found = (pattern.fullmatch(name) for name in names if name.endswith(".py"))
    return [(m[0], m[1]) for m in found if m and not _UNUSED.search(m[1])]
