"""What Windows says about itself."""

import ctypes
import os
import re
import sysconfig
from pathlib import Path

from envsolve.machine.cpu import cpu_facts, cpu_with
from envsolve.machine.facts import Facts, memory, merged
from envsolve.machine.host.cpuid import ask_cpu
from envsolve.machine.host.graphics import Bus, Device

_DISPLAY_CLASS = "{4d36e968-e325-11ce-bfc1-08002be10318}"
_PRESENT_OF_CLASS = 0x100 | 0x200  # CM_GETIDLIST_FILTER_PRESENT and CM_GETIDLIST_FILTER_CLASS
_ON_ARM = "TensorFlow has no build for Windows on Arm, so win-64 ones run under Windows' emulator"
# By the PF_ constants of IsProcessorFeaturePresent.
# The emulator gained AVX2, BMI, FMA and F16C together.
_FEATURES = {
    10: ("mmx", "sse", "sse2"),
    36: ("ssse3", "cx16", "lahf_lm"),
    37: ("sse4_1",),
    38: ("sse4_2", "popcnt"),
    39: ("avx",),
    40: ("avx2", "bmi1", "bmi2", "fma", "f16c"),
}


def read_system() -> Facts:
    answer = ask_cpu()
    cpu = cpu_facts(cpu_with(answer.present, answer.vendor)) if answer else {}
    return merged(cpu, memory(memory_bytes()))


def read_emulation() -> Facts:
    """Windows on Arm. Only an x86-64 Python can learn what the emulated CPU has."""
    if not is_emulated():
        return {"notes": (f"{_ON_ARM}. Most need AVX, which it emulates from Windows 11 24H2",)}
    flags = [flag for number, flags in _FEATURES.items() if has_feature(number) for flag in flags]
    update = "" if "avx" in flags else ". Update to Windows 11 24H2 or later, which emulates AVX"
    return {"cpu": cpu_with(flags), "notes": (_ON_ARM + update,)}


def is_emulated() -> bool:
    return sysconfig.get_platform() == "win-amd64"


def has_feature(number: int) -> bool:
    return bool(ctypes.CDLL("kernel32").IsProcessorFeaturePresent(number))


def read_bus() -> Bus:
    ids = re.findall(r"pci\\ven_([0-9a-f]{4})&dev_([0-9a-f]{4})", display_adapters().lower())
    # Older drivers keep nvidia-smi here, off the PATH.
    folder = Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "NVIDIA Corporation/NVSMI")
    return Bus(tuple(Device(*pair) for pair in ids), tool_folders=(folder,))


def memory_bytes() -> int:
    status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size first, then the total
    return int(status[1]) if ctypes.CDLL("kernel32").GlobalMemoryStatusEx(status) else 0


def display_adapters() -> str:
    """The device instance ids of the display adapters that are plugged in."""
    ids = ctypes.create_unicode_buffer(16384)
    call = ctypes.CDLL("cfgmgr32").CM_Get_Device_ID_ListW
    failed = call(_DISPLAY_CLASS, ids, len(ids), _PRESENT_OF_CLASS)
    return "" if failed else ctypes.wstring_at(ids, len(ids))
