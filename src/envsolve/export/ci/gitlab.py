"""GitLab CI: a hidden job to extend, or a whole pipeline."""

import re
import shlex
from collections.abc import Sequence

from envsolve.errors import BadInput
from envsolve.export.ci.cells import (
    ENVIRONMENT,
    NO_SOURCE,
    SOURCE_VARIABLE,
    Cell,
    Workflow,
    check_limit,
    create_command,
    row,
)
from envsolve.yaml_text import rows_block, scalar

MAX_JOBS = 200
MAX_NAME = 255  # a job is named by all of its row's values; a longer name fails the pipeline
TEMPLATE = ".envsolve-matrix"

_HEAD = "# Written by `envsolve matrix`.\n"
_SH = (
    "python3 -m venv .envsolve && . .envsolve/bin/activate",
    f'python -m pip install "${{{SOURCE_VARIABLE}:?{NO_SOURCE}}}"',
    'eval "CREATE $FLAGS"',
    f'eval "envsolve run --name {ENVIRONMENT} -- $COMMAND"',
)
# Invoke-Expression succeeds whatever the program's status, so the runner's own check misses it.
_CHECKED = "; if ($LASTEXITCODE) { exit $LASTEXITCODE }"
_POWERSHELL = (
    f'if (-not $env:{SOURCE_VARIABLE}) {{ throw "{NO_SOURCE}" }}',
    f"python -m pip install $env:{SOURCE_VARIABLE}{_CHECKED}",
    f'Invoke-Expression "python -m CREATE $env:FLAGS"{_CHECKED}',
    f"Invoke-Expression \"python -m envsolve run --name {ENVIRONMENT} '--' $env:COMMAND\""
    + _CHECKED,
)
_JOBS = {"linux": "linux", "osx": "macos", "win": "windows"}


def matrix(cells: Sequence[Cell]) -> str:
    check_limit(cells, MAX_JOBS, "GitLab")
    return f"{_HEAD}{TEMPLATE}:\n{_parallel(TEMPLATE, cells)}"


def workflow(cells: Sequence[Cell], how: Workflow) -> str:
    """One job an operating system, since their runners differ in image and shell."""
    check_limit(cells, MAX_JOBS, "GitLab")
    parts = [_HEAD]
    if how.source:
        parts.append(f"variables:\n  {SOURCE_VARIABLE}: {scalar(_literal(how.source))}\n")
    for system, name in _JOBS.items():
        if own := [cell for cell in cells if cell.plan.host.platform.startswith(system)]:
            parts.append(_job(name, own, how.command))
    return "\n".join(parts)


def _job(name: str, cells: Sequence[Cell], command: Sequence[str]) -> str:
    steps = _POWERSHELL if name == "windows" else _SH
    *script, test = (step.replace("CREATE", create_command(cells)) for step in steps)
    lines = [f"{name}:", *(["  image: python:3.12"] if name == "linux" else [])]
    if command:
        lines += ["  variables:", f"    COMMAND: {scalar(_literal(_joined(command, cells[0])))}"]
        script.append(test)
    lines += ["  script:", *(f"    - {scalar(line)}" for line in script), ""]
    return "\n".join(lines) + _parallel(name, cells)


def _parallel(job: str, cells: Sequence[Cell]) -> str:
    """Every value is a scalar: a list would multiply the row."""
    rows = []
    for cell in cells:
        values = {**row(cell, "gitlab"), "flags": _joined(cell.args, cell)}
        rows.append({key.upper(): _literal(value or "") for key, value in values.items()})
        if len(name := f"{job}: [{', '.join(rows[-1].values())}]") > MAX_NAME:
            raise BadInput(
                f"a job's name would have {len(name)} characters, and GitLab allows {MAX_NAME}",
                causes=[name],
                hints=["list further packages in envsolve.toml rather than with --with"],
            )
    return '  tags: ["$RUNNER"]\n  parallel:\n    matrix:\n' + rows_block(rows, 6)


def _joined(words: Sequence[str], cell: Cell) -> str:
    """A command line for the shell of this cell's runner."""
    if cell.plan.host.platform != "win-64":
        return shlex.join(words)
    return " ".join(map(_for_powershell, words))


def _for_powershell(word: str) -> str:
    """Digits are quoted too, or 2.10 could reach the program as the number 2.1."""
    if re.fullmatch(r"(--)?[A-Za-z][\w-]*", word, re.ASCII):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def _literal(text: str) -> str:
    """Text in which GitLab finds no variable to expand."""
    return text.replace("$", "$$")
