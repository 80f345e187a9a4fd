"""A replay succeeds only when the task did. The portal's own orders are the truth."""

import json
from urllib.parse import parse_qs

import pytest

import cloakctl
from tests.support.portal import SIGN_IN, Portal, as_json
from tests.support.site import Response, body_after, redirect
from tests.support.waiting import until
from tests.support.workflows import source

OTHERS = ["kunde=Müller & Söhne", "menge=12"]
ORDER = ("Müller & Söhne", "12")


@pytest.fixture
def recorded(record, page, site):
    def make(scripted=False, **state):
        portal = Portal(site, scripted)
        vars(portal).update(state)
        with record():
            portal.order_in(page)
        assert portal.orders == [("ACME", "3")]
        portal.orders.clear()
        return portal

    return make


def replay(client):
    return client.skill_run("task", profile="shared", set=OTHERS)


def on_submit(code):
    return f"<script>document.forms[0].addEventListener('submit', (event) => {{ {code} }})</script>"


def test_a_step_keeps_what_it_led_to_with_wildcards(client, recorded):
    recorded()
    start, fill, _, click = client.skill_show("task")["steps"]

    assert (start["expect"], fill["on"], click["on"]) == ({"page": "/orders/new"}, "/orders/new", "/orders/new")
    assert click["expect"] == {
        "page": "/orders/{id}",
        "requests": ["POST /orders 3xx"],
        "sends": ["kunde", "menge"],
        "cleared": True,
    }


MODAL = "<dialog id=sure>Sicher?</dialog>" + on_submit("event.preventDefault(); sure.showModal()")
CONFIRM = on_submit("confirm('Sicher?') || event.preventDefault()")
ONLY_ONE = on_submit("event.target.quantity.value = 1")
# Whether it is scripted, the change, the step that stops, what `got` then holds, and whether anything was sent.
BREAKING = {
    "session expired": (False, {"signed_in": False}, 1, {"page": "/anmelden"}, False),
    "session expired at the end": (False, {"answer": redirect("/anmelden")}, 4, {"passwordField": True}, True),
    "server error": (False, {"answer": Response("Oje", 500)}, 4, {"requests": ["POST /orders 5xx"]}, True),
    "required field": (False, {"extra": "<input aria-label=Ort required>"}, 4, {"invalid": ["Ort"]}, False),
    "confirm box": (False, {"extra": CONFIRM}, 4, {"dialog": "confirm"}, False),
    "modal": (False, {"extra": MODAL}, 4, {"modal": "opens", "requests": []}, False),
    "another value": (False, {"extra": ONLY_ONE}, 4, {"page": "/orders/{id}"}, True),
    "another alert": (True, {"answer": as_json(shown="<p role=alert>Auftrag 7 nicht gespeichert", clear=True)}, 4,
                      {"alerts": ["Auftrag 7 nicht gespeichert"]}, True),
    "red text": (True, {"answer": as_json(shown="<p style='color: #c00'>在庫切れ", clear=True)}, 4,
                 {"alerts": ["在庫切れ"]}, True),
    "refusal in JSON": (True, {"answer": as_json(ok=False, shown="", clear=True)}, 4,
                        {"requests": ["POST /api/orders error"]}, True),
    "sign-in box": (True, {"answer": as_json(shown=SIGN_IN, clear=True)}, 4, {"passwordField": True}, True),
}  # fmt: skip


@pytest.mark.parametrize(("scripted", "change", "step", "got", "sent"), BREAKING.values(), ids=BREAKING)
def test_a_change_that_breaks_the_task_stops_the_replay(client, recorded, scripted, change, step, got, sent):
    portal = recorded(scripted)
    vars(portal).update(change)
    run = replay(client)

    assert (run["ok"], run["code"], run["failedStep"], run["acted"]) == (False, "unexpected_outcome", step, True), run
    assert got.items() <= run["got"].items() and run["expected"]["page"] and run["sent"] is sent
    assert ORDER not in portal.orders


@pytest.mark.parametrize("scripted", [False, True])
def test_harmless_changes_pass_as_a_skill_and_as_a_workflow(client, recorded, site, scripted):
    def counting(url):
        return f"<script>onload = onclick = oninput = () => fetch('{url}', {{method: 'POST', body: 'x'}})</script>"

    portal = recorded(
        scripted, frame=counting("/collect") + f"<script>navigator.sendBeacon('{site.other_origin}')</script>"
    )
    client.skill_promote("task", overwrite=True)
    portal.frame = "<p role=alert class=danger>Wartung am Sonntag</p><div role=dialog>Kekse</div>" + counting(
        "/zaehler"
    )
    portal.extra = "<div class=neu><label>Notiz <input name=note></label></div>"
    run = replay(client)
    promoted = client.wf_run("task-promoted", profile="shared", set=["kunde=new"])

    assert (run["ok"], run["checked"], run["usedRecorded"]) == (True, True, []), run
    assert (promoted["ok"], promoted["usedRecorded"]) == (True, ["menge"]), promoted
    assert portal.orders == [ORDER, ("new", "3")]


