"""Prove the shipped locks, and write lockfiles/.

A case that has passed is skipped, so running the command again resumes it.
"""

import argparse
import os
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from tools.prove.cases import every_case
from tools.prove.sweep import Sweep


def main() -> int:
    parser = argparse.ArgumentParser("python -m tools.prove", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="such as cpu-2.4 or 'cuda-*'; all by default")
    add("--list", action="store_true", help="print the names of the cases")
    add("--again", action="store_true", help="run those that have passed too")
    add("--solve", action="store_true", help="solve afresh, and run the locks whose files change")
    add("--solve-only", action="store_true", help="leave new locks in the work folder, unproven")
    add("--quick", action="store_true", help="under Wine and qemu-aarch64, only train a model")
    add("--jobs", type=int, default=Sweep.jobs, help="cases at once")
    add("--work", type=Path, default=Path(tempfile.gettempdir(), "envsolve-prove"))
    options = vars(parser.parse_args())
    patterns = options.pop("cases") or ["*"]
    for pattern in patterns:
        if not any(fnmatch(case.name, pattern) for case in every_case()):
            parser.error(f"no case matches {pattern}: see --list")
    named = {c.name: c for pattern in patterns for c in every_case() if fnmatch(c.name, pattern)}
    cases = list(named.values())  # in the order given
    if options.pop("list"):
        print(*(case.name for case in cases), sep="\n")
        return 0
    work = options.pop("work").resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.environ["ENVSOLVE_HOME"] = str(work / "home")  # a cache that the sweep may empty
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every check compiles TensorFlow again
    return 0 if Sweep(work, **options).run(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
