"""Both engines at once. uv's problem depends on what conda installs, which rarely changes."""

import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from envsolve.errors import Unsatisfiable
from envsolve.lock.attempts import ATTEMPTS
from envsolve.lock.conda import solve_conda, still_serves
from envsolve.lock.job import Cache, Job
from envsolve.lock.pypi import posed
from envsolve.lock.sdists import pins_without_building
from envsolve.lock.specs import owned


def start_conda(job: Job) -> Future[Cache] | None:
    """Begin the run's first conda solve. It has a cache of its own, as nobody may wait for it."""
    if job.cache.conda or not job.previous or still_serves(job.previous, job):
        return None
    own, done = Cache(), Future[Cache]()

    def solve() -> None:
        try:
            with suppress(Unsatisfiable):  # the cache keeps that answer too
                solve_conda(replace(job, cache=own), ATTEMPTS[0].host(job.hosts))
            done.set_result(own)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=solve, daemon=True).start()
    return done


def ask_uv_meanwhile(job: Job, conda: Future[Cache]) -> None:
    """Put both answers in the cache. uv's is used only if conda's packages stay the same."""
    if job.previous and job.specs.pypi and job.rules.recent:
        with suppress(Unsatisfiable):
            problem = posed(job, ATTEMPTS[0], owned(job.previous.conda))
            pins_without_building(problem, ATTEMPTS[0].host(job.hosts), job)
    job.cache.conda |= conda.result().conda
    job.cache.solves += conda.result().solves
