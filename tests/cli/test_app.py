import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer

from envsolve import __version__
from envsolve.cli.app import OTHER_TOOLS, PANELS, make_app

COMMANDS = [name for names in PANELS.values() for name in names]


def python(code, *args):
    return subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_has_examples_whose_flags_exist(name, cli):
    result = cli(f"{name} --help")
    assert (result.status, "Examples:" in result.out) == (0, True)
    for example in import_module(f"envsolve.cli.commands.{name}").EXAMPLES:
        used, *words = shlex.split(example[example.index("envsolve ") :], comments=True)[1:]
        command = typer.main.get_command(make_app(used)).commands[used]
        parts = [command, *getattr(command, "commands", {}).values()]
        known = {flag for part in parts for parameter in part.params for flag in parameter.opts}
        flags = {word for word in words if word.startswith("--") and word != "--"}
        assert used == "run" or flags <= known, example


def test_the_help_lists_each_command_under_its_job(cli):
    words = [line.strip("│|╭─╮┌┐+- ").split("  ")[0] for line in cli("--help").out.splitlines()]
    expected = [word for job, names in PANELS.items() for word in (job, *names)]
    assert [word for word in words if word in expected] == expected


@pytest.mark.parametrize("word", OTHER_TOOLS)
def test_another_tools_command_is_answered_with_ours(word, cli):
    result = cli(f"{word} pandas")
    assert result.status == 2
    assert result.err.splitlines()[1].partition("`envsolve ")[2].split()[0].strip("`") in COMMANDS


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("create 2.4", "envsolve create --tf 2.4`"),
        ("plan tensorflow==2.10.1", "envsolve plan --tf 2.10.1`"),
        ("create .", "with --from"),
    ],
)
def test_a_value_without_its_flag_gets_the_flag_named(cli, line, meant):
    result = cli(line)
    assert result.status == 2 and meant in result.err


def test_version(cli):
    assert cli("--version").out == f"envsolve {__version__}\n"


@pytest.mark.parametrize("line", ["plan --tff 2.4", "plan --ram lots", "plna", "plan --tf"])
def test_a_bad_flag_is_status_2_with_a_hint(line, cli):
    result = cli(line)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("error: ")
    assert "--help" in result.err


def test_a_bad_flag_under_json_is_json(cli):
    error = cli("plan --json --tff 2.4").json["error"]
    assert "--tff" in error["message"]
    assert error["causes"] == error["remedies"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan --tf '>=2.10,<2.9'", "is an empty range"),
        ("plan --cuda '>12,<11'", "is an empty range"),
        ("plan --device gpu --gpu none", "contradict"),
        ("lock --cuda 11.8 --gpu None", "contradict"),
        ("create --offline --refresh", "contradict"),
        *((f"plan {flag}HUGE", "too long") for flag in ("--tf ", "--python >", "--with a==")),
        *((f"plan {flag} HUGE", flag) for flag in ("--driver", "--glibc", "--gpu")),
        ("matrix --tf HUGE", "is not a version"),
        ("matrix --python HUGE", "too long"),
    ],
)
def test_flags_that_cannot_be_meant(cli, line, message):
    result = cli(line.replace("HUGE", "9" * 5000))
    assert (result.status, message in result.err) == (2, True)


def test_json_is_printed_beside_a_file(cli):
    result = cli("matrix --tf 2.4 --platform linux-64 --json -o cells.json")
    assert result.json["schema"] == 1
    assert result.out == Path("cells.json").read_text()


def test_a_pipe_gets_no_colour(cli):
    assert "\x1b" not in "".join(cli("plan --platform linux-64 --gpu 3.0 --tf 2.15")[1:])


def test_completion_offers_commands_and_flags(monkeypatch):
    def offered(line):
        monkeypatch.setenv("_ENVSOLVE_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", line)
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
        return python("from envsolve.__main__ import main; main()").stdout.split()

    assert offered("envsolve cr") == ["create"]
    assert offered("envsolve plan --keep") == ["--keep-driver"]


@pytest.mark.parametrize("command", ["plan", "versions"])
def test_planning_opens_no_socket_writes_nothing_and_loads_no_engine(
    command, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENVSOLVE_HOME", str(tmp_path / "home"))
    code = """
import sys
def refuse(event, args):
    if event.startswith("socket.") and event != "socket.gethostname":  # uname on Windows
        raise SystemExit(f"{event} {args}")
sys.addaudithook(refuse)
from envsolve.cli.app import run
assert run(sys.argv[1:]) == 0
assert not {"rattler", "requests", "conda_lock", "pydantic", "rich"} & sys.modules.keys()
"""
    result = python(code, command, "--platform", "linux-64", "--gpu", "rtx3080")
    assert result.returncode == 0, result.stderr
    assert not (tmp_path / "home").exists()


def test_examples_are_quoted_as_cmd_needs():
    names = [name for panel in PANELS.values() for name in panel]
    modules = [import_module(f"envsolve.cli.commands.{name}") for name in names]
    assert [line for module in modules for line in module.EXAMPLES if "'" in line] == []
