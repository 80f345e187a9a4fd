"""Bytes and calls that three scripted tasks cost an agent over MCP, beside @playwright/mcp on the same Chromium.

Each side starts with no knowledge of the page, takes its refs from what it is shown, and uses its own cheapest tools.
A task ends when the agent has been shown the outcome. Bytes are the text that the tools return. Neither side is charged
for files that it writes and the agent never reads, nor for its tool list, which is reported apart.
"""

import asyncio
import json
import os
import re
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from mcp import Client, StdioServerParameters

import cloakctl
from benchmarks.harness import CLOAKCTL, NODE_MODULES, report, workplace
from tests.support.site import Request, Site

SECTIONS = ("Home", "Products", "Pricing", "Customers", "Docs", "Blog", "Support", "Account")
FIELDS = {f"{part} {name}": f"{part[0]}{index}" for part in ("Billing", "Shipping") for index, name in enumerate(
    ("first name", "last name", "company", "street", "unit", "city", "region", "postcode", "phone", "email")
)}  # fmt: skip
ROWS, WANTED = 2000, 1742


def framed(title: str, main: str) -> str:
    links = "".join(f"<li><a href='/{name.lower()}'>{name}</a></li>" for name in SECTIONS)
    return (
        f"<!doctype html><title>{title}</title><link rel=icon href=data:,><header><nav><ul>{links}</ul></nav></header>"
        f"<main><h1>{title}</h1>{main}</main><footer><a href=/terms>Terms</a> <a href=/privacy>Privacy</a></footer>"
    )


def form(action: str, labels: list[str], button: str) -> str:
    fields = "".join(
        f"<div><label for=f{index}>{label}</label> <input id=f{index} name='{label}'"
        f" type={'password' if label == 'Password' else 'text'}></div>"
        for index, label in enumerate(labels)
    )
    return f"<form method=post action={action}>{fields}<button>{button}</button></form>"


def add_pages(site: Site) -> None:
    def answer(expected: dict[str, str], words: str) -> Callable[[Request], str]:
        return lambda request: framed(
            "Account", f"<p>{words if dict(parse_qsl(request.body.decode())) == expected else 'Refused'}</p>"
        )

    site.route("/sign-in", framed("Sign in", form("/session", ["Email", "Password"], "Continue")))
    site.route("/session", answer(LOGIN, "Welcome back"))
    site.route("/checkout", framed("Checkout", form("/order", list(FIELDS), "Continue")))
    site.route("/order", answer(FIELDS, "Order placed"))
    rows = "".join(
        f"<tr><td>INV-{n:05}<td>Customer {n % 97}<td>${n * 7}.00<td><a href=/invoice/{n}>View</a>" for n in range(ROWS)
    )
    site.route("/invoices", framed("Invoices", f"<table><tr><th>Number<th>Customer<th>Total<th>Link{rows}</table>"))


LOGIN = {"Email": "ada@example.com", "Password": "correct horse"}


class Agent:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.calls = self.bytes = 0

    async def call(self, tool: str, **args: Any) -> str:
        reply = await self.client.call_tool(tool, args)
        text = "".join(block.text for block in reply.content if block.type == "text")
        assert not reply.is_error, text
        self.calls += 1
        self.bytes += len(text.encode())
        return text


def ref(seen: str, role: str, name: str) -> str:
    found = re.search(rf"""{role} \\?["']{name}\\?["'][^\n]*?\[ref=(\w+)\]""", seen)
    assert found, seen
    return found[1]


class Ours(Agent):
    async def call(self, tool: str, **args: Any) -> str:
        return await super().call(f"cloakctl_{tool}", profile="bench", **args)

    async def submit(self, url: str, values: dict[str, str], outcome: str) -> None:
        await self.call("navigate", url=url)
        seen = await self.call("snapshot", interactive=True)
        await self.call("act", kind="fill", field=[f"{ref(seen, 'textbox', k)}={v}" for k, v in values.items()])
        if outcome not in await self.call("act", kind="click", ref=ref(seen, "button", "Continue")):
            assert json.loads(await self.call("wait", text=outcome))["matched"]

    async def look_up(self, url: str, text: str) -> str:
        await self.call("navigate", url=url)
        return await self.call("grep", pattern=text)


