"""Exact files, by name and hash. A lock names channels and indexes, never their addresses."""

import re
from dataclasses import dataclass

from envsolve.model.plan import Host, Plan
from envsolve.model.request import Request

LOCK_NAME = "envsolve.lock"
DEFAULT_CHANNEL = "conda-forge"
DEFAULT_INDEX = "pypi"
LOCAL_INDEX = "local"  # a wheel that was built here or given by the user, found by its hash


def normalised(name: str) -> str:
    """As packaging's `canonicalize_name`, whose module is slow to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    build: str
    build_number: int
    subdir: str
    filename: str
    sha256: str
    md5: str
    size: int
    depends: tuple[str, ...] = ()  # conda match specs
    noarch: str | None = None  # python or generic
    channel: str = DEFAULT_CHANNEL


@dataclass(frozen=True)
class PypiPackage:
    name: str  # normalised
    version: str
    filename: str  # the one wheel, or sdist, for the target
    sha256: str
    size: int
    depends: tuple[str, ...] = ()  # names of other packages of the target
    index: str = DEFAULT_INDEX


@dataclass(frozen=True)
class Target:
    """One environment: everything that is installed, and what it requires of the host."""

    name: str
    plan: Plan
    host: Host  # the plan's, raised to what the locked files need
    conda: tuple[CondaPackage, ...]
    pypi: tuple[PypiPackage, ...]
    machines: tuple[str, ...] = ()  # the project's machines that it serves
    conda_specs: tuple[str, ...] = ()  # what was asked of each solver, caps included
    pypi_specs: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()  # names of steps that `install.repairs` knows

    @property
    def size(self) -> int:
        return sum(p.size for p in self.conda) + sum(p.size for p in self.pypi)

    @property
    def hashes(self) -> list[str]:
        return [p.sha256 for p in self.conda] + [p.sha256 for p in self.pypi]

    @property
    def needs_build(self) -> bool:
        """Whether its TensorFlow is a wheel that has not been built yet."""
        return self.plan.route == "source" and all(p.index != LOCAL_INDEX for p in self.pypi)


@dataclass(frozen=True)
class Lock:
    request: Request
    targets: tuple[Target, ...]