def test_an_answer_that_differs_only_in_its_words_is_told_by_what_it_repeats(client, record, page, site):
    portal = Portal(site)
    portal.answer = lambda request: portal.page(f"Danke, {parse_qs(request.body.decode())['customer'][0]}")
    with record():
        portal.order_in(page)
    assert replay(client)["ok"]
    portal.answer = portal.page("Leider nicht")

    assert "does not show 'Müller & Söhne'" in replay(client)["error"]


def test_a_request_that_follows_the_form_may_go_but_must_not_fail(client, recorded, site):
    site.route("/danach", "")
    portal = recorded(frame="<script>location.pathname.endsWith('new') || fetch('/danach', {method: 'POST'})</script>")
    site.route("/danach", Response("", 500))
    assert "POST /danach 5xx" in replay(client)["error"]
    portal.frame = ""

    assert replay(client)["ok"]


@pytest.mark.parametrize("slow_part", ["headers", "body"])
def test_a_slow_page_after_the_request_is_waited_for(client, record, page, site, slow_part):
    def slowly(request):
        if slow_part == "body":
            return body_after(lambda: site.release.wait(seconds), form + shown)
        site.release.wait(seconds)
        return form + shown

    form = (
        "<form method=post action=/save></form><button onclick='setTimeout(() => document.forms[0].submit(), 300)'>Los"
    )
    seconds, shown = 0, ""
    site.route("/save", redirect("/edit"))
    with record():
        page.navigate(site.route("/edit", slowly))
        page.act("click", name="Los")
        until(lambda: len(site.hits("/edit")) == 2)
    client.skill_save("task", steps=client.skill_show("task")["steps"][1:])
    seconds, shown = 1.5, "</button><p role=alert>Gesperrt"

    result = client.skill_run("task", profile="shared")
    assert result.get("got", {}).get("alerts") == ["Gesperrt"], result


def test_fields_may_be_named_after_a_form_s_own_properties(client, recorded):
    names = ("id", "children", "childNodes", "matches", "closest", "parentNode", "querySelector", "getAttribute")
    portal = recorded(extra="".join(f"<input type=hidden name={name}>" for name in names) + " Bitte prüfen")

    assert replay(client)["ok"] and portal.orders == [ORDER]


def test_a_request_that_comes_late_is_learned_and_awaited(client, record, page, site):
    portal = Portal(site, scripted=True)
    portal.delay_ms = 700
    with record():
        portal.order_in(page)
        until(lambda: portal.orders)

    assert client.skill_show("task")["steps"][-1]["expect"]["requests"] == ["POST /api/orders 2xx json"]
    assert replay(client)["ok"] and portal.orders[1:] == [ORDER]


def test_a_recording_that_stops_as_a_late_request_is_answered_learns_what_follows(client, record, page, site):
    site.route("/save", as_json())
    script = """b.onclick = () => setTimeout(async () => {
        await (await fetch('/save', {method: 'POST'})).json();
        fetch('/answered');
        setTimeout(() => out.innerHTML = '<p role=alert>Auftrag liegt vor</p>', 100) }, 850)"""
    with record():
        page.navigate(site.page(f"<button id=b>Los</button><div id=out></div><script>{script}</script>"))
        page.act("click", name="Los")
        until(lambda: site.hits("/answered"))

    assert client.skill_show("task")["steps"][-1]["expect"]["alerts"] == ["Auftrag liegt vor"]


def test_a_step_on_another_page_does_nothing(client, recorded, page, site):
    portal = recorded()
    fill = client.skill_show("task")["steps"][1]
    client.skill_save("task", steps=[{**fill, "cmd": [*fill["cmd"], "--timeout", "1"]}])
    page.navigate(site.route("/returns/new", portal.form()))
    run = client.skill_run("task", profile="shared")

    assert (run["code"], run["acted"], run["got"]) == ("unexpected_outcome", False, {"page": "/returns/new"})
    assert page.inspect("value", label="Kunde")["value"] == ""


