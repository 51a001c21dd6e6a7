import json
import shlex
from itertools import combinations
from pathlib import Path

import pytest

from tests.support.nodes import gpu_labels, listing, node

LINUX = "--platform linux-64"
WIDE = f"--tf '>=2.8,<2.16' --python '>=3.8,<3.12' {LINUX} --platform win-64 --platform osx-64"


def keys(rows):
    return [(row["tensorflow"], row["python"], row["machine"]) for row in rows]


def test_github_gets_one_line_of_strings_and_stderr_the_reasons(cli):
    result = cli(f"matrix --tf 2.4 --tf 2.10 --python 3.8 --python 3.10 {LINUX} --format github")
    assert result.out.count("\n") == 1
    assert list(result.json) == ["include"]
    assert keys(result.json["include"]) == [
        ("2.4.4", "3.8", "linux-64"),
        ("2.10.1", "3.8", "linux-64"),
        ("2.10.1", "3.10", "linux-64"),
    ]
    assert {row["runner"] for row in result.json["include"]} == {"ubuntu-latest"}
    [line] = result.err.splitlines()
    assert line.startswith("dropped TensorFlow 2.4, Python 3.10, linux-64: ")
    assert "3.6 to 3.8" in line


def test_a_range_gives_each_series_and_keeps_its_bounds(cli):
    rows = cli(f"matrix --tf '>=2.3,<2.5.2' --tf 2.4 {LINUX}").json["include"]
    assert [row["tensorflow"] for row in rows] == ["2.3.4", "2.4.4", "2.5.1"]


@pytest.mark.parametrize(
    "machine",
    [
        f"{LINUX} --platform win-64 --gpu 'RTX 3080' --driver 470.57.02",
        "--platform osx-arm64 --platform linux-aarch64",
        f"{LINUX} --cpu core2 --allow-source",
        f"{LINUX} --gpu 3.5 --cuda 11",
        "--gpu 7.5",
    ],
)
def test_a_cells_flags_give_its_plan(cli, machine):
    rows = cli(f"matrix --tf 2.4 --tf 2.10 --tf 2.15 --with 'a>=1' {machine} --json").json
    for row in rows["include"]:
        assert shlex.split(row["flags"]) == row["args"]
        plan = cli(f"plan --json {row['flags']}").json
        for key in ("tensorflow", "python", "platform", "device", "cuda", "cudnn"):
            assert plan[key] == row["plan"][key]


def test_source_builds_are_left_out_unless_asked_for(cli):
    flags = f"matrix --tf 2.4 --tf 2.13 {LINUX} --cpu core2 --json"
    [dropped] = cli(flags).json["dropped"]
    assert (dropped["tensorflow"], "source build" in dropped["reason"]) == ("2.13", True)
    rows = cli(f"{flags} --allow-source").json["include"]
    assert [row["plan"]["tensorflow"]["route"] for row in rows] == ["conda", "source"]


def test_an_empty_matrix_is_an_error(cli):
    result = cli(f"matrix --tf 2.4 --python 3.12 {LINUX} -o matrix.json")
    assert (result.status, result.out, Path("matrix.json").exists()) == (3, "", False)


def test_ends_keeps_the_oldest_and_newest_of_each_machine(cli):
    rows = keys(cli(f"matrix {WIDE} --reduce ends").json["include"])
    assert len(rows) == 6
    assert [row[:2] for row in rows if row[2] == "win-64"] == [("2.8.4", "3.8"), ("2.15.1", "3.11")]


def test_pairs_covers_every_pair_with_far_fewer_cells(cli):
    whole = keys(cli(f"matrix {WIDE}").json["include"])
    fewer = keys(cli(f"matrix {WIDE} --reduce pairs").json["include"])
    assert set(fewer) < set(whole)
    assert len(fewer) < len(whole) / 2
    pairs = [{pair for row in rows for pair in combinations(row, 2)} for rows in (whole, fewer)]
    assert pairs[0] == pairs[1]


@pytest.mark.parametrize(("service", "limit"), [("github", 256), ("gitlab", 200)])
def test_the_job_limits(cli, service, limit):
    for count in (limit, limit + 1):
        Path("envsolve.toml").write_text("".join(f"[machines.m{n}]\n" for n in range(count)))
        result = cli(f"matrix --tf 2.4 --format {service}")
        assert result.status == (2 if count > limit else 0)
    assert f"at most {limit}" in result.err
    assert "--reduce" in result.err


