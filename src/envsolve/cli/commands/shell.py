from typer import Exit

from envsolve.cli.options import Name, Prefix
from envsolve.cli.reporter import TerminalReporter
from envsolve.install import environments, shells

EXAMPLES = ("envsolve shell -n tf-2.4", "envsolve shell -p ./env")


def command(name: Name = None, prefix: Prefix = None) -> None:
    """Start your shell with an environment active."""
    folder = environments.find(name, prefix)
    TerminalReporter().say(f"Entering {folder}. Type exit to leave.")
    raise Exit(shells.enter(folder))
