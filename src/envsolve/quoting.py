"""Commands for the user to paste."""

import os
import re
import shlex
from collections.abc import Sequence


def command_line(words: Sequence[str]) -> str:
    """For this system's shell."""
    return " ".join(map(for_windows, words)) if os.name == "nt" else shlex.join(words)


def for_windows(word: str) -> str:
    """Double quotes are the only ones that both cmd and PowerShell take."""
    if re.fullmatch(r"[\w./\\:+=-]+", word):
        return word
    # A program's own parser reads a quote that is doubled, and halves the backslashes before one.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
