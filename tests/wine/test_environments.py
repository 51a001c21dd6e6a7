"""An environment's life, with real Windows programs and a TensorFlow of a few lines."""

import json
import subprocess

import pytest

from envsolve.install import trees
from envsolve.install.prefixes import LONGEST_ON_WINDOWS
from tests.support.installs import wait_for
from tools.wine import link_dll

FLAGS = "--tf 2.20 --python 3.10 --cpu haswell --gpu none"
CREATE = f"create {FLAGS} --no-verify"
# As long as the longest path in the wheel of 2.20.
HEADER = "tensorflow/include/" + "external/" * 9 + "h" * 61 + ".h"


@pytest.fixture(autouse=True)
def packages(channel, tmp_path):
    channel.python()
    link_dll(tmp_path / "native.dll", "answer", ".globl answer\nanswer: ret\n")
    files = {"tensorflow/__init__.py": "VERSION = '2.20'", HEADER: ""}
    files["tensorflow/native.dll"] = (tmp_path / "native.dll").read_bytes()
    channel.wheel("tensorflow", "2.20.0", files)
    tool = {"tool.py": "import sys\ndef main(): print(ascii(sys.argv[1:])); return 7"}
    channel.wheel("tool", files=tool, scripts={"tool": "tool:main"})
    channel.wheel("ipykernel")


def has(prefix, module):
    return (prefix / f"Lib/site-packages/{module}.py").is_file()


def test_create_run_shell_kernel_and_remove(windows):
    made = windows.ok(f"{CREATE} --with tool --with ipykernel -p env")
    prefix = windows.folder / "env"
    spelt = windows.wine.path(prefix)
    assert windows.python(prefix, "import tensorflow; print(tensorflow.VERSION)") == "2.20"
    assert windows.ok("list --json").json["environments"][0]["prefix"] == spelt

    (windows.folder / "tool.bat").write_text("@echo the current folder's")
    (windows.folder / "own.bat").write_text("@echo the current folder's")
    assert windows("run -p env tool 'a b' Ł")[:2] == (7, "['a b', '\\u0141']\n")
    for name in (".\\tool", "own"):
        assert windows.ok("run -p env", name).out == "the current folder's\n"

    # The command that `create` suggests, typed into cmd.
    suggested = next(line for line in made.out.splitlines() if "envsolve run" in line)
    assert f'-p "{spelt}"' in suggested
    (windows.folder / "train.py").write_text("import tool; print('trained')")
    windows.environ["LINE"] = suggested.removeprefix("  Run").strip()
    typed = windows.run(windows.wine.python, "-c", "import os; os.system(os.environ['LINE'])")
    assert typed.out == "trained\n", typed.err

    shell = windows("shell -p env", input="python train.py & exit 5\n")
    assert (shell.status, "trained" in shell.out) == (5, True)

    windows.ok("kernel -p env")
    (kernel,) = windows.folder.parent.glob("jupyter/kernels/*/kernel.json")
    spec = json.loads(kernel.read_text())
    assert spec["argv"][0] == f"{spelt}\\python.exe"
    assert f"{spelt}\\Library\\bin;" in spec["env"]["PATH"]

    windows.ok("remove -p env")
    assert not kernel.exists()
    assert not list(windows.folder.glob("*env*"))


def test_a_killed_create_leaves_the_old_environment_and_the_next_recovers(windows, channel):
    prefix = windows.folder / "env"
    windows.ok(f"{CREATE} -p env")
    assert "--force" in windows(f"{CREATE} -p env --with tool").err
    windows.ok(f"lock {FLAGS} --with tool -o new.lock")
    channel.requests.clear()
    channel.fault("tool-1.0", "stall")
    again = "create --lock new.lock --no-verify -p env --force"
    with windows.start(windows.wine.python, "-m", "envsolve", *again.split()) as process:
        wait_for(lambda: channel.seen("tool-1.0"))
        process.kill()
    channel.heal()
    assert list(windows.folder.glob(".env.*")) and not has(prefix, "tool")
    assert windows.python(prefix, "import tensorflow; print(tensorflow.VERSION)") == "2.20"
    windows.ok(again)
    assert has(prefix, "tool") and not list(windows.folder.glob(".env.*"))


def test_a_project_from_old_files_is_synced_and_changed(windows):
    prefix = windows.folder / ".conda"
    (windows.folder / "requirements.txt").write_text("tensorflow==2.20.0\r\n", "utf-16")
    (windows.folder / "train.py").write_text("import tensorflow, tool; print('trained')")
    windows.ok("init --from . --python 3.10 --device cpu")
    windows.ok("sync --no-verify")
    windows.ok("add tool ipykernel --no-verify")
    assert has(prefix, "ipykernel")
    assert windows.ok("run python train.py").out == "trained\n"
    windows.ok("remove ipykernel --no-verify")
    assert not has(prefix, "ipykernel")
    windows.ok("sync --check")


def test_remove_and_clean_while_another_environment_runs(windows):
    windows.ok(f"{CREATE} -n one")
    windows.ok(f"{CREATE} -n other")
    code = (
        "import ctypes, tensorflow as t; dll = ctypes.CDLL(t.__path__[0] + '/native.dll');"
        "print(flush=True); input(); dll.answer()"
    )
    python = windows.data / "envs/other/python.exe"
    with windows.start(python, "-c", code, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        assert "warning" not in windows.ok("remove -n one").err
        windows.ok("cache clean")
        assert [path.name for path in (windows.data / "envs").iterdir()] == ["other"]
        assert not (windows.data / "cache/unpacked").exists()
        assert list((windows.data / "cache/trash").iterdir())
        other.communicate(b"\n")
    assert other.returncode == 0
    windows.ok("cache prune")
    assert not list((windows.data / "cache/trash").iterdir())


def test_the_longest_prefix_works_and_a_longer_one_is_refused_at_once(windows, channel):
    name = "e" * (LONGEST_ON_WINDOWS - len(windows.wine.path(windows.folder)) - 1)
    refused = windows(f"{CREATE} -p {name}x")
    assert (refused.status, "LongPathsEnabled" in refused.err) == (2, True)
    assert not channel.requests
    windows.environ["ENVSOLVE_HOME"] += "-" * 50
    assert windows.ok(f"{CREATE} -p {name} --json").json["changed"]
    assert (windows.folder / name / "Lib/site-packages" / HEADER).is_file()
    assert not windows.ok(f"{CREATE} -p {name} --json").json["changed"]
    channel.requests.clear()
    windows.ok("cache prune")
    windows.ok("cache clean files")
    windows.ok(f"create --lock {name}/envsolve.lock --no-verify -p {name} --force")
    assert not channel.requests
    windows.ok(f"remove -p {name}")
    windows.ok("cache clean")
    assert not any(path.endswith(".h") for path, _ in trees.walk(windows.folder.parent))
