"""An empty virtual environment, whose `tensorflow` is a few lines that a test supplies."""

import os
import sys
import venv

import pytest

WINDOWS = os.name == "nt"
SITE = "Lib/site-packages" if WINDOWS else "lib/python{}.{}/site-packages".format(*sys.version_info)
PYTHON = "Scripts/python.exe" if WINDOWS else "bin/python"
# Code that ends as a process does when its CPU lacks an instruction.
ILLEGAL = "import os; " + ("os._exit(0xC000001D - 2**32)" if WINDOWS else "os.kill(os.getpid(), 4)")


def not_on_windows(lacks):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {lacks}")


def environment_with(prefix, tensorflow):
    venv.create(prefix, symlinks=not WINDOWS)
    package = prefix / SITE / "tensorflow"
    package.mkdir()
    (package / "__init__.py").write_text("from tensorflow.core import *")
    (package / "core.py").write_text(tensorflow)
    return prefix
