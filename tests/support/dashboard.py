"""`cloakctl dashboard` as a process, and the operator who has its page open."""

import contextlib
import http.client
import json
import signal
from urllib.parse import urlsplit

from tests.support.person import DESKTOP


class Dashboard:
    def __init__(self, announced):
        self.announced = announced
        self.url = announced["url"]
        self.address, self.path = urlsplit(self.url)[1:3]

    def send(self, path, body=None, **headers):
        """A path that does not begin with / is relative to the link."""
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=90)) as connection:
            connection.request("POST" if body else "GET", path if path[:1] == "/" else self.path + path, body, headers)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def call(self, verb, **args):
        return json.loads(self.send("call", json.dumps({"verb": verb, "args": args})).body)


@contextlib.contextmanager
def running_dashboard(shell, flags=("--no-open",), env=None):
    """It must leave cleanly on Ctrl-C."""
    with shell.start("--json", "dashboard", "--port", 0, *flags, env=env) as process:
        try:
            yield Dashboard(json.loads(process.stdout.readline()))
        finally:
            process.send_signal(signal.SIGINT)
            _, noise = process.communicate(timeout=60)
        assert (process.returncode, noise) == (0, ""), noise


class Operator:
    def __init__(self, browser, url, device=DESKTOP):
        self.context = browser.new_context(**device)
        self.context.set_default_timeout(60_000)
        self.problems = []
        self.context.on("weberror", lambda error: self.problems.append(error.error))
        self.context.on("console", lambda said: "Content Security" in said.text and self.problems.append(said.text))
        self.view = self.context.new_page()
        self.view.goto(url)

    def item(self, part, text):
        """The card or row that holds this text."""
        return self.view.locator(f"#{part} :is(.panel > li, .profile, tbody tr)").filter(has_text=text).first

    def press(self, name):
        self.view.get_by_role("button", name=name).click()

    def follows(self, name, role="button"):
        """The tab that it opens."""
        with self.context.expect_page() as opened:
            self.view.get_by_role(role, name=name).first.click()
        return opened.value

    def sees(self, text, within=None):
        (within or self.view).get_by_text(text).first.wait_for()
