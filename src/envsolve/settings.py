"""Where channels and indexes are and how to reach them: conda's, pip's and uv's settings as one.

Addresses come without credentials, so they are safe to show and to write. `with_credentials`
adds them for a request or an engine.
"""

import os
import re
import sys
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from envsolve.credentials import public, public_channel
from envsolve.errors import BadInput, OperationFailed
from envsolve.model.lock import DEFAULT_INDEX, normalised
from envsolve.paths import cache_home
from envsolve.settings_files import conda_settings, is_on, pip_settings, uv_settings

INDEX_SECONDS = 24 * 3600  # how long index data is used before it is fetched again
# Here rattler leaves certificates to the system's verifier, and reads no file of them.
SYSTEM_VERIFIES = sys.platform in ("win32", "darwin")
EXTRA_INDEX = "extra"  # the name of an index that the configuration does not name


class Index(NamedTuple):
    name: str
    url: str
    flat: bool = False  # one page or folder of files (find-links), not the simple API


def current() -> "Settings":
    """The files are read once, and again only if the variables or the folder change."""
    return _read(tuple(os.environ.items()), os.getcwd())


@lru_cache(maxsize=1)
def _read(*_: object) -> "Settings":
    return Settings(conda_settings(), pip_settings(), uv_settings())


forget = _read.cache_clear


