"""The real TensorFlow, in the places that Windows gives envsolve by default."""

import json

from envsolve.install import trees
from tools.prove import record


def test_it_trains_and_every_series_fits_under_the_home_folder(windows):
    wine = windows.wine
    del windows.environ["ENVSOLVE_HOME"]
    made = windows.ok("create --tf 2.4 --force --json").json
    assert made["prefix"] == wine.path(wine.data / "envs/tf-2.4")
    assert (made["verification"]["tensorflow"], made["verification"]["device"]) == (
        "2.4.4",
        "CPU:0",
    )
    assert "tensorboard" in windows.ok("verify --full -n tf-2.4 --json").json["steps"]
    longest = max(len(f"{wine.path(wine.data)}/{name}") for name, _ in trees.walk(wine.data))
    # Each series was measured when its lock was proven.
    cases = json.loads(record.PATH.read_bytes())["cases"]
    inside = {name: case["passed"].get("longest_path", 0) for name, case in cases.items()}
    assert 200 < longest <= longest - inside["win-64-2.4"] + max(inside.values()) <= 259
