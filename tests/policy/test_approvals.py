"""Holding, approving and denying. The truth is what the site has received."""

import json
from pathlib import Path

import pytest

import cloakctl
from tests.support.channels import Webhook
from tests.support.shell import Shell
from tests.support.site import Response, body_after, redirect
from tests.support.waiting import until

FORM = """<form method=post action=/pay><label>Amount <input name=amount value=12></label>
<input type=password name=password value=hunter2000><button>Pay</button></form>"""
BUTTON = """<button onclick="fetch('/pay', {method: 'POST', body: JSON.stringify({to: {name: 'Ada'}, apiKey: 'k'})})
.then(r => r.text()).then(t => out.textContent = t, () => out.textContent = 'Failed')">Pay</button><p id=out>"""


def click(guarded):
    return guarded.held(guarded.profile.act, "click", role="button", name="Pay")


def test_a_form_waits_and_then_goes_out_once(guarded, site):
    work = guarded.profile
    site.route("/pay", redirect("/thanks"))
    site.route("/thanks", "<title>Thanks</title>")
    work.navigate(site.page(FORM))
    approval = click(guarded)

    assert (approval["method"], approval["url"]) == ("POST", f"{site.origin}/pay")
    assert approval["fields"] == [{"name": "amount", "value": "12"}, {"name": "password", "value": "[REDACTED]"}]
    assert approval["cause"].startswith("act work click")
    assert Path(until(lambda: guarded.waiting()[0]["screenshot"])).read_bytes().startswith(b"\xff\xd8")
    assert guarded.held(work.snapshot)["id"] == approval["id"]
    with pytest.raises(cloakctl.Timeout):
        guarded.client.approvals_wait(approval["id"], timeout=0.2)
    assert not site.hits("/pay")

    outcome = guarded.approve(approval)
    assert (outcome["ok"], outcome["decision"], outcome["title"]) == (True, "approved", "Thanks"), outcome
    assert guarded.client.approvals_approve(approval["id"])["decision"] == "approved"
    with pytest.raises(cloakctl.NotFound):
        guarded.client.approvals_deny(approval["id"])
    assert [request.body for request in site.hits("/pay")] == [b"amount=12&password=hunter2000"]
    assert f"approval {approval['id']} approved: POST {site.origin}/pay" in [
        entry["cmd"] for entry in work.audit()["commands"]
    ]

    work.navigate(site.page(FORM))
    assert click(guarded)["id"] != approval["id"] and len(site.hits("/pay")) == 1


def test_a_denied_form_keeps_what_was_typed(guarded, site):
    work = guarded.profile
    work.navigate(site.page(FORM))
    work.act("fill", label="Amount", text="99")
    approval = click(guarded)
    guarded.client.approvals_deny(approval["id"])

    outcome = guarded.client.approvals_wait(approval["id"])
    assert (outcome["ok"], outcome["decision"]) == (False, "denied")
    with pytest.raises(cloakctl.NotFound):
        guarded.client.approvals_approve(approval["id"])
    assert work.exec("document.forms[0].amount.value")["value"] == "99" and not site.hits("/pay")


def test_wait_says_what_a_scripts_request_changed(guarded, site):
    site.route("/pay", lambda _: body_after(lambda: site.release.wait(0.4), Response("Paid in full", 201)))
    guarded.profile.navigate(site.page(BUTTON))
    approval = click(guarded)
    assert approval["fields"] == [{"name": "to.name", "value": "Ada"}, {"name": "apiKey", "value": "[REDACTED]"}]
    assert "Pay" in guarded.profile.snapshot()["snapshot"]
    outcome = guarded.approve(approval)
    assert outcome["status"] == 201 and "Paid in full" in outcome["changes"], outcome


def test_for_covers_the_same_method_and_path_only(guarded, site):
    work = guarded.profile
    site.route("/pay", "Paid")
    work.navigate(site.page(BUTTON))
    guarded.approve(click(guarded), duration="10m")
    work.act("click", role="button", name="Pay")
    guarded.held(work.fetch, f"{site.origin}/pay", method="DELETE")
    guarded.held(work.exec, "fetch('/pay/more', {method: 'POST'})")
    assert [request.method for request in site.requests[1:]] == ["POST", "POST"]


@pytest.mark.parametrize("origin", ["origin", "other_origin"])
def test_the_fetch_verb_gives_its_response_to_wait(guarded, site, origin):
    site.route("/api", lambda request: Response(request.body.upper(), type="text/plain"))
    guarded.profile.navigate(site.page("<p>hello"))
    approval = guarded.held(guarded.profile.fetch, f"{getattr(site, origin)}/api", method="PUT", data="a=b")
    assert not site.hits("/api")
    assert guarded.approve(approval)["body"] == "A=B" and len(site.hits("/api")) == 1


