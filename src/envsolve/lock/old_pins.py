"""A pin from an old file, and its other forms: for the other source, or at another version."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from envsolve.lock.availability import by_name, conda_name
from envsolve.lock.specs import name_of
from envsolve.matrices.python_packages import pypi_names
from envsolve.model.versions import pip_range

if TYPE_CHECKING:
    pass


class Pin(NamedTuple):
    text: str  # empty: left out
    conda: bool
    why: str = ""  # it differs from the file's


def written_name(spec: str) -> str:
    """As it is written: to conda, `_` and `-` differ."""
    return spec[: len(name_of(spec))]


def on_conda(wanted: Requirement) -> str | None:
    spec = conda_name(wanted.name) + str(wanted.specifier)
    return None if wanted.extras or any(sign in spec for sign in ("+", "~", "===")) else spec


def on_pypi(spec: str) -> str:
    name = name_of(spec)
    return pypi_names().get(name, (name,))[0] + (pip_range(spec[len(name) :]) or "")


def aim_of(allowed: Iterable[object]) -> Version:
    """The version that a range is about."""
    versions = [Version("0")]
    for bound in allowed:
        try:
            versions.append(Version(str(bound).lstrip("<>=!~").removesuffix(".*")))
        except InvalidVersion:
            continue
    return max(versions)


def pinned_at(wanted: Requirement, version: Version | None) -> str:
    changed = Requirement(str(wanted))
    changed.specifier = SpecifierSet(f"=={version}" if version else "")
    return str(changed)


def unpinned(pin: Pin) -> Pin:
    wanted = None if pin.conda else by_name(pin.text)
    name = written_name(pin.text) if pin.conda else pin.text
    text = pinned_at(wanted, None) if wanted else name
    why = "conflicts with TensorFlow or the project's other pins"
    return pin if text == pin.text else Pin(text, pin.conda, why)
