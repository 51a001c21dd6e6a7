from typing import Annotated

from typer import Argument, Option

from envsolve.cli.options import Json, Yes
from envsolve.cli.reporter import TerminalReporter
from envsolve.cli.sync_view import Conda, InGroup, NoSync, NoVerify, print_outcome
from envsolve.errors import BadInput
from envsolve.model.machine import MachineSpec
from envsolve.model.request import Network

EXAMPLES = (
    'envsolve add scikit-learn "pandas>=2"',
    "envsolve add --group dev pytest",
    "envsolve add -e .",
    "envsolve add tensorflow==2.16",
)


def command(
    spec: MachineSpec,
    network: Network,
    requirements: Annotated[
        list[str] | None,
        Argument(metavar="REQUIREMENT...", help="Anything that pip takes.", show_default=False),
    ] = None,
    editables: Annotated[
        list[str] | None,
        Option("--editable", "-e", metavar="PATH", help="A folder, installed in place."),
    ] = None,
    conda: Conda = False,
    group: InGroup = None,
    no_sync: NoSync = False,
    no_verify: NoVerify = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Add packages to the project file, lock and sync: all of that, or nothing."""
    from envsolve.project.edit import Edit, Place
    from envsolve.workflows import sync

    if not requirements and not editables:
        raise BadInput("add what?", hints=["name a package, as in `envsolve add pandas`"])
    if conda and editables:
        raise BadInput("--conda and --editable contradict each other", hints=["leave one out"])

    def change(edit: Edit) -> None:
        for entry in (*(requirements or ()), *(f"-e {path}" for path in editables or ())):
            edit.add(entry, Place(conda, group))

    reporter = TerminalReporter(yes=yes)
    outcome = sync.edit(change, spec, network, reporter, install=not no_sync, verify=not no_verify)
    print_outcome(outcome, as_json)
