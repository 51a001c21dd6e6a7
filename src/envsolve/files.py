"""Read the files that users save, however their editor saved them, and write files whole."""

import codecs
import os
import stat
import sys
from pathlib import Path
from typing import Any

from envsolve.errors import BadInput, OperationFailed

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 64

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(head: bytes) -> str:
    """The codec for a text that starts with these bytes."""
    for mark, codec in _MARKS:
        if head.startswith(mark):
            return codec
    sample = head[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if odd > len(sample) // 4 and even <= odd // 8:
        return "utf-16-le"
    if even > len(sample) // 4 and odd <= even // 8:
        return "utf-16-be"
    return "utf-8"


def decode(data: bytes, name: str) -> str:
    """Text with plain newlines. Bytes that are not UTF-8 are read as Windows' Western code page."""
    codec = encoding_of(data)
    try:
        text = data.decode(codec)
    except UnicodeDecodeError:
        text = data.decode("cp1252" if codec == "utf-8" else codec, errors="replace")
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        raise BadInput(f"{name} is a binary file, not text")
    return text.lstrip("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path | str, limit: int = MAX_BYTES) -> str:
    """The text of a file, or of standard input for `-`."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror or error}") from None
    if len(data) > limit:
        raise BadInput(f"{path} is larger than the limit of {limit / 2**20:g} MB")
    return decode(data, str(path))


def parse_toml(text: str, name: str) -> dict[str, Any]:
    """A TOML document. A float stays the text that was typed, so that 2.10 is never 2.1."""
    import tomllib

    try:
        document = tomllib.loads(text, parse_float=str)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        raise BadInput(f"{name} is not valid TOML: {error}") from None
    check_depth(document, name)
    return document


def check_depth(document: object, name: str) -> None:
    """Refuse a parsed document whose tables and lists nest past the limit."""
    level = [document]
    for _ in range(MAX_DEPTH):
        nested = {id(value): value for value in level if isinstance(value, dict | list)}
        if not nested:
            return
        level = [
            item
            for value in nested.values()
            for item in (value.values() if isinstance(value, dict) else value)
        ]
    raise _too_deep(name)


def _too_deep(name: str) -> BadInput:
    return BadInput(f"{name} is nested deeper than the limit of {MAX_DEPTH} levels")


def write_text(path: Path, text: str, *, flush: bool = True) -> None:
    """Replace a file in one step, so that a reader sees the old text or the new.

    `flush` makes that hold after a power cut too. During an install it can wait seconds, for all
    that was unpacked to reach the disk.
    """
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            path.write_bytes(text.encode())  # a pipe or a device cannot be replaced
        else:
            _replace(Path(os.path.realpath(path)), text.encode(), flush)
    except OSError as error:
        raise OperationFailed(f"cannot write {path}: {error.strerror or error}") from None


def _replace(path: Path, data: bytes, flush: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
