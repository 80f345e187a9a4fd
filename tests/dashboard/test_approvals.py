"""Held requests, decided on the page. The truth is what the site has received."""

import pytest

import cloakctl

FORM = """<form method=post action=/pay><input name='<b>to</b>' value='<img src=x>Ada&#x202e;'>
<input type=hidden name=csrf_token value=hunter2000><button>Pay</button></form>"""


def test_a_request_is_shown_as_text_denied_and_approved(server, visit, site):
    server.client.profiles_create("bank")
    server.cli.ok("policy", "bank", "set", "--writes", "ask")
    bank = server.open("bank", url=site.page(FORM))
    site.route("/pay", "Thanks")
    operator = visit(server)

    def pay():
        with pytest.raises(cloakctl.ApprovalNeeded) as held:
            bank.act("click", role="button", name="Pay")
        return held.value.details["approval"]

    first = pay()
    item = operator.item("needs-you", "bank wants to send a request")
    item.get_by_role("img", name="The page of bank").wait_for()
    assert item.locator("dt, dd").all_inner_texts() == [
        "<b>to</b>",
        r"<img src=x>Ada\u{202e}",
        "csrf_token",
        "[REDACTED]",
    ]
    assert f"POST {site.origin}/pay" in item.inner_text() and "act bank click" in item.inner_text()
    operator.press(f"Deny: POST from bank, {first}")
    assert server.client.approvals_wait(first)["decision"] == "denied"
    assert not site.hits("/pay")

    second = pay()
    # It has just come under the pointer, so a click meant for something else does nothing.
    assert operator.view.wait_for_selector(f"[aria-label^=Approve][aria-label$='{second}'][aria-disabled]")
    operator.press(f"Approve: POST from bank, {second}")
    assert server.client.approvals_wait(second)["ok"]
    assert len(site.hits("/pay")) == 1
    operator.sees("Nothing needs you")
    decisions = server.call("dashboard-activity", owner="dashboard", query="approval")["commands"]
    assert [each["cmd"].split()[1:3] for each in decisions] == [[second, "approved:"], [first, "denied:"]]
