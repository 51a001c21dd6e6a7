"""HTTP with the user's proxies, certificates and credentials, and retries of transient errors."""

import logging
import os
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from envsolve import __version__, settings
from envsolve.credentials import public, redact
from envsolve.errors import BadInput, MissingFile, NetworkError
from envsolve.net.retry import LONGEST_WAIT, pause, retries, stall_seconds

T = TypeVar("T")
CONNECTIONS = 16
_KEYCHAIN = sys.platform == "darwin"  # which Python does not read, as it does Windows' store
_ONCE = threading.Lock()  # or each of the first threads makes a session and loads the certificates

_NETWORK_HINT = "check the network and the proxy settings, or use --offline with a filled cache"
_LOGIN_HINT = "put the credentials in ~/.netrc, or in the address in .condarc or pip.conf"
_CA_HINT = "name your company's certificates in SSL_CERT_FILE, or in ssl_verify in .condarc"


class TransientError(NetworkError):
    """Trying again may work. `progressed` says that this try got further than the last."""

    wait: float | None = None
    progressed = False


class Refused(NetworkError):
    """The server wants credentials, or other ones."""

    status = 401


def session() -> requests.Session:
    """Shared by all threads. It checks no status and retries nothing: `get` does both."""
    trust = settings.current().ca_bundles, settings.current().client_certificate
    with _ONCE:
        return _session(*trust)


def get(url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
    """A whole answer, in memory. 404 is MissingFile, and any other failure a NetworkError."""

    def attempt() -> requests.Response:
        with stream(url, headers) as response:
            _ = response.content
            return response

    return retrying(attempt)


@contextmanager
def stream(url: str, headers: Mapping[str, str] | None = None) -> Iterator[requests.Response]:
    """One try, with the body still to be read."""
    with exchange("GET", url, headers) as response:
        _check_status(url, response)
        yield response


@contextmanager
def exchange(
    method: str, url: str, headers: Mapping[str, str] | None = None
) -> Iterator[requests.Response]:
    """As `stream`, whatever the answer's status."""
    logging.getLogger(__name__).debug("%s %s", method, url)
    try:
        with session().request(method, url, headers=headers, stream=True) as response:
            yield response
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _explain(url, error) from None


def retrying(attempt: Callable[[], T], sleep: Callable[[float], object] = time.sleep) -> T:
    failures = 0
    while True:
        try:
            return attempt()
        except TransientError as fault:
            failures = 0 if fault.progressed else failures + 1
            if failures > retries() or (fault.wait or 0) > LONGEST_WAIT:
                raise
            sleep(pause(failures) if fault.wait is None else fault.wait)


def cannot_fetch(url: str) -> str:
    return f"cannot download {redact(public(url))}"


def _check_status(url: str, response: requests.Response) -> None:
    status, message = response.status_code, cannot_fetch(url)
    causes = [f"the server answered {status} {response.reason}".rstrip()]
    if status in (404, 410):
        raise MissingFile(message, causes=causes)
    if status in (401, 403, 407):
        refused = Refused(message, causes=causes, hints=[_LOGIN_HINT])
        refused.status = status
        raise refused
    if status in (408, 425, 429) or status >= 500:
        fault = TransientError(message, causes=causes, hints=["try again later"])
        fault.wait = _retry_after(response.headers.get("Retry-After", ""))
        if fault.wait:
            fault.causes.append(f"it asks for a wait of {fault.wait:.0f} s")
        raise fault
    if status >= 400 and status != 416:  # 416 answers a range, and its sender deals with it
        raise NetworkError(message, causes=causes, hints=[_NETWORK_HINT])


def _retry_after(value: str) -> float | None:
    try:
        if value.isdigit():
            return float(value)
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def _explain(url: str, error: BaseException) -> NetworkError:
    message, root = cannot_fetch(url), error
    while (deeper := root.__cause__ or root.__context__) and not isinstance(root, ssl.SSLError):
        root = deeper
    if isinstance(root, ssl.SSLCertVerificationError):
        cause = f"the server's certificate is not trusted: {root.verify_message}"
        return NetworkError(message, causes=[cause], hints=[_CA_HINT])
    cause = redact(getattr(root, "strerror", None) or str(root))
    if isinstance(error, ValueError | requests.TooManyRedirects):
        return NetworkError(message, causes=[cause], hints=["check the address in your settings"])
    if isinstance(root, TimeoutError):
        cause = f"nothing arrived for {stall_seconds():g} s"
    elif isinstance(root, urllib3.exceptions.IncompleteRead):
        cause = "the connection closed before the end of the file"
    elif isinstance(error, requests.exceptions.ProxyError):
        cause = f"the proxy failed: {cause}"
    return TransientError(message, causes=[cause], hints=[_NETWORK_HINT])


class _Adapter(HTTPAdapter):
    """Loads the certificates once, where requests would for each connection."""

    def __init__(self, context: Callable[[], ssl.SSLContext]) -> None:
        super().__init__(pool_maxsize=CONNECTIONS)
        self._context = context

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, bool(verify), None)
        with _ONCE:
            return host, ({**pool, "ssl_context": self._context()} if verify else pool)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        conn.cert_reqs = "CERT_REQUIRED" if verify else "CERT_NONE"


class _Session(requests.Session):
    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        if not requests.utils.should_bypass_proxies(url, None):
            options.setdefault("proxies", settings.current().proxies)
        if _is_unchecked(url):
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            options["verify"] = False
        url = settings.current().with_credentials(url)
        if any(login := requests.utils.get_auth_from_url(url)):
            options.setdefault("auth", tuple(part.encode() for part in login))
        options.setdefault("timeout", stall_seconds())
        return super().request(method, url, *args, **options)


def _is_unchecked(url: str) -> bool:
    parts = urlsplit(public(url))
    if {parts.netloc, parts.hostname, "*"} & set(settings.current().insecure_hosts):
        return True
    return parts.path.endswith((".conda", ".tar.bz2", ".json", ".zst")) and (
        not settings.current().conda_verifies
    )


@cache
def _session(bundles: tuple[str, ...], client: tuple[str, str | None] | None) -> requests.Session:
    made = _Session()
    made.headers["User-Agent"] = f"envsolve/{__version__}"
    made.mount("https://", _Adapter(cache(lambda: _tls_context(bundles, client))))
    made.mount("http://", HTTPAdapter(pool_maxsize=CONNECTIONS))
    return made


def _system_trust() -> tuple[ssl.SSLContext, str | None]:
    """A context that trusts what the system does, and the file that it has read for that."""
    if _KEYCHAIN:
        import truststore  # type: ignore[import-not-found,unused-ignore]

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), None
    # On Windows, OpenSSL's own reading of SSL_CERT_FILE cannot be relied on.
    file = None if os.name == "nt" else ssl.get_default_verify_paths().cafile
    return ssl.create_default_context(), file


def _tls_context(bundles: tuple[str, ...], client: tuple[str, str | None] | None) -> ssl.SSLContext:
    context, system = _system_trust()
    path = ""
    if not bundles or os.name == "nt":  # whose store gains a public root only once it is needed
        bundles += (requests.utils.DEFAULT_CA_BUNDLE_PATH,)
    try:
        for path in bundles:
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
                # A folder is read only on demand, and the system's verifier makes no demand.
                for file in Path(path).glob("*.[0-9]") if _KEYCHAIN else ():
                    context.load_verify_locations(file)
            elif path != system:
                context.load_verify_locations(path)
        if client:
            path = client[0]
            context.load_cert_chain(*client)
    except OSError as error:
        raise BadInput(f"cannot read the certificates in {path}: {error.strerror}") from None
    return context