class Playwright(Agent):
    async def submit(self, url: str, values: dict[str, str], outcome: str) -> None:
        await self.call("browser_navigate", url=url)
        seen = await self.call("browser_snapshot")
        fields = [
            {"name": name, "type": "textbox", "target": ref(seen, "textbox", name), "value": value}
            for name, value in values.items()
        ]
        await self.call("browser_fill_form", fields=fields)
        if outcome not in await self.call("browser_click", target=ref(seen, "button", "Continue")):
            await self.call("browser_wait_for", text=outcome)

    async def look_up(self, url: str, text: str) -> str:
        await self.call("browser_navigate", url=url)
        return await self.call("browser_find", text=text)


async def find_row(agent: Any, site: Site) -> None:
    found = await agent.look_up(f"{site.origin}/invoices", f"INV-{WANTED:05}")
    assert f"${WANTED * 7}.00" in found, found


TASKS: dict[str, Callable[[Any, Site], Awaitable[None]]] = {
    "sign in": lambda agent, site: agent.submit(f"{site.origin}/sign-in", LOGIN, "Welcome back"),
    "long form": lambda agent, site: agent.submit(f"{site.origin}/checkout", FIELDS, "Order placed"),
    "table row": find_row,
}


async def costs(kind: type[Agent], server: StdioServerParameters, site: Site) -> tuple[int, list[Agent]]:
    async with Client(server) as client:
        tools = (await client.list_tools()).model_dump_json(by_alias=True, exclude_none=True)
        agents = [kind(client) for _ in TASKS]
        for agent, task in zip(agents, TASKS.values(), strict=True):
            await task(agent, site)
    return len(tools.encode()), agents


def playwright_server(folder: str) -> StdioServerParameters:
    quiet = ["--disable-background-networking", "--disable-component-update", "--proxy-server=127.0.0.1:9"]
    launch = {"executablePath": str(cloakctl.Client().doctor()["browserBinary"]), "args": quiet}
    config = Path(folder, "config.json")
    config.write_text(json.dumps({"browser": {"browserName": "chromium", "launchOptions": launch}}))
    flags = ["--headless", "--isolated", f"--config={config}", *["--no-sandbox"] * (os.geteuid() == 0)]
    return StdioServerParameters(
        command="node", args=[str(NODE_MODULES / "@playwright/mcp/cli.js"), *flags], cwd=folder
    )


def main() -> None:
    with workplace() as site, tempfile.TemporaryDirectory() as folder:
        add_pages(site)
        cloakctl.open("bench", create=True, allow_localhost=True)
        server = StdioServerParameters(command=f"{CLOAKCTL}-mcp", args=["--allow-localhost"], env=dict(os.environ))
        our_list, ours = asyncio.run(costs(Ours, server, site))
        their_list, theirs = asyncio.run(costs(Playwright, playwright_server(folder), site))
    for name, one, other in zip(TASKS, ours, theirs, strict=True):
        print(
            f"{name:<10} {one.bytes:>6} bytes in {one.calls} calls; @playwright/mcp {other.bytes:>6} in {other.calls}"
        )
    sizes, calls = (
        [sum(getattr(each, what) for each in side) for side in (ours, theirs)] for what in ("bytes", "calls")
    )
    report("MCP bytes returned / @playwright/mcp", sizes[0] / sizes[1], 0.5, "x", f"{sizes[0]} against {sizes[1]}")
    report("MCP calls / @playwright/mcp", calls[0] / calls[1], 1, "x", f"{calls[0]} against {calls[1]}")
    report("core tool list", our_list / 1000, 20, "KB", f"@playwright/mcp {their_list / 1000:.1f} KB")


if __name__ == "__main__":
    main()
