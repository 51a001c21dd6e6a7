"""Time a command, and find the peak memory of it and its children together. Linux only."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PYTHON, ENVSOLVE = (
    shlex.quote(str(Path(sys.executable).with_name(name))) for name in ("python", "envsolve")
)
_PAGE_MB = os.sysconf("SC_PAGE_SIZE") / 1e6


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # resident
    private: float  # without the pages of mapped files, which the system can drop at any time


def run(
    line: str, folder: Path, environ: Mapping[str, str] | None = None, *, sample: float = 0
) -> Cost:
    """A shell command, which must succeed. Memory is read every `sample` seconds, if at all."""
    with tempfile.TemporaryFile("w+") as log:
        start, resident, private = time.perf_counter(), 0, 0
        child = subprocess.Popen(line, shell=True, cwd=folder, env=environ, stdout=log, stderr=log)
        while sample and child.poll() is None:
            now = list(_pages(child.pid))
            resident = max(resident, sum(whole for whole, _ in now))
            private = max(private, sum(whole - mapped for whole, mapped in now))
            time.sleep(sample)
        if child.wait():
            log.seek(0)
            raise SystemExit(f"{line} failed:\n{log.read()[-3000:]}")
        return Cost(time.perf_counter() - start, resident * _PAGE_MB, private * _PAGE_MB)


def _pages(pid: int) -> Iterator[tuple[int, int]]:
    """For a process and each one below it: its resident pages, and those of them that map files."""
    with suppress(OSError):
        _, resident, mapped, *_ = Path(f"/proc/{pid}/statm").read_text().split()
        yield int(resident), int(mapped)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _pages(int(child))
