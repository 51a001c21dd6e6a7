"""The `envsolve` program."""

import gc
import sys


def main() -> None:
    # A short run is mostly imports, so collecting during them, or at its end, finds nothing.
    gc.set_threshold(100_000)
    from envsolve.cli.app import run

    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
