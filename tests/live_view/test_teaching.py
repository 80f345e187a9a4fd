"""A skill that is recorded by hand in the view, and then replayed."""

import csv
import json

import pytest

import cloakctl
from tests.support import apps
from tests.support.apps.tasks import AddBook
from tests.support.guests import Raw
from tests.support.marks import needs_apps
from tests.support.site import redirect
from tests.support.waiting import until

TALL = {"viewport": {"width": 1280, "height": 1380}}
BOX = """(() => {
  const found = [...document.querySelectorAll(%s)].find((each) => each.textContent.includes(%s));
  return document.readyState === 'complete' && found?.getBoundingClientRect().toJSON();
})()"""
ORDER = """<form action=/order><input name=user aria-label=User> <input name=secret type=password aria-label=Password>
<button type=button id=show onclick="form.secret.type = 'text'">Show</button><p id=blank>Nothing to press here</p>
<label id=gift><input type=checkbox name=gift> Wrap it</label> <input name=day type=date aria-label=Day>
<select name=size aria-label=Size><option>Small<option>Medium<option>Large</select>
<input name=file type=file aria-label=Picture><textarea name=words aria-label=Words></textarea>
<button id=send onclick="return confirm('Order?')">Order</button></form>"""


@pytest.fixture
def teacher(work, visit):
    """A person who sees the page through the bridge, since `inspect` would be recorded too."""
    with Raw(work.attach()["wsEndpoint"]) as eyes:
        session = eyes.attach()

        def box_of(selector, text=""):
            ask = {"expression": BOX % (json.dumps(selector), json.dumps(text)), "returnByValue": True}
            return until(
                lambda: eyes.ask("Runtime.evaluate", session, **ask).get("result", {}).get("result", {}).get("value")
            )

        person = visit(work, work.handoff()["url"], TALL)
        person.box_of = box_of
        person.press("Fit page")
        person.waits_for(lambda: person.picture()["height"] > 1100)
        yield person


def go_to(person, url):
    person.view.fill("#address", url)
    person.keyboard.press("Enter")


def steps_of(client, name):
    """Each step's verb and kind, and the name of what it acts on."""
    commands = [step["cmd"] for step in client.skill_show(name)["steps"]]
    names = [json.loads(cmd[cmd.index("--meaning") + 1])["name"] if "--meaning" in cmd else "" for cmd in commands]
    return [
        f"{cmd[1] if cmd[0] == 'act' else cmd[0]} {name}".strip() for cmd, name in zip(commands, names, strict=True)
    ]


def files_holding(home, secret):
    ours = (path for path in home.rglob("*") if path.is_file() and "chromium" not in path.relative_to(home).parts)
    return [path for path in ours if secret.encode() in path.read_bytes()]


def test_each_kind_of_input_becomes_one_step(work, teacher, cli, home, site, tmp_path):
    client, person = cloakctl.Client(home=home), teacher
    (picture := tmp_path / "me.png").write_bytes(b"png")
    site.route("/order", redirect("/whoami"))
    client.skill_record("order", profile="work")
    person.sees("Recording order")
    go_to(person, site.route("/form", ORDER))
    person.click(selector="[name=user]")
    person.keyboard.type("adx")
    person.keyboard.press("Backspace")
    person.compose("a")
    person.click(selector="#blank")
    person.keyboard.type("x")
    person.sees("outside a field is not recorded")
    person.click(selector="#show")  # It is a password still, though it is now shown.
    person.click(selector="[name=secret]")
    person.keyboard.type("Tr0ub")
    person.clipboard = "4dor-pasted"
    person.keyboard.press("Control+v")
    person.click(selector="#gift")
    person.click(selector="[name=day]")
    person.view.get_by_label("Day").fill("2031-04-05")
    person.press("Set")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.click(selector="select")
    person.press("Large")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.click(selector="[name=file]")
    person.view.get_by_label("From this device").set_input_files(picture)
    person.press("Send")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.click(selector="textarea")
    person.keyboard.type("one\ntwo")
    person.keyboard.press("Tab")
    person.keyboard.press("Enter")
    person.press("OK")
    until(lambda: site.hits("/whoami"))
    saved = client.skill_stop()  # While the person is still there.
    person.press("Done")
    person.sees("All done")

    assert steps_of(client, "order") == [
        "navigate", "fill User", "click Show", "fill Password", "check Wrap it", "fill Day", "select Size",
        "upload Picture", "fill Words", "key Order", "dialog",
    ]  # fmt: skip
    assert not files_holding(home, "Tr0ub") and not files_holding(home, "4dor-pasted")
    (variable,) = saved["variables"]
    assert cli.ok("skill", "run", "order", "--profile", "work", env={variable: "another"})["ok"]
    by_hand, replayed = (request.query for request in site.hits("/order"))
    typed = {"user": "ada", "gift": "on", "day": "2031-04-05", "size": "Large", "file": "me.png", "words": "one\r\ntwo"}
    assert (by_hand, replayed) == (typed | {"secret": "Tr0ub4dor-pasted"}, typed | {"secret": "another"})


