"""The example in docs/unattended.md, as it is printed, on Django's admin."""

import json
import os
import re
import subprocess
from pathlib import Path

import openpyxl
import pytest

from tests.support.apps import django_admin
from tests.support.shell import CLOAKCTL
from tests.support.timers import Machine

MANUAL = (Path(__file__).parents[2] / "docs/unattended.md").read_text()
BLOCK = re.compile(rf"{Path(__file__).name} runs it -->\n```(sh|python)\n(.*?)```", re.DOTALL)
# The example is for a public site, and this one is not.
PRELUDE = f"""set -e
cloakctl() {{ if [ "$1" = open ]; then {CLOAKCTL} "$@" --allow-localhost; else {CLOAKCTL} "$@"; fi; }}
"""


@pytest.fixture
def shop():
    with django_admin.start() as app:
        yield app


@pytest.mark.timeout(400)
def test_from_an_empty_server_to_a_weekly_job(shop, home, tmp_path, webhook):
    machine = Machine(tmp_path, home)
    machine.program("systemctl", "exit 1")
    script = PRELUDE
    for language, code in BLOCK.findall(MANUAL.replace("https://shop.example.com", shop.origin)):
        if language == "sh":
            script += code
        else:
            (tmp_path / code.split()[1]).write_text(code)
    (tmp_path / "table").touch()
    env = machine.cli.environment({**machine.env, "SHOP_PASSWORD": shop.password, "NOTIFY_URL": webhook.url})
    done = subprocess.run(["bash", "-xc", script], cwd=tmp_path, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-2000:]
    (tried,) = tmp_path.glob("stock-*.xlsx")

    # A week passes. The session ends, and a book comes in.
    shop.change("delete from django_session")
    shop.change("update bookshop_book set in_stock = 1 where title = 'Emma'")
    stored = json.loads((path := home / "schedules/weekly.json").read_text())
    stored["timing"]["marks"] = [mark - 7 * 86400 for mark in stored["timing"]["marks"]]
    path.write_text(json.dumps(stored))
    line = (tmp_path / "table").read_text().removeprefix("* * * * * ")
    subprocess.run(["sh", "-c", line], cwd="/", env={"HOME": str(tmp_path), "PATH": os.defpath}, check=True)

    (written,) = set(tmp_path.glob("stock-*.xlsx")) - {tried}
    header, *rows = openpyxl.load_workbook(written).active.values
    stock = {row[header.index("title")]: row[header.index("inStock")] for row in rows}
    assert stock == {"Emma": True, "Middlemarch": False}
    assert len(shop.rows("select * from django_session")) == 1
    message = webhook.wait_for(3)[2]
    assert message["title"] == "cloakctl: weekly succeeded" and written.name in message["message"]
    assert machine.cli.ok("status", "shop")["state"] == "closed"