def test_a_307_needs_an_approval_of_its_own(guarded, site):
    site.route("/pay", Response(status=307, headers=[("Location", "/elsewhere")]))
    site.route("/elsewhere", "<title>Done</title>")
    guarded.profile.navigate(site.page(FORM))
    outcome = guarded.approve(click(guarded))
    assert (outcome["ok"], outcome["code"]) == (False, "approval_needed") and not site.hits("/elsewhere")
    assert guarded.approve({"id": outcome["approval"]})["title"] == "Done"
    assert [len(site.hits(path)) for path in ("/pay", "/elsewhere")] == [1, 1]


def test_a_get_that_writes_is_held_by_a_rule(guarded, site):
    guarded.set(ask=["GET /delete"], deny=["* /purge"])
    site.route("/delete", "<title>Deleted</title>")
    with pytest.raises(cloakctl.NotAllowed, match=r"GET .*/purge"):
        guarded.profile.navigate(site.route("/go", redirect("/purge")))
    approval = guarded.held(guarded.profile.navigate, f"{site.origin}/delete?id=4")
    assert not site.hits("/delete") and not site.hits("/purge")
    assert guarded.approve(approval)["title"] == "Deleted"


def test_an_expired_or_abandoned_request_is_never_sent(guarded, site):
    work = guarded.profile
    for page in (FORM, BUTTON):
        work.navigate(site.page(page))
        approval = click(guarded)
        work.navigate(site.page("<p>elsewhere", other_site=True))
        assert guarded.client.approvals_wait(approval["id"], timeout=20)["decision"] == "expired"

    guarded.set(writes="ask", expire_after="1s")
    work.navigate(site.page(BUTTON))
    with pytest.raises(cloakctl.ApprovalNeeded) as caught:
        work.act("click", role="button", name="Pay")
    assert guarded.client.approvals_wait(caught.value.details["approval"])["decision"] == "expired"
    work.wait(text="Failed")
    assert not site.hits("/pay") and not guarded.waiting()


def test_what_a_page_sends_by_itself_fails_no_call(guarded, site):
    guarded.set(writes="deny")
    noisy = """<script>setInterval(() => fetch('/poll', {method: 'POST', body: Date.now()}), 20)</script>
    <button onclick="navigator.sendBeacon('/analytics'); this.textContent = 'Opened'">Open</button>"""
    results = [guarded.profile.navigate(site.page(noisy + FORM))]
    until(lambda: guarded.profile.audit(query=f"{site.origin}/poll")["total"])
    results.append(guarded.profile.act("click", role="button", name="Open"))
    assert "/poll" in str([each.get("notice") for each in results]) and "Opened" in results[1]["changes"]
    with pytest.raises(cloakctl.NotAllowed, match=r"POST .*/pay") as caught:
        guarded.profile.act("click", role="button", name="Pay")
    assert caught.value.details["request"] == {"method": "POST", "url": f"{site.origin}/pay"}
    assert {request.method for request in site.requests} == {"GET"}


def test_typing_is_finished_though_each_key_is_refused(guarded, site):
    guarded.set(writes="deny")
    guarded.profile.navigate(site.page("""<input id=q oninput="fetch('/save', {method: 'POST'}).catch(() => {})">"""))
    with pytest.raises(cloakctl.NotAllowed) as caught:
        guarded.profile.act("type", selector="#q", text="all of this")
    assert caught.value.details["acted"] and guarded.profile.exec("q.value")["value"] == "all of this"


def test_a_secret_is_in_no_approval_and_a_notification_goes_out(guarded, guarded_home, site, tmp_path, monkeypatch):
    cli, hook = Shell(guarded_home, tmp_path), Webhook(site)
    cli.ok("notify", "add", "hook", "--url-env", "URL", "--on", "approval", env={"URL": hook.url})
    monkeypatch.setenv("SECRET", "s3cret pin&more")
    (upload := tmp_path / "invoice.txt").write_text("contents")
    guarded.profile.navigate(
        site.page(FORM.replace("/pay>", "/pay enctype=multipart/form-data><input type=file name=f>"))
    )
    guarded.profile.act("fill", label="Amount", text_env="SECRET")
    guarded.profile.upload(selector="[type=file]", file=[upload])
    approval = click(guarded)

    assert [field["value"] for field in approval["fields"]] == ["(file) invoice.txt", "[REDACTED]", "[REDACTED]"]
    until(lambda: guarded.waiting()[0]["screenshot"])
    (message,) = hook.wait_for(1)
    assert f"cloakctl approvals approve {approval['id']}" in message["message"]
    stored = [path.read_text() for path in guarded_home.glob("profiles/work/approvals/*.json")]
    assert "s3cret" not in json.dumps([stored, message, cli.run("approvals", "list").stdout])
    cli.ok("notify", "rm", "hook")
