"""Django ends the session in the middle of a map. Its own tables say what was done."""

import contextlib
import sqlite3

import orjson
import pytest

import cloakctl
from tests.support.marks import needs_apps

# One row has the server's sessions deleted just before it begins.
ADD_OR_END = """
import contextlib, sqlite3
META = {"inputs": {"name": "str", "end_at": "str", "database": "str"}, "depends_on": ["add"]}
def run(ctx, inputs):
    if inputs["name"] == inputs["end_at"]:
        with contextlib.closing(sqlite3.connect(inputs["database"], isolation_level=None)) as database:
            database.execute("DELETE FROM django_session")
    ctx.call("add", {"name": inputs["name"]})
"""
END_WHILE_SAVING = """
CREATE TRIGGER end_sessions AFTER INSERT ON bookshop_publisher WHEN new.name = 'Press 1'
BEGIN DELETE FROM django_session; END
"""


@pytest.fixture
def add_publishers(home, django_admin, tmp_path, monkeypatch):
    profile = cloakctl.open("work", home=home, create=True, allow_localhost=True, browser="chromium-headless-shell")
    client = cloakctl.Client(home=home)
    monkeypatch.setenv("ADMIN_PASSWORD", django_admin.password)
    profile.vault(
        "set", "admin", origin=[django_admin.origin], username=django_admin.user, password_env="ADMIN_PASSWORD"
    )
    profile.login(url=django_admin.url, auto=True)
    client.skill_record("add", profile="work")
    profile.navigate(f"{django_admin.origin}/admin/bookshop/publisher/add/")
    profile.act("fill", label="Name", text="Recorded Press")
    profile.act("click", role="button", name="Save and add another")
    client.skill_stop()
    client.skill_promote("add", to="add")
    client.wf_save("add-or-end", code=ADD_OR_END)

    def run(count, end_at=""):
        names = [f"Press {number}" for number in range(count)]
        (tmp_path / "rows.csv").write_text("\n".join(["name", *names]))
        given = [f"end_at={end_at}", f"database={django_admin.folder / 'db.sqlite3'}"]
        client.wf_map(
            "add-or-end", profile=["work"], inputs=tmp_path / "rows.csv", out=tmp_path / "out.jsonl", set=given
        )
        log = (django_admin.folder / "server.log").read_text()
        assert [row["object_repr"] for row in django_admin.rows("SELECT * FROM django_admin_log")][1:] == names
        assert log.count('"POST /admin/bookshop/publisher/add/') == 1 + count
        assert log.count('"POST /admin/login/') == 2
        return [orjson.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return run


@needs_apps
@pytest.mark.timeout(600)
def test_each_of_fifty_rows_is_done_exactly_once(add_publishers):
    rows = add_publishers(50, end_at="Press 25")
    assert [row for row in rows if not row["ok"]] == []
    assert [row["index"] for row in rows if row.get("signedInAgain")] == [25]


def test_a_row_that_has_written_is_reported_and_the_rest_go_on(add_publishers, django_admin):
    with contextlib.closing(sqlite3.connect(django_admin.folder / "db.sqlite3")) as database:
        database.execute(END_WHILE_SAVING)
    rows = add_publishers(3)
    assert [(row.get("code"), row.get("sent")) for row in rows] == [
        (None, None),
        ("session_expired", True),
        (None, None),
    ]
