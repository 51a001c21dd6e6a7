"""Windows' default limit on a path's length, which Wine does not enforce."""

import errno
import functools
import os
import sys

LONGEST = 259
LONGEST_FOLDER = 247  # that can be made
EVENTS = {
    *("open", "os.chmod", "os.link", "os.listdir", "os.mkdir", "os.remove", "os.rename"),
    *("os.rmdir", "os.scandir", "os.utime"),
}


def check(path, limit=LONGEST):
    if isinstance(path, (str, os.PathLike)):
        whole = os.path.abspath(path)
        if len(whole) > limit and not whole.startswith("\\\\?\\"):
            raise FileNotFoundError(errno.ENOENT, "The path is too long", whole)


def audit(event, args):
    if event in EVENTS:
        for path in args[:2]:
            check(path, LONGEST_FOLDER if event == "os.mkdir" else LONGEST)


def checked(function):
    @functools.wraps(function)
    def call(path, **options):
        check(path)
        return function(path, **options)

    return functools.partial(call)  # which pathlib may keep in a class, unbound


if hasattr(sys, "addaudithook"):
    sys.addaudithook(audit)
    os.stat, os.lstat = checked(os.stat), checked(os.lstat)
