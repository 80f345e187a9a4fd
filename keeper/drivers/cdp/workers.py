"""Service workers and shared workers, which belong to no page. Each is paused as it starts, until it is set up."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, origin_of
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.link import CdpSession, Message

_KINDS = ("service_worker", "shared_worker")
_IDLE_SECONDS = 30  # After which Chromium itself stops a service worker.
_REMEMBERED = 1000


@dataclass
class _Worker:
    origin: str
    session: CdpSession | None
    needed_at: float = field(default_factory=time.monotonic)


class SharedWorkers:
    def __init__(
        self, browser: CdpBrowser, follow: Callable[[CdpSession], None], before_run: Callable[[str], Awaitable[None]]
    ) -> None:
        self._browser = browser
        self._follow = follow
        self._before_run = before_run
        self._workers: dict[str, _Worker] = {}
        browser.root.on("Target.attachedToTarget", self._attached)
        browser.root.on("Target.detachedFromTarget", self._detached)

    async def start(self) -> None:
        kinds = [{"type": kind} for kind in ("page", *_KINDS)]
        await self._browser.root.send(
            "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=kinds
        )

    @property
    def origins(self) -> set[str]:
        return {worker.origin for worker in self._workers.values()}

    def _attached(self, event: Message) -> None:
        info = event["targetInfo"]
        if info["type"] not in _KINDS:
            return
        session = self._browser.link.session(event["sessionId"])
        origin = origin_of(info["url"].removeprefix("blob:")) or ""
        self._workers[info["targetId"]] = _Worker(origin, session)
        if len(self._workers) > _REMEMBERED:
            self._release(self._workers.pop(next(iter(self._workers))))
        self._follow(session)
        # One that stops and starts again keeps its session, and is paused again.
        session.on("Inspector.targetReloadedAfterCrash", lambda _: background(self._resume(session, origin)))
        background(self._resume(session, origin))

    async def _resume(self, session: CdpSession, origin: str) -> None:
        try:
            await self._before_run(origin)
        finally:
            session.post("Runtime.runIfWaitingForDebugger")

    def _detached(self, event: Message) -> None:
        worker = self._workers.get(event.get("targetId", ""))
        if worker and worker.session and worker.session.id == event["sessionId"]:
            worker.session.end(DocumentGone())
            del self._workers[event["targetId"]]

    def release_unused(self, shown: Callable[[], set[str]]) -> None:
        """A service worker never stops while we are attached to it."""
        if attached := [worker for worker in self._workers.values() if worker.session]:
            now, origins = time.monotonic(), shown()
            for worker in attached:
                if worker.origin in origins:
                    worker.needed_at = now
                elif now - worker.needed_at > _IDLE_SECONDS:
                    self._release(worker)

    def _release(self, worker: _Worker) -> None:
        if worker.session:
            self._browser.link.detach(worker.session, DocumentGone())
            worker.session = None

    def rejoin(self, origin: str) -> None:
        """One that was released and has not stopped since would not be announced again."""
        for target_id in [key for key, each in self._workers.items() if each.origin == origin and not each.session]:
            del self._workers[target_id]
            self._browser.root.post("Target.attachToTarget", targetId=target_id, flatten=True)
