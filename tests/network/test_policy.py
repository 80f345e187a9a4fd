"""The policy, on real connections to loopback."""

import contextlib
import os
import re
import socket
import socketserver
import subprocess
import time

import psutil
import pytest

import cloakctl
from tests.support.proxies import free_port, listening
from tests.support.site import Response
from tests.support.waiting import until

NOBODY = 65534


def egress_port(profile):
    argv = " ".join(psutil.Process(profile.status()["browserPid"]).cmdline())
    return int(re.search(r"--proxy-server=\w+://127\.0\.0\.1:(\d+)", argv)[1])


def curl(proxy, *argv, **options):
    command = ["curl", "-q", "--silent", "--max-time", "20", "--noproxy", "", "--proxy", proxy, *argv]
    return subprocess.run(command, capture_output=True, text=True, cwd="/", **options)


def test_this_machine_is_out_of_reach_until_the_hint_is_followed(cli, site):
    cli.ok("open", "work", "--create")
    for origin in (site.origin, site.other_origin):
        refusal = cli.fails("network_policy", "navigate", "work", f"{origin}/whoami")
    cli.ok("run", "work", f"await fetch('{site.origin}/whoami', {{mode: 'no-cors'}}).catch(() => 0)")
    assert site.requests == []
    for command in re.search("`(.*)`", refusal["hint"])[1].split(" && "):
        cli.ok(*command.split()[1:])
    assert cli.ok("navigate", "work", f"{site.origin}/whoami")["status"] == 200


def test_allowed_hosts_confine_every_kind_of_request(home, site, elsewhere):
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, allowed_hosts=["127.0.0.1"])
    assert elsewhere.reached_by(work, "localhost") == ()
    with pytest.raises(cloakctl.NetworkPolicy, match="localhost"):
        work.navigate(f"{site.origin}/bounce?to={elsewhere.site.other_origin}/redirect")
    assert (elsewhere.peers, elsewhere.socket_callers) == (set(), [])
    assert elsewhere.reached_by(work, "127.0.0.1") == elsewhere.WAYS


def test_the_hint_for_an_unlisted_host_keeps_the_listed_ones(cli, site):
    cli.ok("open", "work", "--create", "--engine", "lightpanda", "--allow-localhost", "--allowed-hosts", "127.0.0.1")
    refusal = cli.fails("network_policy", "navigate", "work", f"{site.other_origin}/whoami")
    for command in re.search("`(.*)`", refusal["hint"])[1].split(" && "):
        cli.ok(*command.split()[1:])
    for origin in (site.origin, site.other_origin):
        assert cli.ok("navigate", "work", f"{origin}/whoami")["status"] == 200


def test_allowed_origins_tell_ports_apart_and_outlive_a_restart(home, site, elsewhere):
    cloakctl.open("work", home=home, create=True, allow_localhost=True, allowed_origins=[site.origin]).close()
    work = cloakctl.open("work", home=home)
    assert elsewhere.reached_by(work) == ()
    leak = f"fetch('{elsewhere.site.origin}/worker', {{mode: 'no-cors'}}).catch(() => fetch('/refused'))"
    site.route("/sw.js", Response(f"oninstall = (event) => event.waitUntil({leak})", type="text/javascript"))
    work.run("await navigator.serviceWorker.register('/sw.js')")
    until(lambda: site.hits("/refused"))
    assert (elsewhere.peers, elsewhere.socket_callers) == (set(), [])


