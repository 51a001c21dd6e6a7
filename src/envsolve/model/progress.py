"""How a stage tells the user what it is doing, without knowing about terminals."""

from collections.abc import Iterator
from contextlib import contextmanager


class Task:
    """One bar. Its methods may be called from any thread."""

    def advance(self, amount: int = 1) -> None:
        """Add to the work that is done."""

    def update(self, done: int, total: int | None = None) -> None:
        """Set the work that is done, and the total if it has changed."""


class Reporter:
    """Says nothing and agrees to nothing. The command line has one that speaks."""

    def say(self, message: str) -> None:
        """A step or a decision that the user should know of."""

    def warn(self, message: str) -> None:
        """Something that may need the user's action."""

    def confirm(self, question: str) -> bool | None:
        """The user's answer, or None when there is nobody to ask."""
        return None

    @contextmanager
    def task(self, title: str, total: int | None = None, *, unit: str = "") -> Iterator[Task]:
        """Work that takes a while. With the unit `bytes`, the amounts are shown as sizes."""
        yield Task()


SILENT = Reporter()
