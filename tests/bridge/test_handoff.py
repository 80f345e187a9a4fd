"""A person, played by a second browser, works the live view."""

import json
import urllib.error
import urllib.request

import pytest
from websockets.exceptions import InvalidStatus

import cloakctl
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.request import Caller, Request
from registry.home import Home
from tests.support.guests import Raw, playwright_on, socket_of
from tests.support.processes import kill
from tests.support.site import redirect
from tests.support.waiting import until

SIGN_IN = """<body style='height: 3000px'><form action=/session method=post>
<input name=user aria-label=User style='margin: 80px'>
<input name=code aria-label=Code><input type=submit hidden></form>
<button onclick='document.title = prompt(`Why?`)'>Ask</button> <a href=/whoami target=_blank>Pop</a>"""


@pytest.fixture
def person(page):
    """A Playwright page in the shared browser."""
    with playwright_on(page.attach()["wsEndpoint"]) as browser:
        context = browser.new_context(
            viewport={"width": 900, "height": 700}, permissions=["clipboard-read", "clipboard-write"]
        )
        yield context.new_page()


def visit(person, url):
    person.goto(url)
    person.wait_for_selector("canvas[data-pictures]")


def click(person, work, **target):
    """Where the element is drawn in the picture, which is scaled down."""
    box, canvas = work.inspect("box", **target)["value"], person.locator("canvas").bounding_box()
    scale = canvas["width"] / work.inspect("box", selector="html")["value"]["width"]
    person.mouse.click(canvas["x"] + (box["x"] + 10) * scale, canvas["y"] + (box["y"] + box["height"] / 2) * scale)


def test_a_person_signs_in_while_agents_are_paused(work, cli, site, person):
    site.route("/session", redirect("/whoami", ("Set-Cookie", "sid=person; HttpOnly")))
    work.navigate(site.page(SIGN_IN))
    waiting = cli.start("handoff", "work", "--wait", "--json", "--note", "<b>Sign in</b>")
    url = next(line.strip() for line in waiting.stderr if "/handoff/" in line)
    assert work.handoff()["url"] == url and f":127.0.0.1:{work.status()['bridgePort']} " in work.handoff()["ssh"]
    assert "--wait" in cli.fails("paused", "navigate", "work", site.page(""))["hint"]

    visit(person, url)
    assert person.inner_text("#note") == "<b>Sign in</b>"
    click(person, work, label="User")
    person.keyboard.type("wrong")
    person.keyboard.press("Control+a")
    person.keyboard.type("Ada_é!x")
    person.keyboard.press("Backspace")
    person.keyboard.press("Tab")
    person.evaluate("navigator.clipboard.writeText('123 456')")
    person.keyboard.press("Control+v")
    until(lambda: work.inspect("value", label="Code")["value"])
    person.keyboard.press("Enter")
    assert until(lambda: site.hits("/session"))[0].body == b"user=Ada_%C3%A9%21&code=123+456"
    until(lambda: person.input_value("#address").endswith("/whoami"))
    person.get_by_role("button", name="Done").click()
    person.get_by_text("All done").wait_for()

    assert json.loads(waiting.communicate()[0])["ended"] == "done" and waiting.returncode == 0
    kill(work.status()["pid"], work.status()["browserPid"])
    work.navigate(f"{site.origin}/whoami")
    assert "user=person" in work.read(format="text")["content"]


def test_the_view_has_dialogs_scrolling_tabs_and_an_address_bar(work, site, person):
    first = site.page(SIGN_IN, title="<img src=x>")
    work.navigate(first)
    visit(person, work.handoff(until_text="ALL SET")["url"])
    assert person.get_by_role("tab").all_inner_texts() == ["<img src=x>"]
    click(person, work, role="button")
    person.get_by_label("Your answer").fill("Because")
    person.get_by_role("button", name="OK").click()
    person.get_by_role("tab", name="Because").wait_for()

    click(person, work, role="link")
    until(lambda: person.input_value("#address").endswith("/whoami"))
    person.locator(".tab.shown .icon").click()
    until(lambda: person.input_value("#address") == first)
    person.mouse.move(400, 400)
    person.mouse.wheel(0, 500)
    until(lambda: work.inspect("box", selector="html")["value"]["y"] < -100)

    person.get_by_role("button", name="New tab").click()
    until(lambda: person.get_by_role("tab").count() == 2)
    person.fill("#address", "file:///etc/passwd")
    person.press("#address", "Enter")
    assert "cannot be opened" in person.get_by_role("alert").inner_text()
    person.fill("#address", site.page("All set"))
    person.press("#address", "Enter")
    person.get_by_text("That did it").wait_for()
    assert work.handoff(wait=True)["ended"] == "matched"


def test_the_link_is_its_own_token_and_ends(work, cli, home, site):
    starter = cloakctl.Profile("work", home=home, owner="starter")
    url, port = starter.handoff(until_url="*/whoami")["url"], work.status()["bridgePort"]
    socket, token = url.replace("http", "ws") + "/socket", url.rpartition("/")[2]
    for address, origin in (
        (socket, "http://example.com"),
        (socket, site.origin),
        (f"ws://127.0.0.1:{port}/devtools/browser/{token}", None),
    ):
        with pytest.raises(InvalidStatus):
            Raw(address, origin=origin)
    with Raw(socket, origin=f"http://127.0.0.1:{port}") as view:
        view.socket.send(json.dumps({"do": "key", "key": "Shift", "down": True}))
        cli.fails("timeout", "handoff", "work", "--wait", "--timeout", "0.2")
    starter.navigate(f"{site.origin}/whoami")
    assert work.handoff(wait=True)["ended"] == "matched"
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(url)

    work.navigate(site.page("<input>"))
    assert work.act("type", role="textbox", text="a1")["value"] == "a1"
    expired = cli.run("handoff", "work", "--wait", "--ttl", "0.2", "--json")
    assert (json.loads(expired.stdout)["ended"], expired.returncode) == ("expired", 1)
    assert work.handoff()["url"] != url
    assert [work.handoff(done=True)["ended"] for _ in range(2)] == ["done", None]
    assert token not in str(work.audit()) + (home / "profiles/work/keeper.log").read_text()


def test_a_window_can_be_asked_for_in_the_middle_of_a_login(display, work, site):
    work.navigate(f"{site.origin}/login?session")
    work.exec("localStorage.step = '1'")
    tabs = [work.identify()["tab"], work.tabs("new", url=f"{site.origin}/whoami")["id"]]
    for headed in (True, False):
        assert work.open(headed=headed)["restarted"]
        assert [tab["id"] for tab in work.tabs("list")["tabs"]] == tabs
        assert work.exec("[document.body.innerText, localStorage.step++]")["value"] == ["user=ada", 2 - headed]


def test_a_link_on_standby_pauses_others_only_while_it_is_open(work, cli, home, site):
    begin = Request("keeper handoff", {"profile": "work", "step": "begin", "standby": True}, Caller())
    url = dispatch(begin, Home(home))["url"]
    work.navigate(site.page("<p>nobody has come yet"))
    with socket_of(url, origin=url.partition("/handoff")[0]) as view:
        view.socket.recv()
        cli.fails("paused", "navigate", "work", site.page(""))
    until(lambda: cli.run("navigate", "work", site.page("")).returncode == 0)
    assert work.handoff()["url"] == url  # Asked for by name, it becomes an ordinary handoff.
    cli.fails("paused", "navigate", "work", site.page(""))
