"""A frame over CDP, and the injected script inside its document."""

import asyncio
import contextlib
import re
import weakref
from collections.abc import AsyncIterator, Sequence
from typing import Any, Self, cast

import orjson

from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, Frame, Page, ScriptCall, World, next_seq, script_failed, through_eval
from keeper.drivers.cdp.dom_info import DomInfo
from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from keeper.injected.scripts import injected_script, literal

_KEY = re.compile(r"(https?://[^/^]+)/?(\^0https?://[^/^]+)?")
_CALL = "function (method, args) { return this.call(method, args) }"
WORLD_NAME = "cloakctl"
# Sending the script takes longer than all else that we do for a small page, so a session is sent it only once.
_FACTORY = "createInjectedScript"
_START = "((script) => (script?.trackActivity(), script))"
_BATCH = 2000
_IDLE_SECONDS = 0.5
_IDLE_LOOKS, _IDLE_LISTINGS = 60, 4  # After one call. A page that never rests must not keep the browser busy.
_NO_CONTEXT = "Cannot find context"  # Its document went between the command that named it and this one.
_AWAITED = {"awaitPromise": True, "returnByValue": True, "userGesture": True}
_NATIVE_EVAL = "function eval() { [native code] }"  # As V8 describes it, whatever the page did to `toString`.
_ARGUMENT_KEYS = ("objectId", "value", "unserializableValue")
_with_factory: weakref.WeakSet[CdpSession] = weakref.WeakSet()


def storage_key(serialized: str) -> str | None:
    """The journal's form of one of Chromium's keys. None for storage that ends with its frame."""
    found = _KEY.fullmatch(serialized)
    return found and found[1] + (found[2] or "")


class CdpFrame(Frame):
    def __init__(self, page: Page, frame_id: str, parent: Frame | None, session: CdpSession) -> None:
        super().__init__(page, frame_id, parent)
        self.session = session
        self._making_world = asyncio.Lock()

    async def send(self, method: str, /, **params: Any) -> Message:
        """For commands about this frame's document. A refusal is `DocumentGone` only if that has really gone."""
        self.page.require_usable()
        session, committed_at, world = self.session, self.committed_at, self.current_world

        def moved() -> bool:
            stayed = self.page.frames.get(self.id) is self and self.session is session
            return not stayed or self.committed_at != committed_at or bool(self.loading_since)

        try:
            return await session.send(method, **params)
        except CdpError as refusal:
            # The error may come ahead of the navigation's events. The answer to one more command comes after them.
            if _NO_CONTEXT in refusal.reason or moved() or not await _answers(session, world) or moved():
                raise DocumentGone from refusal
            raise

    async def world(self) -> "CdpWorld":
        async with self._making_world:
            if not isinstance(self.current_world, CdpWorld) or self.current_world.gone:
                self.current_world = await cast(type[CdpWorld], self.page.world_class or CdpWorld).create(self)
            return self.current_world

    async def evaluate_expression(self, source: str, isolated: bool) -> Any:
        return script_result(await self._evaluate(source, isolated)).get("value")

    async def evaluate_function(self, function: str, runner: str, isolated: bool) -> str:
        """As source, it needs neither the page's `Function` nor `unsafe-eval` in its content security policy."""
        if self.page.world_class:
            return await super().evaluate_function(function, runner, isolated)
        answer = await self._evaluate(f"({runner})(() => {function})", isolated)
        return _thrown("S", answer) or str(answer["result"]["value"])

    async def evaluate_script(self, source: str, arg: Any, runner: str, isolated: bool) -> str:
        if self.page.world_class:
            return await super().evaluate_script(source, arg, runner, isolated)
        group = f"script-{next_seq()}"
        where = {"contextId": await self._context_id(isolated), "objectGroup": group}
        try:
            found = await self.send("Runtime.evaluate", expression="eval", silent=True, **where)
            if found["result"].get("description") == _NATIVE_EVAL:
                call = through_eval(source, arg, runner)
                answer = await self.send("Runtime.evaluate", expression=call, **where, **_AWAITED)
                return str(script_result(answer)["value"])
            # The block keeps `let` and `const` out of the page's scope, as eval does.
            block = f"{{{'' if arg is None else f'const arg = {literal(arg)};'}{source}\n}}"
            ran = await self.send("Runtime.evaluate", expression=block, userGesture=True, **where)
            if thrown := _thrown("E", ran):
                return thrown
            value = {key: item for key, item in ran["result"].items() if key in _ARGUMENT_KEYS}
            answer = await self.send(
                "Runtime.callFunctionOn",
                objectId=(await self.send("Runtime.evaluate", expression="this", **where))["result"]["objectId"],
                functionDeclaration=f"(value) => ({runner})(() => () => value)",
                arguments=[value],
                **_AWAITED,
            )
            return str(script_result(answer)["value"])
        finally:
            self.session.post("Runtime.releaseObjectGroup", objectGroup=group)

    async def _evaluate(self, source: str, isolated: bool) -> Message:
        if self.parent is None and not isolated:
            return await self.send("Runtime.evaluate", expression=source, **_AWAITED)
        async with self._object_in_world(isolated) as anchor:
            function = f"() => {source}"
            return await self.send("Runtime.callFunctionOn", objectId=anchor, functionDeclaration=function, **_AWAITED)

    async def _context_id(self, isolated: bool) -> int | None:
        if self.parent is None and not isolated:
            return None
        async with self._object_in_world(isolated) as anchor:
            return int(anchor.split(".")[1])  # V8 spells an object's id as isolate.context.number.

    @contextlib.asynccontextmanager
    async def _object_in_world(self, isolated: bool) -> AsyncIterator[str]:
        """Without Runtime enabled, a child frame's own world is reached through one of its nodes."""
        world = await self.world()
        if isolated:
            yield world.injected_id
            return
        anchor = (await self.send("DOM.resolveNode", backendNodeId=await world.document_node()))["object"]["objectId"]
        try:
            yield anchor
        finally:
            self.session.post("Runtime.releaseObject", objectId=anchor)


