"""Run a script of `payloads/` in an environment."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from envsolve.errors import CheckFailed
from envsolve.install.layout import python_of

TIMEOUT = 900


def run_script(prefix: Path, name: str, args: Iterable[str], environ: Mapping[str, str]) -> Any:
    """The JSON that it prints last. Of this process's variables it gets only the harmless."""
    script = Path(__file__).with_name("payloads") / name
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [python_of(prefix), script, *args],
            cwd=folder,
            env={"PATH": os.defpath, "HOME": folder, "LANG": "C.UTF-8", **environ},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
        )
    if done.returncode:
        message = f"{name} ended with status {done.returncode}"
        raise CheckFailed(message, causes=[done.stderr[-3000:]])
    return json.loads(done.stdout.splitlines()[-1])
