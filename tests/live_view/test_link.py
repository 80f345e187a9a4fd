"""The link's life: stalls, restarts, other viewers, other callers, and other addresses."""

import contextlib
import json
import os
import pty
import socket
import subprocess
import urllib.error
import urllib.request

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

import cloakctl
from tests.support.guests import socket_of
from tests.support.npm import NODE_MODULES
from tests.support.processes import kill, tree
from tests.support.site import redirect
from tests.support.stores import local_storage_folder
from tests.support.waiting import until

READ_QR = """const rows = JSON.parse(process.argv[1]), size = rows[0].length * 4;
const pixels = Uint8ClampedArray.from({length: size * size * 4}, (_, at) =>
  rows[Math.floor(at / 4 / size / 4)][Math.floor((at / 4) % size / 4)] * 255);
console.log(require('jsqr')(pixels, size, size).data)"""


def answer_to(view, command):
    view.socket.send(json.dumps({**command, "call": 7}))
    while True:
        if isinstance(data := view.socket.recv(20), str) and (message := json.loads(data)).get("answers") == 7:
            return message


def get(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def test_a_stalled_view_says_so_takes_no_input_and_comes_back(show, visit, tunnel):
    page = show("<input autofocus>")
    link = page.handoff(public_url=f"http://localhost:{tunnel.port}/behind/a/prefix/")
    tunnel.target = link["port"]
    person = visit(page, link["url"])
    person.keyboard.type("a")
    until(lambda: page.inspect("value", role="textbox")["value"] == "a")

    tunnel.flowing.clear()
    person.sees("Connection lost")
    person.keyboard.type("b")
    assert person.view.get_by_role("button", name="Done").is_disabled()
    tunnel.drop()
    tunnel.flowing.set()
    person.sees("Check your network or tunnel")  # By now it has been away for longer than it once waited.
    tunnel.target = link["port"]
    person.view.locator("#trouble").wait_for(state="hidden")
    person.keyboard.type("c")
    until(lambda: page.inspect("value", role="textbox")["value"] == "ac")
    assert not person.view.locator("#others").is_visible()

    tunnel.drop()
    page.handoff(done=True)
    tunnel.target = link["port"]
    person.sees("All done")


def test_input_that_a_stall_held_up_is_not_delivered_late(show):
    page = show("<input autofocus>")
    with socket_of(page.handoff()["url"]) as view:
        beat = json.loads(view.socket.recv(20))["beat"]
        assert "stalled" in answer_to(view, {"do": "text", "text": "late", "beat": beat - 60})["error"]
        assert "error" not in answer_to(view, {"do": "text", "text": "now", "beat": beat + 60})
        with pytest.raises(ConnectionClosed, match="not a command"):
            answer_to(view, {"do": "pointer", "x": "left"})
    assert page.inspect("value", role="textbox")["value"] == "now"


# Its requests pass through the keeper, so one that goes unanswered tells it to end, and it can only say so on disk.
FLASHES = """<script>(async () => {
  let [answered, step] = [performance.now(), 0];
  const ping = () => fetch('/ping').then(() => setTimeout(ping, 50, (answered = performance.now())));
  for (ping(); performance.now() - answered < 2000; await new Promise(requestAnimationFrame))
    document.documentElement.style.background = `rgb(255 ${step++ % 200} 0)`;
  document.documentElement.style.background = 'blue';
  setTimeout(() => (localStorage.flashes = 'have ended'), 300);
})()</script>"""


def test_what_a_page_drew_last_while_the_keeper_was_busy_is_shown(work, home, site, visit):
    work.navigate(site.page(FLASHES))
    watcher = visit(work, work.handoff(watch=True)["url"])
    store = local_storage_folder(home)
    keeper = psutil.Process(work.status()["pid"])
    keeper.suspend()
    try:
        until(lambda: any(b"have ended" in path.read_bytes() for path in store.glob("*.log")))
    finally:
        keeper.resume()
    red = "(canvas) => canvas.getContext('2d').getImageData(9, 9, 1, 1).data[0]"
    watcher.waits_for(lambda: watcher.view.eval_on_selector("canvas", red) < 50)


def test_the_handoff_outlives_the_browser_and_the_keeper(work, cli, site, visit):
    work.navigate(site.page("<input autofocus>"))
    with cli.start("handoff", "work", "--wait", "--json", "--note", "Still here") as waiting:
        try:
            url = next(line.strip() for line in waiting.stderr if "/handoff/" in line)
            person = visit(work, url)
            kill(*(process.pid for process in tree(work.status()["browserPid"])))
            person.sees("The browser stopped, and was restarted")
            kill(work.status()["pid"], work.status()["browserPid"])
            cli.fails("paused", "close", "work")
            cli.fails("paused", "navigate", "work", site.page(""))
            person.sees("cloakctl stopped, and has restarted the browser")
            assert work.handoff()["url"] == url and person.view.inner_text("#note") == "Still here"
            work.wait(selector="input")
            person.keyboard.type("back")
            until(lambda: work.inspect("value", role="textbox")["value"] == "back")
            person.press("Done")
            assert json.loads(waiting.communicate(timeout=60)[0])["ended"] == "done"
        finally:
            waiting.kill()
    work.close()
    work.open()
    assert "All done" in get(url)[1]


def test_nobody_else_ends_the_browser_unless_they_force_it(work, cli, home, visit):
    starter = cloakctl.Profile("work", home=home, owner="starter")
    person, pid = visit(work, starter.handoff()["url"]), work.status()["browserPid"]
    assert "--force" in cli.fails("paused", "close", "work", env={"CLOAKCTL_OWNER": "other"})["hint"]
    cli.fails("paused", "close", "--all")
    cli.fails("paused", "profiles", "rm", "work")
    cli.fails("paused", "open", "work", "--switch", "--browser", "chromium")
    assert work.open()["browserPid"] == pid
    assert cli.ok("close", "work", "--force")["closed"]
    person.sees("The browser was closed")

    work.open()
    starter.handoff()
    kill(work.status()["pid"], work.status()["browserPid"])
    assert starter.close()["closed"]
    work.open(url="about:blank")  # The pause has ended with it.


def test_a_repeated_wait_gets_the_result_and_another_request_begins_anew(page):
    def wait(note):
        return page.handoff(wait=True, note=note, timeout=1)

    with pytest.raises(cloakctl.Timeout):
        wait("Sign in")
    page.handoff(done=True)
    assert [wait("Sign in")["ended"] for _ in range(2)] == ["done", "done"]
    page.navigate("about:blank")  # Nobody is paused, and the caller has now moved on.
    for note in ("Sign in", "Now the code"):
        with pytest.raises(cloakctl.Timeout):
            wait(note)
        page.handoff(done=True)


def test_a_path_in_the_query_ends_nothing(page, shared_home, site):
    owner = cloakctl.Profile("shared", home=shared_home, owner="path")
    site.route("/account/", "<p>yours")
    site.route("/in", redirect("/account/?from=login"))
    owner.navigate(f"{site.origin}/login?next=/account")
    with pytest.raises(cloakctl.Timeout):
        owner.wait(url="/account", timeout=0.3)
    with pytest.raises(cloakctl.Timeout):
        owner.handoff(wait=True, until_url="/account", timeout=1)
    owner.navigate(f"{site.origin}/in")
    assert owner.handoff(wait=True, until_url="/account")["ended"] == "matched"


def test_a_watcher_follows_the_agent_and_can_do_nothing(show, site, visit):
    page = show("<input autofocus>")
    link = page.handoff(watch=True)
    watcher = visit(page, link["url"])
    page.act("fill", role="textbox", text="the agent's")
    with socket_of(link["url"]) as view:
        for command in (
            {"do": "text", "text": "x"},
            {"do": "go", "url": "about:blank"},
            {"do": "copy"},
            {"do": "done"},
        ):
            assert answer_to(view, command)["error"] == "This link is only for watching."
    assert page.inspect("value", role="textbox")["value"] == "the agent's"
    pictures = watcher.view.get_attribute("canvas", "data-pictures")
    page.tabs("new", url=(second := site.page("Second")))
    watcher.waits_for(lambda: watcher.view.input_value("#address") == second)
    watcher.waits_for(lambda: watcher.view.get_attribute("canvas", "data-pictures") != pictures)

    first, other = (visit(page, page.handoff()["url"]) for _ in range(2))
    first.sees("1 other person has control too · 1 watching")
    watcher.sees("2 people have control")
    other.context.close()
    watcher.sees("1 person has control")
    assert page.handoff(watch=True, done=True)["ended"] == "done" and page.handoff()["active"]
    watcher.sees("Watching has ended")


def test_a_public_url_on_a_fixed_port_with_a_code_to_scan(page, page_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in page_cli.fails("usage", "handoff", "shared", "--port", port)["error"]
    for bad in ("view.example", "ftp://view.example", "https://a:b@view.example", "https://view.example/?a", ""):
        page_cli.fails("usage", "handoff", "shared", "--public-url", bad)
    guest = page.attach()["wsEndpoint"].rpartition("/")[2]  # It is not paused: none of those has begun a handoff.

    ours, theirs = pty.openpty()
    settings = {"CLOAKCTL_PUBLIC_URL": "HTTPS://Vïew.example:443/", "CLOAKCTL_HANDOFF_PORT": str(port)}
    printed = b""
    with page_cli.start("handoff", "shared", stdout=theirs, env=settings), contextlib.suppress(OSError):
        os.close(theirs)
        while part := os.read(ours, 1 << 16):
            printed += part
    os.close(ours)
    link = page.handoff()
    assert link["url"].startswith("https://xn--vew-zma.example/handoff/") and link["port"] == port
    lines = [line[2:] for line in printed.decode().splitlines() if "█" in line or "▀" in line]
    rows = [[int(mark in lit) for mark in line] for line in lines for lit in ("█▀", "█▄")]
    scanned = subprocess.check_output(["node", "-e", READ_QR, json.dumps(rows)], cwd=NODE_MODULES.parent, text=True)
    assert scanned.strip() == link["url"]
    assert "█" not in page_cli.run("handoff", "shared").stdout

    assert get(link["localUrl"], Host="xn--vew-zma.example")[0] == 200
    status, body = get(link["localUrl"], Host="other.example")
    assert status == 403 and "--public-url" in body
    assert get(f"http://127.0.0.1:{port}/{guest}/json")[0] == 401
    assert "does not work" in get(link["localUrl"][:-1])[1]
