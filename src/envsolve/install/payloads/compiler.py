"""Write the bytecode of each batch of sources that arrives on standard input.

`compileall` would need the sources on disk, and these are still inside their wheel.
"""

import gc
import marshal
import os
import pickle
import signal
import struct
import sys
from importlib.util import MAGIC_NUMBER

FLAGS = bytes(4) if sys.version_info[:2] != (3, 6) else b""  # of PEP 552


def write(path: str, name: str, mtime: int, source: bytes) -> None:
    try:
        code = compile(source, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):  # such as a file for Python 2
        return
    header = MAGIC_NUMBER + FLAGS + struct.pack("<II", mtime & 0xFFFFFFFF, len(source))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(header + marshal.dumps(code))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    gc.disable()
    if hasattr(os, "nice"):
        os.nice(5)  # the install ends no sooner than its largest download and unpacking
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        for job in pickle.load(sys.stdin.buffer):
            write(*job)
        os.write(1, b".")


if __name__ == "__main__":
    main()