def test_a_dialog_a_popup_and_a_download_are_expected_again(client, record, page, site):
    site.route("/file", Response("x", headers=[("Content-Disposition", "attachment; filename=a.txt")]))
    site.route("/gone", "")
    controls = f"""<button onclick="confirm('?') && fetch('/gone', {{method: 'DELETE'}})">Weg</button>
    <a href=/file>Datei</a> <a href={site.page("")} target=_blank>Mehr</a>"""
    with record():
        page.navigate(site.route("/list", controls))
        page.act("click", name="Weg")
        page.dialog("accept")
        page.act("click", name="Datei")
        page.act("click", name="Mehr")
    _, ask, answer, download, popup = (step["expect"] for step in client.skill_show("task")["steps"])

    assert (ask["dialog"], answer["requests"]) == ("confirm", ["DELETE /gone 2xx"])
    assert download["download"] and popup["popup"] and client.skill_run("task", profile="shared")["ok"]
    site.route("/file", Response("", 204))
    assert "no download came" in client.skill_run("task", profile="shared")["error"]


def test_no_secret_or_token_is_kept_in_an_outcome(client, record, page, site, shared_home):
    site.route("/in/kennwort-geheim", redirect("/s/Zk3x9QmarkerPw"))
    site.route("/s/Zk3x9QmarkerPw", "<p role=alert>Schlüssel ghp_4marker für kennwort-geheim</p>")
    form = "<form method=post onsubmit=\"action = '/in/' + p.value\"><input id=p type=password aria-label=Wort></form>"
    with record():
        page.navigate(site.page(form))
        page.act("fill", label="Wort", text="kennwort-geheim")
        page.act("key", key="Enter")
        noted = (shared_home / "profiles/shared/recording.jsonl").read_text()
    steps = client.skill_show("task")["steps"]

    assert steps[-1]["expect"] == {"page": "/s/*", "requests": ["POST /in/* 3xx"], "alerts": ["Schlüssel {id} für *"]}
    assert not any(word in noted + json.dumps(steps) for word in ("marker", "geheim"))


def test_a_password_that_is_also_a_word_of_the_address_changes_nothing(client, record, page, site, monkeypatch):
    site.route("/operator/in", redirect("/operator/home"))
    site.route("/operator/home", "Hallo")
    form = "<form method=post action=/operator/in><input type=password name=p aria-label=Wort></form>"
    with record() as stopped:
        page.navigate(site.route("/operator/", form))
        page.act("fill", label="Wort", text="first-password")
        page.act("key", key="Enter")
    monkeypatch.setenv(stopped["variables"][0], "operator")

    assert client.skill_run("task", profile="shared")["ok"] and site.hits("/operator/in")[1].body == b"p=operator"


def test_an_optional_step_is_skipped_when_its_target_is_not_there(client, record, page, site):
    portal = Portal(site)
    portal.frame = banner = """<dialog id=cookies><button onclick="cookies.close(); fetch('/ja')">Ja</button></dialog>
    <script>cookies.showModal()</script>"""
    with record():
        page.navigate(portal.url)
        page.act("click", name="Ja")
        page.act("fill", label="Kunde", text="ACME")
    client.skill_save("task", optional=[2])
    client.skill_promote("task", overwrite=True)
    for portal.frame in ("", banner):
        run = client.skill_run("task", profile="shared")
        assert run["ok"] and run["results"][1]["output"].get("skipped", False) == (not portal.frame)
        assert client.wf_run("task-promoted", profile="shared")["ok"]

    assert len(site.hits("/ja")) == 3


def test_a_workflow_keeps_the_checks_and_one_written_by_hand_can_have_them(client, recorded):
    portal = recorded()
    client.skill_promote("task", overwrite=True)
    body = f"""
        ctx.navigate({portal.url!r}, expect={{"text": "Bestellung"}})
        ctx.fill_form({{"Kunde": "Bo", "Menge": 2}}, "Bestellen", expect={{"requests": "POST /orders", "sends": [2]}})
    """
    client.wf_save("by-hand", code=source(body))
    assert client.wf_run("by-hand", profile="shared")["ok"] and portal.orders == [("Bo", "2")]
    portal.answer = portal.page("<p class=form-error>Gesperrt</p>")

    assert '"sends": [inputs["kunde"], inputs["menge"]]' in client.wf_show("task-promoted", source=True)["source"]
    for name in ("task-promoted", "by-hand"):
        run = client.wf_run(name, profile="shared")
        assert (run["code"], run["acted"], run["got"]["alerts"]) == ("unexpected_outcome", True, ["Gesperrt"])


