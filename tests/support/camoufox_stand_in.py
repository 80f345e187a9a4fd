"""Gives Firefox the worlds of Camoufox. It filters Firefox's standard error, to announce a relay as its endpoint.

Playwright's scripts go to a sandbox with Xray wrappers. One that starts with `mw:` runs in the page, unawaited.
"""

import asyncio
import contextlib
import json
import sys

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

LISTENING = "WebDriver BiDi listening on "


def isolate(command):
    params = command["params"]
    if command["method"] == "script.addPreloadScript":
        params.setdefault("sandbox", "camoufox")
    if "context" not in params.get("target", ()):
        return command
    for argument in params.get("arguments", ()):
        if argument.get("type") == "string" and argument["value"].startswith("mw:"):
            function = f"() => {{ ({argument['value'][3:]}); return {{v: 'undefined'}} }}"
            in_page = {"functionDeclaration": function, "target": params["target"], "awaitPromise": False}
            return {**command, "params": {**in_page, "userActivation": True}}
    params["target"].setdefault("sandbox", "camoufox")
    return command


async def main():
    async def relay(client):
        async def answer():
            with contextlib.suppress(ConnectionClosed):
                async for text in firefox:
                    await client.send(text)
            await client.close()

        async with connect(f"{endpoint}/session", max_size=None, ping_interval=None, proxy=None) as firefox:
            answering = asyncio.create_task(answer())
            with contextlib.suppress(ConnectionClosed):
                async for text in client:
                    # Playwright puts this helper on the global object, which in a sandbox is not `window`.
                    command = json.loads(text.replace("window.__pw_bidiInsertText(", "globalThis.__pw_bidiInsertText("))
                    await firefox.send(json.dumps(isolate(command)))
            answering.cancel()

    async with serve(relay, "127.0.0.1", 0, max_size=None, ping_interval=None, compression=None) as server:
        while line := await asyncio.to_thread(sys.stdin.readline):
            if LISTENING in line:
                endpoint = line.partition(LISTENING)[2].strip()
                line = f"{LISTENING}ws://127.0.0.1:{server.sockets[0].getsockname()[1]}\n"
            print(line, end="", flush=True)


asyncio.run(main())