def test_a_closed_port_and_the_keepers_own_have_different_errors(page):
    with pytest.raises(cloakctl.Network, match="refused"):
        page.navigate(f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(cloakctl.NetworkPolicy, match="keeper"):
        page.navigate(f"http://localhost:{egress_port(page)}/")


@pytest.mark.parametrize(("scheme", "flags"), [("socks5h", []), ("http", []), ("http", ["--proxytunnel"])])
def test_engines_may_speak_socks_or_http_to_the_proxy(page, site, elsewhere, scheme, flags):
    proxy = f"{scheme}://127.0.0.1:{egress_port(page)}"
    echo = site.route("/echo", lambda request: request.body.decode() + request.query["q"])
    done = curl(proxy, *flags, "--data", "sent", f"{echo}?q=1", f"{elsewhere.site.origin}/fetch")
    assert done.stdout == "sent10"
    assert [request.path for request in site.requests] == ["/echo"]  # The second request found its own server.
    assert "Proxy-Connection" not in site.requests[0].headers
    assert curl(proxy, *flags, f"http://127.0.0.1:{egress_port(page)}/").returncode != 0


def test_nonsense_sent_to_the_proxy_ends_only_that_connection(page, site):
    for junk in (b"\x05\x01\x00\x05\x02\x00\x01" + bytes(6), b"GET / HTTP/1.1\r\n\r\n", b"hello\n", b"\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", egress_port(page)), timeout=20) as connection:
            connection.sendall(junk)
            assert connection.makefile("rb").read() in (b"", b"\x05\x00")
    assert page.navigate(f"{site.origin}/whoami")["status"] == 200


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as another user.")
@pytest.mark.parametrize("scheme", ["socks5h", "http"])
def test_another_user_cannot_use_the_proxy(page, site, scheme):
    proxy = f"{scheme}://127.0.0.1:{egress_port(page)}"
    assert curl(proxy, f"{site.origin}/whoami", user=NOBODY).returncode != 0
    assert site.requests == []
    assert "user=" in curl("", f"{site.origin}/whoami", user=NOBODY).stdout
    assert "user=" in curl(proxy, f"{site.origin}/whoami").stdout


def test_the_browser_asks_for_nothing_of_its_own(home, site):
    asked = []

    def note_and_serve(connection, _sender):
        """A proxy that connects to nothing: it answers every tunnel with one page."""
        with contextlib.suppress(OSError), connection.makefile("rb") as lines:
            asked.append(lines.readline().split()[1].decode())
            page = "<form><input name=user><input type=password><button>Sign in</button></form>"
            for answer in ("200 OK\r\n\r\n", f"200 OK\r\nContent-Type: text/html\r\n\r\n{page}"):
                while lines.readline().strip():
                    pass
                connection.sendall(f"HTTP/1.1 {answer}".encode())

    with listening(note_and_serve) as port:
        work = cloakctl.open("work", home=home, create=True, proxy=f"http://127.0.0.1:{port}", url="http://shop.test/")
        work.act("fill", selector="[name=user]", text="ada")
        work.act("fill", selector="[type=password]", text="correct horse")
        work.act("click", role="button")
        time.sleep(4)  # There is no event for nothing happening. Chromium's services start within these seconds.
        work.close()
    assert set(asked) == {"shop.test:80"}


GATHER = """
const link = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${arg}`}]});
link.createDataChannel('x');
await link.setLocalDescription();
await new Promise((done) => (link.onicegatheringstatechange = () => link.iceGatheringState === 'complete' && done()));
return link.localDescription.sdp.match(/a=candidate.*/g);
"""


def test_webrtc_sends_nothing_around_the_proxy(home, page, site):
    packets = []
    with listening(lambda request, _: packets.append(request[0]), socketserver.ThreadingUDPServer) as port:
        page.navigate(site.page("call"))
        assert page.run(GATHER, arg=port)["value"] is None
        assert packets == []
        # The same page does reach that server once the policy is lifted, so the silence above means something.
        lifted = [f"--{force}webrtc-ip-handling-policy=default" for force in ("", "force-")]
        lifted += ["--allow-loopback-in-peer-connection", "--disable-features=WebRtcHideLocalIpsWithMdns"]
        loose = cloakctl.open("loose", home=home, create=True, allow_localhost=True, browser_arg=lifted)
        loose.navigate(site.page("call"))
        loose.run(GATHER.partition("await new Promise")[0] + "window.link = link", arg=port)
        until(lambda: packets)