@needs_apps
@pytest.mark.timeout(900)
def test_a_book_is_added_by_hand_in_djangos_admin_and_then_twenty_from_a_sheet(work, teacher, cli, home, tmp_path):
    client, person = cloakctl.Client(home=home), teacher
    with apps.ALL["django_admin"].start() as app:
        task = AddBook(app, app.origin)
        title, publisher, binding, price = task.values(0)
        client.skill_record("sign-in", profile="work")
        go_to(person, f"{app.origin}/admin/login/?next=/admin/")
        person.click(selector="#id_username")
        person.keyboard.type(app.user)
        person.keyboard.press("Tab")
        person.keyboard.type(f"{app.password}\n")
        person.box_of(".model-book")
        (variable,) = client.skill_stop()["variables"]

        client.skill_record("add-book", profile="work")
        go_to(person, f"{app.origin}/admin/bookshop/")
        person.click(selector=".app-bookshop #content .model-book .addlink")
        person.click(selector="#id_title")
        person.keyboard.type(title)
        person.click(selector=".field-publisher .select2-selection")
        person.box_of(".select2-search__field:focus")
        person.keyboard.type(publisher)
        person.click(selector=".select2-results__option:only-child:not(.loading-results)", text=publisher)
        person.click(selector="#id_binding")
        person.press(binding)
        person.view.get_by_role("dialog").wait_for(state="detached")
        person.click(selector="#id_price")
        person.keyboard.type(price)
        below = person.box_of("[name=_save]")["y"]
        person.view.mouse.move(1000, 800)  # Over a number field, the wheel would change its value.
        person.view.mouse.wheel(0, 200)
        until(lambda: person.box_of("[name=_save]")["y"] == below - 200)
        person.click(selector="[name=_save]")
        person.box_of(".messagelist .success")
        person.press("Done")
        person.sees("All done")
        assert "warnings" not in client.skill_stop() and task.is_done(task.values(0))
        assert not files_holding(home, app.password)

        task.sign_out(work)
        assert cli.ok("skill", "run", "sign-in", "--profile", "work", env={variable: app.password})["ok"]
        client.skill_promote("add-book", to="add-books")
        rows = [task.values(number) for number in range(1, 21)]
        with (tmp_path / "books.csv").open("w", newline="") as sheet:
            csv.writer(sheet).writerows([["title", "publisher", "binding", "price"], *rows])
        ran = client.wf_map("add-books", inputs=tmp_path / "books.csv", out=tmp_path / "out.jsonl", profile=["work"])
        assert (ran["ok"], ran["failed"]) == (True, 0), (tmp_path / "out.jsonl").read_text()
        assert all(map(task.is_done, rows)) and len(app.rows("SELECT id FROM bookshop_book")) == 3 + 21
