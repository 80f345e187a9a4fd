import pytest

import cloakctl
from tests.conftest import checked_home
from tests.support.channels import Webhook
from tests.support.shell import Shell
from tests.support.waiting import until
from tests.support.workflows import source

VISIT = """
page = ctx.navigate(inputs["url"])
if page["status"] >= 400:
    raise RuntimeError(ctx.read(format="text")["content"])
return {"title": page["title"]}
"""


class Server:
    """A home with the open profile `work`, and the workflow `visit`, which fails with the text of an error page."""

    def __init__(self, home, folder):
        self.home = home
        self.folder = folder
        self.client = cloakctl.Client(home=home)
        self.cli = Shell(home, folder)
        self.work = cloakctl.Profile("work", home=home)

    def add(self, name, url, **flags):
        when = {} if "cron" in flags else {"every": "1h"}
        given = {"profile": "work", "workflow": "visit", "set": [f"url={url}"], **when, **flags}
        return self.client.schedule_add(name, **given)

    def tick(self):
        return [(run["name"], run["ok"]) for run in self.client.schedule_tick()["ran"]]

    def runs(self, name):
        return self.client.schedule_show(name)["runs"]

    def channel(self, name, url, *flags):
        return self.cli.ok("notify", "add", name, "--url-env", "URL", *flags, env={"URL": url})

    def wait_for_delivery(self):
        until(lambda: not any(each["pending"] for each in self.client.notify_list()["channels"]))

    def problems(self):
        return " ".join(each["problem"] for each in self.client.doctor()["problems"])


def prepare(home):
    cloakctl.open("work", home=home, create=True, allow_localhost=True, browser="chromium-headless-shell")
    cloakctl.Client(home=home).wf_save("visit", code=source(VISIT, inputs={"url": "str"}))


@pytest.fixture(scope="package")
def server_home(tmp_path_factory):
    with checked_home(tmp_path_factory.mktemp("unattended") / "home") as home:
        prepare(home)
        yield home


@pytest.fixture
def server(server_home, tmp_path):
    """Tests share its browser. Each starts with no schedule and no channel."""
    made = Server(server_home, tmp_path)
    yield made
    for log in server_home.glob("schedules/*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()
    for schedule in made.client.schedule_list()["schedules"]:
        made.client.schedule_rm(schedule["name"])
    for channel in made.client.notify_list()["channels"]:
        made.client.notify_rm(channel["name"])


@pytest.fixture
def closed(home, tmp_path):
    """A server of this test's own, whose profile is closed."""
    prepare(home)
    made = Server(home, tmp_path)
    made.work.close()
    return made


@pytest.fixture
def webhook(site):
    return Webhook(site)
