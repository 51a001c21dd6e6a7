"""`envsolve lock`: bring a lock file up to date, or check that it is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from envsolve.errors import BadInput, CheckFailed
from envsolve.lock import file as lock_file
from envsolve.lock.diff import Change, changes
from envsolve.lock.freshness import name_in, stale_because
from envsolve.lock.team import Member
from envsolve.machine.describe import describe
from envsolve.model.lock import LOCK_NAME, Lock
from envsolve.model.machine import Machine, MachineSpec
from envsolve.model.progress import Reporter
from envsolve.model.request import Network, Request
from envsolve.project import file as project_file
from envsolve.project import migration
from envsolve.project.file import Project

if TYPE_CHECKING:
    from envsolve.lock.locker import Locker

# Their releases follow TensorFlow's, often without saying so, so they move only with it or by name.
_TIED_TO_TENSORFLOW = ("tensorflow", "tensorboard", "tf-", "keras")


class Outcome(NamedTuple):
    path: Path
    lock: Lock
    written: bool = False
    changes: Sequence[Change] = ()
    notes: Sequence[str] = ()  # on a change of TensorFlow's series


class Subject(NamedTuple):
    """A lock file, and what it should hold."""

    path: Path
    request: Request | None  # None: neither flags nor a project say, so the lock's own stands
    team: Sequence[Member]
    spec: MachineSpec

    @classmethod
    def of(cls, flags: Request, spec: MachineSpec, output: Path | None) -> "Subject":
        if not (project := project_file.find()):
            request = None if flags == Request() else flags
            return cls(output or Path(LOCK_NAME), request, (), spec)
        team = members_of(project, flags)
        if team and spec.flags() and not output:
            hint = "add the machine to that file, or write a lock for it alone with -o FILE"
            message = f"{project.path} names the machines, so {spec.flags()[0]} does not apply"
            raise BadInput(message, hints=[hint])
        request = flags.over(project.request)
        return cls(output or project.lock_path, request, () if spec.flags() else team, spec)

    def members(self, request: Request) -> Sequence[Member]:
        return self.team or [Member(request, describe(self.spec))]


def check(subject: Subject) -> Outcome:
    """The machine that runs the check, as in CI, is judged only if flags describe it."""
    members = subject.team
    if subject.spec.flags() and subject.path.exists():
        members = subject.members(subject.request or lock_file.read(subject.path).request)
    return Outcome(subject.path, checked(subject.path, subject.request, members))


def update(
    subject: Subject,
    upgrade: Sequence[str] | None,
    network: Network,
    reporter: Reporter,
    *,
    write: bool = True,
) -> Outcome:
    """`upgrade` is None to keep every pin, and empty to move all of them."""
    from envsolve.lock.locker import Locker, upgradable

    old = existing(subject.path)
    request = subject.request or (old.request if old else Request())
    members = subject.members(request)
    locker = Locker(network, reporter)
    if old and upgrade is None and not stale_because(old, request, members):
        return Outcome(subject.path, old)
    if old and not subject.request and not subject.spec.flags() and _is_for_others(old, members):
        new = _same_plans(old, locker, upgrade)
    elif upgrade is None:
        new = replace(locker, previous=old).lock(request, members)
    else:
        afresh = replace(locker, network=replace(network, refresh=True))
        start = old if old and upgrade else afresh.lock(request, members)
        names = upgradable(start, upgrade) if upgrade else _own_packages(start)
        locker = replace(locker, previous=start, upgrade=names)
        new = locker.lock(request, members) if names else start
    if new != old and write:
        lock_file.write(subject.path, new)
    project = project_file.find_in(subject.path.parent) if old and write else None
    notes = migration.between(old, new, project.root) if project else ()
    return Outcome(subject.path, new, new != old, changes(old, new) if old else (), notes)


def members_of(project: Project, flags: Request) -> list[Member]:
    """The project's machines, with those that are alike as one."""
    alike: dict[tuple[Request, Machine], list[str]] = {}
    for name, machine in project.machines.items():
        alike.setdefault((project.request_for(name, flags), machine), []).append(name)
    return [Member(*key, tuple(names)) for key, names in alike.items()]


def current_lock(project: Project) -> Lock:
    """The project's lock. CheckFailed if there is none, or the project has changed since."""
    return checked(project.lock_path, project.request, members_of(project, Request()))


def checked(path: Path, request: Request | None, members: Sequence[Member]) -> Lock:
    """With no request, the lock is judged against its own."""
    hints = ["run `envsolve lock`"]
    if not path.exists():
        raise CheckFailed(f"{path} does not exist", hints=hints)
    lock = lock_file.read(path)
    if problems := stale_because(lock, request or lock.request, members):
        raise CheckFailed(f"{path} is out of date", causes=problems, hints=hints)
    return lock


def existing(path: Path) -> Lock | None:
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        return lock_file.read(path)
    except BadInput as error:
        error.hints = error.hints or ["mend or delete it, or write another file with -o"]
        raise


def _is_for_others(lock: Lock, members: Sequence[Member]) -> bool:
    """Then locking for this machine would throw away what the file is for."""
    return bool(lock.request.wheel or stale_because(lock, lock.request, members))


def _same_plans(old: Lock, locker: "Locker", upgrade: Sequence[str] | None) -> Lock:
    from envsolve.lock.locker import solved_again, upgradable

    names = upgradable(old, upgrade or ()) or _own_packages(old)
    if upgrade is None:
        names = frozenset()
        if not stale_because(old, old.request, ()):
            return old
    locker.reporter.say("Keeping the lock's TensorFlow and machines; give flags to change them")
    targets = (
        solved_again(old, target, locker.network, locker.reporter, upgrade=names)
        for target in old.targets
    )
    return replace(old, targets=tuple(targets))


def _own_packages(lock: Lock) -> frozenset[str]:
    names = (name_in(lock, text) for text in (*lock.request.pypi, *lock.request.conda))
    return frozenset(name for name in names if name and not name.startswith(_TIED_TO_TENSORFLOW))