def _thrown(kind: str, answer: Message) -> str | None:
    """In the form that evaluate.js gives an error."""
    if not (details := answer.get("exceptionDetails")):
        return None
    error = details.get("exception", {})
    with_stack = str(error.get("description") or error.get("value", details["text"]))
    return kind + literal(with_stack.partition("\n    at ")[0])


class CdpWorld(World):
    """Calls go to an object id. After a process swap, a context id could name another document's world."""

    frame: CdpFrame

    def __init__(self, frame: CdpFrame, context: int | None, injected: str) -> None:
        super().__init__(frame)
        self._context = context
        self._injected = injected
        self._document_node: int | None = None
        self._dom_info = DomInfo(self, self._injected)
        self._syncing = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._storage_key: list[str | None] = []
        self._known_frames: set[str] = set()
        self._prefetched: list[tuple[ScriptCall, Any]] = []

    @classmethod
    async def create(cls, frame: CdpFrame) -> Self:
        made = await frame.send("Page.createIsolatedWorld", frameId=frame.id, worldName=WORLD_NAME)
        committed_at, context, session = frame.committed_at, made["executionContextId"], frame.session
        injected: Message = {"result": {}}
        if session in _with_factory:  # A document may be older than the factory.
            kept = f"{_START}(Object.hasOwn(globalThis, '{_FACTORY}') ? {_FACTORY}() : null)"
            injected = await frame.send("Runtime.evaluate", expression=kept, contextId=context)
        if "objectId" not in script_result(injected):
            whole = f"{_START}({injected_script()})"
            injected = await frame.send("Runtime.evaluate", expression=whole, contextId=context)
        if session not in _with_factory and not frame.parent and not frame.page.is_internal:
            _with_factory.add(session)
            source = f"globalThis.{_FACTORY} = () => {{ return ({injected_script()}) }}"
            session.post("Page.addScriptToEvaluateOnNewDocument", source=source, worldName=WORLD_NAME)
        if committed_at != frame.committed_at:
            raise DocumentGone
        return cls(frame, context, script_result(injected)["objectId"])

    @property
    def injected_id(self) -> str:
        return self._injected

    async def send(self, method: str, /, **params: Any) -> Message:
        if self.gone:
            self.frame.page.require_usable()
            raise DocumentGone
        return await self.frame.send(method, **params)

    async def _call_function(
        self, function: str, arguments: list[Message], by_value: bool = True, **more: Any
    ) -> Message:
        try:
            answer = await self.send(
                "Runtime.callFunctionOn",
                objectId=self._injected,
                functionDeclaration=function,
                arguments=arguments,
                awaitPromise=True,
                returnByValue=by_value,
                **more,
            )
        except DocumentGone:
            self.gone = True
            raise
        return script_result(answer)

    async def call(self, method: str, *args: Any) -> Any:
        if self._prefetched and (answers := self._take_prefetched(((method, *args),))):
            return answers[0]
        if self._dom_info.is_slow and not self._syncing.locked():
            self._restart_idle_timer()
        # JSON text crosses the protocol several times faster than a structure does.
        arguments = [{"value": method}, {"value": orjson.dumps(args).decode()}]
        return orjson.loads((await self._call_function(_CALL, arguments))["value"])

    async def call_each(self, *calls: ScriptCall, prefetch: Sequence[ScriptCall] = ()) -> list[Any]:
        if len(calls) + len(prefetch) == 1 or self.frame.page.world_class:  # A light engine's looks at each call.
            return await super().call_each(*calls)
        if answers := self._take_prefetched(calls):
            return answers
        answers = await self.call("each", *calls, *prefetch)
        if ahead := answers[len(calls) :]:
            self._prefetched = list(zip(prefetch, ahead, strict=False))
            asyncio.get_running_loop().call_soon(self._prefetched.clear)  # They hold until the caller next waits.
        return list(answers[: len(calls)])

    def _take_prefetched(self, calls: Sequence[ScriptCall]) -> list[Any]:
        ready = self._prefetched[: len(calls)]
        if [call for call, _ in ready] != list(calls):
            self._prefetched.clear()
            return []
        del self._prefetched[: len(calls)]
        return [answer for _, answer in ready]

    @contextlib.asynccontextmanager
    async def handle(self, element: int) -> AsyncIterator[str]:
        found = await self._call_function(
            "function (id) { return this.node(id) }", [{"value": element}], by_value=False
        )
        if "objectId" not in found:
            raise DocumentGone
        try:
            yield found["objectId"]
        finally:
            self.frame.session.post("Runtime.releaseObject", objectId=found["objectId"])

    async def node_from(self, function: str) -> str | None:
        """The handle lasts until the end of `sync_dom_info`."""
        found = await self._call_function(function, [], by_value=False, objectGroup=self._injected)
        return found.get("objectId")

    async def document_node(self) -> int:
        if self._document_node is None:
            document = (await self._call_function("() => document", [], by_value=False))["objectId"]
            self._document_node = (await self.send("DOM.describeNode", objectId=document))["node"]["backendNodeId"]
        return self._document_node

    async def pages_document(self) -> str:
        """The document's handle in the page's own world. No page can replace `document`."""
        if self.frame.parent is None:
            return str((await self.send("Runtime.evaluate", expression="document"))["result"]["objectId"])
        return str((await self.send("DOM.resolveNode", backendNodeId=await self.document_node()))["object"]["objectId"])

    async def storage_key(self) -> str | None:
        if self.frame.parent is None:
            return self.frame.origin
        if not self._storage_key:
            try:
                found = await self.send("Storage.getStorageKeyForFrame", frameId=self.frame.id)
            except (DocumentGone, CdpError):  # An opaque origin has none.
                found = {"storageKey": ""}
            self._storage_key.append(storage_key(found["storageKey"]))
        return self._storage_key[0]

    async def sync_dom_info(self, listeners: bool, first: int = 0, max_age: float = 0) -> None:
        async with self._object_group():
            await asyncio.gather(self._sync_frames(), self._dom_info.sync(listeners, first, max_age))

    @contextlib.asynccontextmanager
    async def _object_group(self) -> AsyncIterator[None]:
        async with self._syncing:
            yield
            self.frame.session.post("Runtime.releaseObjectGroup", objectGroup=self._injected)

    def _restart_idle_timer(self, looks: int = 0, listings: int = 0) -> None:
        """Listeners that are slow to list are listed while the caller thinks, and again if the app redraws."""

        async def sync() -> None:
            async with self._object_group():
                made = listings + await self._dom_info.sync_when_idle(only_if_changed=looks > 0)
            if self._idle_timer is timer and looks < _IDLE_LOOKS and made < _IDLE_LISTINGS:
                self._restart_idle_timer(looks + 1, made)

        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, lambda: background(sync()))

    async def _sync_frames(self) -> None:
        children = {child.id for child in self.frame.page.frames.values() if child.parent is self.frame}
        owners = {}
        for frame_id in children - self._known_frames:
            with contextlib.suppress(DocumentGone, CdpError):  # The child has gone.
                owners[(await self.send("DOM.getFrameOwner", frameId=frame_id))["backendNodeId"]] = frame_id
        await self.pass_nodes("frame", owners)
        self._known_frames = children

    async def pass_nodes(self, kind: str, facts: dict[int, Any]) -> None:
        nodes = list(facts)
        for start in range(0, len(nodes), _BATCH):
            batch = nodes[start : start + _BATCH]
            where = {"executionContextId": self._context, "objectGroup": self._injected}
            asked = [self.frame.session.send("DOM.resolveNode", backendNodeId=node, **where) for node in batch]
            answers = await asyncio.gather(*asked, return_exceptions=True)
            # A node that has gone, or that belongs to another frame, does not resolve.
            found = {
                node: answer["object"]["objectId"]
                for node, answer in zip(batch, answers, strict=True)
                if isinstance(answer, dict) and "objectId" in answer["object"]
            }
            arguments: list[Message] = [{"value": kind}, {"value": [facts[node] for node in found]}]
            handles = [{"objectId": object_id} for object_id in found.values()]
            # Commands are run in order, so the next call need not wait for this one's answer.
            self.frame.session.post(
                "Runtime.callFunctionOn",
                objectId=self._injected,
                functionDeclaration="function (...all) { this.registerNodes(...all) }",
                arguments=arguments + handles,
            )


async def _answers(session: CdpSession, world: World | None) -> bool:
    try:
        if isinstance(world, CdpWorld) and not world.gone:
            await session.send("Runtime.callFunctionOn", objectId=world.injected_id, functionDeclaration="() => 0")
        else:
            await session.send("Page.getFrameTree")
    except CdpError:
        return False
    return True


def script_result(answer: Message) -> Message:
    if details := answer.get("exceptionDetails"):
        reason = details.get("exception", {}).get("description") or details["text"]
        raise script_failed(reason)
    result: Message = answer["result"]
    return result
