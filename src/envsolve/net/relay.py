"""Let an engine reach HTTPS servers through envsolve's own client, and so with its certificates.

On Windows and macOS, rattler asks only the system whom to trust, and can be given no file.
"""

import secrets
import shutil
import socketserver
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from envsolve.credentials import public, redact
from envsolve.errors import EnvsolveError
from envsolve.net import http

HOST = "127.0.0.1"
_ASKED = ("Authorization", "If-None-Match", "If-Modified-Since", "Range")
_ANSWERED = (
    "Cache-Control",
    "Content-Encoding",
    "Content-Length",
    "Content-Range",
    "Content-Type",
    "ETag",
    "Last-Modified",
    "Retry-After",
)


class Relay(socketserver.ThreadingTCPServer):
    """It serves on loopback until the process ends."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.servers: dict[str, str] = {}
        self.failure: EnvsolveError | None = None  # the last, of which an engine sees only a status
        self.slots = threading.Semaphore(http.CONNECTIONS)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def mirror_of(self, url: str) -> tuple[str, str]:
        """The root of a URL's server, and the address that stands for it."""
        parts = urlsplit(public(url))
        key = secrets.token_hex(16)  # or the machine's other users could borrow the credentials
        self.servers[key] = f"{parts.scheme}://{parts.netloc}/"
        return self.servers[key], self._address(key)

    def explain(self, causes: list[str]) -> list[str]:
        """An engine's account of a failure, in terms of the real servers."""
        if self.failure:
            return [*(self.failure.causes or [self.failure.message]), *self.failure.hints]
        for key, server in self.servers.items():
            causes = [cause.replace(self._address(key), server) for cause in causes]
        return [redact(cause) for cause in causes]

    def _address(self, key: str) -> str:
        return f"http://{HOST}:{self.server_address[1]}/{key}/"


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_GET(self) -> None:
        key, _, path = self.path.removeprefix("/").partition("/")
        if key not in self.server.servers:
            return self.send_error(404)
        headers = {name: self.headers[name] for name in _ASKED if name in self.headers}
        headers["Accept-Encoding"] = self.headers.get("Accept-Encoding", "identity")
        url, answered = self.server.servers[key] + path, False
        try:
            with self.server.slots, http.exchange(self.command, url, headers) as response:
                answered = True
                self.send_response(response.status_code)
                for name in filter(response.headers.__contains__, _ANSWERED):
                    self.send_header(name, response.headers[name])
                with suppress(ConnectionError):  # the engine has seen enough
                    self.end_headers()
                    shutil.copyfileobj(response.raw, self.wfile)
        except EnvsolveError as error:
            self.server.failure = error
            if not answered:
                self.send_error(502 if isinstance(error, http.TransientError) else 400)
        return None

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        """A path may hold a token."""
