"""Who passes without an approval, and what a run does about one. On Django's admin, with its database as the truth."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from tests.support import apps
from tests.support.person import Person, own_browser
from tests.support.waiting import until
from tests.support.workflows import results, source


@pytest.fixture(scope="module")
def django():
    with apps.ALL["django_admin"].start() as app:
        yield app


def publishers(django, prefix):
    return [row["name"] for row in django.rows("SELECT name FROM bookshop_publisher WHERE name LIKE ?", f"{prefix}%")]


@pytest.fixture
def admin(guarded, django, monkeypatch):
    """Signed in while read-only."""
    guarded.set(writes="deny")
    monkeypatch.setenv("PASSWORD", django.password)
    guarded.profile.vault("set", "admin", origin=[django.origin], username=django.user, password_env="PASSWORD")
    assert guarded.profile.login(url=django.url)["verdict"] == "alive"
    guarded.set(writes="ask")
    return guarded


def add(work, django, name):
    work.navigate(f"{django.origin}/admin/bookshop/publisher/add/")
    work.act("fill", label="Name", text=name)
    return work.act("click", role="button", name="Save and add another")


def test_django_saves_only_what_was_approved(admin, django):
    work = admin.profile
    approval = admin.held(add, work, django, "One Press")
    fields = {field["name"]: field["value"] for field in approval["fields"]}
    assert (fields["name"], fields["csrfmiddlewaretoken"]) == ("One Press", "[REDACTED]")
    assert until(lambda: admin.waiting()[0]["screenshot"]) and publishers(django, "One") == []
    assert admin.approve(approval)["ok"] and publishers(django, "One") == ["One Press"]

    admin.set(writes="deny")
    with pytest.raises(cloakctl.NotAllowed):
        work.act("key", label="Name", key="Enter")
    pretender = cloakctl.Profile("work", home=admin.home, owner=f"sign-in:{django.origin.partition('//')[2]}")
    with pytest.raises(cloakctl.NotAllowed):
        add(pretender, django, "One More")
    assert publishers(django, "One") == ["One Press"]


def test_a_maps_rows_wait_for_their_decisions_and_none_is_repeated(admin, django, tmp_path):
    client = admin.client
    admin.set(writes="ask", allow=["POST */add/"])
    client.skill_record("add", profile="work")
    add(admin.profile, django, "Recorded")
    client.skill_stop()
    client.skill_promote("add", to="add")
    admin.set(writes="ask")
    (tmp_path / "rows.csv").write_text("name\nRow 0\nRow 1\nRow 2\nRow 3")
    files = {"profile": ["work"], "inputs": tmp_path / "rows.csv", "out": tmp_path / "out.jsonl"}

    def approval_of(name):
        return until(lambda: [each["id"] for each in admin.waiting() if name in str(each["fields"])], 60)[0]

    with ThreadPoolExecutor() as pool:
        mapping = pool.submit(client.wf_map, "add", **files)
        client.approvals_approve(approval_of("Row 0"))
        client.approvals_deny(denied := approval_of("Row 1"))
        client.approvals_approve(approval_of("Row 2"), duration="5m")
        mapping.result()
    rows = results(tmp_path / "out.jsonl")
    assert [row["ok"] for row in rows] == [True, False, True, True], rows
    assert (rows[1]["code"], rows[1]["approval"]) == ("not_allowed", denied)
    client.wf_map("add", **files, resume=True)
    assert publishers(django, "Row ") == ["Row 0", "Row 2", "Row 3"]


LATE = """<button onclick="setTimeout(() => fetch('/save', {method: 'POST'}).then(() => out.append('Saved')), 300)">
Save</button><p id=out>"""


def test_a_run_that_nobody_answers_fails_and_leaves_nothing_to_approve(guarded, site):
    steps = "ctx.navigate(inputs['url'])\nctx.act('click', selector='button')\nctx.wait(text='Saved', timeout=2)"
    guarded.client.wf_save("late", code=source(steps, inputs={"url": "str"}))
    report = guarded.client.wf_run("late", profile="work", set=[f"url={site.page(LATE)}"], timeout=10)
    assert (report["ok"], report["code"]) == (False, "not_allowed"), report
    assert not guarded.waiting() and not site.hits("/save")


def test_a_person_needs_no_approval_and_the_caller_beside_them_does(guarded, site, sockets):
    work = cloakctl.Profile("work", home=guarded.home, owner="agent")
    code = f"fetch('/save', {{method: 'POST'}}); ws = new WebSocket('{sockets.url}')"
    work.navigate(site.page(f'<button onclick="{code}">Save</button>'))
    with own_browser() as browser:
        person = Person(browser, work, work.handoff()["url"])
        person.click(role="button", name="Save")
        until(lambda: site.hits("/save") and sockets.paths)
        guarded.held(work.exec, "fetch('/save', {method: 'POST'})")
        work.handoff(done=True)
    work.exec("new Promise((done) => { ws.onclose = () => done(0); ws.send('late') })")
    assert len(site.hits("/save")) == 1 and not sockets.messages
