"""Check the recipes as far as can be done without building TensorFlow.

    python -m tools.check_recipes solve [SERIES]   solve the environments of every stack
    python -m tools.check_recipes build [SERIES]   build the miniature, once for each Bazel
    python -m tools.check_recipes cuda             the same, with conda-forge's nvcc

Each updates records/source-build-checks.csv. Old Bazels come from npm, the rest from conda-forge.
"""

import csv
import shlex
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from envsolve.build import wheels
from envsolve.build.job import job_for
from envsolve.build.recipe import Recipe, recipe_for, source_build
from envsolve.build.runner import Runner
from envsolve.build.steps import Step, expanding, steps_for
from envsolve.build.toolchain import Supplier
from envsolve.engines import conda_solve
from envsolve.errors import EnvsolveError, Unsatisfiable
from envsolve.machine.describe import describe, this_system
from envsolve.matrices.tables import load
from envsolve.model.build import BuildOptions
from envsolve.model.machine import MachineSpec
from envsolve.model.plan import Host, Plan
from envsolve.model.progress import SILENT
from envsolve.model.request import Network, Request
from envsolve.paths import cache_home
from envsolve.workflows.build import source_plan
from tools import miniature

RECORD = Path(__file__).parents[1] / "records/source-build-checks.csv"
COLUMNS = ("series", "cuda", "bazel", "compiler", "environments", "bazel_flags", "miniature")
ONE_FOR_EACH_BAZEL = "1.12 1.13 1.14 1.15 2.1 2.2 2.8 2.10 2.18 2.20 2.22"  # npm has no Bazel 3
WITH_NVCC = ("2.16", "12.4")
REMOTE = "http://127.0.0.1:1"  # only parsed

Row = dict[str, str]


def stacks() -> Iterator[tuple[str, str]]:
    """Each series for the CPU, and each row's first CUDA: all, where conda-forge supplies nvcc."""
    keys = []
    for row in load().source_stacks:
        from_conda = recipe_for(plan_for(row.series, row.cuda[0])).toolkit == "conda"
        keys += [(row.series, cuda) for cuda in ("", *row.cuda[: None if from_conda else 1])]
    yield from dict.fromkeys(keys)


@cache
def plan_for(series: str, cuda: str) -> Plan:
    gpu = "6.1" if cuda else "none"
    machine = describe(MachineSpec(platform="linux-64", cpu="nehalem", gpus=(gpu,)))
    return source_plan(Request(tf=series, cuda=cuda or None), machine)


def read_record() -> dict[tuple[str, str], Row]:
    lines = RECORD.read_text().splitlines() if RECORD.exists() else []
    return {(row["series"], row["cuda"]): row for row in csv.DictReader(lines)}


def note(series: str, cuda: str, **results: str) -> None:
    """A row starts afresh when its Bazel or compiler changes."""
    record, build = read_record(), source_build(plan_for(series, cuda))
    row = {"series": series, "cuda": cuda, "bazel": build.bazel, "compiler": build.compiler}
    old = record.get((series, cuda), {})
    record[series, cuda] = (old if row.items() <= old.items() else {}) | row | results
    with open(RECORD, "w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(record[key] for key in stacks() if key in record)
    print(series, cuda or "cpu", *results.values(), flush=True)


@cache
def host() -> Host:
    return Host("linux-64", glibc=this_system().glibc)


@cache
def solves(specs: tuple[str, ...]) -> bool:
    try:
        return bool(conda_solve.solve(specs, host(), Network()))
    except Unsatisfiable as error:
        print(*specs, error.message, *error.causes, sep="\n  ", file=sys.stderr)
        return False


def solve(series: str, cuda: str) -> bool:
    job = job_for(plan_for(series, cuda), BuildOptions())
    recipe = job.recipe
    wanted = {
        "compilers": recipe.packages,
        "CUDA": job.cuda_packages,
        "Bazel": recipe.bazel_packages,
    }
    failed = ", ".join(name for name, specs in wanted.items() if specs and not solves(specs))
    note(series, cuda, environments=f"not solved: {failed}" if failed else "solved")
    return not failed


def build(series: str, cuda: str = "") -> bool:
    plan = plan_for(series, cuda)
    with tempfile.TemporaryDirectory() as folder:
        try:
            _build_in(Path(folder), plan)
        except EnvsolveError as error:
            print(error.message, *error.causes, sep="\n  ", file=sys.stderr)
            note(series, cuda, miniature=f"FAILED: {error.message}")
            return False
    note(series, cuda, miniature="built and imported")
    for key in stacks():
        if source_build(plan_for(*key)).bazel == source_build(plan).bazel:
            note(*key, bazel_flags="accepted")
    return True


def _build_in(folder: Path, plan: Plan) -> None:
    recipe, shared = recipe_for(plan), cache_home() / "builds"
    if recipe.bazel_packages and not solves(recipe.bazel_packages):
        raise EnvsolveError(f"the channel has no Bazel {recipe.bazel}")
    bazel = None if recipe.bazel_packages else miniature.old_bazel(recipe.bazel, shared / "npm")
    source = miniature.make(folder / "miniature", plan.version)
    job = job_for(plan, BuildOptions(source=source, bazel=bazel))
    variables = Supplier(job, host(), shared / "toolchains", Network(), SILENT).variables()
    runner = Runner(steps_for(job), folder, variables | {"CORES": "2", "MEMORY_MB": "4096"}, SILENT)
    wheel = runner.run(jobs=2)
    wheels.check(wheel, recipe)
    run = "import tensorflow; assert tensorflow.dot(2) == 256"
    lines = f"python -m zipfile -e {wheel} site\ncd site\npython -c {shlex.quote(run)}"
    runner.must(Step("Importing", lines))
    runner.must(Step("Parsing every flag", _parsing(recipe)))


def _parsing(recipe: Recipe) -> str:
    """Asks one Bazel to parse the flags of every stack that uses it, and the remote ones."""
    recipes = (recipe_for(plan_for(*key)) for key in stacks())
    flags = {flag for other in recipes if other.bazel == recipe.bazel for flag in other.flags}
    flags |= {flag.format(url=REMOTE) for flag in recipe.remote_cache + recipe.remote_executor}
    words = " ".join(expanding(flag) for flag in sorted(flags) if not flag.startswith("--config"))
    return f"set +u\ncd source\nbazel --batch canonicalize-flags -- {words}"


def main(action: str = "", *chosen: str) -> int:
    if action == "solve":
        passed = [solve(*key) for key in stacks() if key[0] in (chosen or key)]
    elif action == "build":
        passed = [build(series) for series in chosen or ONE_FOR_EACH_BAZEL.split()]
    elif action == "cuda":
        passed = [build(*WITH_NVCC)]
    else:
        sys.exit(__doc__)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
