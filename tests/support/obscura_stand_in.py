"""The program that `lightpanda_as_obscura` writes: Obscura's command line, port and known gaps, around Lightpanda."""

import argparse
import asyncio
import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

parser = argparse.ArgumentParser()
parser.add_argument("--version", action="version", version="obscura stand-in")
parser.add_argument("command", choices=["serve"])
for flag in ("--host", "--port", "--proxy", "--user-agent", "--storage-dir"):
    parser.add_argument(flag)
for flag in ("--stealth", "--quiet", "--allow-file-access", "--allow-private-network"):
    parser.add_argument(flag, action="store_true")
given = parser.parse_args()
os.chdir(Path(__file__).parent)
Path("argv").write_text("\n".join(sys.argv[1:]))
with socket.create_server(("127.0.0.1", 0)) as free:
    inner_port = free.getsockname()[1]


TOKEN = os.environ.get("OBSCURA_CDP_TOKEN")
LOAD_SECONDS = int(os.environ.get("OBSCURA_NAV_TIMEOUT_MS", 30_000)) / 1000
BEGINNINGS = ("Page.frameScheduledNavigation", "Page.frameRequestedNavigation", "Page.frameStartedLoading")
ENDINGS = ("Page.frameStoppedLoading", "Page.navigatedWithinDocument")


def failed(reason, url):
    return {"error": {"code": -32000, "message": f"Network error: {reason}: error sending request for url ({url})"}}


class Connection:
    """Commands are taken one at a time, so a load holds up all that follow it."""

    def __init__(self, client, engine):
        self.client, self.engine = client, engine
        self.ids = itertools.count(1 << 30)
        self.waiting = {}
        self.held = None  # The events of a load, which Obscura sends only when that is over.
        self.event_came = asyncio.Event()
        self.preloads, self.preloads_on_page = {}, []
        self.session = self.main = None

    async def read_engine(self):
        async for text in self.engine:
            message = json.loads(text)
            if message.get("id") in self.waiting:
                self.waiting.pop(message["id"]).set_result({k: message[k] for k in ("result", "error") if k in message})
            elif "id" not in message and self.held is not None:
                self.held.append(message)
                self.event_came.set()
            else:
                for cookie in message.get("result", {}).get("cookies", ()):
                    cookie["domain"] = cookie["domain"].lstrip(".")
                await self.client.send(json.dumps(message))

    async def ask(self, method, **params):
        answer = self.waiting[number := next(self.ids)] = asyncio.Future()
        await self.engine.send(
            json.dumps({"id": number, "method": method, "params": params, "sessionId": self.session})
        )
        return await answer

    def seen(self, *methods):
        return [e["params"] for e in self.held if e["method"] in methods and e["params"].get("frameId") == self.main]

    async def finish_load(self):
        """Returns the error, if it fails."""
        try:
            async with asyncio.timeout(LOAD_SECONDS):
                while not self.seen(*ENDINGS):
                    self.event_came.clear()
                    await self.event_came.wait()
        except TimeoutError:
            return {"error": {"code": -32000, "message": "Network error: navigation exceeded its deadline"}}
        documents = [each for each in self.seen("Network.requestWillBeSent") if each.get("type") == "Document"]
        for event in self.held if documents else ():
            if (
                event["method"] == "Network.loadingFailed"
                and event["params"]["requestId"] == documents[-1]["requestId"]
            ):
                return failed(event["params"]["errorText"], documents[-1]["request"]["url"])
        return None

    async def navigate(self, method, params):
        """Only here does the page get the preload scripts. Each document starts with no localStorage."""
        for script in self.preloads_on_page:
            await self.ask("Page.removeScriptToEvaluateOnNewDocument", **script)
        scripts = [{"source": "try { if (window === top) localStorage.clear() } catch {}"}, *self.preloads.values()]
        added = [await self.ask("Page.addScriptToEvaluateOnNewDocument", **script) for script in scripts]
        self.preloads_on_page = [each["result"] for each in added]
        self.held = []
        asking = asyncio.create_task(self.ask(method, **params))
        return await self.finish_load() or await asking

    async def click(self, method, params):
        """However the page moves, one event tells of it, with no loader."""
        self.held = []
        outcome = await self.ask(method, **params)
        await self.ask("Runtime.evaluate", expression="new Promise((done) => setTimeout(done))", awaitPromise=True)
        if self.seen(*BEGINNINGS, *ENDINGS):
            outcome = await self.finish_load() or outcome
            url = (await self.ask("Runtime.evaluate", expression="location.href"))["result"]["result"]["value"]
            self.held = []
            if "result" in outcome:
                moved = {"frame": {"id": self.main, "url": url, "mimeType": "text/html"}, "type": "Navigation"}
                await self.client.send(
                    json.dumps({"method": "Page.frameNavigated", "params": moved, "sessionId": self.session})
                )
        return outcome

    async def carry_out(self, command):
        method, params = command["method"], command["params"]
        self.session = command.get("sessionId", self.session)
        if method in ("Page.navigate", "Page.reload"):
            self.main = (await self.ask("Page.getFrameTree"))["result"]["frameTree"]["frame"]["id"]
            return await self.navigate(method, params)
        if method == "Input.dispatchMouseEvent" and params["type"] == "mouseReleased":
            return await self.click(method, params)
        if method == "Page.addScriptToEvaluateOnNewDocument":
            self.preloads[identifier := str(next(self.ids))] = params
            return {"result": {"identifier": identifier}}
        if method == "Page.removeScriptToEvaluateOnNewDocument":
            self.preloads.pop(params["identifier"], None)
            return {"result": {}}
        if method == "Page.createIsolatedWorld":  # Every context is the top document's.
            params["frameId"] = self.main
        elif method == "Storage.setCookies":
            for cookie in params["cookies"]:
                if cookie.get("domain", "").endswith(".test"):  # Lightpanda takes no domain cookie for an address.
                    cookie["domain"] = "." + cookie["domain"].lstrip(".")
        elif method == "Input.insertText" or method.startswith("Fetch."):
            command["method"] = "Missing.method"
        await self.engine.send(json.dumps(command))
        return None

    async def read_client(self):
        async for text in self.client:
            if '"Browser.close"' in text:
                break
            if outcome := await self.carry_out(command := json.loads(text)):
                await self.client.send(json.dumps({"id": command["id"], "sessionId": self.session, **outcome}))
                while self.held:
                    await self.client.send(json.dumps(self.held.pop(0)))
                self.held = None


async def relay(client):
    async with connect(f"ws://127.0.0.1:{inner_port}/", max_size=None, ping_interval=None, proxy=None) as engine:
        connection = Connection(client, engine)
        answering = asyncio.create_task(connection.read_engine())
        await connection.read_client()
        answering.cancel()


def authorize(client, request):
    if TOKEN and request.headers.get("Authorization") != f"Bearer {TOKEN}":
        return client.respond(401, "authentication required")
    return None


async def main():
    options = {"max_size": None, "ping_interval": None, "process_request": authorize}
    async with serve(relay, given.host, int(given.port), **options) as server:
        await server.serve_forever()


flags = ["--port", str(inner_port), "--http-proxy", given.proxy, "--load-resources", "iframe", "--http-timeout", "0"]
lightpanda = subprocess.Popen(
    ["./lightpanda", "serve", *flags],
    env={**os.environ, "LIGHTPANDA_DISABLE_TELEMETRY": "true"},
    stderr=subprocess.PIPE,
)
next(line for line in lightpanda.stderr if b"server running" in line)
subprocess.Popen(["cat"], stdin=lightpanda.stderr, stdout=subprocess.DEVNULL)
asyncio.run(main())