@dataclass(frozen=True, repr=False)
class Settings:
    conda: dict[str, Any]
    pip: dict[str, str]
    uv: dict[str, Any]

    def channel_urls(self, name: str) -> tuple[str, ...]:
        """A channel's mirrors, in the order to try them. None ends in a slash."""
        return tuple(map(public_channel, self._channel_urls(name)))

    @cached_property
    def indexes(self) -> tuple[Index, ...]:
        """The default index, the extra ones, then the flat ones."""
        default, *others = self._indexes
        if is_on(self.pip.get("no-index") or self.uv.get("no-index")):
            found = [index for index in others if index.flat]
        else:
            found = [default._replace(url=default.url or _default_index()), *others]
        unique: dict[str, Index] = {}
        for index in found:
            unique.setdefault(public(index.url), index._replace(url=public(index.url)))
        return tuple(unique.values())

    @cached_property
    def first_index(self) -> bool:
        """Whether the first index that has a package hides the others, as in uv. pip pools them."""
        strategy = os.getenv("UV_INDEX_STRATEGY") or self.uv.get("index-strategy")
        return bool(self._uv_extras) and strategy != "unsafe-best-match"

    @cached_property
    def pinned(self) -> dict[str, Index]:
        """The packages that `tool.uv.sources` takes from one index and no other."""
        named = {e.get("name"): _index(_spelt(e)) for e in self._uv_entries}
        return {
            normalised(package): index._replace(url=public(index.url))
            for package, sources in _table(self.uv, "sources").items()
            for source in (sources if isinstance(sources, list) else [sources])
            if isinstance(source, dict) and "index" in source
            if (index := named.get(source["index"]))
        }

    def with_credentials(self, url: str) -> str:
        """The address with the credentials that the configuration gives it. Never show it."""
        if public(url) != url:
            return url
        for bare, address in self._secrets:
            if f"{url}/".startswith(f"{bare}/") and not f"{url}/".startswith(f"{address}/"):
                return address + url.removeprefix(bare)
        # An index keeps its files beside its pages, not under them.
        for parts in (urlsplit(address) for _, address in self._secrets):
            user, _, host = parts.netloc.rpartition("@")
            if user and url.startswith(f"{parts.scheme}://{host}/"):
                return url.replace("://", f"://{user}@", 1)
        return url

    @cached_property
    def proxies(self) -> dict[str, str]:
        """The proxies of .condarc, pip.conf and uv.toml, by scheme. Variables win over them."""
        found = {
            s: self.pip.get("proxy") or self.uv.get(f"{s}-proxy") for s in ("http", "https")
        } | _table(self.conda, "proxy_servers")
        return {
            str(scheme): str(proxy)
            for scheme, proxy in found.items()
            if proxy and not any(map(os.getenv, (f"{scheme}_proxy", f"{scheme}_proxy".upper())))
        }

    @cached_property
    def ca_bundles(self) -> tuple[str, ...]:
        """The files and folders of certificates that are trusted besides the system's."""
        verify = self.conda.get("ssl_verify", True)
        is_path = self.conda_verifies and not (
            is_on(verify) or verify in ("truststore", "<system>")
        )
        named = [str(verify) if is_path else None, self.pip.get("cert")]
        paths = [os.path.expanduser(path) for path in named if path]
        for path in paths:
            if not os.path.exists(path):
                hint = "correct ssl_verify in .condarc, or cert in pip.conf"
                raise BadInput(f"the certificate bundle {path} does not exist", hints=[hint])
        variables = map(os.getenv, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
        return tuple(dict.fromkeys(paths + [p for p in variables if p and os.path.exists(p)]))

    @property
    def client_certificate(self) -> tuple[str, str | None] | None:
        """The certificate that identifies this machine, and its key if that is a separate file."""
        if certificate := self.conda.get("client_ssl_cert"):
            key = self.conda.get("client_ssl_cert_key")
            return os.path.expanduser(str(certificate)), key and os.path.expanduser(str(key))
        certificate = os.getenv("SSL_CLIENT_CERT") or self.pip.get("client-cert")
        return (os.path.expanduser(certificate), None) if certificate else None

    @property
    def conda_verifies(self) -> bool:
        """Whether the certificates of channels are checked."""
        return str(self.conda.get("ssl_verify")).lower() not in (
            "0",
            "false",
            "no",
            "off",
            "<false>",
        )

    @property
    def insecure_hosts(self) -> tuple[str, ...]:
        """The hosts, or host:port, whose certificates pip or uv is told not to check."""
        hosts = _words(self.pip.get("trusted-host"), os.getenv("UV_INSECURE_HOST"))
        hosts += _words(self.uv.get("allow-insecure-host"))
        return tuple(host.split("://")[-1].rstrip("/") for host in hosts)

    def _channel_urls(self, name: str) -> list[str]:
        if "://" in name:
            return [name.rstrip("/")]
        for key in ("mirrored_channels", "custom_multichannels"):
            if mirrors := [u for u in _words(_table(self.conda, key).get(name)) if "://" in u]:
                return [_as_url(url) for url in mirrors]
        for custom, base in _table(self.conda, "custom_channels").items():
            if f"{name}/".startswith(f"{custom}/"):
                return [f"{_as_url(str(base))}/{name}"]
        listed = [_as_url(u) for u in _words(self.conda.get("channels")) if "/" in u and ":" in u]
        if named := [url for url in listed if url.endswith(f"/{name}")]:
            return named
        if alias := self.conda.get("channel_alias"):
            return [f"{_as_url(str(alias))}/{name}"]
        from rattler import Channel

        return [str(Channel(name).base_url).rstrip("/")]

    @cached_property
    def _secrets(self) -> list[tuple[str, str]]:
        """Each address that has credentials, without and with them, the longest first."""
        values = [self.conda.get("channel_alias"), self.conda.get("channels")]
        for key in ("mirrored_channels", "custom_multichannels", "custom_channels"):
            values += _table(self.conda, key).values()
        channels = [_as_url(url) for url in _words(*values) if "://" in url]
        indexes = [*self._indexes, *(_index(_spelt(entry)) for entry in self._uv_entries)]
        pairs = [(public_channel(url), url) for url in channels]
        pairs += [(public(index.url), index.url) for index in indexes]
        return sorted((pair for pair in pairs if pair[0] != pair[1]), key=lambda p: -len(p[0]))

    @cached_property
    def _indexes(self) -> list[Index]:
        """With credentials. The first is the default, whose address is empty if nothing sets it."""
        defaults = [
            *map(os.getenv, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")),
            *self._uv_indexes("default"),
            self.uv.get("index-url"),
            self.pip.get("index-url"),
        ]
        flat = _words(self._uv_indexes("flat"), os.getenv("UV_FIND_LINKS", "").replace(",", " "))
        flat += _words(self.uv.get("find-links"), self.pip.get("find-links"))
        return [
            Index(DEFAULT_INDEX, next((_index(str(text)).url for text in defaults if text), "")),
            *map(_index, _words(self._uv_extras, self.pip.get("extra-index-url"))),
            *map(_flat_index, flat),
        ]

    @property
    def _uv_extras(self) -> list[str]:
        variables = map(os.getenv, ("UV_INDEX", "UV_EXTRA_INDEX_URL"))
        return _words(*variables, self._uv_indexes("extra"), self.uv.get("extra-index-url"))

    def _uv_indexes(self, kind: str) -> list[str]:
        def kind_of(entry: dict[str, Any]) -> str:
            marks = [mark for mark in ("explicit", "default") if entry.get(mark)]
            return marks[0] if marks else "flat" if entry.get("format") == "flat" else "extra"

        return [_spelt(entry) for entry in self._uv_entries if kind_of(entry) == kind]

    @property
    def _uv_entries(self) -> list[dict[str, Any]]:
        entries = self.uv.get("index", [])
        if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
            raise BadInput("index in uv's settings must be a list of tables, written [[index]]")
        return [entry for entry in entries if entry.get("url")]


@cache
def _default_index() -> str:
    """The index that uv uses when nothing is configured."""
    import subprocess

    from uv import find_uv_bin

    args = ["pip", "compile", "-", "--emit-index-url", "--no-header", "--no-config", "--offline"]
    environ = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    command = [find_uv_bin(), *args, "--color=never", "--python", sys.executable]
    environ["UV_CACHE_DIR"] = str(cache_home() / "uv")
    done = subprocess.run(command, input="", env=environ, capture_output=True, text=True)
    if done.returncode:
        raise OperationFailed("uv does not run", causes=done.stderr.splitlines())
    return done.stdout.split()[1]


def _words(*values: Any) -> list[str]:
    lists = (value if isinstance(value, list) else str(value or "").split() for value in values)
    return [str(word) for words in lists for word in words]


def _table(settings: dict[str, Any], key: str) -> dict[Any, Any]:
    value = settings.get(key, {})
    if not isinstance(value, dict):
        raise BadInput(f"{key} in the settings of conda or uv must be a table")
    return value


def _as_url(location: str) -> str:
    """An address or a local path, as an address with no slash at its end."""
    if not re.match(r"[a-z][a-z0-9+.-]+:/", location):
        return Path(os.path.abspath(os.path.expanduser(location))).as_uri()
    try:
        _ = urlsplit(location).port
    except ValueError:
        hint = "percent-encode characters such as / # and ? in a password"
        scheme = location.partition(":")[0]
        message = f"an {scheme} address in the settings of conda, pip or uv is not valid"
        raise BadInput(message, hints=[hint]) from None
    return location.rstrip("/")


def _spelt(entry: dict[str, Any]) -> str:
    return f"{entry['name']}={entry['url']}" if entry.get("name") else str(entry["url"])


def _flat_index(text: str) -> Index:
    """A page's last slash stays, since its links are relative to it."""
    index = _index(text)
    slash = "/" * (text.endswith("/") and not index.url.startswith("file:"))
    return Index(index.name, index.url + slash, flat=True)


def _index(text: str) -> Index:
    """From `URL`, or uv's `NAME=URL`, whose credentials may be in variables."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", text)
    if not named:
        return Index(EXTRA_INDEX, _as_url(text))
    name, url = named[1], _as_url(named[2])
    stem = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    login = [quote(os.getenv(f"{stem}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")]
    if any(login):
        url = public(url).replace("://", f"://{':'.join(login)}@", 1)
    return Index(name, url)
