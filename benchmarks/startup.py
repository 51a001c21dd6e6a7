"""How long planning takes: `python -m benchmarks.startup`.

Each figure is the median of runs that take turns. It exits with 1 if a limit is missed.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import ENVSOLVE, PYTHON, run

RUNS = 21
MACHINES = {
    "this machine": "",
    "an RTX 3080": "--platform linux-64 --gpu rtx3080 --driver 470.57.02",
    "capability 3.0, no AVX": "--platform linux-64 --gpu 3.0 --cpu nehalem",
}


def main() -> int:
    missed = False
    print("| Machine | `import typer` | `plan` | `versions` | plan / typer | versions / plan |")
    with tempfile.TemporaryDirectory() as folder:
        for title, flags in MACHINES.items():
            lines = [
                f"{PYTHON} -c 'import typer'",
                f"{ENVSOLVE} plan --tf 2.4 {flags}",
                f"{ENVSOLVE} versions {flags}",
            ]
            rounds = [[run(line, Path(folder)).seconds for line in lines] for _ in range(RUNS)]
            typer, plan, versions = map(median, zip(*rounds, strict=True))
            times = " | ".join(f"{time * 1000:.0f} ms" for time in (typer, plan, versions))
            print(f"| {title} | {times} | {plan / typer:.1f} | {versions / plan:.1f} |")
            missed |= plan > 4 * typer or versions > 2 * plan
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
