"""The cache as a whole: its size, and emptying it without pulling files from under an install."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from envsolve.errors import BadInput, OperationFailed
from envsolve.file_locks import entry_lock, file_lock
from envsolve.install import trees
from envsolve.model.fields import did_you_mean
from envsolve.model.lock import CondaPackage, PypiPackage
from envsolve.paths import cache_home

PARTS = {
    "files": "downloaded packages",
    "unpacked": "unpacked packages and bytecode, shared with environments",
    "index": "index data",
    "repodata": "channel data",
    "uv": "uv's package metadata",
    "described": "what wheels depend on",
    "git": "checkouts of packages' repositories",
    "tools": "Pythons and compilers that build packages",
    "builds": "toolchains and unfinished source builds",
    "shell": "start-up files of `envsolve shell`",
}


class Part(NamedTuple):
    name: str
    size: int
    reclaimable: int  # its size without the files that an environment also holds
    holds: str


@contextmanager
def in_use() -> Iterator[None]:
    """`clean` refuses for as long as any run is inside this block."""
    path = cache_home() / "locks" / f"user-{os.urandom(8).hex()}"
    with ExitStack() as stack:
        with entry_lock("clean"):
            stack.enter_context(file_lock(path, delete=True))
        trees.empty_trash()
        yield


def parts() -> list[Part]:
    return [_measure(folder, folder.name) for folder in _folders()]


def clean(names: Collection[str] = ()) -> list[Part]:
    """Delete the named parts, or all, and give what they were. Environments keep working."""
    for name in set(names) - set(PARTS):
        hints = did_you_mean(name, PARTS) or [f"the parts are {', '.join(PARTS)}"]
        raise BadInput(f"the cache has no part called {name}", hints=hints)
    trees.empty_trash()
    if not _folders():
        return []
    with _alone():
        chosen = [folder for folder in _folders() if not names or folder.name in names]
        measured = [_measure(folder, folder.name) for folder in chosen]
        for folder in chosen:
            trees.delete(folder)
    return measured


def prune(*, dry_run: bool = False) -> int:
    """Delete the packages that no environment has, and give the bytes that this frees."""
    from envsolve.install import environments
    from envsolve.install.layout import layout_of
    from envsolve.install.staging import entry_of

    if not dry_run:
        trees.empty_trash()
    if not _folders():
        return 0
    with _alone():
        used = set()
        for prefix in environments.every():
            with suppress(BadInput):
                if found := environments.installed(prefix):
                    target = found[1]
                    packages: list[CondaPackage | PypiPackage] = [*target.conda, *target.pypi]
                    used |= {entry_of(p, layout_of(target.conda)).folder.name for p in packages}
                    used |= set(target.hashes)
        entries = [*cache_home().glob("unpacked/*"), *cache_home().glob("files/*")]
        unused = [path for path in entries if path.name not in used]
        unused += [folder for folder in _folders() if folder.name == "uv"]
        freed = sum(_reclaimable(path) for path in unused)
        for path in () if dry_run else unused:
            trees.delete(path)
    return freed


@contextmanager
def _alone() -> Iterator[None]:
    with entry_lock("clean"):
        for path in (cache_home() / "locks").glob("user-*"):
            with file_lock(path, _refuse, delete=True):
                pass
        yield


def _reclaimable(path: Path) -> int:
    return _measure(path, "unpacked").reclaimable if path.is_dir() else path.lstat().st_size


def _refuse(_: float) -> None:
    raise OperationFailed("another envsolve is using the cache", hints=["wait until it ends"])


def _folders() -> list[Path]:
    """Only those that envsolve makes: ENVSOLVE_HOME may be a folder that holds other things."""
    return [cache_home() / name for name in PARTS if (cache_home() / name).is_dir()]


def _measure(folder: Path, name: str) -> Part:
    size = freed = 0
    for _, entry in trees.walk(folder):
        with suppress(OSError):
            status = os.lstat(entry.path)
            size += status.st_size
            freed += status.st_size if status.st_nlink == 1 else 0
    return Part(name, size, freed, PARTS[name])
