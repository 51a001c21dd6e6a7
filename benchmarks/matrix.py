"""How `envsolve matrix` scales with cells and with nodes: `python -m benchmarks.matrix`.

Each time is the median of runs that take turns. It exits with 1 if a limit is missed.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import ENVSOLVE, run
from tests.support.nodes import gpu_labels, listing, node

RUNS = 11
MACHINES = """
[machines.laptop]
[machines.desktop]
platform = "win-64"
gpu = "RTX 3060"
[machines.workstation]
gpu = "RTX 4090"
driver = "550.120"
[machines.cluster]
gpu = "V100"
driver = "470.57.02"
keep-driver = true
"""
PLAN = "plan --tf 2.15 --platform linux-64 --gpu 'RTX 4090' --driver 550.120"
CELLS = "matrix --tf '>=2.10,<2.20' --python '>=3.8,<3.13' --json"
NODES = "matrix --tf '>=2.14,<2.17' --json --nodes nodes-{}.json"
GPUS = (("Tesla-T4", "7.5"), ("NVIDIA-A100-SXM4-40GB", "8.0"), ("NVIDIA-L4", "8.9"))
DRIVERS = ("535.129.03", "550.120")


def write_nodes(path: Path, count: int) -> None:
    kinds = [gpu_labels(*gpu, driver) for gpu in GPUS for driver in DRIVERS] + [{}]
    nodes = [node(f"node-{n}", kinds[n % len(kinds)], images=50) for n in range(count)]
    path.write_text(listing(nodes))


def main() -> int:
    lines = {
        "One `plan`": f"{ENVSOLVE} {PLAN}",
        "A project's matrix": f"cd project && {ENVSOLVE} {CELLS} > ../cells.json",
        "100 nodes": f"{ENVSOLVE} {NODES.format(100)}",
        "1,000 nodes": f"{ENVSOLVE} {NODES.format(1000)}",
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count in (100, 1000):
            write_nodes(folder / f"nodes-{count}.json", count)
        (folder / "project").mkdir()
        (folder / "project/envsolve.toml").write_text(MACHINES)
        rounds = [[run(line, folder).seconds for line in lines.values()] for _ in range(RUNS)]
        peaks = [run(line, folder, sample=0.005).megabytes for line in lines.values()]
        result = json.loads((folder / "cells.json").read_text())
    plan, cells, few, many = times = list(map(median, zip(*rounds, strict=True)))
    for title, seconds, peak in zip(lines, times, peaks, strict=True):
        print(f"| {title} | {seconds:.2f} s | {peak:.0f} MB |")
    limits = [
        (f"{len(result['include'] + result['dropped'])} cells against one plan", cells / plan, 5),
        ("1,000 nodes against 100", many / few, 10),
        ("MB for 1,000 nodes", peaks[-1], 200),
    ]
    for title, figure, limit in limits:
        print(f"{title}: {figure:.1f} (limit {limit})")
    return int(any(figure > limit for _, figure, limit in limits))


if __name__ == "__main__":
    sys.exit(main())
