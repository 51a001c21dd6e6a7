"""Which folders can hold an environment, and which envsolve may replace or delete."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from envsolve.errors import BadInput, OperationFailed
from envsolve.install import marker
from envsolve.paths import cache_home, data_home

# Packages leave 255 bytes for the prefix, and the work folder's name is 25 longer than its own.
LONGEST = 230
# By default, Python on Windows opens no path over 259 characters. The bytecode of TensorFlow's
# deepest module, in 1.15, takes 145 of them. Its C++ headers are deeper, but no Python opens them.
LONGEST_ON_WINDOWS = 114

# Packages paste the prefix into shell and Python source, and PATH is split at `os.pathsep`.
_UNUSABLE = re.compile(
    r"""[\x00-\x1f\x7f'"$`;%^!]""" if os.name == "nt" else r"""[\x00-\x1f\x7f'"$`:\\]"""
)


def resolved(prefix: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(prefix)))


def check_usable(prefix: Path) -> None:
    """Refuse a prefix that cannot work, or that holds what envsolve did not make."""
    hints = ["choose another folder with --prefix"]
    if bad := _UNUSABLE.search(str(prefix)) or re.search("[\udc80-\udcff]", str(prefix)):
        message = f"an environment cannot work at {str(prefix)!r}: its path holds {bad[0]!r}"
        raise BadInput(message, hints=hints)
    if (length := len(os.fsencode(prefix))) > LONGEST:
        raise BadInput(
            f"the prefix is {length} bytes long, and the limit is {LONGEST}", hints=hints
        )
    if len(str(prefix)) > LONGEST_ON_WINDOWS and _limits_paths():
        raise BadInput(
            f"the prefix is {len(str(prefix))} characters long, and the limit is "
            f"{LONGEST_ON_WINDOWS}",
            causes=["Windows would keep Python from opening TensorFlow's deepest files"],
            hints=[*hints, "or have an administrator turn on LongPathsEnabled"],
        )
    nearest = next(path for path in (prefix, *prefix.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise BadInput(f"{nearest} is not a folder", hints=hints)
    if nearest == prefix and not marker.is_ours(prefix) and any(prefix.iterdir()):
        causes = ["envsolve replaces only environments that it made, even with --force"]
        raise BadInput(f"{prefix} exists, and envsolve did not make it", causes=causes, hints=hints)


def check_replaceable(prefix: Path) -> None:
    """Refuse a prefix that cannot be moved away, or would take something else with it."""
    hints = ["choose another folder with --prefix"]
    for mount in _mount_points(prefix):
        if mount.is_relative_to(prefix):
            hints = ["unmount it, or choose a folder inside the mount with --prefix"]
            raise BadInput(f"{prefix} cannot be replaced: {mount} is a mount point", hints=hints)
    for own in (Path(sys.prefix), cache_home(), data_home()):
        if resolved(own).is_relative_to(prefix):
            raise BadInput(f"{prefix} holds {own}, which envsolve itself uses", hints=hints)
    if _is_current_folder(prefix):
        message = f"the current folder is in {prefix}, which would be replaced or deleted"
        raise BadInput(message, hints=["run envsolve from another folder"])
    parent = next(path for path in prefix.parents if os.path.lexists(path))
    if not os.access(parent, os.W_OK | os.X_OK):
        raise OperationFailed(f"cannot write in {parent}: it is read-only for you", hints=hints)


def _limits_paths() -> bool:
    if sys.platform == "win32":
        import winreg

        name = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
            return not winreg.QueryValueEx(key, "LongPathsEnabled")[0]
    return os.name == "nt"


def _is_current_folder(prefix: Path) -> bool:
    try:
        return Path.cwd().is_relative_to(prefix)
    except FileNotFoundError:
        return False


def _mount_points(prefix: Path) -> list[Path]:
    try:
        lines = Path("/proc/self/mounts").read_bytes().splitlines()
    except OSError:
        return [prefix] if os.path.ismount(prefix) else []
    fields = (re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), x.split()[1]) for x in lines)
    return [Path(os.fsdecode(field)) for field in fields]
