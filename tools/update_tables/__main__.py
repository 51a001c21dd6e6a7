"""`python -m tools.update_tables`. See matrices/README.md."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from envsolve.cli.app import INTERRUPTED
from envsolve.cli.output import print_error
from envsolve.cli.reporter import TerminalReporter
from envsolve.errors import EnvsolveError, OperationFailed
from envsolve.model.request import Network
from envsolve.paths import shipped
from tools.update_tables.update import Options, Update

UNFINISHED = 75  # EX_TEMPFAIL


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tools.update_tables",
        description="Add new releases to matrices/generated, and measure one build of each kind.",
    )
    add = parser.add_argument
    add("--measure", action="append", metavar="PATTERN", help="measure these files, such as '*'")
    add("--limit", type=int, metavar="N", help=f"read N files; exit {UNFINISHED} if more are due")
    add("--route", choices=Options.routes, help="look at the index alone, or the channel alone")
    add("--refresh", action="store_true", help="fetch the index's lists again, however young")
    add("--folder", type=Path, default=shipped("matrices"), help="in place of matrices/")
    return parser


def main(args: Sequence[str] | None = None) -> int:
    parser = _parser()
    flags = parser.parse_args(args)
    if flags.limit is not None and flags.limit < 0:
        parser.error("--limit cannot be negative")
    routes = (flags.route,) if flags.route else Options.routes
    options = Options(flags.folder, routes, tuple(flags.measure or ()), flags.limit)
    try:
        update = Update(options, Network(refresh=flags.refresh), TerminalReporter())
        left = update.run()
        print(f"{update.done} read, {left} left")
        if update.failed and not left:
            raise OperationFailed("some files could not be read", causes=update.failed)
    except EnvsolveError as error:
        print_error(error, ())
        return error.exit_status
    except KeyboardInterrupt:
        return INTERRUPTED
    return UNFINISHED if left else 0


if __name__ == "__main__":
    sys.exit(main())
