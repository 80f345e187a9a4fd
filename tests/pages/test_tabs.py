"""Tabs, their owners, popups, windows, groups and dialogs."""

import json
import subprocess

import pytest

import cloakctl
from tests.support.guests import Raw
from tests.support.shell import CLOAKCTL
from tests.support.site import Response
from tests.support.snapshots import ref
from tests.support.waiting import until

LOOP = """set -e
cloakctl() { "$CLOAKCTL" "$@"; }
cloakctl tabs shared new --own --url "$URL" >/dev/null
for round in 1 2 3; do
  ref=$(cloakctl snapshot shared | sed -n "s/.*button 'Mine $CLOAKCTL_OWNER' .ref=\\(e[0-9]*\\).*/\\1/p")
  cloakctl act shared click --ref "$ref" >/dev/null
done
cloakctl exec shared '[location.href, clicks]' --json
cloakctl tabs shared close >/dev/null"""


def as_owner(shared_home, owner):
    return cloakctl.Profile("shared", home=shared_home, owner=owner)


def test_ten_shell_loops_never_meet(page_cli, site):
    urls = [site.page(f"<button onclick=clicks++>Mine {n}</button><script>clicks = 0</script>") for n in range(10)]
    envs = [
        page_cli.environment({"CLOAKCTL": CLOAKCTL, "URL": url, "CLOAKCTL_OWNER": str(n)}) for n, url in enumerate(urls)
    ]
    loops = [subprocess.Popen(["bash", "-c", LOOP], env=env, stdout=subprocess.PIPE) for env in envs]
    assert [json.loads(loop.communicate()[0])["value"] for loop in loops] == [[url, 3] for url in urls]


def test_an_owned_tab_refuses_others_until_it_is_taken_over_or_expires(page, shared_home, site):
    a, b = as_owner(shared_home, "a"), as_owner(shared_home, "b")
    tab = a.tabs("new", url=site.page("<button>A</button>"), own=True)["id"]
    for attempt in (
        lambda: b.navigate(site.page(""), tab=tab),
        lambda: page.snapshot(tab=tab[:6]),
        lambda: b.tabs("close", tab),
    ):
        with pytest.raises(cloakctl.TabBusy):
            attempt()
    with pytest.raises(cloakctl.StaleRef):
        b.act("click", ref=ref(a, "'A'"))
    assert b.tabs("activate", tab, take_over=True, ttl=1)["takenFrom"] == "a"
    with pytest.raises(cloakctl.TabBusy, match="'b'"):
        a.snapshot()
    until(lambda: not any(one["owner"] for one in page.tabs("list")["tabs"]))
    assert a.snapshot()["tab"] == tab
    for mistake in (lambda: page.tabs("new", own=True), lambda: page.exec("1", tab=""), lambda: page.tabs("close", "")):
        with pytest.raises(cloakctl.Usage):
            mistake()


def test_a_tab_closed_from_outside_is_an_error_and_never_another_tab(page, shared_home):
    caller = as_owner(shared_home, "closed-under")
    opened = caller.tabs("new")
    with Raw(page.attach()["wsEndpoint"]) as raw:
        raw.call("Target.closeTarget", targetId=opened["targetId"])
    until(lambda: opened["id"] not in [one["id"] for one in page.tabs("list")["tabs"]])
    for _ in range(2):
        with pytest.raises(cloakctl.NotFound):
            caller.exec("1")


def test_a_click_names_the_tab_that_it_opened_and_stays_where_it_is(page, shared_home, site):
    caller, target = as_owner(shared_home, "opener"), site.page("", title="Opened", other_site=True)
    posts_back = site.page("<script>opener.postMessage('Signed in', '*'); close()</script>")
    body = f"""<a href={target} target=_blank>Blank</a>
        <a href={target}>Plain</a>
    <button onclick='setTimeout(() => open("{target}"), 400)'>Late</button>
        <button onclick='window.open("{posts_back}")'>Popup</button><script>onmessage = (e) =>
        document.body.append(e.data)</script>"""
    mine = caller.tabs("new", url=site.page(body.replace("() => open", "() => window.open")), own=True)["id"]
    result = caller.act("click", name="Blank")
    assert (result["tab"], result["navigated"], result["newTab"]["url"]) == (mine, False, target)
    wanted = {"id": result["newTab"]["id"], "owner": "opener", "title": "Opened"}
    until(lambda: any(wanted.items() <= one.items() for one in caller.tabs("list")["tabs"]))
    assert caller.act("click", name="Plain", button="middle")["newTab"]["url"] == target
    late = caller.act("click", name="Late")
    assert late.get("newTab") or until(lambda: caller.exec("1").get("newTab"))
    caller.act("click", name="Popup")
    assert caller.wait(text="Signed in")["tab"] == mine


