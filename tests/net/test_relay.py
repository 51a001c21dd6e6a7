"""What an engine sees through the relay. tests/wine runs rattler through it."""

import ssl

import pytest
import requests

from envsolve.net.relay import Relay
from tests.support.mirror import Mirror


@pytest.fixture
def server(user_home, authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "leaf.pem", authority / "leaf.key")
    server = Mirror(context)
    server.content["/file"] = b"content"
    yield server
    server.close()


def test_it_passes_on_credentials_ranges_and_statuses(server, authority, monkeypatch):
    monkeypatch.setenv("CONDA_SSL_VERIFY", str(authority / "ca.pem"))
    server.authorization = "Bearer word"
    relay = Relay()
    root, mirror = relay.mirror_of(server.channel_alias.replace("://", "://ann:word@"))
    assert root == f"{server.url}/"
    login = {"Authorization": server.authorization}
    assert requests.get(f"{mirror}file").status_code == 401
    assert requests.get(f"{mirror}file", headers=login | {"Range": "bytes=3-"}).content == b"tent"
    assert requests.head(f"{mirror}file", headers=login).headers["Content-Length"] == "7"
    assert requests.get(f"{mirror}none", headers=login).status_code == 404
    assert relay.explain([f"404 for {mirror}none"]) == [f"404 for {root}none"]
    server.requests.clear()
    assert requests.get(f"{mirror[:-2]}/file", headers=login).status_code == 404
    assert not server.requests
    relay.shutdown()


def test_an_unknown_authority_is_still_refused(server):
    relay = Relay()
    assert requests.get(relay.mirror_of(server.url)[1] + "file").status_code == 400
    assert "certificate is not trusted" in relay.explain([])[0]
    relay.shutdown()
