"""Write the tables at the end of docs/choosing.md, from what the resolver answers.

python -m tools.compatibility
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from envsolve.files import read_text, write_text
from envsolve.machine.cpu import cpu_named
from envsolve.matrices.tables import load
from envsolve.model.machine import PLATFORMS, Gpu, Machine
from envsolve.model.plan import Plan
from envsolve.model.request import Request
from envsolve.model.versions import dotted
from envsolve.resolve.planner import try_plan

PAGE = Path(__file__).parents[1] / "docs" / "choosing.md"
MARK = "<!-- The rest is written by `python -m tools.compatibility`. -->"
GPUS = {
    "3.0": "GTX 680",
    "3.5": "Tesla K40",
    "3.7": "Tesla K80",
    "5.0": "GTX 750 Ti",
    "5.2": "GTX 980",
    "6.1": "GTX 1080",
    "7.0": "V100",
    "7.5": "T4",
    "8.6": "RTX 3080",
    "9.0": "H100",
    "10.0": "B200",
    "12.0": "RTX 5090",
}
CPUS = ("core2", "nehalem", "sandybridge", "haswell")
ROUTES = {"wheel": "Official wheel", "conda": "conda-forge", "source": "Source build"}
DEVICES = {"cpu": "CPU", "cuda": "CUDA", "metal": "Metal"}

T = TypeVar("T")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |" for row in [header, *rows])
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def runs(answer: Callable[[str], T]) -> Iterator[tuple[str, T]]:
    """Each run of neighbouring series that get one answer, such as "2.5 to 2.11"."""
    for value, group in groupby(sorted(load().series, key=dotted), answer):
        first, *rest = group
        yield f"{first} to {rest[-1]}" if rest else first, value


def cells(answer: Callable[[str], str], columns: Iterable[str]) -> list[str]:
    found = list(runs(answer))
    return [", ".join(span for span, value in found if value == column) for column in columns]


def gpu_wheel(series: str) -> list[str]:
    plan = try_plan(Request(tf=series, device="gpu", route="wheel"), Machine())
    if not isinstance(plan, Plan) or not plan.driver:
        return []
    found = load().binaries_of(plan.version, plan.host.platform)
    wheel = next(b for b in found if (b.route, b.package) == ("wheel", plan.package))
    return [f"{plan.cuda}", f"{wheel.cudnn}", plan.driver.min]


def routes(machine: Machine, columns: Iterable[str]) -> list[str]:
    def route(series: str) -> str:
        plan = try_plan(Request(tf=series), machine)
        if not isinstance(plan, Plan):
            return ""
        return "ptx" if any("compiles its PTX" in text for text in plan.warnings) else plan.route

    return cells(route, columns)


def devices(platform: str) -> list[str]:
    def device(series: str, asked: str) -> str:
        plan = try_plan(Request(tf=series, device=asked, route="wheel"), Machine(platform))
        return plan.device if isinstance(plan, Plan) else ""

    on_cpu = cells(lambda series: device(series, "cpu"), ["cpu"])
    return on_cpu + cells(lambda series: device(series, "gpu"), ["cuda", "metal"])


def page() -> str:
    with_ptx = {**ROUTES, "ptx": "PTX only"}
    gpus = (
        [f"{capability} ({name})", *routes(Machine(gpus=(Gpu(None, capability),)), with_ptx)]
        for capability, name in GPUS.items()
    )
    cpus = ([name, *routes(Machine(cpu=cpu_named(name), gpus=()), ROUTES)] for name in CPUS)
    wheels = ([span, *facts] for span, facts in runs(gpu_wheel) if facts)
    return f"""{read_text(PAGE).partition(MARK)[0]}{MARK}

These are the series that each GPU gets on linux-64, by compute capability. For your own machine,
`envsolve versions` gives the same answers with their reasons.

{table(["GPU", *with_ptx.values()], gpus)}

These are the series for each CPU, on linux-64 with no GPU.

{table(["CPU", *ROUTES.values()], cpus)}

The official wheels cover these platforms and devices.

{table(["Platform", *DEVICES.values()], ([p, *devices(p)] for p in PLATFORMS))}

Those for linux-64 were built with these libraries.

{table(["TensorFlow", "CUDA", "cuDNN", "Oldest driver"], wheels)}
"""


if __name__ == "__main__":
    write_text(PAGE, page())
