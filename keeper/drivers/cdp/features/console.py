"""The console, read after the fact: a late `Runtime.enable` replays it, so a page cannot tell until someone asks."""

import asyncio
import contextlib
import re
from typing import NamedTuple

import orjson

from cloakctl.contract.browser.instruments import Console, ConsoleEntry
from keeper.drivers.base import DocumentGone
from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.features import CONSOLE_LEVELS
from keeper.injected.scripts import script

_PLACEHOLDER = re.compile(r"%[sdifoOc]")
_SHOWN_ARGUMENTS = 20
_OBJECT_CHARS = 100_000


class _Logged(NamedTuple):
    ts: float
    level: str
    arguments: list[Message]
    source: Message
    session: CdpSession


class CdpConsole(Console):
    def __init__(self, page: CdpPage) -> None:
        self._page = page
        self._cleared_at = self._errors_cleared_at = 0.0

    async def entries(self, *, errors_only: bool, clear: bool, limit: int) -> tuple[list[ConsoleEntry], int]:
        logged: list[_Logged] = []
        with contextlib.ExitStack() as attached:
            for target_id in self._page.target_ids():
                with contextlib.suppress(CdpError):  # The frame has gone.
                    # A session of its own, since disabling Runtime in ours would void every ref.
                    session = await self._page.link.attach(target_id)
                    attached.callback(self._page.link.detach, session, DocumentGone())
                    await _replay(session, logged)
            wanted = sorted((item for item in logged if self._is_wanted(item, errors_only)), key=lambda item: item.ts)
            entries = await asyncio.gather(*map(_entry, wanted[-limit:]))
        if clear and wanted:
            self._errors_cleared_at = wanted[-1].ts
            self._cleared_at = self._cleared_at if errors_only else wanted[-1].ts
        return entries, len(wanted)

    def _is_wanted(self, item: _Logged, errors_only: bool) -> bool:
        if item.level == "error":
            return item.ts > self._errors_cleared_at
        return not errors_only and item.ts > self._cleared_at


async def _replay(session: CdpSession, logged: list[_Logged]) -> None:
    def called(event: Message) -> None:
        where: Message = next(iter(event.get("stackTrace", {}).get("callFrames", ())), {})
        logged.append(
            _Logged(event["timestamp"], CONSOLE_LEVELS.get(event["type"], "log"), event["args"], where, session)
        )

    def thrown(event: Message) -> None:
        details = event["exceptionDetails"]
        arguments = [{"type": "string", "value": details["text"]}, *filter(None, [details.get("exception")])]
        logged.append(_Logged(event["timestamp"], "error", arguments, details, session))

    def noted(event: Message) -> None:
        entry = event["entry"]
        text = [{"type": "string", "value": entry["text"]}]
        if not entry.get("url", "").endswith("/favicon.ico"):
            logged.append(
                _Logged(entry["timestamp"], CONSOLE_LEVELS.get(entry["level"], "debug"), text, entry, session)
            )

    session.on("Runtime.consoleAPICalled", called)
    session.on("Runtime.exceptionThrown", thrown)
    session.on("Log.entryAdded", noted)
    await asyncio.gather(session.send("Runtime.enable"), session.send("Log.enable"))


async def _entry(item: _Logged) -> ConsoleEntry:
    words = [await _shown(item.session, argument) for argument in item.arguments[:_SHOWN_ARGUMENTS]]

    def fill(placeholder: re.Match[str]) -> str:
        if len(words) < 2:
            return placeholder[0]
        word = words.pop(1)
        return "" if placeholder[0] == "%c" else word

    if words and item.arguments[0]["type"] == "string":
        words[0] = _PLACEHOLDER.sub(fill, words[0])
    entry: ConsoleEntry = {"level": item.level, "text": " ".join(words), "ts": round(item.ts / 1000, 3)}
    if url := item.source.get("url"):
        entry["source"] = url + (f":{item.source['lineNumber'] + 1}" if "lineNumber" in item.source else "")
    return entry


async def _shown(session: CdpSession, argument: Message) -> str:
    if argument["type"] == "string":
        return str(argument["value"])
    if argument["type"] == "object" and "objectId" in argument and argument.get("subtype") in (None, "array"):
        with contextlib.suppress(CdpError, KeyError):
            as_json = f"function () {{ return ({script('as-json.js')})(this, {_OBJECT_CHARS}) }}"
            call = {"objectId": argument["objectId"], "functionDeclaration": as_json, "silent": True}
            return str((await session.send("Runtime.callFunctionOn", **call))["result"]["value"])
    plain = orjson.dumps(argument["value"]).decode() if "value" in argument else argument["type"]
    return str(argument.get("description", plain))
