"""The page when empty, busy and cut off, at both sizes. docs/dashboard.png is the top of `desktop-busy-light`."""

import contextlib

import cloakctl
from tests.support.dashboard import running_dashboard
from tests.support.looks import check_looks
from tests.support.person import PHONE
from tests.support.waiting import until
from tests.support.workflows import source

DESKTOP = {"viewport": {"width": 1200, "height": 900}}
STYLE = """<style>body { margin: 0; font: 26px sans-serif; color: #223 } h1 { margin: 0; padding: 30px 60px;
color: #fff; background: %s } form, table { margin: 40px 60px; width: 90%% }
td { padding: 16px 0; border-bottom: 2px solid #dde }
input, button { display: block; margin: 8px 0 22px; padding: 10px 20px; font: inherit }</style>"""
PAYMENT = """<h1>New payment</h1><form method=post action=/payments>Payee <input name=payee value='Example Supplies'>
Amount <input name=amount value=1240.00><input type=hidden name=csrf_token value=abcdef123456>
<button>Pay</button></form>"""
ORDERS = "<h1>Orders</h1><table>" + "".join(f"<tr><td>#10{n}<td>{n} items<td>Shipped<td>{n}9.90" for n in range(2, 9))
VERIFY = "<h1>Verify it is you</h1><form>Enter the code that we sent you <input><button>Continue</button></form>"
EXPORT = """
while inputs["order"] == "wait" and not os.path.exists(inputs["gate"]):
    time.sleep(0.05)
if inputs["order"] == "fail":
    raise RuntimeError("The export button is missing.")
"""


def test_axe_finds_nothing(cli, home, site, visit, tmp_path):
    def check(name):
        for size, operator in operators.items():
            check_looks(operator.view, f"{size}-{name}", full_page=True)

    def all_see(*texts):
        for operator in operators.values():
            for text in texts:
                operator.sees(text)

    def open_on(name, colour, body):
        return cloakctl.open(name, home=home, create=True, allow_localhost=True, url=site.page(STYLE % colour + body))

    with running_dashboard(cli) as dashboard:
        operators = {"desktop": visit(dashboard, DESKTOP), "phone": visit(dashboard, PHONE)}
        all_see("No profiles yet", "cloakctl open work --create")
        check("empty")

        client = cloakctl.Client(home=home)
        for name in ("billing", "newsletter", "a-profile-with-a-very-long-name-" + "x" * 30):
            client.profiles_create(name)
        cli.ok("policy", "billing", "set", "--writes", "ask")
        billing, shop = open_on("billing", "#1d4e89", PAYMENT), open_on("shop", "#2d6a4f", ORDERS)
        supplier = open_on("supplier", "#6b4c9a", VERIFY)
        shop.validate(url=site.page("Orders"), expect_text="Orders", save=True)
        shop.validate(url=site.page("<input type=password>", other_site=True), expect_text="Orders", save=True)
        client.wf_save("export-orders", code=source(EXPORT, inputs={"order": "str", "gate": "str"}))
        gate = f"gate={tmp_path}/gate"
        for name, order in (("daily-orders", "1"), ("weekly-report", "fail")):
            job = {"profile": "shop", "workflow": "export-orders", "set": [gate, f"order={order}"]}
            client.schedule_add(name, **job, cron="0 6 1 1 *")
            client.schedule_run(name)
        cloakctl.Profile("shop", home=home, owner="claude").tabs(
            "new", own=True, url=site.page(STYLE % "#2d6a4f" + ORDERS)
        )
        supplier.handoff(note="Please enter the code that the portal sent by text message.")
        with contextlib.suppress(cloakctl.ApprovalNeeded):
            billing.act("click", role="button", name="Pay")
        (tmp_path / "orders.csv").write_text("order\n1\n2\nwait\n4\n5\n")
        with cli.start("wf", "map", "export-orders", "--inputs=orders.csv", "--out=done.csv", "--set", gate) as mapping:
            try:
                all_see(
                    "2 of 5 rows", "wants to send", "is waiting for a person", "signed out of", "weekly-report failed"
                )
                for operator in operators.values():
                    operator.view.locator("#activity").scroll_into_view_if_needed()
                    operator.sees("act billing click", operator.view.locator("#activity"))
                    operator.view.get_by_role("heading", name="shop", exact=True).scroll_into_view_if_needed()
                    until(operator.view.get_by_role("img", name="What shop shows").count)
                    operator.view.evaluate("scrollTo(0, 0)")
                check("busy")
            finally:
                (tmp_path / "gate").touch()
                mapping.communicate(timeout=60)

    all_see("The dashboard is not answering")
    check_looks(operators["phone"].view, "phone-cut-off")
    assert operators["desktop"].view.get_by_role("button", name="Approve").is_disabled()
