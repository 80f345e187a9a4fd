"""The program that `lightpanda_as_obscura` writes: Obscura's command line, port and known gaps, around Lightpanda."""

import argparse
import asyncio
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


async def answer(client, engine):
    url = None
    async for text in engine:
        message = json.loads(text)
        if message.get("method") == "Network.requestWillBeSent":
            url = message["params"]["request"]["url"]
        if failure := message.get("result", {}).get("errorText"):
            del message["result"]
            message["error"] = {
                "code": -32601,
                "message": f"Network error: {failure}: error sending request for url ({url})",
            }
        await client.send(json.dumps(message))


async def relay(client):
    async with connect(f"ws://127.0.0.1:{inner_port}/", max_size=None, proxy=None) as engine:
        answering = asyncio.create_task(answer(client, engine))
        async for text in client:
            if '"Browser.close"' in text:
                break
            await engine.send(text.replace('"Input.insertText"', '"Input.missing"').replace('"Fetch.', '"Missing.'))
        answering.cancel()


async def main():
    async with serve(relay, given.host, int(given.port), max_size=None) as server:
        await server.serve_forever()


flags = ["--port", str(inner_port), "--http-proxy", given.proxy, "--load-resources", "iframe"]
lightpanda = subprocess.Popen(
    ["./lightpanda", "serve", *flags],
    env={**os.environ, "LIGHTPANDA_DISABLE_TELEMETRY": "true"},
    stderr=subprocess.PIPE,
)
next(line for line in lightpanda.stderr if b"server running" in line)
subprocess.Popen(["cat"], stdin=lightpanda.stderr, stdout=subprocess.DEVNULL)
asyncio.run(main())
