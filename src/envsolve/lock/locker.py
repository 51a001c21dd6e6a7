"""From a request to a lock, for one machine or for the machines of a project."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from envsolve.errors import BadInput, Unsatisfiable
from envsolve.lock.alignment import aligned, floor_of
from envsolve.lock.attempts import IN_TURN, MOST_SOLVES, PASSES, Pass, describe
from envsolve.lock.cuda_owners import as_planned
from envsolve.lock.documented_builds import NotOnChannel, confirmed
from envsolve.lock.freshness import as_locked
from envsolve.lock.job import Cache, Job
from envsolve.lock.plans import own_wheel, plans_for
from envsolve.lock.reuse import KnownTargets
from envsolve.lock.specs import check_request, name_of
from envsolve.lock.team import Member, cost, merged, shared_python, teams
from envsolve.model.lock import LOCAL_INDEX, Lock, Target
from envsolve.model.machine import Machine
from envsolve.model.plan import Plan
from envsolve.model.progress import SILENT, Reporter
from envsolve.model.request import TENSORFLOWS, Network, Request
from envsolve.resolve.wanted import parse

if TYPE_CHECKING:
    from envsolve.lock.releases import Releases

log = logging.getLogger(__name__)


class Failure(NamedTuple):
    member: Member
    job: Job
    error: Unsatisfiable


@dataclass(frozen=True)
class Locker:
    network: Network
    reporter: Reporter
    use_shipped: bool = True
    previous: Lock | None = None  # its TensorFlow, Python and pins are kept where they can be
    upgrade: frozenset[str] = frozenset()  # but for these packages
    passes: Sequence[Pass] = PASSES
    explains: bool = True  # a failure is followed by the search for its cause and for remedies
    only_here: bool = False  # the lock is for one install on this host
    releases: "dict[str, Releases] | None" = None  # the index's pages, if several locks share them

    def lock(self, request: Request, members: Sequence[Member]) -> Lock:
        """The first TensorFlow that all machines can have, with a target for each of them."""
        if request.inherited:
            from envsolve.lock.loosen import lock_loosely

            return lock_loosely(self, request, members)
        parse(request)
        check_request(request)
        if self.previous and self.previous.request.as_of != request.as_of:
            return replace(self, previous=None).lock(request, members)
        log.debug("giving up in turn: %s", ", ".join(IN_TURN))
        cache = Cache({} if self.releases is None else self.releases, stale=set(self.upgrade))
        failures: list[Failure] = []
        for rules in self.passes:
            if failures and rules.wheels and not cache.has_floors:
                continue  # it would be the first pass again
            cache.begin_pass()
            failed: list[Failure] = []
            if targets := self._pass(members, rules, cache, failed):
                return Lock(as_locked(request), targets)
            failures = failed if rules.wheels or not failures else failures
        raise self._error(failures, exhausted=cache.solves > MOST_SOLVES)

    def _pass(
        self, members: Sequence[Member], rules: Pass, cache: Cache, failures: list[Failure]
    ) -> tuple[Target, ...]:
        earlier = self.previous.targets if self.previous else ()
        kept = () if self.upgrade & {*TENSORFLOWS, "python"} else earlier
        for team in teams(members, kept[0].plan.version if kept else None):
            team.sort(key=lambda member: all(f.member.names != member.names for f in failures))
            known, wheel = KnownTargets(self.use_shipped, earlier), team[0].request.wheel
            python = shared_python(team) if len(team) > 1 and not wheel else None
            jobs = []
            for member in team:
                own, file = own_wheel(member, self.network) if wheel else (None, None)
                plans = plans_for(member, own, python, kept, self.network, self.reporter)
                job = Job(next(plans), member.request, self.network, self.reporter, None, file)
                job = replace(
                    job, machine=member.machine, upgrade=self.upgrade, cache=cache, rules=rules
                )
                job = replace(job, only_here=self.only_here)
                if member.names:
                    job = replace(job, floor=floor_of(member.machine, (m.machine for m in team)))
                jobs.append(job)
                if not (target := _target(job, plans, known, member, failures)):
                    break
                known.made.append(target)
            else:
                return merged(team, aligned(known.made, jobs, earlier))
            if cache.solves > MOST_SOLVES:
                break
        return ()

    def _error(self, failures: list[Failure], *, exhausted: bool) -> Unsatisfiable:
        """The best plan's failure, unless a package merely wanted another TensorFlow."""
        from envsolve.lock import blame
        from envsolve.lock.feasibility import OtherTensorFlow

        failures = [f for f in failures if not isinstance(f.error, NotOnChannel)] or failures
        member, job, error = min(failures, key=lambda each: isinstance(each.error, OtherTensorFlow))
        if isinstance(error, NotOnChannel):
            return Unsatisfiable(f"for {describe(job.plan)}, {error.message}", hints=error.hints)
        culprits, error = blame.blamed(job, error) if self.explains else ([], error)
        others = [*dict.fromkeys(describe(f.job.plan) for f in failures if f.job.plan != job.plan)]
        rest = f"{len(others)} other plans fail too" if others[1:] else ""
        builds = [*job.cache.failed_builds.values()][:1]
        narrower = "give a narrower --tf or --python, to reach the plans that were not tried"
        quiet = replace(self, reporter=SILENT, passes=PASSES[:2], explains=False)

        def lock(request: Request) -> Target:
            return quiet.lock(request, [Member(request, member.machine)]).targets[0]

        return Unsatisfiable(
            f"for {describe(job.plan)}{f' on {member}' if member.names else ''}, {error.message}",
            causes=[
                *([text for e in builds for text in (e.message, *e.causes)] or error.causes),
                *(rest or f"{each} fails too" for each in others[:1]),
            ],
            hints=[*error.hints, *[narrower] * exhausted],
            remedies=[] if member.names else blame.remedies(job, culprits, lock),
        )


