"""What one part of a stack requires of another, or of the machine.

`unmet` gives None for a value that will do, and otherwise says why not, as the predicate of a
sentence whose subject is whoever has the need.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet

from envsolve.model.machine import Cpu, Gpu
from envsolve.model.versions import dotted, major
from envsolve.resolve.prose import instructions, listed, spanned
from envsolve.resolve.situation import (
    first_driver,
    is_older,
    is_past,
    kernel_modules,
    knows,
    last_driver,
)
from envsolve.resolve.wanted import allows_minor


class Need:
    on: str  # the part or the machine fact that must meet it

    def unmet(self, value: Any) -> str | None:
        raise NotImplementedError


@dataclass(frozen=True)
class OneOf(Need):
    """One of some versions, in order of preference."""

    on: str
    versions: tuple[str, ...]

    def unmet(self, value: Any) -> str | None:
        return None if value.version in self.versions else str(self)

    def __str__(self) -> str:
        if not self.versions:
            return f"has no {self.on} to go with it"
        return f"needs {self.on} {spanned(self.versions)}"


@dataclass(frozen=True)
class Asked(Need):
    """A limit that the user set with a flag."""

    on: str
    flag: str
    allowed: SpecifierSet

    def allows(self, version: str) -> bool:
        return allows_minor(self.allowed, version)

    def unmet(self, value: Any) -> str | None:
        return None if self.allows(value.version) else f"is not for {self.flag}"


@dataclass(frozen=True)
class CudnnFor(Need):
    on = "cuDNN"
    cuda: str
    wheels: bool  # whether a cuDNN that is only a Linux wheel will do

    def unmet(self, value: Any) -> str | None:
        built = dotted(value.cuda_min) <= dotted(self.cuda) <= dotted(value.cuda_max)
        return None if built and (self.wheels or not value.wheel_only) else "has no build of it"


@dataclass(frozen=True)
class HostCompiler(Need):
    on = "compiler"
    gcc_max: str

    def unmet(self, value: Any) -> str | None:
        family, version = value.version.split()
        too_new = family == "gcc" and major(version) > major(self.gcc_max)
        return f"takes no gcc after {self.gcc_max}" if too_new else None


@dataclass(frozen=True)
class Instructions(Need):
    on = "CPU"
    features: tuple[str, ...]

    def unmet(self, value: Cpu) -> str | None:
        if missing := [feature for feature in self.features if feature not in value.features]:
            return f"needs {instructions(missing)}, which this CPU ({value.name}) does not have"
        return None


@dataclass(frozen=True)
class System(Need):
    """A floor on glibc or macOS. An unknown one is taken to be current."""

    on: str
    floor: str

    def unmet(self, value: str | None) -> str | None:
        if value and dotted(value) < dotted(self.floor):
            return f"needs {self.on} {self.floor}, and the machine has {value}"
        return None


@dataclass(frozen=True)
class GpuCode(Need):
    """The GPUs must be ones that a binary has code for."""

    on = "GPU"
    sass: tuple[str, ...]
    ptx: tuple[str, ...]
    ptx_fails: tuple[int, ...]  # generations

    def is_native(self, capability: str) -> bool:
        return any(
            major(code) == major(capability) and dotted(code) <= dotted(capability)
            for code in self.sass
        )

    def has_ptx(self, capability: str) -> bool:
        return any(dotted(code) <= dotted(capability) for code in self.ptx)

    def runs_on(self, capability: str) -> bool:
        from_ptx = self.has_ptx(capability) and major(capability) not in self.ptx_fails
        return from_ptx or self.is_native(capability)

    def unmet(self, value: tuple[Gpu, ...], *, brief: bool = False) -> str | None:
        for gpu in value:
            if not gpu.compute_capability or self.runs_on(gpu.compute_capability):
                continue
            if self.has_ptx(gpu.compute_capability):
                return f"has only PTX for {gpu}, which is reported to fail there"
            others = f", only for {listed(self.sass + self.ptx) or 'the CPU'}"
            return f"has no code for {gpu}{'' if brief else others}"
        return None


@dataclass(frozen=True)
class Generations(Need):
    """The GPUs must be ones that a CUDA or a cuDNN knows."""

    on = "GPU"
    cc_min: str
    cc_max: str

    def unmet(self, value: tuple[Gpu, ...]) -> str | None:
        for gpu in value:
            capability = gpu.compute_capability
            if capability and not knows(self.cc_min, self.cc_max, capability):
                dropped = dotted(capability) < dotted(self.cc_min)
                return f"no longer supports {gpu}" if dropped else f"is too old for {gpu}"
        return None


class Drivers(NamedTuple):
    """The drivers that a machine can have."""

    kept: str | None  # by --keep-driver
    gpus: tuple[Gpu, ...]
    windows: bool


@dataclass(frozen=True)
class DriverFrom(Need):
    on = "driver"
    floor: str

    def unmet(self, value: Drivers) -> str | None:
        needs = f"needs driver {self.floor} or later"
        for gpu in value.gpus:
            if (last := last_driver(gpu)) and is_past(self.floor, last):
                return f"{needs}, and the last driver for {gpu} is {last}"
        if value.kept and is_older(value.kept, self.floor):
            return f"{needs}, and --keep-driver holds it at {value.kept}"
        return None


@dataclass(frozen=True)
class Driven(Need):
    """A driver that knows this GPU."""

    on = "driver"
    gpu: Gpu

    def unmet(self, value: Drivers) -> str | None:
        first, last = first_driver(self.gpu), last_driver(self.gpu)
        if last and value.kept and is_past(value.kept, last):
            return f"has no driver after {last}, and --keep-driver holds it at {value.kept}"
        if first and (problem := DriverFrom(first).unmet(value)):
            return problem
        others = [gpu for gpu in value.gpus if kernel_modules(gpu) == "proprietary"]
        if others and kernel_modules(self.gpu) == "open" and not value.windows:
            return (
                f"needs the driver's open kernel modules, {others[0]} needs the proprietary ones, "
                "and Linux loads only one kind"
            )
        return None
