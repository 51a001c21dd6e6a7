"""Which of an old file's packages the project keeps, and which envsolve now chooses."""

import sys
from fnmatch import fnmatchcase
from functools import cache

from envsolve.matrices.table import read_rows
from envsolve.model.lock import DEFAULT_CHANNEL
from envsolve.project.claims import Claim, Skipped

DROPPED = {
    "cuda": "envsolve chooses CUDA and its libraries for each machine",
    "bundled": "it comes with the TensorFlow that envsolve chooses",
    "platform": "it belongs to one platform, and is added where a package needs it",
    "tooling": "every environment gets the installers that suit it",
    "standard": "it is part of Python 3",
}
TENSORFLOW = ("tensorflow", "tensorflow-cpu", "tensorflow-part")
_ROLES = (*TENSORFLOW, "python", "keep", "pypi", "module", "framework", *DROPPED)
# Old files name these for Python, TensorFlow and CUDA, which now come from conda-forge.
_REPLACED_CHANNELS = {"defaults", "main", "pkgs", "anaconda", "nvidia", "apple"}


def role_of(claim: Claim) -> str:
    """The head of imported-packages.csv explains the roles."""
    return _role(claim.key, claim.manager, bool(claim.build))


@cache
def _role(name: str, manager: str, exported: bool) -> str:
    places = {"any", manager, "export" if exported else ""}
    for patterns, where, role in _rules():
        if where in places and any(_matches(name, pattern) for pattern in patterns):
            return role
    return "standard" if manager == "pypi" and name in sys.stdlib_module_names else "keep"


@cache
def _rules() -> list[tuple[tuple[str, ...], str, str]]:
    return [
        (
            row.words("names"),
            row.choice("where", ("any", "pypi", "conda", "export")),
            row.choice("role", _ROLES),
        )
        for row in read_rows("imported-packages.csv")
    ]


def _matches(name: str, pattern: str) -> bool:
    """Compiling all the patterns takes 30 ms, and the first letter rules out nearly all."""
    return (pattern[0] == name[:1] or pattern[0] in "*?[") and fnmatchcase(name, pattern)


def kept_channels(channels: list[str], dropped: list[Skipped]) -> tuple[str, ...]:
    kept = []
    for channel in dict.fromkeys(channels):
        if "://" in channel:
            dropped.append(Skipped(channel, "a project names channels; put addresses in .condarc"))
        elif channel.partition("/")[0] in _REPLACED_CHANNELS:
            dropped.append(Skipped(channel, f"{DEFAULT_CHANNEL} takes this channel's place"))
        elif channel not in (DEFAULT_CHANNEL, "nodefaults"):
            kept.append(channel)
    return tuple(kept)
