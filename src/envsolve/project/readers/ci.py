"""CI files of GitHub, GitLab, Travis, CircleCI and Azure, by the keys that they have in common."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from envsolve.project.claims import Claim, Findings, Place
from envsolve.project.readers.dockerfile import read_image
from envsolve.project.readers.shell import read_script
from envsolve.project.readers.yaml_nodes import compose, items, line_of, pairs, text_of

_PYTHON_KEY = re.compile(r"(python|py)([-_.]?versions?)?", re.IGNORECASE)
_TENSORFLOW_KEY = re.compile(r"(tensorflow|tf)([-_.]?ver(sions?)?)?", re.IGNORECASE)
_VERSION = re.compile(r"[=~]*([0-9](?:\.[0-9]+){0,2})(?:\.[*x])?")
_REQUIREMENT = re.compile(r"tensorflow(?:[-_][cg]pu)? ?([<>=~][<>=~!,*.0-9 ]+)")
_ASSIGNMENT = re.compile(r"""(?<!\S)(\w+)=["']?([^\s"']+)""")


def read(text: str, path: Path, found: Findings) -> None:
    for key, node in _scalars(compose(text, path)):
        value, place = text_of(node), Place(path, line_of(node))
        if key in ("image", "container"):
            read_image(value, place, found)
        read_script(value, place, found)
        if wanted := _REQUIREMENT.fullmatch(value):  # a matrix's value, for `pip install`
            found.claims.append(Claim("tensorflow", wanted[1], place, value))
        for name, given in [(key, value), *_ASSIGNMENT.findall(value)]:  # Travis: `TF_VERSION=1.4`
            if not (version := _VERSION.fullmatch(given)):
                continue
            if _PYTHON_KEY.fullmatch(name) and "." in version[1]:
                found.python(f"={version[1]}", place, f"Python {version[1]}")
            elif _TENSORFLOW_KEY.fullmatch(name):
                pin = f"=={version[1]}{'' if '.' in version[1] else '.*'}"
                found.claims.append(Claim("tensorflow", pin, place, f"TensorFlow {version[1]}"))


def _scalars(document: yaml.Node | None) -> Iterator[tuple[str, yaml.Node]]:
    """Each with the nearest key above it. A node that an alias repeats comes once."""
    stack, seen = list(pairs(document))[::-1], set[int]()
    while stack:
        key, node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            stack += reversed([*pairs(node), *((key, item) for item in items(node))])
            if text_of(node):
                yield key, node
