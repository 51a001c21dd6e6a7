"""The channels' index data, kept for a day whatever the server says. Use it in `worker.call`."""

import asyncio
import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rattler import (
    Channel,
    Client,
    Config,
    Gateway,
    MatchSpec,
    RepoDataRecord,
    SourceConfig,
    Subdir,
)
from rattler.exceptions import GatewayError

from envsolve import __version__, settings
from envsolve.credentials import public_channel, redact
from envsolve.errors import NetworkError
from envsolve.model.request import Network
from envsolve.net.retry import pause, retries, stall_seconds
from envsolve.paths import cache_home

if TYPE_CHECKING:
    from envsolve.net.relay import Relay


@dataclass(frozen=True)
class Repodata:
    urls: dict[str, str]  # by channel name, with credentials
    platform: str
    gateway: Gateway

    @property
    def channels(self) -> list[Channel]:
        return [Channel(url) for url in self.urls.values()]

    @property
    def subdirs(self) -> list[Subdir]:
        return [Subdir(self.platform), Subdir("noarch")]

    async def query(self, specs: Sequence[Any], *, recursive: bool = False) -> list[RepoDataRecord]:
        found = await self.gateway.query(
            self.channels, self.subdirs, specs, recursive, channel_relations="disabled"
        )
        return [record for records in found for record in records]

    def channel_of(self, record: RepoDataRecord) -> str:
        folder = public_channel(record.url).rsplit("/", 2)[0]
        return next(name for name, url in self.urls.items() if _same(url, folder))


def _same(one: str, other: str) -> bool:
    return public_channel(str(Channel(public_channel(one)).base_url)) == public_channel(
        str(Channel(other).base_url)
    )


async def load(
    channels: Sequence[str], platform: str, names: Sequence[MatchSpec], network: Network
) -> Repodata:
    """With every record that `names` may need, from the first of the mirrors that answers."""
    mirrors = {name: settings.current().channel_urls(name) for name in channels}
    failures = []
    for turn in range(max(map(len, mirrors.values()))):
        urls = {
            name: settings.current().with_credentials(found[min(turn, len(found) - 1)])
            for name, found in mirrors.items()
        }
        try:
            return await _load(urls, platform, names, network)
        except NetworkError as error:
            failures.append(error)
    raise failures[0]


async def _load(
    urls: dict[str, str], platform: str, names: Sequence[MatchSpec], network: Network
) -> Repodata:
    stamps = [_stamp(url, platform) for url in urls.values()]
    local = all(url.startswith("file:") for url in urls.values())
    if not local and (network.offline or (not network.refresh and all(map(_young, stamps)))):
        with suppress(GatewayError):
            cached = Repodata(urls, platform, _gateway("force-cache-only"))
            await cached.query(names, recursive=True)
            return cached
        if network.offline:
            message = f"the index of {' and '.join(urls)} for {platform} is not in the cache"
            raise NetworkError(message, hints=["run once without --offline"])
    repodata = await _fetch(urls, platform, names, network)
    with suppress(OSError):  # a cache that cannot be written only costs time
        for stamp in stamps:
            stamp.touch()
    return repodata


async def _fetch(
    urls: dict[str, str], platform: str, names: Sequence[MatchSpec], network: Network
) -> Repodata:
    """rattler retries a bad status, but neither a cut transfer nor a damaged cache."""
    relay = _relay()
    mirrors = dict(relay.mirror_of(u) for u in urls.values() if u[:6] == "https:") if relay else {}
    for failures in range(retries() + 1):
        action = "no-cache" if network.refresh or failures else "cache-or-fetch"
        repodata = Repodata(urls, platform, _gateway(action, mirrors))
        try:
            await _unless_stalled(asyncio.ensure_future(repodata.query(names, recursive=True)))
            return repodata
        except TimeoutError:
            causes = [f"nothing arrived for {stall_seconds():g} seconds"]
            break
        except GatewayError as error:
            causes = _causes(str(error))
            if relay:
                causes = relay.explain(causes)
            if any(word in str(error).lower() for word in _FINAL) or failures == retries():
                break
            await asyncio.sleep(pause(failures + 1))
    where = " and ".join(f"{name} at {public_channel(url)}" for name, url in urls.items())
    hint = "check the network, and the channel's address and credentials in .condarc"
    raise NetworkError(f"cannot read the index of {where}", causes=causes, hints=[hint])


def _relay() -> "Relay | None":
    """Needed where rattler would not read the user's certificates."""
    if not (settings.SYSTEM_VERIFIES and settings.current().ca_bundles):
        return None
    from envsolve.net.relay import Relay

    return Relay()


_FINAL = ("http status", "could not find subdir", "error sending request")


def _causes(message: str) -> list[str]:
    lines = (line.strip().lstrip("0123456789: ") for line in redact(message).splitlines())
    return list(dict.fromkeys(line for line in lines if line and line != "Caused by:"))[:4]


async def _unless_stalled(task: "asyncio.Future[Any]") -> None:
    """rattler reports no progress, so the growth of its cache stands in for it."""
    before = _cache_state()
    while not (await asyncio.wait([task], timeout=stall_seconds()))[0]:
        if before == (before := _cache_state()):
            task.cancel()
            raise TimeoutError
    task.result()


def _cache_state() -> set[tuple[str, int]]:
    state = set()
    for folder, _, names in os.walk(_folder()):
        for name in names:
            with suppress(OSError):
                state.add((name, os.stat(os.path.join(folder, name)).st_size))
    return state


def _gateway(action: Any, mirrors: Mapping[str, str] | None = None) -> Gateway:
    _folder().mkdir(parents=True, exist_ok=True)
    unchecked = str(not settings.current().conda_verifies).lower()
    lines = ['tls-root-certs = "system"', f"tls-no-verify = {unchecked}", "[mirrors]"]
    lines += [f'"{server}" = ["{mirror}"]' for server, mirror in (mirrors or {}).items()]
    config = Config.from_toml("\n".join(lines))
    with _loopback_unproxied() if mirrors else nullcontext():
        client = Client.from_config(config, retries(), user_agent=f"envsolve/{__version__}")
    return Gateway(_folder(), SourceConfig(cache_action=action), client=client)


@contextmanager
def _loopback_unproxied() -> Iterator[None]:
    """Only for a moment: with NO_PROXY set, Python ignores the system's proxy."""
    before = os.environ.get("NO_PROXY")
    os.environ["NO_PROXY"] = f"127.0.0.1,{before or os.environ.get('no_proxy', '')}"
    try:
        yield
    finally:
        del os.environ["NO_PROXY"]
        os.environ.update({"NO_PROXY": before} if before else {})


def _folder() -> Path:
    return cache_home() / "repodata"


def _stamp(url: str, platform: str) -> Path:
    key = hashlib.sha256(f"{public_channel(url)}/{platform}".encode()).hexdigest()[:32]
    return _folder() / f"{key}.fetched"


def _young(stamp: Path) -> bool:
    return stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < settings.INDEX_SECONDS
