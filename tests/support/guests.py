"""Outside clients: a raw CDP one, Playwright and Puppeteer."""

import contextlib
import itertools
import json
import subprocess
from pathlib import Path

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect


class Raw(contextlib.AbstractContextManager):
    def __init__(self, url, **options):
        self._open = contextlib.ExitStack()
        self.socket = self._open.enter_context(connect(url, max_size=None, proxy=None, close_timeout=0.2, **options))
        self.events = []
        self._ids = itertools.count(1)

    def __exit__(self, *_):
        self._open.close()

    def post(self, method, session=None, /, **params):
        message = {"id": next(self._ids), "method": method, "params": params}
        self.socket.send(json.dumps({**message, "sessionId": session} if session else message))
        return message["id"]

    def ask(self, method, session=None, /, **params):
        """The whole answer, which may be an error."""
        number = self.post(method, session, **params)
        while (message := json.loads(self.socket.recv(30))).get("id") != number:
            self.events.append(message)
        return message

    def call(self, method, session=None, /, **params):
        answer = self.ask(method, session, **params)
        assert "result" in answer, answer
        return answer["result"]

    def event(self, method):
        while not (found := next((event for event in self.events if event.get("method") == method), None)):
            self.events.append(json.loads(self.socket.recv(30)))
        self.events.remove(found)
        return found["params"]

    def pages(self):
        return [info for info in self.call("Target.getTargets")["targetInfos"] if info["type"] == "page"]

    def attach(self, target_id=None):
        target_id = target_id or self.pages()[0]["targetId"]
        return self.call("Target.attachToTarget", targetId=target_id, flatten=True)["sessionId"]

    def evaluate(self, session, code):
        answer = self.call("Runtime.evaluate", session, expression=code, awaitPromise=True, returnByValue=True)
        return answer["result"].get("value")


@contextlib.contextmanager
def playwright_on(endpoint):
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(endpoint)
        yield browser
        browser.close()


class Puppeteer(contextlib.AbstractContextManager):
    """`run` takes the body of an async function that sees `browser`."""

    def __init__(self, endpoint):
        script = Path(__file__).with_name("puppeteer.mjs")
        self.process = subprocess.Popen(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.run(endpoint)

    def run(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


def socket_of(link, **options):
    """The WebSocket behind a handoff link."""
    return Raw(link.replace("http", "ws") + "/socket", **options)
