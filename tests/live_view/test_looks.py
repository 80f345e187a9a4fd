"""Every screen of the view, at both sizes and in both schemes, under axe-core."""

import pytest

from tests.support.looks import check_looks
from tests.support.person import DESKTOP, PHONE
from tests.support.site import Response

NOTE = "Please sign in to the supplier's portal. " + "It sends a code to the phone that ends in 42. " * 12 + "Thanks!"
PAGE = """<style>body { font: 16px sans-serif; max-width: 340px; margin: 40px auto; padding: 0 20px }
label > *, button, a { display: block; margin: 6px 0 16px; padding: 8px; font: inherit }</style>
<h2>Verify it is you</h2><label>Country <select><option>Austria<option selected>Belgium<option>Canada</select></label>
<label>Date of birth <input type=date></label><label>Passport <input type=file></label>
<button onclick="prompt('Name this device')">Trust this device</button><a href=/codes>Recovery codes</a>"""


@pytest.mark.parametrize(("size", "device"), [("desktop", DESKTOP), ("phone", PHONE)])
def test_axe_finds_nothing(page, site, show, visit, size, device):
    def check(name, person):
        check_looks(person.view, f"{size}-{name}")

    site.route("/codes", Response("1234", headers=[("Content-Disposition", "attachment; filename=codes.txt")]))
    url = show(PAGE, title="Verify it is you").handoff(note=NOTE)["url"]
    person = visit(page, url, device)
    person.waits_for(lambda: person.picture()["scale"] > 0.6)
    check("page", person)
    for name, target in {
        "select": {"label": "Country"},
        "date": {"label": "Date of birth"},
        "file": {"label": "Passport"},
        "dialog": {"name": "Trust this device"},
    }.items():
        person.click(**target)
        person.view.get_by_role("dialog").wait_for()
        check(name, person)
        person.keyboard.press("Escape")
        person.view.get_by_role("dialog").wait_for(state="detached")

    watcher = visit(page, page.handoff(watch=True)["url"], device)
    watcher.sees("1 person has control")
    check("watch", watcher)
    person.click(role="link")
    person.sees("The page sent codes.txt")
    person.press("More")
    assert person.view.inner_text("#note") == NOTE
    person.view.eval_on_selector("#note", "(note) => note.scrollTo(0, 9999)")
    assert person.view.eval_on_selector("#note", "(n) => n.scrollTop + n.clientHeight >= n.scrollHeight - 1")
    check("busy", person)

    person.press("Done")
    person.sees("All done")
    check("done", person)
    assert person.view.reload().status == 401
    person.sees("All done")
    check("ended", person)
