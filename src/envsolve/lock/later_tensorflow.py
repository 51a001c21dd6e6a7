"""The last thing to loosen: an old file's TensorFlow, if the code's imports cannot be had with it.

Makers delete old releases from the index, as mediapipe's did, and those that are left may need a
newer flatbuffers or Python than the project's TensorFlow allows.
"""

from dataclasses import replace

from envsolve.lock.availability import Available
from envsolve.lock.specs import name_of
from envsolve.lock.trials import Trials
from envsolve.matrices.builds import known_pythons
from envsolve.model.request import Request


def first_that_solves(request: Request, trials: Trials, available: Available) -> str | None:
    """Of `later_tfs`, for the needed packages in any version. None if the project's own will do."""
    if not request.later_tfs:
        return None
    typed = [text for text in request.pypi if text not in request.inherited]
    names = (name_of(text) for text in request.pypi if text in request.inherited)
    needed = [name for name in names if name in request.needed and available.releases(name)]
    plan = trials.plans[0]
    bare = replace(request, pypi=(*typed, *needed), conda=(), inherited=(), route="wheel")
    python = None if "python" in request.inherited else request.python

    def solves(tf: str, python: str | None) -> bool:
        return trials.solve(replace(bare, tf=tf, python=python)) is not None

    pythons = [python] if python else dict.fromkeys([plan.python, *reversed(known_pythons())])
    if not needed or plan.route != "wheel" or any(solves(plan.version, each) for each in pythons):
        return None
    return next((tf for tf in request.later_tfs if solves(tf, python)), None)
