"""Write matrices/generated/api-*.txt from the proven CPU locks.

Each measurement is kept in the work folder, so running the command again resumes it.
"""

import argparse
import json
import tempfile
from pathlib import Path

from envsolve.files import write_text
from envsolve.matrices.tables import load
from envsolve.model.versions import dotted
from envsolve.paths import shipped
from tools.api_table import table
from tools.api_table.measure import KERAS, measure, result


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.api_table", description=__doc__)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "envsolve-api"))
    parser.add_argument("series", nargs="*", help="measure only these, and keep the table's others")
    args = parser.parse_args()
    work, known = args.work.resolve(), sorted(load().series, key=dotted)
    if unknown := set(args.series) - set(known):
        parser.error(f"there is no series {', '.join(sorted(unknown))}")
    work.mkdir(parents=True, exist_ok=True)
    series = args.series or known
    for one in series:
        measure(one, work)
    keras = [release for one in series for release in KERAS.get(one, ())]
    for package, releases in (("tensorflow", series), ("keras", keras)):
        path = shipped("matrices") / f"generated/api-{package}.txt"
        found = table.parse(path.read_text("utf-8")) if args.series else {}
        for release in releases:
            found[release] = table.kept(json.loads(result(work, package, release).read_text()))
        write_text(path, table.render({r: found[r] for r in sorted(found, key=dotted)}))


if __name__ == "__main__":
    main()
