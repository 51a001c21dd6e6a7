"""A README: its install commands, and the versions that its prose names."""

import re
from dataclasses import replace
from pathlib import Path

from envsolve.project.claims import Claim, Findings, Place
from envsolve.project.readers.shell import read_script

_MARKUP = re.compile(r"\]\([^)\s]*\)|\w+://\S+|<[a-zA-Z/][^>]*>|[*`\[\]]")
_MENTION = re.compile(
    r"(?<![\w./-])(?P<name>[A-Za-z][\w-]*?)[\s:|(]{0,8}+(?:(?:version|ver\.|v|r)\s?)?"
    r"(?P<operator>>=|≥|<=|≤|==|~=|=|>|<)?\s?v?(?P<version>[0-9]+\.(?:[0-9]+|x)(?:\.(?:[0-9]+|x))?)"
    r"(?![0-9%]|\.[0-9])(?P<more>\+|,?\s\(?(?:or|and)\s(?:later|higher|newer|above|greater|up))?",
    re.IGNORECASE,
)
# What follows the first version in `1.15, 2.0 or 2.1` and in `2.3 to 2.6`.
_FURTHER = re.compile(
    r"\s?(?:(?P<up_to>[-~\u2013]|to|through)|,?\s?(?:or|and)|[,/])\s?v?"
    r"(?P<version>[0-9]+\.(?:[0-9]+|x)(?:\.(?:[0-9]+|x))?)(?![0-9%]|\.[0-9])"
)
# A sentence about what does not work, or is yet to come.
_DENIAL = re.compile(
    r"\b(not|no longer|incompatible|unsupported|todo|deprecated|dropped)\b|n't\b|\[ \]", re.I
)
_COMMAND = re.compile(r"\s*(?:[$>!%]\s*)?(?:sudo\s+)?(?:python[0-9.]* -m )?(?:pip|conda|mamba)")
_OPERATORS = {"≥": ">=", "≤": "<=", ">": ">=", "=": "", "==": ""}
_NAMES = {"tf": "tensorflow", "opencv": "opencv-python", "sklearn": "scikit-learn"}
_LONGEST_LINE = 2000


def read(text: str, path: Path, found: Findings) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        place, line = Place(path, number), line[:_LONGEST_LINE]
        commands = [part for part in line.split("`") if _COMMAND.match(part)]
        for command in commands:
            read_script(command.removesuffix("\\"), place, found)
        if not commands and not _DENIAL.search(line):
            mentions = _MENTION.finditer(_MARKUP.sub("", line))
            found.claims += [c for mention in mentions for c in _choices(mention, place)]


def _choices(mention: re.Match[str], place: Place) -> list[Claim]:
    """One claim for each version of a list, or for the last alone if it is another package's."""
    claims, end = [_claim(mention, mention["version"], place)], mention.end()
    while claims[-1].version[:2] == "==" and (further := _FURTHER.match(mention.string, end)):
        end, new = further.end(), _claim(mention, further["version"], place)
        if further["up_to"]:
            low, high = (claim.version.strip("=.*") for claim in (claims.pop(), new))
            *head, last = high.split(".")
            new = replace(new, version=f">={low},<{'.'.join([*head, str(int(last) + 1)])}")
        claims.append(new)
    text = " ".join(mention.string[mention.start() : end].replace("(", " ").split())
    claims = [replace(claim, text=text) for claim in claims]
    return claims if claims[0].key.startswith(("tensorflow", "python")) else claims[-1:]


def _claim(mention: re.Match[str], version: str, place: Place) -> Claim:
    """Any word may stand before a number, so prose asks only for TensorFlow, Keras and Python."""
    name, version = mention["name"].lower(), version.lower()
    name = _NAMES.get(name, name)
    operator = ">=" if mention["more"] else _OPERATORS.get(op := mention["operator"] or "", op)
    number = re.sub(r"\.x.*", "", version)
    if operator:
        wanted = operator + number
    elif (name, number) in (("tensorflow", "2.0"), ("keras", "2.0"), ("keras", "3.0")):
        wanted = f"=={number[0]}.*"  # the name of a generation, in the years after it too
    else:
        wanted = f"=={number}" if number.count(".") == 2 else f"=={number}.*"
    claim = Claim(name, wanted, place, "", constraint=name != "keras")
    return replace(claim, manager="conda") if name == "python" else claim
