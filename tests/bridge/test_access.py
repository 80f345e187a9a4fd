"""Who gets through the bridge's door."""

import http.client
import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.guests import Raw
from tests.support.processes import command_lines, started_under

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


def get(attached, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", attached["bridgePort"], timeout=20)
    try:
        connection.request("GET", path.replace("TOKEN", attached["wsEndpoint"].rpartition("/")[2]), headers=headers)
        response = connection.getresponse()
        return response.status, None if response.status == 101 else json.load(response)
    finally:
        connection.close()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/devtools/browser/TOKEN", {}, 101),
        ("/devtools/browser/TOKEN", {"Host": "localhost:9"}, 101),
        ("/devtools/browser", {}, 401),
        ("/devtools/browser/", {}, 401),
        ("/devtools/browser/TOKEN0", {}, 401),
        ("/devtools/browser/%C3%A9?token=%FF", {}, 401),
        ("/json/version", {}, 401),
        ("/json/list?token=", {}, 401),
        ("/handoff/TOKEN/socket", {}, 401),
        ("/devtools/browser/TOKEN", {"Origin": "http://127.0.0.1"}, 403),
        ("/devtools/browser/TOKEN", {"Origin": "null"}, 403),
        ("/devtools/browser/TOKEN", {"Host": "example.com"}, 403),
        ("/TOKEN/json/version", {"Host": "127.0.0.1.example.com"}, 403),
        ("/json/new?token=TOKEN", {}, 404),
        ("/devtools/page/NOPE?token=TOKEN", {}, 404),
    ],
)
def test_the_door(page, path, headers, status):
    got, document = get(page.attach(), path, **UPGRADE, **headers)
    assert got == status
    assert status == 101 or document.keys() == {"error", "code", "hint"}


def test_clients_that_start_from_http_find_their_way(show):
    page = show("", title="Listed")
    attached = page.attach()
    bearer = {"Authorization": f"Bearer {attached['wsEndpoint'].rpartition('/')[2]}"}
    for path, headers in (("/TOKEN/json/version/", {}), ("/json/version?token=TOKEN", {}), ("/json/version", bearer)):
        assert get(attached, path, **headers)[1]["webSocketDebuggerUrl"] == attached["wsEndpoint"]
    (listed,) = [one for one in get(attached, "/TOKEN/json/list")[1] if one["title"] == "Listed"]
    with Raw(listed["webSocketDebuggerUrl"]) as raw:
        assert raw.evaluate(None, "document.title") == "Listed"
        page.tabs("close")
        with pytest.raises(ConnectionClosed):
            while True:
                raw.socket.recv(20)


def test_rotating_cuts_off_the_old_token_which_was_written_nowhere(cli, home):
    old = cli.ok("open", "work", "--create", env={"CLOAKCTL_KEEPER_DEBUG": "1"})["wsEndpoint"]
    with Raw(old) as raw:
        raw.pages()
        new = cli.ok("attach", "work", "--rotate")["wsEndpoint"]
        with pytest.raises(ConnectionClosed):
            raw.pages()
    with pytest.raises(InvalidStatus):
        Raw(old)
    with Raw(new) as raw:
        assert raw.pages()
    written = [path.read_bytes() for path in (*home.glob("profiles/work/*.*"), *home.glob("runtime/*.json"))]
    written += [command.encode() for command in command_lines(started_under(home)).values()]
    assert not any(url.rpartition("/")[2].encode() in text for url in (old, new) for text in written)
