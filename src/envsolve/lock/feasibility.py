"""Whether any attempt could solve a plan: asked of the index, then of uv with all rules lifted."""

from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from envsolve.engines.conda_solve import NoSolution
from envsolve.engines.pypi_solve import Problem
from envsolve.errors import Conflict, Unsatisfiable
from envsolve.lock.direct import located
from envsolve.lock.job import Job
from envsolve.lock.pins import Pin
from envsolve.lock.pypi import explained, free_problem, with_floors
from envsolve.lock.releases import file_for, in_parallel, matching, read_metadata, releases
from envsolve.lock.sdists import any_pins
from envsolve.lock.specs import PIP_AND_ITS_NEEDS, name_of
from envsolve.model.request import TENSORFLOWS
from envsolve.resolve.wanted import parse

_EVERY = (*TENSORFLOWS, *PIP_AND_ITS_NEEDS)


class OtherTensorFlow(Unsatisfiable):
    """The packages go with an older TensorFlow than the plan's."""


def check_index(job: Job) -> None:
    """Raises Conflict where no other plan would do better, and otherwise Unsatisfiable."""
    for answer in job.cache.conda.values():
        if isinstance(answer, NoSolution) and set(answer.missing) & set(job.specs.conda):
            raise answer
    if job.request.no_build and job.plan.route == "source":
        raise Unsatisfiable("TensorFlow has to be built, which --no-build forbids")
    provided = located(job)
    wanted = [Requirement(text) for text in job.specs.asked if name_of(text) not in provided]
    in_parallel(lambda each: _check_requirement(each, job), wanted)


def check_solvable(job: Job) -> None:
    """Raises Unsatisfiable if the PyPI packages conflict at any date and with any conda's."""
    if not (job.specs.pypi or job.specs.direct):
        return
    try:
        _solve_freely(job)
    except Unsatisfiable:
        if job.cache.rechecked:
            raise
        recheck_index(job)
        job.cache.limits.clear()
        job.cache.outcomes.clear()
        _solve_freely(job)


def recheck_index(job: Job) -> None:
    """uv takes a refusal, a sign-in page or a gap in its cache for a package that does not exist.

    Our client raises NetworkError for those, so it is asked about the requirements and theirs.
    """

    def requires(wanted: Requirement) -> tuple[str, ...]:
        name, host = name_of(wanted.name), job.hosts[-1]
        files = (file_for(name, v, host, job) for v in sorted(matching(wanted, job), reverse=True))
        wheel = next((file for file in files if file and file.filename.endswith(".whl")), None)
        return read_metadata(wheel, job).requires if wheel else ()

    def ask(text: str) -> None:
        if not (wanted := Requirement(text)).marker:
            matching(wanted, job)
            job.cache.stale.add(name_of(text))
            if any(bound.operator in ("==", "<", "<=") for bound in wanted.specifier):
                requires(wanted)  # an old release may have metadata that uv refuses

    job.cache.rechecked = True
    theirs = in_parallel(requires, map(Requirement, job.specs.pypi))
    in_parallel(ask, {*job.specs.pypi}.union(*theirs))


def _only_pypi(job: Job) -> bool:
    """Whether conda supplies no package that a requirement could mean."""
    return job.plan.route != "conda" and not job.request.conda


def _check_requirement(wanted: Requirement, job: Job) -> None:
    name = name_of(wanted.name)
    if name in (*TENSORFLOWS, *PIP_AND_ITS_NEEDS):
        return
    versions, known = list(matching(wanted, job)), releases(name, job)
    if not (versions or _only_pypi(job)):
        return
    if not known:
        hint = "check its spelling; a conda package goes with --with-conda"
        raise Conflict(f"no package named {wanted.name} is on the index", hints=[hint])
    if not versions:
        cause = f"the index has {wanted.name} from {min(known)} to {max(known)}"
        raise Conflict(f"no release matches {wanted}", causes=[cause])
    for cap, reason in job.specs.caps.items():
        if name_of(cap) == name and not (
            versions := [*Requirement(cap).specifier.filter(versions)]
        ):
            raise Unsatisfiable(
                f"{wanted} is ruled out", causes=[f"envsolve holds {cap}: {reason}"]
            )
    if _only_pypi(job) and not any(file_for(name, v, job.hosts[-1], job) for v in versions[::-1]):
        forbidden = ", and --no-build forbids building it" * job.request.no_build
        hint = f"try --with-conda {wanted.name}"
        raise Unsatisfiable(f"{wanted} has no wheels that fit{forbidden}", hints=[hint])


