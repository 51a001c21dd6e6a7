import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envsolve.errors import BadInput
from envsolve.files import parse_toml
from envsolve.machine import profile
from envsolve.machine.complete import complete
from envsolve.machine.cpu import cpu_named
from envsolve.machine.gpu import gpu_named
from envsolve.model.fields import Fields
from envsolve.model.machine import Gpu, Machine

LINES = st.text(st.characters(exclude_categories=("Cc", "Cs")), min_size=1, max_size=12)
GPUS = st.builds(
    Gpu,
    st.none() | st.just("Tesla T4"),
    st.sampled_from(["7.5", "12.0"]),
    st.none() | st.just("470"),
)
MACHINES = st.builds(
    Machine,
    cpu=st.none() | st.sampled_from(["core2", "zen3"]).map(cpu_named),
    gpus=st.none() | st.lists(GPUS, max_size=3).map(tuple),
    driver=st.sampled_from([None, "470", "546.80", "470.57.02"]),
    glibc=st.sampled_from([None, "2.17", "2.30"]),
    ram_gb=st.sampled_from([None, 0.5, 16, 23.5]),
    distro=st.none() | LINES,
    wsl=st.booleans(),
    toolkits=st.lists(st.tuples(st.just("9.0"), LINES), max_size=2).map(tuple),
    problems=st.lists(LINES, max_size=2).map(tuple),
    notes=st.lists(LINES, max_size=2).map(tuple),
)


def read(fields):
    return complete(profile.facts_of(fields))


def parsed(text):
    return read(Fields(parse_toml(text, "box.toml"), "box.toml"))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(MACHINES)
def test_a_machine_survives_both_formats(machine):
    assert parsed(profile.to_toml(machine)) == machine
    document = json.loads(json.dumps(profile.to_json(machine)))
    assert read(Fields(document, "box.json")) == machine


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(profile.KEYS),
    st.recursive(
        st.booleans() | st.integers() | st.text(max_size=5),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["name", "features", "cuda"]), inner, max_size=2)
        ),
        max_leaves=3,
    ),
)
def test_any_value_is_read_or_its_key_is_named(key, value):
    try:
        assert read(Fields({key: value}, "box.toml")).platform
    except BadInput as error:
        assert error.message.startswith(f"box.toml: {key}")


def test_save_then_read_on_another_machine(cli, tmp_path):
    file = tmp_path / "box.toml"
    flags = "--platform linux-64 --cpu nehalem --gpu t4 --driver 418.67 --glibc 2.30 --ram 8"
    saved = cli(f"detect --json {flags} --save", file)
    assert cli("detect --json --machine", file).json == saved.json
    assert saved.json["gpus"] == [{"name": "Tesla T4", "compute_capability": "7.5"}]
    assert (saved.json["schema"], saved.json["glibc"], saved.json["ram_gb"]) == (1, "2.30", 8)
    (tmp_path / "box.json").write_text(saved.out)
    assert cli("detect --json --machine", tmp_path / "box.json").json == saved.json
    assert cli("detect --machine", file).out.splitlines() == [
        "System  linux-64, glibc 2.30",
        "CPU     nehalem (SSE4.1, no AVX)",
        "Memory  8 GB",
        "GPU     Tesla T4 (compute capability 7.5)",
        "Driver  418.67",
    ]


def test_a_typed_profile_takes_the_flags_names_and_keeps_trailing_zeros():
    machine = parsed(
        'cpu = "Haswell"\ngpu = ["3090", 7.0]\ndriver = 546.80\nglibc = 2.30\nram = 7.5'
    )
    assert machine == Machine(
        cpu=cpu_named("haswell"),
        gpus=(gpu_named("3090"), Gpu(None, "7.0")),
        driver="546.80",
        glibc="2.30",
        ram_gb=7.5,
    )


def test_none_differs_from_unknown():
    assert [parsed(text).gpus for text in ('gpu = "none"', "gpus = []", "")] == [(), (), None]


def test_a_paste_wins_over_a_profile_and_a_flag_over_both(read):
    saved = 'cpu = "zen2"\ngpu = "k80"\ndriver = "470"\nram = 64'
    machine = read("Tesla T4, 535.54.03", saved, ram_gb=8)
    assert (machine.cpu.name, machine.capabilities) == ("zen2", ("7.5",))
    assert (machine.driver, machine.ram_gb) == ("535.54.03", 8)


def test_the_note_on_an_unidentified_gpu_goes_once_it_is_named(read):
    unknown = read("GPU 0: GeForce GT 730 (UUID: GPU-1a)")
    assert "2.1, 3.0, 3.5" in unknown.notes[0]
    assert read(profile.to_toml(unknown)) == unknown
    assert read(profile.to_toml(unknown), gpus=("3.5",)).notes == ()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("format = 2\nquantum = true", "format is 2, and this envsolve reads up to 1"),
        ('cpu = "zen"\ndrivr = "470"', "drivr is not a known key"),
        ('drivr = "470"', "drivr is not a known key"),
        ('driver = "11.4"', "driver is wrong: '11.4' is not a version"),
        ('[[gpus]]\ncompute_capability = "sm86"', r"gpus\[0\].compute_capability cannot be"),
        ('gpu = "t4"\ngpus = []', "gpu repeats gpus"),
        ('platform = "linux-64', "is not valid TOML"),
        ('{"platform": "linux-64"', "is not valid JSON"),
    ],
)
def test_a_bad_profile_names_its_fault(read, text, said):
    with pytest.raises(BadInput, match=said):
        read(text)
