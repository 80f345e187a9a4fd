"""Who may open a live view, which URL ends a handoff, and what its file on disk may hold."""

import time

import pytest

from bridge.access import Allowed, Handshake, authorize
from cloakctl.contract.browser.sharing import has_arrived
from registry.handoffs import SavedLink, SavedLinks
from registry.home import Home
from registry.profiles import Profile, SessionState

PUBLIC = {"shared": "https://view.example:8443/prefix"}


@pytest.mark.parametrize(
    ("path", "host", "origin", "status"),
    [
        ("/handoff/shared/socket", "view.example:8443", "https://view.example:8443", 200),
        ("/prefix/handoff/shared/socket", "view.example", "https://view.example:8443", 200),
        ("/handoff/shared/socket", "127.0.0.1:9", "https://view.example:8443", 200),
        ("/handoff/shared/socket", "localhost:9", "http://localhost:9", 200),
        ("/handoff/shared/main.js", "view.example", None, 200),
        ("/handoff/shared/socket", "view.example", "https://view.example", 403),
        ("/handoff/shared/socket", "view.example", "http://view.example", 403),
        ("/handoff/shared/socket", "127.0.0.1:9", "https://other.example", 403),
        ("/handoff/shared", "view.example.other.example", None, 403),
        ("/handoff/local/socket", "view.example", None, 403),
        ("/handoff/local/socket", "127.0.0.1:9", "https://view.example:8443", 403),
        ("/devtools/browser/guest", "view.example", None, 403),
        ("/devtools/browser/shared", "127.0.0.1:9", None, 401),
        ("/handoff/shared/../main.js", "127.0.0.1:9", None, 401),
    ],
)
def test_a_public_url_opens_its_own_view_and_nothing_else(path, host, origin, status):
    access = authorize(Handshake(path, [host], [origin] if origin else [], []), ["guest"], ["shared", "local"], PUBLIC)
    assert (200 if isinstance(access, Allowed) else access.status) == status


@pytest.mark.parametrize(
    ("path", "wanted", "expected"),
    [
        ("/login?next=/account", "/account", False),
        ("/login#/account", "/account", False),
        ("/accounts/login", "/account", False),
        ("/account/?welcome", "/account", True),
        ("/en/Account/orders", "/account/", True),
        ("/b%C3%BCro", "/büro", True),
        ("/login", "/", False),
        ("/?a", "/", True),
        ("/app#/account", "#/account", True),
        ("/a?step=2", "/a?step=2", True),
        ("/a/b", "*/b", True),
    ],
)
def test_which_url_ends_it(path, wanted, expected):
    assert has_arrived(f"https://account.example{path}", wanted) is expected


def test_a_sign_in_page_below_the_path_does_not():
    assert not has_arrived("https://a.example/account/login", "/account", exact=True)
    assert has_arrived("https://a.example/account/", "/account", exact=True)


@pytest.mark.parametrize(
    "damage", [b"", b"\xff", b"[]", b'{"format": 1, "links": [3, {"token": 4, "expires": "x"}], "port": -1}']
)
def test_a_damaged_file_pauses_nobody(tmp_path, damage):
    (profile := Profile(Home(tmp_path), "work")).create()
    profile.save_state(SessionState(open=True))
    saved = SavedLinks(profile)
    saved.links.append(SavedLink("token", time.time() + 60, pauses=True, owner="me"))
    saved.save()
    assert [SavedLinks(profile).holds_back(owner) for owner in (None, "me")] == [True, False]
    (profile.path / "handoff.json").write_bytes(damage)
    assert not SavedLinks(profile).holds_back(None) and SavedLinks(profile).port == 0
