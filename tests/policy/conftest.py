import contextlib
import threading

import pytest
from websockets.sync.server import serve

import cloakctl
from tests.conftest import checked_home
from tests.support.certificates import Authority


class Guarded:
    """A profile under a policy, and its operator."""

    def __init__(self, home, name):
        self.home = home
        self.client = cloakctl.Client(home=home)
        self.profile = cloakctl.Profile(name, home=home)

    def set(self, **flags):
        return self.profile.policy("set", clear=True, **flags)

    def waiting(self):
        return self.client.approvals_list()["approvals"]

    def held(self, action, *args, **flags):
        """The approval that the action needs."""
        with pytest.raises(cloakctl.ApprovalNeeded) as caught:
            action(*args, **flags)
        return next(each for each in self.waiting() if each["id"] == caught.value.details["approval"])

    def approve(self, approval, **flags):
        self.client.approvals_approve(approval["id"], **flags)
        return self.client.approvals_wait(approval["id"], timeout=30)


def open_guarded(home, options=None, **flags):
    cloakctl.Client(home=home).profiles_create("work")
    made = Guarded(home, "work")
    made.set(**flags)
    cloakctl.open("work", home=home, allow_localhost=True, **options or {})
    return made


@pytest.fixture(scope="package")
def guarded_home(tmp_path_factory):
    with checked_home(tmp_path_factory.mktemp("guarded") / "home") as path:
        open_guarded(path, writes="ask")
        yield path


@pytest.fixture
def guarded(guarded_home):
    """One blank tab in a shared browser, under `--writes ask`."""
    made = Guarded(guarded_home, "work")
    made.set(writes="ask")
    yield made
    made.set(writes="deny")
    old = made.profile.tabs("list")["tabs"]
    made.profile.tabs("new")
    for tab in old:
        with contextlib.suppress(cloakctl.NotFound):
            made.profile.tabs("close", tab["id"], take_over=True)


@pytest.fixture
def own(home):
    """Opens a guarded profile that the test may kill. `options` are those of `open`."""
    return lambda **flags: open_guarded(home, **flags)


@pytest.fixture
def sockets(request, tmp_path):
    """An echoing WebSocket server, with the `paths` that were opened and the `messages` that came."""

    def note_path(connection, request):  # Before the handshake's answer, so before the page can say that it is open.
        if "Upgrade" in request.headers:
            server.paths.append(request.path)

    def echo(connection):
        with contextlib.suppress(Exception):
            for message in connection:
                server.messages.append(message)
                connection.send(message)

    is_secure = getattr(request, "param", "ws") == "wss"
    context = Authority("test").server_context("localhost", tmp_path / "server.pem") if is_secure else None
    with serve(echo, "127.0.0.1", 0, ssl=context, process_request=note_path) as server:
        server.paths, server.messages, server.port = [], [], server.socket.getsockname()[1]
        server.url = f"{'wss' if is_secure else 'ws'}://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
