"""Proxies and certificate authorities named in the environment."""

import ssl
from base64 import b64encode

import trustme

from tests.hosted.harness import calls, send
from tests.hosted.server import Server


async def test_the_proxy_is_used_unless_the_host_is_exempt(server, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        for exempt in ("", "127.0.0.1"):
            monkeypatch.setenv("no_proxy", exempt)
            await send(server.url, calls(1))
            assert (len(proxy.log), len(server.log)) == (1, bool(exempt))
    assert proxy.log[0].headers["host"] == f"127.0.0.1:{server.port}"


async def test_a_certificate_must_come_from_a_trusted_authority(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Server(tls=tls) as server:
        assert "SSL_CERT_FILE" in (await send(server.url, calls(1))).reason
        assert not server.log
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert (await send(server.url, calls(1))).reply.text == "A"


async def test_a_proxy_gets_the_password_in_its_address(server, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", f"http://ann:p%40ss@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "")
        await send(server.url, calls(1))
    assert proxy.log[0].headers["proxy-authorization"] == f"Basic {b64encode(b'ann:p@ss').decode()}"
