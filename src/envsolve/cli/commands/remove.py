from envsolve.cli.options import Json, Name, Prefix
from envsolve.cli.output import print_json
from envsolve.cli.reporter import TerminalReporter
from envsolve.install import environments

EXAMPLES = ("envsolve remove -n tf-2.4", "envsolve remove -p ./env")


def command(name: Name = None, prefix: Prefix = None, as_json: Json = False) -> None:
    """Delete an environment that envsolve made, and its Jupyter kernel."""
    reporter = TerminalReporter()
    removed = environments.remove(name, prefix, reporter)
    if as_json:
        print_json({"removed": str(removed)})
    else:
        reporter.say(f"Removed {removed}")