@pytest.mark.parametrize(
    "checks", [{"expect": {"request": []}}, {"expect": {"requests": ["/orders"]}}, {"on": "orders"}, {"optional": 1}]
)
def test_a_malformed_check_is_refused_before_the_step_acts(client, show, checks):
    page = show("<button onclick=note(1)>Los</button>")
    with pytest.raises(cloakctl.Usage):
        client.skill_save("task", steps=[{"cmd": ["act", "click", "--name", "Los"], **checks}])
    if "optional" not in checks:
        client.wf_save("bad", code=source(f"ctx.act('click', name='Los', **{checks})"))
        assert client.wf_run("bad", profile="shared")["code"] == "usage" and page.exec("notes")["value"] == []


def test_a_replay_that_unsaved_changes_hold_up_says_how_to_go_on(client, record, page, site):
    with record():
        page.navigate(site.page("<input><script>onbeforeunload = (event) => event.preventDefault()</script>"))
        page.act("type", role="textbox", text="Ada")
    run = client.skill_run("task", profile="shared")
    page.dialog("accept")

    assert run["failedStep"] == 1 and "cloakctl dialog shared accept" in run["hint"]


OPERATIONS = {
    "GraphQL": ("{query: 'mutation { add }'}", "{query: '{ items }'}"),
    "persisted queries": ("{operationName: 'add'}", "{operationName: 'items'}"),
    "JSON-RPC": ("{method: 'add'}", "{method: 'items'}"),
}


@pytest.mark.parametrize(("write", "read"), OPERATIONS.values(), ids=OPERATIONS)
def test_a_read_of_the_same_endpoint_does_not_make_up_for_a_refused_write(client, record, page, site, write, read):
    answers = {"add": as_json(id=1)}
    site.route("/api", lambda request: answers["add"] if b"add" in request.body else as_json(items=[]))
    url = site.page(
        f"""<button id=b>Add</button><script>
        const ask = (body) => fetch('/api', {{method: 'POST', body: JSON.stringify(body)}})
        .then((answer) => answer.text()); b.onclick = () => ask({write}).then(() => ask({read}))</script>"""
    )
    with record():
        page.navigate(url)
        assert "notice" not in page.act("click", name="Add")
    assert client.skill_run("task", profile="shared")["ok"]
    for answers["add"], got in ((Response("", 500), "500"), (as_json(errors=["No"]), "an answer that reports")):
        page.navigate(url)
        assert f"POST /api got {got}" in page.act("click", name="Add")["notice"]
    run = client.skill_run("task", profile="shared")
    assert (run["ok"], run["code"]) == (False, "unexpected_outcome") and "POST /api error" in run["got"]["requests"]


@pytest.mark.parametrize("cache", ["no-store", "no-cache"])
def test_a_refusal_that_follows_its_status_late_stops_a_replay(client, record, page, site, cache):
    seconds, answer = 0, '{"id": 1}'
    site.route(
        "/add",
        lambda _: body_after(
            lambda: site.release.wait(seconds), Response(answer, type="application/json", cache=cache)
        ),
    )
    with record():
        page.navigate(site.page("<button onclick=\"fetch('/add', {method: 'POST'}).then((r) => r.json())\">Add"))
        page.act("click", name="Add")
    seconds, answer = 3.5, '{"errors": ["No"]}'

    run = client.skill_run("task", profile="shared")
    assert not run["ok"] and run["got"]["requests"] == ["POST /add error"]


@pytest.mark.parametrize("cache", ["no-store", "no-cache"])
def test_an_answer_that_the_page_never_reads_does_not_stop_a_replay(client, record, page, site, cache):
    site.route("/add", Response('{"id": 1}', type="application/json", cache=cache))
    with record():
        page.navigate(site.page("<button onclick=\"fetch('/add', {method: 'POST'})\">Add"))
        page.act("click", name="Add")

    assert client.skill_show("task")["steps"][-1]["expect"]["requests"] == ["POST /add 2xx json"]
    assert client.skill_run("task", profile="shared")["ok"] and len(site.hits("/add")) == 2


def test_a_token_refresh_in_the_recording_is_not_asked_of_a_replay(client, record, page, site):
    statuses = iter([401, 200, 200])
    site.route("/add", lambda _: Response("{}", next(statuses), type="application/json"))
    site.route("/auth/refresh", lambda _: as_json(token="new"))
    url = site.page(
        """<button id=b>Add</button><script>
        const post = (to) => fetch(to, {method: 'POST'}).then((answer) => answer.text().then(() => answer.status));
        b.onclick = async () => await post('/add') == 401 && await post('/auth/refresh') && post('/add')</script>"""
    )
    with record():
        page.navigate(url)
        page.act("click", name="Add")

    assert client.skill_show("task")["steps"][-1]["expect"]["requests"] == ["POST /add 2xx json"]
    assert client.skill_run("task", profile="shared")["ok"] and len(site.hits("/add")) == 3
