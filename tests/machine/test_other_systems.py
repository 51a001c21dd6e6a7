"""macOS and Windows, with constructed answers in place of their system calls."""

import platform

import pytest

from envsolve.machine.describe import describe
from envsolve.machine.host import driver_query, macos, windows
from envsolve.machine.host.cpuid import Answer
from envsolve.model.machine import Gpu, MachineSpec


@pytest.fixture
def detect(monkeypatch):
    def on(system, chip):
        monkeypatch.setattr(platform, "system", lambda: system)
        monkeypatch.setattr(platform, "machine", lambda: chip)
        return describe(MachineSpec())

    return on


def answer_sysctl(monkeypatch, values):
    def raw(value):
        return value.to_bytes(8, "little") if isinstance(value, int) else value.encode() + b"\0"

    values = values | {"kern.osproductversion": "14.5", "hw.memsize": 2**34}
    monkeypatch.setattr(macos, "sysctl", lambda name: raw(values[name]) if name in values else b"")


@pytest.mark.parametrize("translated", [0, 1])
def test_apple_silicon_even_under_rosetta(detect, monkeypatch, translated):
    brand = {"machdep.cpu.brand_string": "Apple M2 Pro", "hw.optional.arm64": 1}
    answer_sysctl(monkeypatch, brand | {"sysctl.proc_translated": translated})
    machine = detect("Darwin", "x86_64" if translated else "arm64")
    assert (machine.platform, machine.cpu.name, machine.gpus) == ("osx-arm64", "m2", ())
    assert (machine.macos, machine.ram_gb) == ("14.5", 16)
    assert ["Rosetta" in note for note in machine.notes] == [True] * translated


def test_an_intel_mac_has_linux_spellings(detect, monkeypatch, data):
    lines = (data / "cpu/darwin-mojave-haswell.txt").read_text().splitlines()
    answer_sysctl(monkeypatch, dict(line.split(": ") for line in lines))
    machine = detect("Darwin", "x86_64")
    assert (machine.platform, machine.cpu.name) == ("osx-64", "haswell")
    assert {"sse4_1", "avx", "f16c", "avx2"} <= machine.cpu.features


def test_windows_with_a_notebook_kepler_and_no_driver(detect, monkeypatch):
    adapters = "PCI\\VEN_8086&DEV_0416&SUBSYS_0\\3&1\0PCI\\VEN_10DE&DEV_0FCD&SUBSYS_0\\4&2\0\0"
    flags = {"mmx", "sse", "sse2", "pni", "ssse3"}
    monkeypatch.setattr(windows, "display_adapters", lambda: adapters)
    monkeypatch.setattr(windows, "memory_bytes", lambda: 2**33)
    monkeypatch.setattr(windows, "ask_cpu", lambda: Answer("GenuineIntel", flags, set()))
    monkeypatch.setattr(driver_query, "_loads", lambda name: False)
    for name in "PATH", "LD_LIBRARY_PATH":
        monkeypatch.setenv(name, "")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    machine = detect("Windows", "AMD64")
    assert (machine.platform, machine.cpu.name, machine.ram_gb) == ("win-64", "core2", 8)
    assert machine.gpus == (Gpu("GeForce GT 755M", "3.0", "418"),)
    assert "no NVIDIA driver" in machine.problems[0]


@pytest.mark.parametrize(
    ("emulated", "features", "avx", "said"),
    [
        (True, (10, 36, 37, 38, 39, 40), True, "emulator"),
        (True, (10, 36, 37, 38), False, "Update to Windows 11 24H2"),
        (False, (), None, "Most need AVX"),
    ],
)
def test_windows_on_arm_runs_win_64_programs(
    detect, monkeypatch, cli, emulated, features, avx, said
):
    monkeypatch.setattr(windows, "display_adapters", lambda: "")
    monkeypatch.setattr(windows, "memory_bytes", lambda: 2**34)
    monkeypatch.setattr(windows, "is_emulated", lambda: emulated)
    monkeypatch.setattr(windows, "has_feature", features.__contains__)
    machine = detect("Windows", "ARM64")
    assert (machine.platform, machine.cpu and "avx" in machine.cpu.features) == ("win-64", avx)
    assert said in machine.notes[0]
    assert (cli("plan --tf 2.10 --device cpu").status == 0) == (avx is not False)