@pytest.mark.parametrize("button", ["middle", "left"])
def test_a_new_tab_whose_server_is_slow_is_named_by_its_url(show, site, button):
    target = site.route("/slow", lambda request: site.release.wait(0.8) or "<p>late</p>")
    page = show(f"<a href={target} target=_blank>Slow</a>")
    assert page.act("click", name="Slow", button=button)["newTab"]["url"] == target


@pytest.mark.parametrize(("name", "button"), [("Link", "middle"), ("Link", "left"), ("Script", "left")])
def test_a_new_tab_whose_server_outlasts_the_click_is_named_and_can_be_awaited(show, site, name, button):
    target = site.route("/held", lambda request: site.release.wait() and "<p>At last</p>")
    page = show(f"<a href={target} target=_blank>Link</a><button onclick='window.open(`{target}`)'>Script</button>")
    result = page.act("click", name=name, button=button)
    assert result["newTab"]["url"] == target and f"--tab {result['newTab']['id']}" in result["pending"]
    with pytest.raises(cloakctl.Timeout):
        page.wait(load="load", tab=result["newTab"]["id"], timeout=0.5)
    site.release.set()
    assert page.wait(load="load", tab=result["newTab"]["id"])["url"] == target


@pytest.mark.parametrize("button", ["middle", "left"])
def test_a_new_tab_that_gets_no_page_is_not_left_loading(show, site, button):
    page = show(f"<a href={site.route('/nothing', Response(status=204))} target=_blank>Nothing</a>")
    opened = page.act("click", name="Nothing", button=button)["newTab"]
    assert page.wait(load="load", tab=opened["id"])["url"] == "about:blank"


def test_windows_groups_and_identify(page, site):
    here = page.identify()
    opened = page.windows("new", url=site.page(""))
    assert opened["windowId"] != here["window"] and page.identify()["window"] == opened["windowId"]
    assert {"windowId": opened["windowId"], "tabs": [opened["id"]]} in page.windows("list")["windows"]
    page.groups("group", "work", tab=[here["tab"], opened["id"]])
    assert page.groups("rename", "work", "play")["groups"] == {here["targetId"]: "play", opened["targetId"]: "play"}
    page.windows("close", opened["windowId"])
    assert page.groups("ungroup", "play")["groups"] == {}


@pytest.mark.parametrize(
    ("code", "answer", "value"),
    [("alert(`Hi`)", "accept", None), ("confirm(`Hi`)", "dismiss", False), ("prompt(`Hi`)", "accept", "typed")],
)
def test_an_action_returns_with_its_dialog_and_other_verbs_fail_fast(show, code, answer, value):
    page = show(f"<button onclick='note({code})'>Ask</button>")
    assert page.act("click", name="Ask")["dialog"]["message"] == "Hi" == page.dialog("status")["dialog"]["message"]
    with pytest.raises(cloakctl.DialogOpen):
        page.snapshot()
    page.dialog(answer, text="typed")
    assert page.exec("notes")["value"] == [value]


def test_dialogs_on_load_by_timer_and_on_leaving(page, site):
    assert page.navigate(site.page("<script>alert('Loading')</script><input>"))["dialog"]["type"] == "alert"
    page.dialog("accept")
    page.exec("setTimeout(() => confirm('Late'), 200); onbeforeunload = (event) => event.preventDefault()")
    with pytest.raises(cloakctl.DialogOpen):
        page.wait(text="never")
    page.dialog("dismiss")
    page.act("click", role="textbox")
    elsewhere = site.page("")
    for answer in ("dismiss", "accept"):
        assert page.navigate(elsewhere)["dialog"]["type"] == "beforeunload"
        assert (page.dialog(answer)["url"] == elsewhere) is (answer == "accept")


def test_a_policy_answers_dialogs_and_says_so(show):
    page = show("<button onclick='note(confirm(`Sure?`))'>Ask</button>")
    page.dialog("policy", "accept")
    assert page.act("click", name="Ask")["dialog"] == {"type": "confirm", "message": "Sure?", "handled": "accept"}
    assert page.exec("notes")["value"] == [True]
