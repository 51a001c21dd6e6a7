from typing import Annotated

from typer import Option

from envsolve.cli.options import Json, Name, Prefix
from envsolve.cli.output import print_json
from envsolve.cli.reporter import TerminalReporter
from envsolve.errors import BadInput
from envsolve.install import environments, kernels

EXAMPLES = (
    "envsolve create --tf 2.4 --with ipykernel",
    "envsolve kernel -n tf-2.4",
    "envsolve kernel -n tf-2.4 --remove",
)


def command(
    name: Name = None,
    prefix: Prefix = None,
    display_name: Annotated[
        str | None, Option("--display-name", metavar="TEXT", help="What Jupyter calls it.")
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Take the kernel away again.")] = False,
    as_json: Json = False,
) -> None:
    """Register an environment as a Jupyter kernel."""
    environment = environments.find(name, prefix)
    if not remove:
        folder = kernels.register(environment, display_name)
    elif removed := kernels.unregister(environment):
        folder = removed[0]
    else:
        raise BadInput(f"{environment} is not registered as a kernel")
    if as_json:
        result = {"kernel": folder.name, "path": str(folder), "prefix": str(environment)}
        print_json({**result, "registered": not remove})
    else:
        done = "Removed" if remove else "Registered"
        TerminalReporter().say(f"{done} the kernel {folder.name} in {folder.parent}")
