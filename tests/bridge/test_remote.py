"""Driving a browser that someone else runs."""

import contextlib
import socket
import threading

import pytest

import cloakctl
from tests.support.plain_browser import debugging_port, plain_chromium
from tests.support.snapshots import ref
from tests.support.waiting import until


class AccessProxy:
    """Passes on the connections whose first request has a header, and can cut them."""

    def __init__(self, port, header):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        threading.Thread(target=self._accept, args=(port, header), daemon=True).start()

    def _accept(self, port, header):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                self._sockets.append(near)
                if header.lower() not in (head := near.recv(65536)).decode().lower():
                    near.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                    continue
                self._sockets.append(far := socket.create_connection(("127.0.0.1", port)))
                far.sendall(head)
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        present, self._sockets = self._sockets, []  # The keeper reconnects at once, and that link must stay.
        for one in present:
            with one, contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()


@pytest.fixture
def plain_port(tmp_path, site):
    first = site.page(
        "<label>Name <input></label><button onclick='document.title=`Sent`'>Send</button>", title="Theirs"
    )
    with plain_chromium(tmp_path / "plain", "--headless", "--remote-debugging-port=0", first):
        until(lambda: site.requests)
        yield debugging_port(tmp_path / "plain")


def test_verbs_work_on_a_plain_chromium_and_close_only_detaches(plain_port, cli, home, site, tmp_path):
    opened = cli.ok(
        "open", "far", "--create", "--allow-localhost", env={"CLOAKCTL_CDP_URL": f"http://127.0.0.1:{plain_port}"}
    )
    assert (opened["remote"], opened["browserPid"]) == (True, None)
    far = cloakctl.Profile("far", home=home)
    far.wait(text="Send")
    far.act("fill", ref=ref(far, "Name"), text="Ada")
    far.act("click", role="button")
    far.tabs("new", url=f"{site.origin}/login", background=True)
    assert far.screenshot(out=tmp_path / "far.png")["width"] > 0 and far.status()["cookieCount"] == 1
    assert far.fetch(f"{site.origin}/whoami")["body"] == "<p>user=ada</p>"
    told = far.capabilities()
    assert not any(told["guarantees"].values()) and len(told["notes"]) == 3 and not told["abilities"]["downloads"]
    cli.fails("unsupported", "upload", "far", "--role", "button", "--file", tmp_path / "far.png")
    assert far.close() == {"profile": "far", "closed": True, "detached": True}
    assert not (home / "profiles/far/logins.jsonl").exists()
    far.open()
    (theirs,) = [tab for tab in far.tabs("list")["tabs"] if tab["title"] == "Sent"]
    assert far.inspect("value", label="Name", tab=theirs["id"])["value"] == "Ada"
    assert far.open(switch=True)["remote"] is False


def test_a_dropped_link_reconnects_and_credentials_stay_hidden(plain_port, cli, home, site):
    with contextlib.closing(AccessProxy(plain_port, "X-Key: hunter2-header")) as proxy:
        endpoint = f"http://ada:hunter2-user@127.0.0.1:{proxy.port}/?key=hunter2-query"
        said = [cli.fails("launch_failed", "open", "far", "--create", "--endpoint", endpoint)]
        assert "403" in said[0]["error"]
        header = ("--endpoint-header", "X-Key: hunter2-header")
        said.append(cli.ok("open", "far", "--endpoint", endpoint, *header, env={"CLOAKCTL_KEEPER_DEBUG": "1"}))
        tab = cli.ok("act", "far", "fill", "--label", "Name", "--text", "Ada")["tab"]
        loads = len(site.requests)
        proxy.cut()
        again = cli.ok("inspect", "far", "value", "--label", "Name")
        assert (again["value"], again["tab"], again["restarted"], len(site.requests)) == ("Ada", tab, True, loads)
        said += [cli.ok("status", "far"), cli.ok("audit", "far"), cli.ok("doctor"), cli.ok("capabilities", "far")]
    said.append(cli.fails("launch_failed", "snapshot", "far"))
    assert "hunter2" not in str(said) + (home / "profiles/far/keeper.log").read_text()


def test_one_profile_drives_another_through_its_bridge(work, cli, site, home):
    endpoint = work.attach()["wsEndpoint"]
    work.navigate(f"{site.origin}/login")
    far = cloakctl.open("far", home=home, create=True, allow_localhost=True, endpoint=endpoint)
    far.navigate(site.page("<button onclick='confirm(`Go?`) && (location = `/whoami`)'>Go</button>"))
    assert far.act("click", role="button")["dialog"]["message"] == "Go?"
    assert far.dialog("accept")["navigated"]
    assert "user=ada" in far.read(format="text")["content"]
    far.close()
    assert (
        cli.ok("snapshot", site.page("", title="Once"), "--allow-localhost", "--endpoint", endpoint)["title"] == "Once"
    )
    assert "user=ada" in work.read(format="text")["content"]


def test_an_empty_or_wrong_endpoint_never_launches_locally(cli, home):
    cli.fails("usage", "open", "far", "--create", env={"CLOAKCTL_CDP_URL": ""})
    for flags in (["--endpoint", ""], ["--endpoint", "localhost:9222"], ["--endpoint-header", "A: b"]):
        cli.fails("usage", "open", "far", "--create", *flags)
    cli.fails("usage", "open", "far", "--create", "--endpoint", "ws://127.0.0.1:1", "--endpoint-header", "A: b\r\nC: d")
    assert not (home / "profiles/far").exists()
