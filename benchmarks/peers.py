"""envsolve beside pixi, conda-lock and micromamba: `python -m benchmarks.peers [STACK...]`.

Every tool starts with an empty cache of its own, in a temporary folder that needs 30 GB. A warm
figure is the median of runs that take turns; a cold one is a single run. The cold run of pixi
includes its solve, since it installs the conda packages in order to solve.
"""

import os
import shutil
import ssl
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import measure, peer_files
from benchmarks.peer_files import CUDA, MAPPING
from envsolve.lock.file import read
from tools.conda_programs import install_programs

STACKS = {
    "2.4-gpu": "--tf 2.4 --gpu 8.6 --driver 470.57.02",
    "2.22-cpu": "--tf 2.22 --gpu none",
}
RUNS = 3
Jobs = dict[str, str]  # a command line for each tool


class Bench:
    def __init__(self, root: Path, programs: Path, flags: str) -> None:
        self.root, self.flags = root, flags
        path = [str(Path(sys.executable).parent), str(programs / "bin"), os.environ["PATH"]]
        self.environ = {
            **os.environ,
            "PATH": os.pathsep.join(path),
            "CONDA_OVERRIDE_CUDA": CUDA,
            "MAMBA_SSL_VERIFY": ssl.get_default_verify_paths().cafile or "true",
            "PIXI_TLS_ROOT_CERTS": "native",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        self.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        self.empty_caches()

    def empty_caches(self) -> None:
        caches = self.root / "caches"
        shutil.rmtree(caches, ignore_errors=True)
        for name in (
            "ENVSOLVE_HOME",
            "PIXI_CACHE_DIR",
            "MAMBA_ROOT_PREFIX",
            "XDG_CACHE_HOME",
            "PIP_CACHE_DIR",
            "HOME",
        ):
            (caches / name).mkdir(parents=True)
            self.environ[name] = str(caches / name)

    def run(self, line: str, sample: float = 0) -> measure.Cost:
        return measure.run(line, self.root, self.environ, sample=sample)

    def compare(self, title: str, jobs: Jobs, reset: Jobs, runs: int = RUNS) -> None:
        """`reset` undoes a tool's last run, and is not timed."""
        times: dict[str, list[float]] = {tool: [] for tool in jobs}
        for _ in range(runs):
            for tool, line in jobs.items():
                self.run(f"{reset.get(tool, ':')}; sync")
                times[tool].append(self.run(line).seconds)
        report(title, {tool: median(values) for tool, values in times.items()}, "s")

    def memory(self, title: str, jobs: Jobs, reset: Jobs) -> None:
        peaks = {}
        for tool, line in jobs.items():
            self.run(reset.get(tool, ":"))
            peaks[tool] = self.run(line, sample=0.005).megabytes
        report(title, peaks, "MB")

    def installing(self) -> None:
        target = read(self.root / "envsolve.lock").targets[0]
        peer_files.write_exact(self.root / "exact", target)
        self.run("envsolve export explicit --lock envsolve.lock -o explicit.txt")
        self.run("envsolve export requirements --lock envsolve.lock -o requirements.txt")
        self.empty_caches()
        create = f"envsolve create {self.flags} --no-verify -p ours"
        jobs = {
            "envsolve": create,
            "pixi": "cd exact && pixi install",
            "micromamba and pip": "micromamba create -qy -p ./mamba -f explicit.txt && "
            "mamba/bin/python -m pip install -q --no-deps -r requirements.txt",
        }
        prefixes = dict(zip(jobs, ("ours", "exact/.pixi/envs/default", "mamba"), strict=True))
        reset = {tool: f"rm -rf {prefix}" for tool, prefix in prefixes.items()}
        imports = {tool: f"{p}/bin/python -c 'import tensorflow'" for tool, p in prefixes.items()}
        cold = {tool: self.run(line, sample=0.1) for tool, line in jobs.items()}
        report("`create --no-verify`, cold", {t: cost.seconds for t, cost in cold.items()}, "s")
        report("Memory to install, cold", {t: cost.megabytes for t, cost in cold.items()}, "MB")
        self.compare("The first import after that", imports, {}, runs=1)
        self.compare("`create --no-verify`, warm", jobs, reset)
        self.compare("The first import after that", imports, {}, runs=1)
        same = {"envsolve": create, "envsolve plan": f"envsolve plan {self.flags}"}
        self.compare("`create` when it already matches", same, {}, runs=11)
        self.memory("Memory to install, warm", {"envsolve": create}, reset)

    def locking(self) -> None:
        reset = {
            "envsolve": "rm -f new.lock",
            "envsolve --refresh": "rm -f new.lock",
            "pixi": "rm -f loose/pixi.lock",
            "conda-lock": "rm -f loose/conda-lock.yml",
        }
        lock = f"envsolve lock {self.flags} -o new.lock"
        peers = {
            "pixi": "cd loose && pixi lock",
            "conda-lock": "cd loose && conda-lock lock -f environment.yml -p linux-64 --micromamba "
            f"--conda $(command -v micromamba) --with-cuda {CUDA} "
            f'--pypi_to_conda_lookup_file "file://$PWD/{MAPPING}"',
        }
        target = read(self.root / "envsolve.lock").targets[0]
        for title, extra in (
            ("`lock`, from a shipped lock", ()),
            ("`lock --with pandas`", ("pandas",)),
        ):
            peer_files.write_loose(self.root / "loose", target, *extra)
            ours = " --with ".join([lock, *extra])
            jobs = {"envsolve": ours, **peers}
            jobs |= {"envsolve --refresh": f"{ours} --refresh"} if extra else {}
            for tool, line in jobs.items():
                self.run(f"{reset[tool]}; {line}")
            self.compare(title, jobs, reset)
        solve = "micromamba create -qy --dry-run -n x -f loose/conda-only.yml"
        self.run(solve)
        both = f"{lock} --with pandas --with-conda jq"  # so that each engine has a solve to do
        self.run(f"rm new.lock; {both}")
        self.memory("Memory to solve", {"envsolve": both, "micromamba": solve}, reset)


def report(title: str, figures: dict[str, float], unit: str) -> None:
    """A row of a Markdown table. Each ratio is the other's figure over envsolve's."""
    ours, digits = figures.pop("envsolve"), 2 if unit == "s" else 0
    others = (
        f"{tool} {value:.{digits}f} {unit} ({value / ours:.2f}x)" for tool, value in figures.items()
    )
    print(f"| {title} | {ours:.{digits}f} {unit} | {', '.join(others)} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "programs")
        install_programs(programs, ["pixi", "micromamba"])
        for name in sys.argv[1:] or STACKS:
            print(f"\n{name}\n\n| Job | envsolve | Others |\n| --- | --- | --- |")
            with tempfile.TemporaryDirectory(dir=scratch) as root:
                bench = Bench(Path(root), programs, STACKS[name])
                bench.run(f"envsolve lock {bench.flags}")
                bench.installing()
                bench.locking()


if __name__ == "__main__":
    main()
