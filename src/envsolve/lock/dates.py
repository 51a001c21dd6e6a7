"""The date rule: packages are as of one day, and one that cannot be moves alone, by the least."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import TypeVar

from packaging.requirements import Requirement

from envsolve.engines.pypi_solve import Problem
from envsolve.errors import Unsatisfiable
from envsolve.lock.job import Job
from envsolve.lock.pins import Pin
from envsolve.lock.releases import file_for, matching, read_metadata, releases, uploaded
from envsolve.lock.specs import name_of
from envsolve.model.plan import Host
from envsolve.net.index import IndexFile

T = TypeVar("T")
Solve = Callable[[Problem, Host, Job], dict[str, Pin]]
GRACE = 30  # days, for the fixes that follow a release


def cutoff_for(job: Job) -> str | None:
    own = after(job.plan.released, GRACE) if job.plan.released and not job.upgrade else None
    return job.request.day or own


def nearest_to_the_date(
    problem: Problem, solve: Solve, host: Host, job: Job
) -> tuple[dict[str, Pin], list[str]]:
    """The pins, and warnings that name the packages which are not as of the date."""

    def solved(day: str | None, names: Sequence[str] | None = None) -> dict[str, Pin] | None:
        own = {**dict.fromkeys(names or (), day), **problem.own_cutoffs}
        moved = replace(problem, cutoff=day if names is None else problem.cutoff, own_cutoffs=own)
        with suppress(Unsatisfiable):
            return solve(moved, host, job)
        return None

    if not problem.cutoff or (pins := solved(problem.cutoff)) is not None:
        return solve(problem, host, job), []
    cutoff, undated = problem.cutoff, solve(replace(problem, cutoff=None), host, job)
    if timeless := [
        n for n, day in _days(undated).items() if not (day or n in problem.own_cutoffs)
    ]:
        own = {**problem.own_cutoffs, **dict.fromkeys(timeless)}
        pins, warnings = nearest_to_the_date(replace(problem, own_cutoffs=own), solve, host, job)
        rule = f"the index gives no upload times, so these are not as of {cutoff}"
        return pins, [f"{rule}: {', '.join(timeless)}", *warnings]
    day = next(
        (day for day in _later_days(problem, cutoff, host, job) if solved(day) is not None), None
    )
    late = [name for name, when in _days(solved(day) or {}).items() if when > cutoff]
    late = fewest(late, lambda names: solved(day, names) is not None)
    if sum(_mend(name, cutoff, host, job) for name in late):
        return nearest_to_the_date(problem, solve, host, job)
    pins = solved(day, late) or solved(day) or undated
    moved = [
        f"{name} {pins[name].version}"
        for name, when in _days(pins).items()
        if when > cutoff and name not in problem.own_cutoffs
    ]
    rule = f"packages are as of {cutoff}, but for these, which had no release that fits"
    return pins, [f"{rule}: {', '.join(moved)}"] * bool(moved)


def fewest(items: list[T], enough: Callable[[list[T]], bool]) -> list[T]:
    """A part of `items` that is `enough` and has none to spare, found by halving."""
    needed: list[T] = []
    while items and not enough(needed):
        low, high = 1, len(items)
        while low < high:  # the shortest start of `items` that is enough: its last one is needed
            middle = (low + high) // 2
            low, high = (low, middle) if enough(needed + items[:middle]) else (middle + 1, high)
        needed, items = [*needed, items[low - 1]], items[: low - 1]
    return needed


def _later_days(problem: Problem, cutoff: str, host: Host, job: Job) -> Iterator[str]:
    """Soon after each requirement could first be met, then ever later."""
    first = [cutoff]
    for wanted in map(Requirement, problem.requirements):
        if (name := name_of(wanted.name)) in (*problem.provided, *problem.wheels):
            continue
        versions = matching(wanted, job)
        # psutil had only sdists until 2020, and its first wheel must not set another's date.
        then = filter(None, (file_for(name, v, host, job, cutoff) for v in versions))
        if any("" < uploaded(file) <= cutoff for file in then):
            continue
        files = filter(None, (file_for(name, v, host, job) for v in versions))
        if day := min(filter(None, map(uploaded, files)), default=None):
            first.append(after(day, GRACE))
    days = (after(max(first), wait) for wait in (0, 90, 365, 730, 1461))
    return (day for day in days if cutoff < day < str(date.today()))


def _mend(name: str, cutoff: str, host: Host, job: Job) -> bool:
    """Whether its release of that day has metadata that uv refused, and will now be given."""
    files = (file_for(name, v, host, job, cutoff) for v in sorted(releases(name, job))[::-1])
    file = next((file for file in files if file and uploaded(file) <= cutoff), None)
    known = len(job.cache.metadata)
    if file and file.filename.endswith(".whl"):
        read_metadata(file, job)
    return len(job.cache.metadata) > known


def _days(pins: dict[str, Pin]) -> dict[str, str]:
    return {n: uploaded(pin.file) for n, pin in pins.items() if isinstance(pin.file, IndexFile)}


def after(day: str, days: int) -> str:
    return str(date.fromisoformat(day) + timedelta(days))
