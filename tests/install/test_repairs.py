"""The repairs, on a real Python and real shared libraries laid out as the packages do."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from envsolve.errors import BadInput
from envsolve.install.repairs import HOOK, apply
from envsolve.matrices.repairs import named, needed
from envsolve.model.lock import Target
from envsolve.model.plan import Host
from envsolve.paths import cache_home
from tests.support.locks import cpu_plan, cuda_plan
from tests.support.pythons import SITE, environment_with
from tools.standin import build_library

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

SONAMES = ("libcublas.so.11", "libcublasLt.so.11", "libcudnn.so.8", "libcudnn_ops_infer.so.8")
LOADS_BY_NAME = f"""
import ctypes, json, os, shutil
for name in {SONAMES}:
    ctypes.CDLL(name)
mapped = {{line[line.index("/"):].strip() for line in open("/proc/self/maps") if "/libcu" in line}}
print(json.dumps([sorted(mapped), os.environ.get("XLA_FLAGS"), shutil.which("ptxas")]))
"""


def repair(prefix, platform="linux-64"):
    plan = replace(cuda_plan(), python="{}.{}".format(*sys.version_info), host=Host(platform))
    apply(needed(plan), prefix, Target("test", plan, plan.host, (), ()))
    return plan


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)


@pytest.fixture
def bare(tmp_path):
    """conda's toolkit, beside NVIDIA's wheels of cuDNN and of the compiler."""
    prefix = environment_with(tmp_path / "an env", LOADS_BY_NAME)
    build_library(prefix / "lib/libcublasLt.so.11")
    build_library(prefix / "lib/libcublas.so.11", links=[prefix / "lib/libcublasLt.so.11"])
    for name in SONAMES[2:]:
        build_library(prefix / SITE / "nvidia/cudnn/lib" / name)
    touch(prefix / "lib/libdevice.10.bc")
    touch(prefix / SITE / "nvidia/cuda_nvcc/bin/ptxas")
    return prefix


@pytest.fixture
def other_cuda(tmp_path):
    for name in SONAMES:
        build_library(tmp_path / "cuda" / name)
    touch(tmp_path / "cuda/ptxas")
    return {"LD_LIBRARY_PATH": str(tmp_path / "cuda"), "PATH": str(tmp_path / "cuda")}


def run(prefix, environ, code="import tensorflow"):
    return json.loads(subprocess.check_output([prefix / "bin/python", "-c", code], env=environ))


def test_the_environment_wins_over_another_cuda_even_after_a_move(bare, other_cuda):
    repair(bare)
    prefix = bare.rename(bare.with_name("moved env"))
    mapped, flags, ptxas = run(prefix, other_cuda)
    assert [path.startswith(str(prefix)) for path in mapped] == [True] * len(SONAMES)
    toolkit = prefix / "share/envsolve-cuda"
    assert flags == f'--xla_gpu_cuda_data_dir="{toolkit}"'
    assert ptxas == str(toolkit / "bin/ptxas")
    assert (toolkit / "nvvm/libdevice/libdevice.10.bc").is_file()


def test_the_order_of_the_libraries_is_remembered_and_a_damaged_note_is_not(bare):
    def order():
        repair(bare)
        settings = json.loads((bare / SITE / f"{HOOK}.json").read_text())
        return [os.path.basename(path) for path in settings["preload"]]

    first = order()
    assert first.index("libcublasLt.so.11") < first.index("libcublas.so.11")
    (note,) = cache_home().glob("unpacked/order-*")
    note.write_text(json.dumps(json.loads(note.read_text())[::-1]))
    assert order() == first[::-1]
    for damage in ('["lib/libcu', '["../../etc/libc.so"]', "7"):
        note.write_text(damage)
        assert order() == first


def test_turned_off_the_other_cuda_wins(bare, other_cuda):
    repair(bare)
    mapped, flags, _ = run(bare, {**other_cuda, "ENVSOLVE_NO_REPAIRS": "1"})
    assert {os.path.dirname(path) for path in mapped} == {other_cuda["PATH"]}
    assert flags is None


def test_a_program_without_tensorflow_is_left_alone(bare):
    repair(bare)
    code = (
        "import importlib.util, os; importlib.util.find_spec('tensorflow');"
        "print([len(os.getenv('XLA_FLAGS', '')), open('/proc/self/maps').read().count('libcu')])"
    )
    assert run(bare, {}, code) == [0, 0]


def test_the_users_xla_flags_stay_and_a_parent_environments_go(bare):
    repair(bare)
    ours, theirs = run(bare, {})[1], "--xla_gpu_cuda_data_dir=/opt/cuda"
    assert run(bare, {"XLA_FLAGS": theirs})[1] == theirs
    assert run(bare, {"XLA_FLAGS": "flags.txt"})[1] == "flags.txt"
    assert run(bare, {"XLA_FLAGS": "--xla_dump_to=x"})[1] == f"--xla_dump_to=x {ours}"
    assert run(bare, {"XLA_FLAGS": theirs, "ENVSOLVE_XLA_FLAG": theirs})[1] == ours


def test_a_file_that_is_linked_from_a_cache_is_not_written_through(bare, tmp_path):
    cached = tmp_path / "cached"
    cached.write_text("the cache's")
    for name in (f"{SITE}/{HOOK}.py", f"{SITE}/{HOOK}.json", "share/envsolve-cuda/bin/ptxas"):
        (bare / name).parent.mkdir(parents=True, exist_ok=True)
        (bare / name).hardlink_to(cached)
    repair(bare)
    assert cached.read_text() == "the cache's"


def test_the_manual_steps_do_the_same(bare, other_cuda):
    lines = [line for name in needed(cuda_plan()) for line in named(name).manual]
    script = "\n".join([*lines, '"$CONDA_PREFIX/bin/python" -c "import tensorflow"'])
    environ = {**other_cuda, "CONDA_PREFIX": str(bare), "PATH": os.defpath}
    mapped, flags, ptxas = json.loads(subprocess.check_output(["sh", "-euc", script], env=environ))
    assert [path.startswith(str(bare)) for path in mapped] == [True] * len(SONAMES)
    assert flags == f'--xla_gpu_cuda_data_dir="{bare}/share/envsolve-cuda"'
    assert ptxas == f"{bare}/share/envsolve-cuda/bin/ptxas"


def test_on_windows_the_folders_of_dlls_go_first_on_path(tmp_path):
    site = tmp_path / "Lib/site-packages"
    for name in ("Library/bin/cudnn64_8.dll", "DLLs/libdevice.10.bc"):
        touch(tmp_path / name)
    touch(site / "nvidia/cublas/bin/cublas64_11.dll")
    repair(tmp_path, "win-64")
    code = f"import os, {HOOK}; {HOOK}.prepare(); print(os.environ['PATH'])"
    path = subprocess.check_output([sys.executable, "-c", code], cwd=site, env={"PATH": "old"})
    folders = ["share/envsolve-cuda/bin", "Library/bin", "Lib/site-packages/nvidia/cublas/bin"]
    assert path.decode().strip().split(":") == [*(str(tmp_path / f) for f in folders), "old"]


def test_a_cpu_plan_needs_none_and_an_unknown_one_is_refused():
    assert needed(cpu_plan()) == ()
    with pytest.raises(BadInput, match="does not know"):
        named("from-the-future")
