"""Other pins for a request from old files, where the lock was made and a package then failed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.version import Version

from envsolve.lock.availability import Available, by_name, conda_name, is_python_package
from envsolve.lock.dates import after
from envsolve.lock.releases import uploaded
from envsolve.lock.specs import name_of
from envsolve.model.lock import PypiPackage, Target
from envsolve.model.plan import Plan
from envsolve.model.request import Request

_DAYS_BACK = (365, 1095)  # the release that dropped a name is seldom older


@dataclass(frozen=True)
class Replacement:
    name: str
    text: str  # empty: it is left out
    conda: bool = False

    def __str__(self) -> str:
        where = " from conda-forge" * self.conda
        return f"trying {self.text}{where}" if self.text else f"leaving {self.name} out"

    def _entries(self, request: Request) -> list[str]:
        names = (self.name, conda_name(self.name))
        return [text for text in request.pypi + request.conda if name_of(text) in names]

    def is_allowed(self, request: Request) -> bool:
        """What the user typed stays, and so does what is taken from an address."""
        if self.name == "python":
            return not request.python or "python" in request.inherited
        old = self._entries(request)
        movable = all(t in request.inherited and (t in request.conda or by_name(t)) for t in old)
        is_there = self.text in (request.conda if self.conda else request.pypi)
        return movable and not is_there and bool(self.text or old)

    def applied_to(self, request: Request, plan: Plan) -> Request:
        """TensorFlow stays as in the plan that failed, unless Python is what changes."""
        if self.name == "python":
            inherited = tuple(dict.fromkeys((*request.inherited, "python")))
            return replace(request, python=self.text.removeprefix("python"), inherited=inherited)
        old, new = self._entries(request), (self.text,) * bool(self.text)
        extras = {e for wanted in map(by_name, old) if wanted for e in wanted.extras}
        if new and extras and not self.conda:
            wanted = Requirement(self.text)
            wanted.extras = extras
            new = (str(wanted),)

        def without(texts: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(text for text in texts if text not in old)

        return replace(
            request,
            tf=request.tf if request.wheel else plan.version,
            pypi=without(request.pypi) + new * (not self.conda),
            conda=without(request.conda) + new * self.conda,
            inherited=new + without(request.inherited),  # first, so that it is the last to move
        )


def without_building(
    package: PypiPackage, target: Target, available: Available, *, needed: bool
) -> Iterator[Replacement]:
    """That release from conda-forge, the nearest with a wheel, any from conda-forge, or none."""
    name, python, version = package.name, target.plan.python, Version(package.version)

    def from_conda(spec: str) -> list[Replacement]:
        found = any(map(is_python_package, available.conda(spec, python)))
        return [Replacement(name, spec, conda=True)] * found

    yield from from_conda(f"{conda_name(name)}=={version}")
    usable = available.usable(name, python)
    wheels = [v for v in usable if available.has_wheel(Requirement(f"{name}=={v}"), python)]
    if wheels:
        yield Replacement(name, f"{name}=={next((v for v in wheels if v > version), wheels[-1])}")
    yield from from_conda(conda_name(name))
    if not needed:
        yield Replacement(name, "")


def older_releases(
    package: PypiPackage, user: PypiPackage | None, request: Request, available: Available
) -> Iterator[Replacement]:
    """For one that may have dropped a name: as `user` knew it, or else a year or three before."""
    asked = (by_name(text) for text in request.pypi if name_of(text) == package.name)
    if any(bound.operator == "==" for wanted in asked if wanted for bound in wanted.specifier):
        return  # the project ran with this release

    def days_of(name: str) -> dict[Version, str]:
        releases = available.releases(name).items()
        return {v: min(map(uploaded, files)) for v, files in releases if not v.is_prerelease}

    days = days_of(package.name)
    if not (own := days.get(Version(package.version))):
        return
    theirs = user and days_of(user.name).get(Version(user.version))
    for last in [theirs] if theirs and theirs < own else (after(own, -n) for n in _DAYS_BACK):
        earlier = (v for v, day in days.items() if day <= last and v < Version(package.version))
        if newest := max(earlier, default=None):
            yield Replacement(package.name, f"{package.name}<={newest}")
