from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envsolve.cli.options import Json, LockFile
from envsolve.cli.output import print_json, size
from envsolve.cli.reporter import TerminalReporter
from envsolve.model.machine import MachineSpec
from envsolve.model.request import Network, Request
from envsolve.quoting import command_line

EXAMPLES = (
    "envsolve download packages --tf 2.4 --machine cluster.toml",
    "envsolve download packages --lock envsolve.lock --target cluster",
    "envsolve create --offline --from-folder packages",
)


def command(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the files go.")],
    request: Request,
    spec: MachineSpec,
    network: Network,
    lock: LockFile = None,
    targets: Annotated[
        list[str] | None,
        Option(
            "--target",
            metavar="NAME",
            help="A machine or a target of the lock; otherwise all. Repeatable.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download everything that a lock needs, for a machine with no network."""
    from envsolve.workflows.download import download
    from envsolve.workflows.export import Source

    source = Source(request, spec, lock, tuple(targets or ()))
    saved, paths = download(source, folder, network, TerminalReporter())
    names, total = [t.name for t in saved.targets], sum(path.stat().st_size for path in paths)
    if as_json:
        listed = [path.relative_to(folder).as_posix() for path in paths]
        where = str(folder.absolute())
        print_json({"folder": where, "targets": names, "files": listed, "size": total})
        return
    print(f"{folder} holds {len(paths)} files ({size(total)}) for {', '.join(names)}. To install:")
    print("  envsolve create --offline --from-folder", command_line([str(folder)]))
