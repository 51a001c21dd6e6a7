"""python.exe finds CUDA's libraries with no activation. They are real DLLs of a few bytes."""

import pytest

from tools.wine import link_dll

# TensorFlow's own loader calls LoadLibraryEx with a bare name and the flag 8, which searches PATH.
# From 3.8, Python loads an extension module, and what that links, with flags that do not.
LOADER = """
import ctypes, os
from ctypes import wintypes
kernel = ctypes.WinDLL("kernel32")
kernel.LoadLibraryExW.restype = wintypes.HMODULE
LINKED = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "pywrap.dll")).linked()
BY_NAME = ctypes.CDLL("", handle=kernel.LoadLibraryExW("cudnn64_7.dll", None, 8) or 0).cudnn()
"""
REPORT = "from tensorflow import python; print(python.LINKED, python.BY_NAME)"


def library(path, function, code, *linked):
    link_dll(path, function, f".globl {function}\n{function}: {code}\n", *linked)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("tensorflow", "python", "cuda", "cudnn"),
    [("1.15.5", "3.7", "10.0", "7.6"), ("2.10.1", "3.10", "11.2", "8.1")],
)
def test_cuda_is_found(windows, channel, tmp_path, tensorflow, python, cuda, cudnn):
    runtime = tmp_path / "cudart64_1.dll"
    files = {f"Library/bin/{runtime.name}": library(runtime, "cudart", "mov $11, %eax; ret")}
    channel.conda("cudatoolkit", f"{cuda}.2", files, subdir="win-64")
    files = {
        "Library/bin/cudnn64_7.dll": library(tmp_path / "n.dll", "cudnn", "jmp cudart", runtime)
    }
    channel.conda("cudnn", f"{cudnn}.5", files, subdir="win-64")
    files = {"tensorflow/__init__.py": "", "tensorflow/python/__init__.py": LOADER}
    pywrap = library(tmp_path / "pywrap.dll", "linked", "jmp cudart", runtime)
    for name in ("tensorflow", "tensorflow-gpu"):
        channel.wheel(name, tensorflow, files | {"tensorflow/python/pywrap.dll": pywrap})
    channel.wheel("nvidia-cuda-nvcc-cu11", "11.8.89")
    channel.python(python)
    flags = f"--tf {tensorflow} --python {python} --gpu 7.5 --driver 472.12 --cpu haswell"
    windows.ok(f"create {flags} --no-verify -p env")
    assert windows.python(windows.folder / "env", REPORT) == "11 11"
    windows.python(windows.folder / "env", "import sqlite3")  # whose DLL is beside them

    # The control.
    windows.environ["ENVSOLVE_NO_REPAIRS"] = "1"
    assert windows.run(windows.folder / "env/python.exe", "-c", REPORT).status == 1
