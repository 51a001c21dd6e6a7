import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from envsolve.cli.from_option import From
from envsolve.cli.options import MACHINE, WANTED, Json, Output, Without
from envsolve.cli.output import SCHEMA
from envsolve.cli.reporter import TerminalReporter
from envsolve.files import write_text
from envsolve.model.machine import MachineSpec
from envsolve.model.request import Request

EXAMPLES = (
    'envsolve matrix --tf ">=2.13" --python 3.10 --python 3.11 --platform linux-64 --format github',
    "envsolve matrix --tf 2.10 --tf 2.15 --nodes nodes.json --format markdown",
    "envsolve matrix --reduce pairs --workflow --run pytest -o .github/workflows/tensorflow.yml",
)
_FILE = "The CI file"


def _one(flag: str, metavar: str, text: str, panel: str | None = _FILE) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _axis(flag: str, metavar: str, text: str, panel: str = MACHINE) -> Any:
    return _one(flag, metavar, f"{text} Repeatable.", panel)


def command(
    request: Annotated[Request, Without("tf", "python", "wheel")],
    spec: Annotated[MachineSpec, Without("platform", "files")],
    tf: Annotated[
        list[str] | None, _axis("--tf", "VERSION", "A range gives each series in it.", WANTED)
    ] = None,
    python: Annotated[
        list[str] | None, _axis("--python", "VERSION", "A range gives each one in it.", WANTED)
    ] = None,
    platform: Annotated[
        list[str] | None, _axis("--platform", "SUBDIR", "A machine of this platform.")
    ] = None,
    machine: Annotated[
        list[str] | None, _axis("--machine", "FILE", "A machine, from a profile or a paste.")
    ] = None,
    nodes: Annotated[
        list[Path] | None, _axis("--nodes", "FILE", "Each kind of node of a Kubernetes cluster.")
    ] = None,
    target: Annotated[
        list[str] | None, _axis("--target", "NAME", "A machine of the project.")
    ] = None,
    project: From = None,
    allow_source: Annotated[
        bool, Option("--allow-source", help="Keep the cells that need a source build.")
    ] = False,
    reduce: Annotated[
        str | None, _one("--reduce", "HOW", "ends (the oldest and newest) or pairs.", None)
    ] = None,
    format: Annotated[
        str, _one("--format", "FORMAT", "github (the default), gitlab, json or markdown.", None)
    ] = "github",
    workflow: Annotated[
        bool, Option("--workflow", help="Write a complete file.", rich_help_panel=_FILE)
    ] = False,
    run: Annotated[str | None, _one("--run", "COMMAND", "What each job runs.")] = None,
    source: Annotated[
        str | None, _one("--envsolve-source", "REQ", "What pip installs envsolve from.")
    ] = None,
    runner: Annotated[str | None, _one("--runner", "LABEL", "For jobs without CUDA.")] = None,
    gpu_runner: Annotated[str | None, _one("--gpu-runner", "LABEL", "For jobs with CUDA.")] = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Cross TensorFlow versions, Pythons and machines into a CI matrix of those that work."""
    from envsolve.export.ci.render import Rendering, render
    from envsolve.workflows.matrix import Axes, matrix
    from envsolve.workflows.matrix_machines import Machines

    reporter = TerminalReporter()
    rendering = Rendering("json" if as_json else format, workflow, run, source, runner, gpu_runner)
    machines = Machines(spec, platform or (), machine or (), nodes or (), target or ())
    axes = Axes(tf or (), python or (), machines, project)
    result = matrix(
        axes, request, reporter, allow_source=allow_source, reduce=reduce, hosted=not runner
    )
    text = render(result, rendering, SCHEMA, reporter)
    if output:
        write_text(output, text)
        reporter.say(f"Wrote {output}")
    if as_json or not output:
        sys.stdout.write(text)
