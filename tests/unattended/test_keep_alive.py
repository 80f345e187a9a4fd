"""A login that is kept alive, and the link that a person gets when it cannot be."""

import contextlib
import re

import pytest

from tests.support.guests import Raw
from tests.support.sign_in_site import PASSWORD, USERNAME, SignInSite
from tests.support.waiting import until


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
    with Raw(link.replace("http", "ws") + "/socket", origin=link.partition("/handoff")[0]) as view:
        until(lambda: f"{shop.origin}/login" in str(view.socket.recv()))

    monkeypatch.setenv("SHOP_PASSWORD", shop.password)
    work.vault("set", "shop", password_env="SHOP_PASSWORD")
    until(lambda: run()["ok"])  # Once the keeper has seen the person leave.
    assert webhook.wait_for(2)[1]["title"] == "cloakctl: alive recovered"
    until(lambda: work.status()["state"] == "closed")
