"""Install an unpacked wheel by linking its files. Scripts name the final Python from the start."""

import base64
import configparser
import csv
import hashlib
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from envsolve.errors import OperationFailed
from envsolve.install import trees
from envsolve.install.layout import Layout
from envsolve.install.store import Entry
from envsolve.install.wheel_archive import is_inside

_DATA = re.compile(r"[^/]+\.data/(purelib|platlib|scripts|headers|data)/(.+)")
_ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*([\w.]+)\s*(\[.*\])?")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


class Wheel:
    """`places` maps each of its files, scripts apart, to its path in an environment."""

    def __init__(self, name: str, entry: Entry, layout: Layout) -> None:
        self.name, self.entry, self.layout = name, entry, layout
        infos = [
            f[:-6] for f in entry.files if f.endswith(".dist-info/WHEEL") and f.count("/") == 1
        ]
        if len(infos) != 1:
            raise OperationFailed(f"the wheel of {name} has {len(infos)} .dist-info folders")
        self.info = infos[0]
        self.places: dict[str, str] = {}
        self._scripts: dict[str, str] = {}
        site = layout.site
        self._site = f"{site}/"
        folders = {"purelib": site, "platlib": site, "headers": f"{layout.headers}/{name}"}
        for file in entry.files:
            if not (data := ".data/" in file and _DATA.fullmatch(file)):
                self.places[file] = f"{site}/{file}"
            elif data[1] == "scripts":
                self._scripts[data[2]] = file
            else:
                self.places[file] = posixpath.join(folders.get(data[1], ""), data[2])

    def install(self, root: Path, prefix: Path) -> None:
        """Put it under `root`, to be run from `prefix`."""
        trees.link_files(self.entry.folder, root, self.places.items())
        lines = self._linked_lines()
        for name, content in self._launchers(prefix):
            if not is_inside(name):
                raise OperationFailed(f"{self.name} has the script {name!r}, which leads outside")
            lines.append(self._write(root, f"{self.layout.scripts}/{name}", content, 0o777))
        info = f"{self.layout.site}/{self.info}"
        lines.append(self._write(root, f"{info}/INSTALLER", b"envsolve\n"))
        lines.append(self._line(f"{info}/RECORD"))
        self._write(root, f"{info}/RECORD", "".join(lines).encode())

    def _linked_lines(self) -> list[str]:
        """RECORD's lines for the linked files, with the hashes and sizes that the wheel gives."""
        rewritten = (f"{self.info}/RECORD", f"{self.info}/INSTALLER")
        rows = csv.reader(self._text("RECORD").splitlines())
        facts = {r[0]: f"{r[1]},{r[2]}" for r in rows if len(r) == 3 and "," not in r[1] + r[2]}
        return [
            self._line(place, facts.get(file, ","))
            for file, place in self.places.items()
            if file not in rewritten
        ]

    def _line(self, place: str, facts: str = ",") -> str:
        """Written by hand, as `csv.writer` takes half as long as the linking does."""
        path = place.removeprefix(self._site)
        if path == place:
            path = "../" * self._site.count("/") + place
        if _NEEDS_QUOTES.search(path):
            path = '"' + path.replace('"', '""') + '"'
        return f"{path},{facts}\n"

    def _write(self, root: Path, place: str, content: bytes, mode: int = 0o666) -> str:
        path = root / place
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.touch(mode)
        path.write_bytes(content)
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        return self._line(place, f"sha256={digest},{len(content)}")

    def _text(self, name: str) -> str:
        path = self.entry.folder / self.info / name
        return path.read_text("utf-8", "replace") if path.is_file() else ""

    def _launchers(self, prefix: Path) -> Iterator[tuple[str, bytes]]:
        from installer.scripts import Script

        windows = self.layout.windows
        python = str(prefix / ("python.exe" if windows else "bin/python"))
        for name, file in self._scripts.items():
            content = (self.entry.folder / file).read_bytes()
            if content.startswith(b"#!python"):
                content = _first_lines(python, windows) + content.partition(b"\n")[2]
            yield name, content
        for section, name, module, attribute in self._entry_points():
            script = Script(name, module, attribute, "gui" if section == "gui" else "console")
            yield script.generate(python, "win-amd64" if windows else "posix")

    def _entry_points(self) -> Iterator[tuple[str, str, str, str]]:
        parser = configparser.RawConfigParser(delimiters="=", strict=False)
        parser.optionxform = str  # type: ignore[assignment,method-assign]
        try:
            parser.read_string(re.sub(r"(?m)^[ \t]+", "", self._text("entry_points.txt")))
        except configparser.Error:
            raise OperationFailed(f"{self.name} has a malformed entry_points.txt") from None
        for section in ("console", "gui"):
            title = f"{section}_scripts"
            for name, value in parser.items(title) if parser.has_section(title) else ():
                if not (point := _ENTRY_POINT.fullmatch(value)):
                    raise OperationFailed(f"{self.name} has a malformed entry point, {name}")
                yield section, name, point[1], point[2]


def _first_lines(python: str, windows: bool) -> bytes:
    """The start of a script for this Python, through `sh` if its path is long or has spaces."""
    from installer.scripts import Script

    if windows:
        return f"#!{python}\n".encode()
    sample = Script("x", "x", "x", "console").generate(python, "posix")[1]
    head, end, _ = sample.partition(b"\n' '''\n" if sample.startswith(b"#!/bin/sh\n") else b"\n")
    return head + end
