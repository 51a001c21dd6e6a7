"""Where envsolve keeps things."""

import os
from pathlib import Path


def data_home() -> Path:
    """Named environments and built wheels: what cannot simply be downloaded again."""
    if home := _chosen_home():
        return home
    import platformdirs

    return platformdirs.user_data_path("envsolve", appauthor=False)


def cache_home() -> Path:
    """Downloads and index data: safe to delete."""
    if home := _chosen_home():
        return home / "cache"
    import platformdirs

    return platformdirs.user_cache_path("envsolve", appauthor=False)


def shipped(name: str) -> Path:
    """The folder `matrices` or `lockfiles`: inside the wheel, or at the root of a checkout."""
    package = Path(__file__).parent
    inside = package / "data" / name
    return inside if inside.is_dir() else package.parents[1] / name


def long_path(path: Path | str) -> str:
    """The spelling of a path to which Windows' limit of 259 characters does not apply."""
    if os.name != "nt":
        return str(path)
    whole = os.path.abspath(path)
    if whole.startswith("\\\\?\\"):
        return whole
    return f"\\\\?\\UNC{whole[1:]}" if whole.startswith("\\\\") else f"\\\\?\\{whole}"


def pth_line(folder: Path) -> bytes:
    """For a .pth file. On Windows, Python reads those in the code page, or fails to start."""
    if os.name == "nt" and not str(folder).isascii():
        return f"import sys; sys.path.append({str(folder)!a})\n".encode()
    return os.fsencode(folder) + b"\n"


def _chosen_home() -> Path | None:
    home = os.environ.get("ENVSOLVE_HOME")
    return Path(home).expanduser().absolute() if home else None
