"""`--proxy`, against Debian's tinyproxy and microsocks."""

import base64
import contextlib
import select
import socket
import ssl
import subprocess

import psutil
import pytest

import cloakctl
from tests.support.processes import started_under
from tests.support.proxies import EXIT_ADDRESS, PASSWORD, USER, listening, microsocks, tinyproxy
from tests.support.waiting import until

LOOPBACK_ONLY = {"create": True, "allow_localhost": True, "allowed_hosts": ["127.0.0.1"]}


@pytest.fixture(params=[tinyproxy, microsocks])
def proxy(request, tmp_path):
    with contextlib.closing(request.param(tmp_path)) as server:
        yield server


def test_everything_leaves_through_the_proxy_and_nothing_once_it_is_dead(home, proxy, elsewhere):
    work = cloakctl.open("work", home=home, proxy=proxy.url(), **LOOPBACK_ONLY)
    assert elsewhere.reached_by(work) == elsewhere.WAYS
    work.exec(f"void open('{elsewhere.site.origin}/popup')")
    until(lambda: elsewhere.site.hits("/popup"))
    assert elsewhere.peers == set(elsewhere.socket_callers) == {EXIT_ADDRESS}
    assert not any("Proxy-Authorization" in request.headers for request in elsewhere.site.requests)
    assert elsewhere.reached_by(work, "localhost") == ()  # The profile's rules come before the proxy.

    proxy.close()
    elsewhere.site.requests.clear()
    with pytest.raises(cloakctl.Network, match=f"proxy {proxy.scheme}://127.0.0.1:{proxy.port} could not be reached"):
        work.navigate(f"{elsewhere.site.origin}/frame")
    assert (elsewhere.site.requests, elsewhere.peers) == ([], {EXIT_ADDRESS})


def test_a_wrong_password_is_named_and_never_shown(cli, home, proxy, site):
    wrong = "not-the/passw0rd"
    flags = ("--create", "--allow-localhost", "--allowed-hosts", "127.0.0.1", "--proxy", proxy.url(wrong))
    printed = [cli.ok("open", "work", *flags, env={"CLOAKCTL_KEEPER_DEBUG": "1"})]
    printed.append(cli.fails("network", "navigate", "work", f"{site.origin}/whoami"))
    assert "refused the user name and password" in printed[-1]["error"]
    assert site.requests == []
    printed += [cli.ok("status", "work"), cli.ok("audit", "work")]
    for process in started_under(home):
        with contextlib.suppress(psutil.Error):
            printed += [process.cmdline(), process.environ()]
    printed += [(home / "profiles/work" / name).read_text() for name in ("keeper.log", "audit.jsonl")]
    for spelling in ("passw0rd", base64.b64encode(f"{USER}:{wrong}".encode()).decode()):
        assert spelling not in str(printed)


def test_a_proxy_from_the_environment_is_remembered_until_forgotten(cli, tmp_path, elsewhere):
    url = f"{elsewhere.site.origin}/frame"
    with contextlib.closing(tinyproxy(tmp_path)) as proxy:
        cli.ok("open", "work", "--create", "--allow-localhost", "--proxy-env", "EXIT", env={"EXIT": proxy.url()})
        cli.ok("close", "work")
        cli.ok("open", "work", "--url", url)
    assert elsewhere.peers == {EXIT_ADDRESS}
    cli.ok("close", "work")
    cli.ok("open", "work", "--proxy", "", "--url", url)
    assert elsewhere.peers == {EXIT_ADDRESS, "127.0.0.1"}


def test_a_proxy_that_tunnels_only_to_443_still_carries_plain_http(home, tmp_path, elsewhere):
    with contextlib.closing(tinyproxy(tmp_path, "ConnectPort 443")) as proxy:
        work = cloakctl.open("work", home=home, proxy=proxy.url(), **LOOPBACK_ONLY)
        assert set(elsewhere.reached_by(work)) >= {"fetch", "redirect", "script", "worker"}
        assert len(elsewhere.site.hits("/fetch")[0].body) == 200000
        assert elsewhere.peers == {EXIT_ADDRESS}
        with pytest.raises(cloakctl.Network, match="status 403"):
            work.navigate(f"https://127.0.0.1:{elsewhere.site.port}/")


def test_an_https_proxy_is_used_only_if_its_certificate_holds(cli, tmp_path, elsewhere):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy -days 1 -addext"
    argv = [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(argv, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def unwrap(connection, _sender):
        with (
            contextlib.suppress(OSError),
            context.wrap_socket(connection, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", proxy.port)) as inner,
        ):
            while data := (ready := select.select([outer, inner], [], [])[0][0]).recv(1 << 16):
                (inner if ready is outer else outer).sendall(data)

    with contextlib.closing(tinyproxy(tmp_path)) as proxy, listening(unwrap) as port:
        url = f"https://{USER}:{PASSWORD}@127.0.0.1:{port}"
        command = ("open", "work", "--create", "--allow-localhost", "--proxy", url, "--url", elsewhere.site.origin)
        assert "certificate" in cli.fails("network", *command)["error"]
        cli.ok("close", "work")
        cli.ok(*command, env={"SSL_CERT_FILE": str(certificate)})
    assert elsewhere.peers == {EXIT_ADDRESS}
