"""Profiles, handoffs, logins and the audit trail, through the page. The truth is the CLI's, or the site's."""

import pytest

import cloakctl
from tests.support.sign_in_site import PASSWORD, USERNAME
from tests.support.waiting import until

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
SIGN_IN = "<a href=/login style='position: fixed; inset: 0'>Sign in</a><input type=password>"
CORNER = """(image) => {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d');
  canvas.drawImage(image, 0, 0);
  return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3).map((value) => value > 127);
}"""


@pytest.fixture(scope="module")
def work(server):
    return server.open("work")


def test_a_profile_is_opened_shown_and_closed(server, visit, site):
    shop = server.open("shop")
    shop.close()
    operator = visit(server)
    operator.press("Open: shop")
    operator.sees("No page to show")
    agent = cloakctl.Profile("shop", home=server.cli.home, owner="agent-7")
    agent.tabs("new", own=True, url=site.page("<body bgcolor=blue>"))
    card = operator.item("profiles", "shop")
    operator.sees("in use by agent-7", card)
    operator.sees(" MB", card)
    until(lambda: card.locator("img").evaluate(CORNER) == [False, False, True])

    operator.view.once("dialog", lambda question: question.dismiss())
    operator.press("Close: shop")
    assert shop.status()["live"]
    operator.view.once("dialog", lambda question: question.accept())
    operator.press("Close: shop")
    operator.sees("Closed", card)
    assert shop.status()["state"] == "closed"


def test_looking_neither_wakes_nor_keeps_awake_nor_is_audited(server, site):
    lazy = server.open("lazy", idle=3, url=site.page("<p>Hello"))
    trail = server.cli.home / "profiles/lazy/audit.jsonl"
    before, pictures = trail.read_text(), []

    def look():
        pictures.append(server.call("dashboard-preview", profile="lazy").get("jpeg"))
        assert server.call("dashboard-activity", profile="lazy")["commands"]
        return next(
            each["state"] for each in server.call("dashboard-overview")["profiles"] if each["profile"] == "lazy"
        )

    until(lambda: look() == "asleep", 60)
    assert any(pictures)
    assert [look(), look(), trail.read_text()] == ["asleep", "asleep", before]

    server.open("lazy")
    assert server.call("dashboard-preview", profile="lazy")["jpeg"] is None
    assert len(site.hits("/page/1")) == 1  # The restored tab is not loaded for a thumbnail.
    lazy.close()


def test_watching_and_taking_over_need_no_second_port(server, work, visit, site):
    work.navigate(site.page("<input autofocus style='width: 100vw; height: 100vh'>"))
    operator = visit(server)
    watching = operator.follows("Watch: work")
    watching.wait_for_selector("canvas[data-pictures]")
    assert watching.url.startswith(f"http://{server.address}/live/") and server.path not in watching.url
    assert watching.evaluate("opener") is None
    work.exec("1")
    watching.close()

    view = operator.follows("Take over: work")
    view.locator("canvas[data-pictures]").click()
    view.keyboard.type("hi")
    until(lambda: work.inspect("value", selector="input")["value"] == "hi")
    with pytest.raises(cloakctl.Paused):
        work.exec("1")
    operator.sees("You have taken over work")
    operator.press("Mark as done: work")
    operator.sees("All done", view)
    work.exec("1")


def test_an_agents_handoff_is_shown_as_text_and_answered(server, work, visit):
    operator = visit(server)
    operator.sees("Nothing needs you")
    work.handoff(note=MARKUP)
    operator.sees(MARKUP, operator.item("needs-you", "work is waiting for a person"))
    assert operator.view.title().startswith("(1) ")
    view = operator.follows("Open live view: work")
    view.wait_for_selector("canvas[data-pictures]")
    view.get_by_role("button", name="Done", exact=True).click()
    operator.sees("Nothing needs you")
    assert work.handoff(wait=True)["ended"] == "done"


def test_an_expired_login_is_signed_in_from_the_vault(server, work, visit, members, site, monkeypatch):
    monkeypatch.setenv("PASSWORD", PASSWORD)
    work.vault("set", "members", origin=[members.origin], username=USERNAME, password_env="PASSWORD")
    work.login(url=members.url, expect_text="Orders")
    members.end_sessions()
    work.validate(url=members.url, expect_text="Orders")
    work.validate(url=site.page("Hello"), expect_text="Hello")  # Another site's verdict does not hide it.
    work.close()
    operator = visit(server)
    operator.sees(f"work is signed out of 127.0.0.1:{members.port}")
    operator.press("Sign in: work")
    operator.sees("signed in", operator.item("profiles", "work"))
    operator.sees("Nothing needs you")
    assert members.sent["password"] == [PASSWORD, PASSWORD]


def test_a_sign_in_by_hand_is_checked_afterwards(server, work, visit, site):
    site.route("/me", lambda request: "Hello" if "sid" in request.cookies else SIGN_IN)
    work.validate(url=f"{site.origin}/me", expect_text="Hello", save=True)
    operator = visit(server)
    operator.press("Check again: work")
    operator.sees("work is not signed in", operator.view.get_by_role("alert"))
    view = operator.follows("Sign in by hand: work")
    view.locator("canvas[data-pictures]").click()
    until(lambda: view.wait_for_timeout(10) or site.hits("/login"))
    view.get_by_role("button", name="Done", exact=True).click()
    operator.sees("Nothing needs you")
    assert work.status()["sites"][-1]["verdict"] == "logged_in"


def test_activity_is_filtered_and_keeps_its_focus(server, work, visit):
    server.client.profiles_create("spare")
    for owner, profile, label in (("Zoë", "work", "one"), ("kim", "work", MARKUP), ("kim", "spare", "three")):
        server.cli.ok("session", profile, label, env={"CLOAKCTL_OWNER": owner})
    server.cli.fails("not_open", "snapshot", "spare", env={"CLOAKCTL_OWNER": "kim"})
    view = visit(server).view

    def shows(*commands):
        until(lambda: sorted(view.locator("td.command").all_inner_texts()) == sorted(commands))

    view.get_by_label("Owner").fill("ZOË")
    shows("session work one")
    view.get_by_label("Owner").fill("")
    view.keyboard.type("ki")
    shows("snapshot spare", "session spare three", f"session work '{MARKUP}'")
    view.keyboard.type("m")
    assert view.get_by_label("Owner").input_value() == "kim"
    view.get_by_label("Profile", exact=True).select_option("spare")
    shows("snapshot spare", "session spare three")
    view.get_by_label("Failed").check()
    shows("snapshot spare")
    view.get_by_label("Command").fill("session")
    shows()

    view.get_by_label("Filter profiles").fill("closed SPA")
    until(lambda: view.locator("#profiles h3").all_inner_texts() == ["spare"])
    newest = server.call("dashboard-activity", limit=3)
    assert newest["hasMore"] and "snapshot spare" in [each["cmd"] for each in newest["commands"]]
