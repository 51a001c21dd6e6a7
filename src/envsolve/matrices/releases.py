"""The curated facts about TensorFlow's releases, which no command can generate."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from envsolve.matrices.table import Row, read_rows
from envsolve.model.binary import Binary
from envsolve.model.machine import PLATFORMS
from envsolve.model.versions import DOTTED, major

EVIDENCE = ("documented", "reported", "inferred")  # strongest first
_COMPILER = re.compile(r"(gcc|clang)-[0-9.]+")


@dataclass(frozen=True)
class Span:
    """Releases from `first` to `last`, where a series stands for all its patches."""

    first: tuple[int, ...]
    last: tuple[int, ...]  # empty: no end

    def __contains__(self, version: str) -> bool:
        release = _numbers(version)
        return self.first <= release and release[: len(self.last)] <= self.last

    def __str__(self) -> str:
        first, last = (".".join(map(str, end)) for end in (self.first, self.last))
        return first if first == last else f"{first} to {last}" if last else f"{first} and later"


@cache
def _numbers(version: str) -> tuple[int, ...]:
    found = DOTTED.match(version)
    return tuple(map(int, found[0].split("."))) if found else ()


def _span(row: Row, first: str, last: str) -> Span:
    return Span(_numbers(row.text(first, DOTTED)), _numbers(row.optional(last, DOTTED) or ""))


class BuildFact(NamedTuple):
    route: str
    platforms: tuple[str, ...]
    releases: Span
    build: str
    cpu_features: tuple[str, ...] | None
    cudnn: str | None
    cudnn_exact: bool

    def covers(self, binary: Binary) -> bool:
        return (
            binary.route == self.route
            and binary.platform in self.platforms
            and binary.version in self.releases
            and fnmatchcase(binary.build, self.build)
        )


def with_facts(binary: Binary, facts: tuple[BuildFact, ...]) -> Binary:
    """An official binary, with what is known of it beyond its own file."""
    features: tuple[str, ...] = ()
    cudnn, exact = binary.cudnn, False
    for fact in facts:
        if not fact.covers(binary):
            continue
        if fact.cpu_features is not None:
            features = fact.cpu_features
        # 1.0 opens cuDNN as it runs, so its libraries name no version.
        if fact.cudnn and binary.cuda and major(fact.cudnn) == major(binary.cudnn or fact.cudnn):
            cudnn, exact = fact.cudnn, fact.cudnn_exact
    features = tuple(dict.fromkeys(features + binary.cpu_features))
    return replace(binary, cpu_features=features, cudnn=cudnn, cudnn_exact=exact)


class PtxReport(NamedTuple):
    cc_major: int
    releases: Span
    verdict: str  # fails or unknown


class Platform(NamedTuple):
    name: str
    python_min: str
    glibc: str | None
    cpu: str
    gpu: str | None  # cuda or metal
    builds: bool
    gpu_note: str | None


class SourceStack(NamedTuple):
    series: str
    bazel: str
    bazel_min: str
    bazel_max: str | None
    compilers: tuple[str, ...]  # "gcc 8.5", in order of preference
    cuda: tuple[str, ...]
    cudnn: str
    evidence: str
    note: str


class Companion(NamedTuple):
    package: str
    releases: str  # a version specifier
    version: str | None
    made_for: str
    tensorflow: Span
    also: tuple[str, ...]
    measured: tuple[str, ...]  # series outside of `tensorflow` that `version` works with


def read_build_facts() -> tuple[BuildFact, ...]:
    return tuple(
        BuildFact(
            route=row.choice("route", ("wheel", "conda")),
            platforms=row.words("platforms"),
            releases=_span(row, "first", "last"),
            build=row.optional("build") or "*",
            cpu_features=()
            if row.optional("cpu_features") == "none"
            else row.words("cpu_features") or None,
            cudnn=row.optional("cudnn", DOTTED),
            cudnn_exact=row.flag("cudnn_exact"),
        )
        for row in read_rows("build-facts.csv")
    )


def read_ptx_reports() -> tuple[PtxReport, ...]:
    return tuple(
        PtxReport(
            cc_major=major(row.text("cc_major", DOTTED)),
            releases=_span(row, "first", "last"),
            verdict=row.choice("verdict", ("fails", "unknown")),
        )
        for row in read_rows("ptx-reports.csv")
    )


def read_platforms() -> tuple[Platform, ...]:
    return tuple(
        Platform(
            name=row.choice("platform", PLATFORMS),
            python_min=row.text("python_min", DOTTED),
            glibc=row.optional("glibc", DOTTED),
            cpu=row.text("cpu"),
            gpu=row.optional("gpu") and row.choice("gpu", ("cuda", "metal")),
            builds=row.flag("builds"),
            gpu_note=row.optional("gpu_note"),
        )
        for row in read_rows("platforms.csv")
    )


def read_source_stacks() -> tuple[SourceStack, ...]:
    return tuple(
        SourceStack(
            series=row.text("series", DOTTED),
            bazel=row.text("bazel", DOTTED),
            bazel_min=row.text("bazel_min", DOTTED),
            bazel_max=row.optional("bazel_max", DOTTED),
            compilers=tuple(word.replace("-", " ") for word in row.words("compilers", _COMPILER)),
            cuda=row.words("cuda", DOTTED),
            cudnn=row.text("cudnn", DOTTED),
            evidence=row.choice("evidence", EVIDENCE),
            note=row.text("note"),
        )
        for row in read_rows("source-stacks.csv")
    )


def read_companion_trials() -> dict[tuple[str, str], tuple[str, ...]]:
    """By package and version, the further series that a release was measured to work with."""
    found: dict[tuple[str, str], tuple[str, ...]] = {}
    for row in read_rows("generated/companion-trials.csv"):
        if row.flag("works"):
            release = row.text("package"), row.text("version", DOTTED)
            found[release] = (*found.get(release, ()), row.text("series", DOTTED))
    return found


def read_companions() -> tuple[Companion, ...]:
    trials = read_companion_trials()
    return tuple(
        Companion(
            package=row.text("package"),
            releases=row.text("releases"),
            version=row.optional("version", DOTTED),
            made_for=row.text("made_for", DOTTED),
            tensorflow=_span(row, "tf_min", "tf_max"),
            also=row.words("also"),
            measured=trials.get((row.text("package"), row.optional("version") or ""), ()),
        )
        for row in read_rows("companions.csv")
    )
