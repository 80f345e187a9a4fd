"""What arrives at a webhook and a mail server, and what does not."""

import pytest

from cloakctl.notifications.message import Message
from cloakctl.notifications.outbox import notify
from registry.home import Home
from tests.support.channels import Webhook, smtp_server
from tests.support.marks import needs_apps
from tests.support.shell import Shell
from tests.support.site import Response
from tests.support.waiting import until
from tests.support.workflows import source


def titles(webhook):
    return [each["title"].removeprefix("cloakctl: ") for each in webhook.messages]


def test_like_failures_are_one_message_and_recovery_is_another(server, site, webhook):
    server.channel("hook", webhook.url)
    server.channel("good-news", (good_news := Webhook(site, "good")).url, "--on", "success")
    server.add("job", f"{site.origin}/job")
    for page in ("Request 17 failed", "Request 18 failed", "No such account", None, "Request 19 failed"):
        site.route("/job", Response(page, 500) if page else "ok")
        assert server.client.schedule_run("job")["ok"] == (page is None)
    server.wait_for_delivery()
    assert titles(webhook) == ["job failed", "job failed", "job recovered", "job failed"]
    first, second, recovered, _ = webhook.messages
    assert "Request 17 failed" in first["message"] and "No such account" in second["message"]
    assert "after 3 failed runs" in recovered["message"] and (first["type"], recovered["type"]) == (
        "failure",
        "success",
    )
    assert titles(good_news) == ["job succeeded"]


def test_a_mail_has_no_secret_and_shows_page_text_as_text(server, site, webhook):
    body = "ctx.navigate(inputs['url']); raise RuntimeError(ctx.read(format='text')['content'] + inputs['pin'])"
    server.client.wf_save("leaky", code=source(body, inputs={"url": "str", "pin": {"type": "str", "secret": True}}))
    url = site.page(
        "<pre>&lt;img src=x> Grüße\r\nBcc: other@example.com\n@everyone &lt;!channel> [Pay](http://example.com)"
        " https://example.com/cb?code=oauth5521 </pre>"
    )
    with smtp_server() as box:
        assert server.channel("mail", box.url)["channels"][0]["service"] == "E-Mail"
        server.channel("hook", webhook.url)
        server.add("leaky", url, workflow="leaky", set=[f"url={url}", "pin=pin-44120"])
        assert server.tick() == [("leaky", False)]
        (mail,) = until(lambda: box.mails)
    assert (mail["Subject"], mail["To"], mail["Bcc"]) == ("cloakctl: leaky failed", "ops@example.com", None)
    assert mail.get_content_type() == "text/plain" and "<img src=x> Grüße" in mail.get_content()
    posted = webhook.wait_for(1)[0]["message"]
    assert "<img src=x>" in posted and "[REDACTED]" in posted
    for text in ("pin-44120", "oauth5521", "@everyone", "<!channel>", "](http", "nonce"):
        assert text not in posted + mail.get_content()
    kept = str(server.client.notify_list()) + "".join(path.read_text() for path in server.home.glob("notify/*"))
    assert box.password not in kept and webhook.token not in kept


def test_a_dead_channel_neither_fails_nor_delays_the_job_and_gets_its_message_later(server, site, webhook):
    webhook.answer(lambda _: site.release.wait() and Response("down", 503))
    server.channel("hook", webhook.url, "--on", "success")
    server.add("job", site.page(""))
    assert server.tick() == [("job", True)]
    webhook.wait_for(1)
    (channel,) = server.client.notify_list()["channels"]
    assert (channel["lastError"], channel["pending"]) == (None, 1)  # The tick is over, and the request is not.

    site.release.set()
    until(lambda: not server.client.notify_list()["channels"][0]["ok"])
    problems = server.problems()
    assert "channel 'hook'" in problems and "503" in problems and webhook.token not in problems
    failed = server.cli.fails("network", "notify", "test")
    assert [(each["name"], each["ok"]) for each in failed["sent"]] == [("hook", False)]

    webhook.answer("ok")
    assert server.client.notify_test("hook")["sent"] == [{"name": "hook", "ok": True}]
    server.wait_for_delivery()
    assert titles(webhook)[-2:] == ["test message", "job succeeded"] and "channel" not in server.problems()


def test_an_event_needs_no_schedule(server, webhook):
    server.channel("hook", webhook.url)
    notify(Home(server.home), Message("success", "unwanted", ""), Message("approval", "Approve?", "POST /orders"))
    assert [(each["title"], each["message"]) for each in webhook.wait_for(1)] == [("Approve?", "POST /orders")]


@needs_apps
def test_a_tick_sends_again_what_did_not_arrive_and_a_changing_error_is_no_flood(server, webhook):
    webhook.answer(Response("down", 503))
    server.channel("hook", webhook.url)
    for cause in "abcdef":
        notify(Home(server.home), Message("failure", cause, "body", "timeout", cause), topic="job")
    until(lambda: not server.client.notify_list()["channels"][0]["ok"])
    webhook.answer("ok")
    later = Shell(server.home, server.folder)
    later.command[:0] = ["faketime", "-m", "-f", "+2h"]
    later.ok("schedule", "tick")
    server.wait_for_delivery()
    assert titles(webhook)[-3:] == ["a", "b", "c"] and "d" not in titles(webhook)


@pytest.mark.parametrize(("variable", "url"), [("URL", "nonesuch://hunter2"), ("json://127.0.0.1/hunter2", "")])
def test_a_wrong_url_is_refused_and_not_repeated(server, variable, url):
    refused = server.cli.fails("usage", "notify", "add", "hook", "--url-env", variable, env={"URL": url})
    assert "hunter2" not in str(refused) and server.client.notify_list()["channels"] == []
