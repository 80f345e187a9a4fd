"""What only CDP can see of a document: its closed shadow roots, and which elements listen for the pointer."""

import asyncio
import contextlib
import itertools
import math
import time
from collections.abc import Awaitable, Iterator
from typing import Any, Protocol

from keeper.drivers.cdp.link import CdpError, Message

_POINTER_EVENTS = frozenset(
    {"click", "dblclick", "contextmenu", "mousedown", "mouseup", "pointerdown", "pointerup", "mouseenter", "mouseover"}
    | {"dragstart", "dragover", "drop", "wheel"}
)
_FRAMEWORK_ROOT_LISTENERS = 25  # React listens for every event at its root, which says nothing about the root.
_MANY_LISTENERS = 1000  # Listing so many takes about as long as a whole action otherwise does.
_CLOSED_ROOT = 'shadowrootmode="closed"'

Listening = dict[int, frozenset[str]]  # By backend node id.


class Document(Protocol):
    def send(self, method: str, /, **params: Any) -> Awaitable[Message]: ...
    def call(self, method: str, *args: Any) -> Awaitable[Any]: ...
    def node_from(self, function: str) -> Awaitable[str | None]: ...
    def pages_document(self) -> Awaitable[str]: ...
    def pass_nodes(self, kind: str, facts: dict[int, Any]) -> Awaitable[None]: ...


class DomInfo:
    def __init__(self, world: Document, object_group: str) -> None:
        self._world = world
        self._group = object_group
        self._pages_document: str | None = None
        self._listening: Listening = {}
        self._listener_count = 0
        self._listed_at = 0.0
        self._changes_when_idle: int | None = None  # The document's count, when it was listed between two calls.

    @property
    def is_slow(self) -> bool:
        return self._listener_count >= _MANY_LISTENERS

    async def sync_when_idle(self, *, only_if_changed: bool) -> bool:
        """Returns whether it listed. The list stands for the next call, however late, unless the document changes."""
        changes = await self._world.call("layoutChanges")
        if only_if_changed and changes == self._changes_when_idle:
            return False
        await self.sync(True, 0, 0)
        self._changes_when_idle = changes
        return True

    async def sync(self, listeners: bool, first: int, max_age: float) -> None:
        world = self._world
        changes, self._changes_when_idle = self._changes_when_idle, None
        may_stand = time.monotonic() - self._listed_at < max_age
        if max_age and not may_stand and changes is not None and self._listed_at > 0:
            may_stand = changes == await world.call("layoutChanges")
        if self.is_slow and may_stand:
            listed_at, self._listed_at = self._listed_at, -math.inf  # If this is cut off, the next sync is whole.
            if (count := await world.call("takeAddedSubtrees")) is not None:
                await asyncio.gather(*map(self._sync_added, range(count)))
                self._listed_at = listed_at
                return
        await asyncio.gather(self._sync_closed_roots(), *([self._sync_listeners(first)] if listeners else ()))

    async def _sync_added(self, index: int) -> None:
        world = self._world
        if not (subtree := await world.node_from(f"function () {{ return this.addedSubtree({index}) }}")):
            return
        with contextlib.suppress(CdpError):  # It has gone again.
            markup, described = await asyncio.gather(
                self._markup(subtree), world.send("DOM.describeNode", objectId=subtree)
            )
            if _CLOSED_ROOT in markup:
                await self._pass_closed_roots(subtree)
            node = described["node"]["backendNodeId"]
            resolved = await world.send("DOM.resolveNode", backendNodeId=node, objectGroup=self._group)
            found = _listening(await self._listeners_in(resolved["object"]["objectId"]))
            await self._pass_listeners(self._listening | found)

    async def _markup(self, node: str) -> str:
        return str((await self._world.send("DOM.getOuterHTML", objectId=node, includeShadowDOM=True))["outerHTML"])

    async def _sync_closed_roots(self) -> None:
        """Listing the whole tree is slow. Its markup is not, and says whether there is a root that we lack."""
        if shown := await self._world.node_from("function () { return this.shownPart() }"):
            count = (await self._markup(shown)).count(_CLOSED_ROOT)
            if count and count != await self._world.call("closedRootCount"):
                await self._pass_closed_roots(shown)

    async def _pass_closed_roots(self, node: str) -> None:
        tree = await self._world.send("DOM.describeNode", objectId=node, depth=-1, pierce=True)
        await self._world.pass_nodes("root", dict.fromkeys(_closed_roots(tree["node"])))

    async def _listeners_in(self, node: str) -> list[Message]:
        """Given our world's handle of the node, Chromium mixes up two worlds' wrappers and later crashes the tab."""
        found = await self._world.send("DOMDebugger.getEventListeners", objectId=node, depth=-1, pierce=True)
        return list(found["listeners"])

    async def _sync_listeners(self, first: int) -> None:
        if self._pages_document is None:
            self._pages_document = await self._world.pages_document()
        self._listed_at = -math.inf
        # What is added from here on is not in this list.
        _, found = await asyncio.gather(self._world.call("takeAddedSubtrees"), self._listeners_in(self._pages_document))
        now = _listening(found)
        if first:  # They are listed in the document's order.
            now = self._listening | dict(itertools.islice(now.items(), first))
        await self._pass_listeners(now)
        self._listener_count, self._listed_at = 0 if first else len(found), time.monotonic()

    async def _pass_listeners(self, now: Listening) -> None:
        before = self._listening
        changed = {node: now.get(node) for node in now.keys() | before.keys() if now.get(node) != before.get(node)}
        await self._world.pass_nodes("listeners", {node: sorted(types or ()) for node, types in changed.items()})
        self._listening = {node: types for node, types in (self._listening | changed).items() if types}


def _listening(listeners: list[Message]) -> Listening:
    by_node: dict[int, set[str]] = {}
    for listener in listeners:
        by_node.setdefault(listener.get("backendNodeId", 0), set()).add(listener["type"])
    return {
        node: _POINTER_EVENTS.intersection(types)
        for node, types in by_node.items()
        if node and len(types) < _FRAMEWORK_ROOT_LISTENERS and not _POINTER_EVENTS.isdisjoint(types)
    }


def _closed_roots(document: Message) -> Iterator[int]:
    waiting = [document]
    while waiting:
        node = waiting.pop()
        if node.get("shadowRootType") == "closed":
            yield node["backendNodeId"]
        waiting += (*node.get("children", ()), *node.get("shadowRoots", ()))
