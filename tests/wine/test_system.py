"""Certificates, streams and files, where Windows differs."""

import os
import pty
import ssl
import subprocess
from contextlib import suppress

import pytest

from tests.support.mirror import Mirror

LOCK = "lock --tf 2.4 --cpu haswell --gpu none"


@pytest.mark.parametrize("setting", ["condarc", "SSL_CERT_FILE"])
def test_both_solvers_trust_a_company_certificate(windows, authority, setting):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "leaf.pem", authority / "leaf.key")
    server = Mirror(context)
    windows.use(server)
    server.conda("python", "3.8.20", subdir="win-64")
    for name in ("pip", "setuptools", "wheel", "extra"):
        server.conda(name, "70.0", noarch="generic")
    server.wheel("tensorflow-cpu", "2.4.4")
    line = f"{LOCK} --python 3.8 --with-conda extra"
    bundle = windows.wine.path(authority / "ca.pem")
    if setting == "condarc":
        refused = windows(line)
        assert refused.status == 4 and "certificate" in refused.err and not server.requests
        (windows.folder / ".condarc").write_text(f"ssl_verify: '{bundle}'", "utf-8")
        windows.environ["CONDARC"] = windows.wine.path(windows.folder / ".condarc")
    else:
        windows.environ[setting] = bundle
    result = windows(line)
    server.close()
    assert result.status == 0, result.err
    assert "extra-70.0" in (windows.folder / "envsolve.lock").read_text()


def test_redirected_output_takes_any_letter(windows):
    assert "Łukasz" in windows.ok(f"{LOCK} --offline -o Łukasz/a.lock").out
    assert "Łukasz" in windows("doctor Łukasz/none.log").err


def test_the_console_is_asked_to_show_colours(windows):
    code = (
        "import ctypes, msvcrt, pathlib; from envsolve.cli.output import styled;"
        "k, h = ctypes.windll.kernel32, ctypes.c_void_p(msvcrt.get_osfhandle(1));"
        "mode = ctypes.c_ulong(); k.SetConsoleMode(h, 3); text = styled('x', 'red');"
        "k.GetConsoleMode(h, ctypes.byref(mode));"
        "pathlib.Path('seen').write_text(f'{mode.value} {text}')"
    )
    ours, theirs = pty.openpty()
    windows.environ["TERM"] = "xterm"
    streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.DEVNULL}
    with windows.start(windows.wine.python, "-c", code, **streams) as process:
        with suppress(subprocess.TimeoutExpired):
            process.wait(120)
        process.kill()
    os.close(ours), os.close(theirs)
    assert (windows.folder / "seen").read_text() == "7 \x1b[1;31mx\x1b[0m"


def test_a_folder_in_place_of_a_file_is_named_as_one(windows):
    result = windows("doctor", windows.folder)
    assert "Is a directory" in result.err and "use -p" in result.err
    assert "Is a directory" in windows("plan --machine", windows.folder).err


def test_quoted_words_pass_through_cmd_unchanged(windows):
    words = ["pandas>=2,<3", "a b", "C:\\my env\\", 'x; os_name=="nt"', "a&b|c^d", "", "(1)"]
    code = (
        "import os, sys; from envsolve.quoting import command_line;"
        f"os.system(command_line([sys.executable, 'show.py', *{words!r}]))"
    )
    (windows.folder / "show.py").write_text("import sys; print(sys.argv[1:])")
    assert windows.run(windows.wine.python, "-c", code).out == f"{words}\n"