def free_outcome(job: Job) -> dict[str, Pin] | Unsatisfiable:
    try:
        problem = free_problem(job)
    except Unsatisfiable as error:
        return error
    outcome = _outcome(with_floors(problem, job) if job.rules.recent else problem, job)
    return explained(outcome, job, {}) if isinstance(outcome, Unsatisfiable) else outcome


def outcome_on_the_day(job: Job) -> dict[str, Pin] | Unsatisfiable:
    """As `free_outcome`, but with nothing newer than the request's date."""
    return _outcome(replace(free_problem(job), cutoff=job.request.day), job)


def newest_tensorflow(job: Job, allowed: str = "") -> Version | None:
    """That the packages go with, on this plan's Python."""
    ours = "tensorflow" if job.plan.route == "conda" else name_of(job.plan.package)
    problem = _without_tensorflow(job)
    problem = with_floors(problem, job) if job.rules.recent else problem
    bounds = (*problem.constraints, *(name + allowed for name in TENSORFLOWS))
    problem = replace(problem, requirements=(ours, *problem.requirements), constraints=bounds)
    pins = answer if isinstance(answer := _outcome(problem, job), dict) else {}
    return min((Version(pins[name].version) for name in TENSORFLOWS if name in pins), default=None)


def _solve_freely(job: Job) -> None:
    """A failure is followed up with what it means for the other plans that have this Python."""
    version, key = Version(job.plan.version), (job.plan.python, job.hosts[-1].platform)
    if key in job.cache.limits and version > job.cache.limits[key][0]:
        raise job.cache.limits[key][1]
    # The distributions of one release, such as tensorflow and tensorflow-cpu, require the same.
    same = repr(
        (version, key, job.plan.route, job.specs.pypi[job.plan.route != "conda" :], job.rules)
    )
    if same not in job.cache.outcomes:
        job.cache.outcomes[same] = free_outcome(job)
    if not isinstance(error := job.cache.outcomes[same], Unsatisfiable):
        return
    if not isinstance(_outcome(replace(_without_tensorflow(job), excludes=_EVERY), job), dict):
        if not _only_pypi(job):
            return  # conda may have what the index lacks
        job.cache.limits[key] = Version("0"), error
    elif job.request.pypi and not job.wheel and key not in job.cache.limits:
        job.cache.limits[key] = max(map(Version, parse(job.request).versions)), error
        oldest = min(map(Version, parse(job.request).versions))
        if (newest := newest_tensorflow(job, f">={oldest},<={version}")) and newest < version:
            message = f"the packages allow no TensorFlow after {newest}"
            error = OtherTensorFlow(message, causes=error.causes)
            job.cache.limits[key] = newest, error
    raise error


def _without_tensorflow(job: Job) -> Problem:
    """The user's packages alone."""
    direct = located(job).values()
    return replace(
        free_problem(job),
        requirements=(*job.specs.asked, *(each.requirement for each in direct)),
        constraints=(),
        provided={each.package.name: each.package.version for each in direct},
        own_cutoffs={},
    )


def _outcome(problem: Problem, job: Job) -> dict[str, Pin] | Unsatisfiable:
    try:
        return any_pins(problem, job.hosts[-1], replace(job, previous=None))
    except Unsatisfiable as error:
        return error