def test_the_projects_machines_clusters_and_settings(cli):
    nodes = [node(f"t4-{n}", gpu_labels("Tesla-T4", "7.5", "470.57.02")) for n in range(3)]
    Path("nodes.json").write_text(listing([*nodes, node("head")]))
    Path("envsolve.toml").write_text(
        'tensorflow = ">=2.14,<2.16"\npackages = ["pandas"]\n'
        '[machines.pc]\nplatform = "win-64"\ngpu = 8.6\ndevice = "cpu"\n'
        '[machines.lab]\nnodes = "nodes.json"\nrunner = "lab-pool"\n'
    )
    result = cli("matrix --json")
    rows = {(row["tensorflow"][:4], row["machine"]): row for row in result.json["include"]}
    assert rows["2.15", "pc"]["runner"] == "windows-latest"
    assert rows["2.14", "lab-tesla-t4"]["runner"] == "lab-pool"
    assert "--keep-driver" in rows["2.14", "lab-tesla-t4"]["args"]
    assert ["470.57.02" in each["reason"] for each in result.json["dropped"]] == [True]
    only = cli("matrix --target lab --tf 2.14").json["include"]
    assert [row["machine"] for row in only] == ["lab-cpu", "lab-tesla-t4"]
    assert "did you mean pc" in cli("matrix --target pcs").err


def test_nodes_without_a_project(cli):
    Path("nodes.json").write_text(listing([node("a", gpu_labels("Tesla-T4", "7.5", "470.57.02"))]))
    result = cli("matrix --tf 2.10 --nodes nodes.json")
    assert [(row["cuda"], row["runner"]) for row in result.json["include"]] == [
        ("11.2", "linux-64-gpu")
    ]
    assert "runner of your own" in result.err
    chosen = cli("matrix --tf 2.10 --nodes nodes.json --gpu-runner t4")
    assert (json.loads(chosen.out)["include"][0]["runner"], chosen.err) == ("t4", "")


def test_a_node_list_given_as_a_machine_is_every_kind_of_node(cli):
    nodes = [node("a", gpu_labels("Tesla-T4", "7.5", "470.57.02")), node("b")]
    Path("lab.json").write_text(listing(nodes), encoding="utf-16")
    assert cli("matrix --tf 2.10 --machine lab.json") == cli("matrix --tf 2.10 --nodes lab.json")
    assert cli("init --machine lab.json --json").json["machines"] == ["lab-cpu", "lab-tesla-t4"]


def test_markdown_shows_a_name_as_text(cli):
    Path("envsolve.toml").write_text('[machines."a|<b>"]')
    lines = cli("matrix --tf 2.4 --format markdown").out.splitlines()
    assert lines[2] == r"| 2.4.4 | 3.8 | a\|\<b\> | linux-64 | cpu |  |  | wheel |"


@pytest.mark.parametrize(
    "flags",
    [
        "--format jenkins",
        "--reduce some",
        "--tf 9",
        "--tf ''",
        "--python three",
        "--platform amiga",
        "--run pytest",
        "--workflow --format markdown",
        '--workflow --run "\'open"',
        "--workflow --envsolve-source git+https://me:secret@git.example.org/envsolve",
    ],
)
def test_bad_flags(cli, flags):
    result = cli(f"matrix {flags}")
    assert (result.status, result.out, "secret" in result.err) == (2, "", False)


@pytest.mark.parametrize(
    ("service", "flags", "device", "runner"),
    [
        ("github", "", "cpu", "macos-latest"),
        ("gitlab", "", "cpu", "saas-macos-medium-m1"),
        ("github", "--runner studio", "metal", "studio"),
        ("gitlab", "--device gpu", "metal", "osx-arm64-gpu"),
    ],
)
def test_no_hosted_runner_is_asked_for_metal(cli, service, flags, device, runner):
    text = cli(f"matrix --tf 2.15 --platform osx-arm64 --format {service} {flags}").out
    asked = "cpu" if device == "cpu" else "gpu"
    assert all(word in text for word in (f"--device {asked}", device, runner))
