"""A login that is kept alive, and the link that a person gets when it cannot be."""

import contextlib
import re
from pathlib import Path

import pytest

from tests.support.guests import socket_of
from tests.support.marks import needs_apps
from tests.support.sign_in_site import PASSWORD, USERNAME, SignInSite
from tests.support.waiting import until
from tests.support.workflows import source


@pytest.fixture
def shop():
    with contextlib.closing(SignInSite.from_file("01-plain-en.html")) as made:
        yield made


def test_it_signs_in_again_and_else_sends_one_link(closed, shop, site, webhook, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    work, run = closed.work, lambda: closed.client.schedule_run("alive")
    work.open()
    work.vault("set", "shop", origin=[shop.origin], username=USERNAME, password_env="SHOP_PASSWORD")
    work.login(url=shop.url, expect_text="open orders")
    work.validate(url=site.route("/other", "Welcome"), expect_text="Welcome", save=True)
    work.close()
    closed.channel("hook", webhook.url)
    closed.client.schedule_add("alive", profile="work", keep_alive=True, every="15m")

    shop.end_sessions()
    assert run()["signedInAgain"]
    assert shop.sent["password"] == [PASSWORD] * 2 and len(site.hits("/other")) == 2
    assert work.status()["state"] == "closed"

    shop.end_sessions()
    shop.password = "changed on the site"
    for _ in range(2):  # The link that waits holds up no run.
        assert run()["code"] == "login_rejected"
    assert len(shop.sent["password"]) == 3
    closed.wait_for_delivery()
    (message,) = webhook.messages
    assert message["title"] == "cloakctl: alive needs a person" and PASSWORD not in message["message"]
    link = re.search(r"^http\S+/handoff/\S+$", message["message"], re.MULTILINE)[0]
    assert [tab["url"] for tab in work.tabs()["tabs"]].count(f"{shop.origin}/login") == 1
    with socket_of(link, origin=link.partition("/handoff")[0]) as view:
        until(lambda: f"{shop.origin}/login" in str(view.socket.recv()))

    monkeypatch.setenv("SHOP_PASSWORD", shop.password)
    work.vault("set", "shop", password_env="SHOP_PASSWORD")
    until(lambda: run()["ok"])  # Once the keeper has seen the person leave.
    assert webhook.wait_for(2)[1]["title"] == "cloakctl: alive recovered"
    until(lambda: work.status()["state"] == "closed")


@needs_apps
def test_a_map_that_meets_the_sign_in_page_sends_a_public_link_and_a_report(closed, shop, webhook):
    body = "import cloakctl; ctx.navigate(inputs['url']); raise cloakctl.SessionExpired('Signed out.', 'Sign in.')"
    closed.client.wf_save("locked", code=source(body, inputs={"url": "str"}))
    closed.work.open()
    closed.work.validate(url=shop.url, expect_text="open orders", save=True)
    closed.channel("hook", webhook.url)
    (closed.folder / "rows.csv").write_text(f"url\n{shop.url}\n{shop.url}?2\n")
    job = ("--profile", "work", "--workflow", "locked", "--every", "1d", "--inputs", "rows.csv", "--out", "{date}.csv")
    closed.cli.ok("schedule", "add", "job", *job, env={"CLOAKCTL_PUBLIC_URL": "https://view.example.com"})

    assert closed.tick() == [("job", False)]
    text = webhook.wait_for(1)[0]["message"]
    assert "0 of 2 succeeded" in text and "\nhttps://view.example.com/handoff/" in text and "ssh" not in text
    assert f"{shop.origin}/login" in [tab["url"] for tab in closed.work.tabs()["tabs"]]
    (run,) = closed.runs("job")
    assert run["sent"] is False and "`cloakctl wf map locked --profile work --inputs " in run["hint"]
    report = closed.cli.ok(*re.search(r"Report: cloakctl (.*)", text)[1].split())
    assert "Signed out." in Path(report["path"]).read_text()
