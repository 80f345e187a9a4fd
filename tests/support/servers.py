"""Our own servers as processes, and the MCP SDK's real client behind a blocking face."""

import contextlib
import http.client
import json
from urllib.parse import urlsplit

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

from tests.support.shell import CLOAKCTL

TOKEN = "a-token-only-for-tests"


@contextlib.contextmanager
def listening(shell, *argv, env=None):
    """Run `serve` or `mcp --transport http` on a free port. It must leave cleanly on SIGTERM."""
    with shell.start("--json", *argv, "--port", 0, env={"CLOAKCTL_TOKEN": TOKEN, **(env or {})}) as process:
        try:
            announced = json.loads(process.stdout.readline())
            assert "url" in announced, announced
            yield Http(announced["url"], process)
        finally:
            process.terminate()
            _, noise = process.communicate(timeout=60)
        assert "Traceback" not in noise and "Warning" not in noise, noise


class Http:
    def __init__(self, url, process):
        self.url = url
        self.process = process

    def send(self, method, path, body=None, token=TOKEN, headers=None):
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=90)) as connection:
            connection.request(
                method, path, body, (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
            )
            response = connection.getresponse()
            data = response.read()
            return response.status, json.loads(data) if "json" in response.getheader("Content-Type") else data

    def post(self, verb, args):
        return self.send("POST", "/v1/verbs/" + verb.replace(" ", "/"), json.dumps(args))


class Agent:
    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, /, **args):
        return self.portal.start_task_soon(self.client.call_tool, f"cloakctl_{tool}", args)

    def call(self, tool, /, **args):
        return self.start(tool, **args).result()

    def ok(self, tool, /, **args):
        reply = self.call(tool, **args)
        assert not reply.is_error, reply.content[0].text
        return json.loads(reply.content[0].text)

    def fails(self, code, tool, /, **args):
        reply = self.call(tool, **args)
        text = reply.content[0].text
        assert reply.is_error and text.startswith("error: ") and "\nhelp: " in text, text
        assert f"\ncode: {code}\n" in text, text
        return text


@contextlib.contextmanager
def connected(target, mode="auto"):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(target, mode=mode)) as client:
        yield Agent(portal, client)


def over_stdio(shell, *flags, env=None, mode="auto"):
    command = StdioServerParameters(
        command=f"{CLOAKCTL}-mcp", args=list(map(str, flags)), env=shell.environment(env), cwd=shell.cwd
    )
    return connected(command, mode)


def over_http(url, mode="auto"):
    @contextlib.asynccontextmanager
    async def transport():
        async with (
            create_mcp_http_client({"Authorization": f"Bearer {TOKEN}"}) as link,
            streamable_http_client(url, http_client=link) as streams,
        ):
            yield streams

    return connected(transport(), mode)
