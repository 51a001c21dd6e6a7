"""Tries out requests while pins are loosened: by one solve, or by making the whole lock."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from envsolve.errors import Conflict, NetworkError, OperationFailed, Unsatisfiable
from envsolve.lock import feasibility
from envsolve.lock.attempts import PASSES
from envsolve.lock.cuda_sharing import without_cuda
from envsolve.lock.job import Cache, Job
from envsolve.lock.plans import own_wheel
from envsolve.lock.team import Member
from envsolve.model.lock import Lock
from envsolve.model.progress import Reporter
from envsolve.model.request import Request
from envsolve.resolve import planner

if TYPE_CHECKING:
    from envsolve.lock.locker import Locker

log = logging.getLogger(__name__)
Versions = dict[str, str]


class Trials:
    """A failure gives None. OperationFailed is one too: an sdist that does not build."""

    def __init__(self, locker: "Locker", request: Request, members: Sequence[Member]) -> None:
        self.members, self.cache = members, Cache()
        self.locker = replace(locker, releases=self.cache.releases)
        self.own = [
            own_wheel(m, locker.network) if request.wheel else (None, None) for m in members
        ]
        self.plans = [
            planner.plan(member.loosened(request).request, member.machine, binary)
            for member, (binary, _) in zip(members, self.own, strict=True)
        ]

    def solve(self, request: Request, *, dated: bool = False) -> Versions | None:
        """The PyPI packages alone, for the first machine's best plan. Any date, unless `dated`."""
        log.debug("solving the project's pins as %s", " ".join(request.pypi))
        member, (binary, wheel) = self.members[0].loosened(request), self.own[0]
        try:
            # `plan` would search for remedies to a conflict, which nobody reads here.
            if not binary and isinstance(
                planner.try_plan(member.request, member.machine), Conflict
            ):
                return None
            plan = planner.plan(member.request, member.machine, binary)
            job = Job(plan, member.request, self.locker.network, self.locker.reporter, None, wheel)
            job = without_cuda(replace(job, machine=member.machine, cache=self.cache))
            feasibility.check_index(job)
            pins = feasibility.outcome_on_the_day(job) if dated else feasibility.free_outcome(job)
            if isinstance(pins, Unsatisfiable) and not (dated or self.cache.rechecked):
                feasibility.recheck_index(job)
                pins = feasibility.free_outcome(job)
        except NetworkError:
            raise
        except (Conflict, OperationFailed):
            return None
        return None if isinstance(pins, Unsatisfiable) else {n: p.version for n, p in pins.items()}

    def lock(self, request: Request, *, quietly: bool = False) -> Lock | None:
        """Only a lock that is kept has anything to tell."""
        log.debug("locking the project's pins as %s", " ".join(request.pypi + request.conda))
        messages = _Postponed(self.locker.reporter)
        strict = replace(self.locker, reporter=messages, passes=PASSES[:2], explains=False)
        try:
            lock = strict.lock(request, [member.loosened(request) for member in self.members])
        except NetworkError:
            raise
        except (Conflict, OperationFailed):
            return None
        if not quietly:
            messages.repeat()
        return lock

    def locked_versions(self, request: Request) -> Versions | None:
        lock = self.lock(request, quietly=True)
        return {package.name: package.version for package in lock.targets[0].pypi} if lock else None

    def last_resort(self, request: Request) -> Lock:
        """With all that the locker can give up, and its explanation of a failure."""
        return self.locker.lock(request, [member.loosened(request) for member in self.members])


class _Postponed(Reporter):
    """Only the attempt that is kept has anything to tell."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self.messages: list[tuple[Callable[[str], None], str]] = []

    def say(self, message: str) -> None:
        self.messages.append((self.reporter.say, message))

    def warn(self, message: str) -> None:
        self.messages.append((self.reporter.warn, message))

    def repeat(self) -> None:
        for tell, message in self.messages:
            tell(message)
