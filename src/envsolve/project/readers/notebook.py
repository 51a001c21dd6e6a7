"""A notebook's `pip install` cells, its kernel, and the versions in its saved output."""

import json
import re
from pathlib import Path
from typing import Any

from envsolve.errors import BadInput
from envsolve.project.claims import Claim, Findings, Place
from envsolve.project.readers.shell import read_script
from envsolve.project.readers.toml_tables import listed, strings, table

_COLAB = re.compile(r"^\s*%tensorflow_version\s+([12])", re.MULTILINE)
_ASKS_VERSION = re.compile(r"\b(tf|tensorflow)\.(__version__|VERSION|version\.VERSION)")
_VERSION = r"(?<![\w.])([12]\.[0-9]{1,2}\.[0-9]{1,2})(?![0-9.])"
_NAMED = re.compile(rf"(?:tensorflow|\btf)\W{{0,3}}(?:version|is)?\W{{0,4}}{_VERSION}", re.I)
_INSTALLED = re.compile(rf"Successfully installed .*?\btensorflow(?:-gpu|-cpu)?-{_VERSION}")


def read(text: str, path: Path, found: Findings) -> None:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise BadInput(f"{Place(path)} is not a notebook: it is not valid JSON") from None

    def place_of(line: str) -> Place:
        at = text.find(json.dumps(line.strip(), ensure_ascii=False)[1:-1])
        return Place(path, text.count("\n", 0, at) + 1 if at >= 0 else 0)

    kernel = str(table(document, "metadata", "language_info").get("version", ""))
    if python := re.match(r"(3\.[0-9]+)\S*", kernel):  # some editors save all of sys.version
        found.python(f"={python[1]}", place_of(kernel), f"Python {python[0]}")
    for cell in map(table, listed(table(document).get("cells"))):
        if cell.get("cell_type") != "code":
            continue
        source = "".join(strings(cell.get("source")))
        if colab := _COLAB.search(source):
            line = colab[0].strip()
            found.claims.append(Claim("tensorflow", f"=={colab[1]}.*", place_of(line), line))
        is_script = source.startswith(("%%bash", "%%sh"))
        for line in source.replace("\\\n", "\0").split("\n") if "install" in source else ():
            if is_script or line.lstrip().startswith(("!", "%", "pip ")):
                read_script(line.replace("\0", " "), place_of(line.partition("\0")[0]), found)
        if version := _printed_version(source, listed(cell.get("outputs"))):
            shown = f"TensorFlow {version}, in saved output"
            found.claims.append(Claim("tensorflow", f"=={version}", place_of(version), shown))


def _printed_version(source: str, outputs: list[Any]) -> str | None:
    asks = _ASKS_VERSION.search(source)
    if not asks and "install" not in source:
        return None
    texts = (table(o).get("text") or table(o, "data").get("text/plain") for o in outputs)
    output = "\n".join("".join(strings(text)) for text in texts)
    if named := _INSTALLED.search(output) or (asks and _NAMED.search(output)):
        return named[1]
    versions = set(re.findall(_VERSION, output))
    return versions.pop() if asks and len(versions) == 1 else None
