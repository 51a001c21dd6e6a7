"""Compiled Python files are cached like the packages, so a second environment starts warm.

Compiling everything takes longer than a warm install, so nothing waits for it. The cache gains
what an idle core compiles while large files arrive, and what verification compiles by importing.
"""

import os
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from envsolve.engines import conda_install
from envsolve.errors import EnvsolveError
from envsolve.install import trees
from envsolve.install.layout import Layout, python_among, python_of
from envsolve.install.store import Entry
from envsolve.install.supply import Supply, by_size
from envsolve.install.wheels import Wheel
from envsolve.model.lock import CondaPackage, PypiPackage

_PAYLOAD = Path(__file__).with_name("payloads") / "compile_files.py"


def link(wheel: Wheel, root: Path) -> None:
    """Put what the cache has beside the wheel's sources."""
    if (entry := _entry_of(wheel)).is_whole():
        places = _places(wheel)
        trees.link_files(entry.folder, root, [(f, places[f]) for f in entry.files if f in places])


def collect(wheels: Iterable[Wheel], prefix: Path) -> None:
    """Keep what has been compiled in an environment."""
    for wheel in wheels:
        _keep(wheel, prefix, _places(wheel))


@contextmanager
def compiling(supply: Supply, layout: Layout | None, scratch: Path) -> Iterator[None]:
    """For as long as the block lasts, compile each wheel that is ready, at the lowest priority."""
    over = threading.Event()
    thread = threading.Thread(target=_compile_all, args=(supply, layout, scratch, over))
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _entry_of(wheel: Wheel) -> Entry:
    # A compiled file is valid for one modification time of its source, so for one unpacking.
    unpacked_at = int((wheel.entry.folder / wheel.info / "WHEEL").stat().st_mtime)
    return Entry(f"{wheel.entry.key}-{unpacked_at:x}-{wheel.layout.tag}")


def _places(wheel: Wheel) -> dict[str, str]:
    """For each source, the name of its compiled file in the cache, and its place in a prefix."""
    places, ending = {}, f".{wheel.layout.tag}.pyc"
    for file, place in wheel.places.items():
        if file.endswith(".py"):
            folder, _, name = place.rpartition("/")
            places[f"{file}c"] = f"{folder}/__pycache__/{name[:-3]}{ending}"
    return places


def _keep(wheel: Wheel, root: Path, places: dict[str, str]) -> None:
    entry = _entry_of(wheel)
    known = set(entry.files if entry.is_whole() else ())
    new = [(p, f) for f, p in places.items() if f not in known and os.path.isfile(f"{root}/{p}")]
    if new:
        with suppress(OSError):  # only speed is lost
            entry.add(root, new)


def _compile_all(
    supply: Supply, layout: Layout | None, scratch: Path, over: threading.Event
) -> None:
    python = python_among(p for p in supply.entries if isinstance(p, CondaPackage))
    waiting = by_size([p for p in supply.entries if isinstance(p, PypiPackage)])
    while python and layout and waiting and not over.is_set():
        package = next((p for p in waiting if p in supply.ready), None)
        if not package or python not in supply.ready:
            over.wait(0.1)
            continue
        waiting.remove(package)
        program = python_of(conda_install.contents(python, supply.entries[python].folder))
        with suppress(OSError, EnvsolveError):
            wheel = Wheel(package.name, supply.entries[package], layout)
            _compile(wheel, program, scratch / package.sha256[:16], over)


def _compile(wheel: Wheel, python: Path, scratch: Path, over: threading.Event) -> None:
    entry = _entry_of(wheel)
    known = set(entry.files if entry.is_whole() else ())
    outputs = {f: str(number) for number, f in enumerate(_places(wheel)) if f not in known}
    if not outputs:
        return
    scratch.mkdir(parents=True)
    pairs = (f"{wheel.entry.folder}/{f[:-1]}\0{scratch}/{name}\0" for f, name in outputs.items())
    (scratch / "list").write_bytes(os.fsencode("".join(pairs)))
    with (
        open(scratch / "list", "rb") as names,
        subprocess.Popen(
            [python, "-I", "-S", "-B", _PAYLOAD],
            stdin=names,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        ) as process,
    ):
        while process.poll() is None:
            if over.wait(0.02):
                process.kill()
                break
    _keep(wheel, scratch, outputs)