def _target(
    best: Job, later: Iterator[Plan], known: KnownTargets, member: Member, failures: list[Failure]
) -> Target | None:
    """One machine's target, from the first plan whose packages can be had."""
    failed, first = None, None
    for plan in chain([best.plan], later):
        job, first = replace(best, plan=plan), first or plan
        # To keep packages recent, or to compile one, is not worth a worse kind of TensorFlow.
        fussy = (job.rules.recent and job.cache.has_floors) or not job.rules.wheels
        if fussy and cost(plan) > cost(first):
            break
        if fussy and plan.route != first.route:
            continue
        try:
            job = confirmed(job, known.earlier)
            target = known.answer_to(job)
            if failures and not target:  # the plans that cannot work are passed over in silence
                from envsolve.lock import additions

                additions.check(job)
            if failed:
                job.reporter.say(f"{failed}; trying {describe(plan)}")
                failed = None
            if target and not job.request.pypi:
                return target
            from envsolve.lock import additions

            if target:
                return additions.with_every_cuda(target, job)
            return additions.solve(replace(job, previous=known.start_for(job)), later)
        except Unsatisfiable as error:
            log.debug("%s fails: %s", describe(plan), "; ".join([error.message, *error.causes]))
            failures.append(Failure(member, job, error))
            if isinstance(error, NotOnChannel) and plan is first:
                first = None  # a build that does not exist sets no standard for the others
            failed = failed or f"For {describe(plan)}, {error.message}"
        if job.cache.solves > MOST_SOLVES:
            break
    return None


def lock_machine(
    request: Request,
    machine: Machine,
    network: Network,
    reporter: Reporter,
    *,
    use_shipped: bool = True,
    previous: Lock | None = None,
    only_here: bool = False,
) -> Lock:
    """A lock of one target, from the best plan whose packages can be had."""
    locker = Locker(network, reporter, use_shipped, previous, only_here=only_here)
    return locker.lock(request, [Member(request, machine)])


def solved_again(
    lock: Lock,
    target: Target,
    network: Network,
    reporter: Reporter,
    *,
    built: Path | None = None,
    upgrade: frozenset[str] = frozenset(),
) -> Target:
    """The same plan with the same pins, but for `upgrade`, around a wheel that was `built`."""
    from envsolve.lock.additions import solve
    from envsolve.net.download import keep_local

    local = next((package for package in target.pypi if package.index == LOCAL_INDEX), None)
    wheel = keep_local(built) if built else local
    job = Job(as_planned(target), lock.request, network, reporter, target, wheel, upgrade=upgrade)
    check_request(lock.request)
    job.cache.stale.update(upgrade)
    return replace(solve(job), name=target.name, machines=target.machines)


def upgradable(lock: Lock, names: Iterable[str]) -> frozenset[str]:
    """The normalised names, each of which must be in the lock."""
    from envsolve.model.fields import did_you_mean

    known = {name_of(p.name) for t in lock.targets for p in t.conda} | {"tensorflow"}
    known |= {package.name for target in lock.targets for package in target.pypi}
    for name in names:
        if name_of(name) not in known or len(name_of(name)) != len(name):
            raise BadInput(f"the lock has no package named {name}", hints=did_you_mean(name, known))
    return frozenset(map(name_of, names))
