"""The user's proxies and certificates, as the variables that uv and rattler read."""

import hashlib
import os
from pathlib import Path

from envsolve import files, settings
from envsolve.paths import cache_home


def engine_environ() -> dict[str, str]:
    """This process's variables, with what .condarc, pip.conf and uv.toml add."""
    environ = dict(os.environ)
    for scheme, proxy in settings.current().proxies.items():
        if scheme in ("http", "https"):
            environ[f"{scheme.upper()}_PROXY"] = proxy
    bundles = settings.current().ca_bundles
    if folders := [path for path in bundles if os.path.isdir(path)]:
        environ["SSL_CERT_DIR"] = os.pathsep.join(folders)
    named = [path for path in bundles if path not in folders]
    if named and named != [environ.get("SSL_CERT_FILE")]:
        environ["SSL_CERT_FILE"] = str(_joined(named))
    if (client := settings.current().client_certificate) and not client[1]:
        environ["SSL_CLIENT_CERT"] = client[0]
    return environ


def _joined(bundles: list[str]) -> Path:
    """One file of all the certificates: the engines take only one, and then no others."""
    import ssl

    system = ssl.get_default_verify_paths().cafile
    if not system:
        from requests.utils import DEFAULT_CA_BUNDLE_PATH as system
    text = "\n".join(map(files.read_text, dict.fromkeys([*bundles, str(system)])))
    if os.name == "nt":
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        text += "\n" + "".join(map(ssl.DER_cert_to_PEM_cert, stored))
    path = cache_home() / "index" / f"{hashlib.sha256(text.encode()).hexdigest()}.pem"
    if not path.is_file():
        files.write_text(path, text)
    return path
