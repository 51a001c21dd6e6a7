"""Run a program, or the user's shell, inside an environment."""

import os
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from envsolve.errors import BadInput
from envsolve.install import activation

# Each reads the user's own start-up file, which may change PATH, and then puts the environment
# first again. Paths and names arrive in variables, so they are never read as code.
_FIRST_AGAIN = 'export CONDA_PREFIX="$ENVSOLVE_PREFIX" PATH="$ENVSOLVE_PREFIX/bin:$PATH"\n'
_BASH = (
    "if [ -f ~/.bashrc ]; then . ~/.bashrc; fi\n"
    + _FIRST_AGAIN
    + "PS1='(${ENVSOLVE_NAME}) '\"$PS1\"\n"
)
_ZSHENV = """\
_envsolve_own=$ZDOTDIR ZDOTDIR=${ENVSOLVE_ZDOTDIR:-$HOME}
[[ -f $ZDOTDIR/.zshenv ]] && source $ZDOTDIR/.zshenv
ENVSOLVE_ZDOTDIR=$ZDOTDIR ZDOTDIR=$_envsolve_own
"""
_ZSHRC = (
    "ZDOTDIR=$ENVSOLVE_ZDOTDIR\n[[ -f $ZDOTDIR/.zshrc ]] && source $ZDOTDIR/.zshrc\n"
    + _FIRST_AGAIN
    + 'PS1="(${ENVSOLVE_NAME//\\%/%%}) $PS1"\n'
)
_FISH = (
    'set -gx CONDA_PREFIX $ENVSOLVE_PREFIX; set -gx PATH "$ENVSOLVE_PREFIX/bin" $PATH; '
    "functions -c fish_prompt _envsolve_prompt; "
    "function fish_prompt; printf '(%s) ' $ENVSOLVE_NAME; _envsolve_prompt; end"
)
_POWERSHELL = (
    "$global:_envsolve = $function:prompt; "
    "function global:prompt { '(' + $env:ENVSOLVE_NAME + ') ' + (& $global:_envsolve) }"
)


def run(prefix: Path, command: Sequence[str]) -> int:
    """Become the program, so that signals, streams and the exit status are its own."""
    return _become(command, activation.environ(prefix))


def enter(prefix: Path) -> int:
    variables = activation.environ(prefix)
    variables |= {"ENVSOLVE_PREFIX": str(prefix), "ENVSOLVE_NAME": prefix.name}
    shell = _users_shell()
    args: list[str] = []
    match Path(shell).stem.lower():
        case "bash" if os.name != "nt":
            args = ["--rcfile", str(_startup_file("bashrc", _BASH)), "-i"]
        case "zsh":
            args = ["-i"]
            _startup_file(".zshenv", _ZSHENV)
            variables["ENVSOLVE_ZDOTDIR"] = variables.get("ZDOTDIR", "")
            variables["ZDOTDIR"] = str(_startup_file(".zshrc", _ZSHRC).parent)
        case "fish":
            args = ["--init-command", _FISH]
        case "pwsh" | "powershell":
            args = ["-NoLogo", "-NoExit", "-Command", _POWERSHELL]
        case "cmd":
            variables["PROMPT"] = f"({prefix.name}) {variables.get('PROMPT', '$P$G')}"
        case _:
            variables["PS1"] = f"({prefix.name}) {variables.get('PS1', '$ ')}"
    return _become([shell, *args], variables)


def _users_shell() -> str:
    if os.name != "nt":
        return os.environ.get("SHELL") or "/bin/sh"
    import shellingham  # type: ignore[import-untyped,unused-ignore]

    try:
        return str(shellingham.detect_shell()[1])
    except OSError:
        return os.environ.get("COMSPEC", "cmd.exe")


def _startup_file(name: str, text: str) -> Path:
    from envsolve import files
    from envsolve.paths import cache_home

    path = cache_home() / "shell" / name
    files.write_text(path, text)
    return path


def _find(name: str, search: str) -> str | None:
    """Windows, and `shutil.which` there, would look in the current folder first."""
    if os.name != "nt":
        return shutil.which(name, path=search)
    endings = (os.environ.get("PATHEXT") or ".com;.exe;.bat;.cmd").lower().strip(";").split(";")
    names = [name] if name.lower().endswith(tuple(endings)) else [name + end for end in endings]
    folders = [folder.strip('"') for folder in search.split(os.pathsep)]
    # In cmd, a bare `train.bat` runs the one in the current folder, so that is tried last.
    folders = ["."] if os.path.dirname(name) else [*filter(os.path.isabs, folders), "."]
    paths = (os.path.abspath(os.path.join(folder, file)) for folder in folders for file in names)
    return next(filter(os.path.isfile, paths), None)


def _become(command: Sequence[str], variables: dict[str, str]) -> int:
    """It returns only on Windows, where a process cannot become another."""
    program = _find(command[0], variables["PATH"])
    if not program:
        script = command[0].endswith(".py")
        hints = [f"to run a script, put python before it: python {command[0]}"] if script else []
        raise BadInput(f"{command[0]} is not a program of the environment or on PATH", hints=hints)
    sys.stdout.flush()
    sys.stderr.flush()
    if os.name == "nt":
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the console sends it to the program too
        return subprocess.call([program, *command[1:]], env=variables)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    return os.execve(program, [program, *command[1:]], variables)
