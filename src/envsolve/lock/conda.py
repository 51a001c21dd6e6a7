"""The conda packages of a target. Whatever Python package conda installs, PyPI does not."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from envsolve.engines import conda_solve
from envsolve.errors import Conflict, Unsatisfiable
from envsolve.lock.completeness import conda_gaps
from envsolve.lock.job import Job
from envsolve.lock.specs import name_of, owned
from envsolve.matrices.python_packages import pypi_names
from envsolve.model.lock import CondaPackage, Target
from envsolve.model.plan import Host
from envsolve.model.versions import series_of


def solve_conda(
    job: Job, host: Host, needed: Mapping[str, str] | None = None
) -> tuple[CondaPackage, ...]:
    """`needed` are versions that PyPI packages need, by their names on PyPI."""
    if not needed and job.previous and still_serves(job.previous, job):
        return job.previous.conda
    options = conda_solve.Options(
        channels=job.request.channels,
        caps=job.specs.conda_caps,
        preferences=(*_near(needed or {}), *_preferences(job)),
        keep=tuple(p for p in job.previous.conda if job.keeps(p.name)) if job.previous else (),
        cuda=job.plan.cuda,
    )
    moves = job.previous and len(options.keep) < len(job.previous.conda)
    network = replace(job.network, refresh=True) if moves else job.network
    key = repr((job.specs.conda, host, options))
    if key not in job.cache.conda:
        job.cache.solves += 1
        try:
            job.cache.conda[key] = conda_solve.solve(job.specs.conda, host, network, options)
        except conda_solve.NoSolution as error:
            job.cache.conda[key] = _explained(error, job)
    if isinstance(answer := job.cache.conda[key], Unsatisfiable):
        raise answer
    return answer


def _explained(error: conda_solve.NoSolution, job: Job) -> Unsatisfiable:
    for spec in set(error.missing) & set(job.request.conda):  # no other plan would do better
        where = f"{' or '.join(dict.fromkeys(job.channels))} for {job.plan.host.platform}"
        hint = "check its spelling and its version; a PyPI package goes with --with"
        raise Conflict(f"no package {spec} is on {where}", hints=[hint])
    error.causes += [
        f"envsolve holds {cap}: {reason}"
        for cap, reason in job.specs.caps.items()
        if any(name_of(cap) in cause for cause in error.causes)
    ]
    return error


def pypi_version(package: CondaPackage) -> str:
    """conda allows versions that Python does not, such as 2021a."""
    try:
        return str(Version(package.version))
    except InvalidVersion:
        numbers = re.match(r"[0-9]+(\.[0-9]+)*", package.version)
        return numbers[0] if numbers else "0"


def still_serves(previous: Target, job: Job) -> bool:
    theirs = owned(previous.conda)
    return (
        previous.conda_specs == job.specs.all_conda
        and job.can_run(previous.host)
        and not conda_gaps(previous.conda)
        and all(job.keeps(p.name) and p.channel in job.channels for p in previous.conda)
        and all(
            wanted.specifier.contains(pypi_version(theirs[name]), prereleases=True)
            for wanted in map(Requirement, job.specs.pypi)
            if (name := name_of(wanted.name)) in theirs
        )
    )


def _preferences(job: Job) -> Iterator[tuple[str, ...]]:
    """Where conda takes a package over, it should keep to the version that PyPI would give."""
    for wanted in map(Requirement, job.specs.pypi):
        bounds = ",".join(sorted(str(bound).replace("===", "==") for bound in wanted.specifier))
        for name in _conda_names(name_of(wanted.name)) if bounds else ():
            yield (f"{name} {bounds}",)
    if not job.previous:
        return
    for package in job.previous.conda:
        if package.subdir not in ("noarch", job.plan.host.platform) and job.keeps(package.name):
            yield (f"{package.name} =={package.version}",)
    yield from _near({pin.name: pin.version for pin in job.previous.pypi if job.keeps(pin.name)})


def _near(versions: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    for package, version in versions.items():
        release = Version(version)
        near = f"{series_of(release.base_version)}.*"
        for name in _conda_names(package):
            bounds_in_turn = (f"=={release.public}", near, f"{release.major}.*")
            yield tuple(f"{name} {bound}" for bound in bounds_in_turn)


def _conda_names(name: str) -> list[str]:
    renamed = [conda for conda, names in pypi_names().items() if name in names]
    return renamed or list(dict.fromkeys([name, name.replace("-", "_")]))
