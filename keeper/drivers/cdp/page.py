"""A tab over CDP: its sessions (one more for each out-of-process frame) and the commands that act on all of it."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, cast

from cloakctl.contract.browser.page import Box
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, Driver, FileChooser, Page, World, end_of_history, next_seq
from keeper.drivers.cdp import cookies
from keeper.drivers.cdp.context import CdpContext
from keeper.drivers.cdp.events import CdpPageEvents
from keeper.drivers.cdp.frame import CdpFrame, CdpWorld
from keeper.drivers.cdp.hover import keeping_hover
from keeper.drivers.cdp.input import CdpInput
from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from registry.errors import CloakError, Unsupported, Usage
from registry.journal import Cookie

_RESPONSIVE_SECONDS = 0.5
_STARTING_SECONDS = 10
# The browser keeps response bodies for whoever enables Network; its default is 200 MB a process.
_BODY_BUFFER = {"maxTotalBufferSize": 20 << 20, "maxResourceBufferSize": 5 << 20, "maxPostDataSize": 1 << 16}


class CdpPage(Page):
    main: CdpFrame
    made_by_keeper = False

    def __init__(self, browser: Driver, context: CdpContext, session: CdpSession, info: Message) -> None:
        super().__init__(browser, info["targetId"], context.features.page)
        self.context = context
        self.link = session.link
        self.session = session
        self.sessions: list[CdpSession] = []
        self.opener = context.pages.get(info.get("openerId", ""))
        self.title = info.get("title", "")
        self.context_id = info.get("browserContextId")
        self.frames[self.target_id] = self.main = CdpFrame(self, self.target_id, None, session)
        self.input = CdpInput(self, session)
        self._session_hooks: list[Callable[[CdpSession], None]] = []
        self._events = CdpPageEvents(self, context, self.context_id)
        for kind in context.features.eager:
            if kind.ability in self.spec.engine.abilities:
                self.feature(kind)
        preparing = [task for hook in context.before_first_script if (task := hook(self))]
        self._set_up(session, resume=not preparing)
        self.initialized = background(self._initialize(preparing))

    async def _initialize(self, preparing: list[asyncio.Task[None]]) -> None:
        if preparing:
            await asyncio.wait(preparing, timeout=_STARTING_SECONDS)
            self.session.post("Runtime.runIfWaitingForDebugger")
        await self.session.send("Page.getFrameTree")
        # Tabs in the background then draw frames and keep focus like the one in front. Not sooner: a renderer
        # crashes if a navigation overtakes this command.
        await self.session.send("Emulation.setFocusEmulationEnabled", enabled=True)

    @property
    def in_profile(self) -> bool:
        return self.context.is_default(self.context_id)

    def for_each_session(self, hook: Callable[[CdpSession], None]) -> Callable[[], None]:
        """Call the hook with each session, and with later ones while they are paused. Returns how to stop."""
        self._session_hooks.append(hook)
        for session in self.sessions:
            hook(session)
        return lambda: self._session_hooks.remove(hook)

    def _set_up(self, session: CdpSession, resume: bool = True) -> None:
        """Runtime is never enabled: pages can tell when it is."""
        self.sessions.append(session)
        session.on("Target.attachedToTarget", self._frame_attached)
        session.on("Target.detachedFromTarget", self._frame_detached)
        session.post("Page.enable")
        self._events.follow(session)
        session.post("Page.setLifecycleEventsEnabled", enabled=True)
        session.post("Network.enable", **_BODY_BUFFER)
        session.post("DOMStorage.enable")
        # Chromium pauses a page's workers even if the filter leaves them out, so they are attached to be resumed.
        frames = [{"type": "iframe"}, {"type": "worker"}, {"type": "worklet"}]
        session.post("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=frames)
        self.context.prepare(session)
        for hook in self._session_hooks:
            hook(session)
        if resume:
            session.post("Runtime.runIfWaitingForDebugger")

    def _frame_attached(self, event: Message) -> None:
        session = self.link.session(event["sessionId"])
        info = event["targetInfo"]
        if info["type"] != "iframe":
            session.post("Runtime.runIfWaitingForDebugger")
            return
        self._events.place(session, info["targetId"], info.get("parentFrameId", self.main.id))
        session.on("Inspector.targetCrashed", lambda _: session.interrupt(DocumentGone()))
        self._set_up(session)

    def _frame_detached(self, event: Message) -> None:
        if session := self.link.sessions.get(event["sessionId"]):
            if session in self.sessions:  # Workers are not.
                self.sessions.remove(session)
            session.end(DocumentGone())

    def send(self, method: str, /, **params: Any) -> asyncio.Future[Message]:
        self.require_usable()
        return self.session.send(method, **params)

    async def round_trip(self) -> None:
        """Return once the page has carried out all that was posted to it."""
        await self.send("Page.getFrameTree")

    def target_ids(self) -> list[str]:
        """Its own, and those of its frames in other processes."""
        frames = cast(list[CdpFrame], list(self.walk_frames()))
        return list({frame.session: frame.id for frame in reversed(frames)}.values())

    def interrupt(self, error: CloakError) -> None:
        for session in self.sessions:
            if self.ended:
                session.end(error)
            else:
                session.interrupt(error)

    async def goto(self, to: str | int) -> None:
        if not self.initialized.done():
            await asyncio.wait([self.initialized], timeout=_STARTING_SECONDS)
        if isinstance(to, int) and to:
            history = await self._when_attached("Page.getNavigationHistory")
            index = history["currentIndex"] + to
            if not 0 <= index < len(history["entries"]):
                raise end_of_history(to)
            self.main.requested_at = next_seq()
            await self.send("Page.navigateToHistoryEntry", entryId=history["entries"][index]["id"])
            return
        self.main.requested_at = since = next_seq()
        try:
            await (self.send("Page.navigate", url=to) if to else self._when_attached("Page.reload"))
        except CdpError as error:
            self.main.requested_at = 0
            raise Usage(f"The browser would not load that: {error.reason}.", "Check the URL.") from None
        if not (self.world_class or self.is_internal):
            background(self._inject_once_committed(since))

    async def _inject_once_committed(self, since: int) -> None:
        """The injected script is then made while the page loads, and not after."""
        main = self.main
        await self.until(lambda: main.committed_at > since or not (main.requested_at or main.loading_since))
        if main.committed_at > since:
            await main.world()

    async def _when_attached(self, method: str, **params: Any) -> Message:
        """Just after a commit, the browser may still be swapping the page's process and refuse the command."""
        while True:
            try:
                return await self.send(method, **params)
            except CdpError as error:
                if "active page" not in error.reason:
                    raise
            await self.until(lambda: False, 0.01)

    async def recover(self, stop_loading: bool) -> None:
        if stop_loading and self.main.loading_since and not self.is_navigation_held():
            self.session.post("Page.stopLoading")
        elif not self.main.loading_since and not self.dialog:
            await asyncio.gather(*map(_stop_if_spinning, self.sessions))

    def input_was_dropped(self) -> None:
        """A sign-in page may ask for a passkey each time that it loads. Enabled only now, as it is detectable."""
        if not (self.spec.options.headed or self.spec.options.endpoint):
            self.session.post("WebAuthn.enable", enableUI=False)

    async def answer_dialog(self, accept: bool, text: str | None) -> None:
        with contextlib.suppress(CdpError):  # Someone else answered first.
            await self.session.send("Page.handleJavaScriptDialog", accept=accept, promptText=text)

    async def cookies(self) -> list[Cookie]:
        return cookies.for_journal(
            await self.send("Network.getCookies", urls=self.frame_urls()), self.context.raw_cookies
        )

    async def screenshot(self, form: str, quality: int | None, clip: Box | None) -> bytes:
        beyond = clip is not None and not await self._shows_all_of(clip)
        async with keeping_hover(self, self.link) if beyond else contextlib.nullcontext():
            shot = await self._when_attached(
                "Page.captureScreenshot",
                format=form,
                quality=quality,
                clip=clip and {**clip, "scale": 1},
                captureBeyondViewport=beyond,
            )
        return base64.b64decode(shot["data"])

    async def _shows_all_of(self, clip: Box) -> bool:
        view = (await self._when_attached("Page.getLayoutMetrics"))["cssLayoutViewport"]
        left, top = clip["x"] - view["pageX"], clip["y"] - view["pageY"]
        return bool(
            0 <= left <= view["clientWidth"] - clip["width"] and 0 <= top <= view["clientHeight"] - clip["height"]
        )

    async def set_files(self, world: World, element: int, files: list[Path]) -> None:
        assert isinstance(world, CdpWorld)
        async with world.handle(element) as object_id:
            await world.send("DOM.setFileInputFiles", objectId=object_id, files=list(map(str, files)))

    @contextlib.asynccontextmanager
    async def expect_file_chooser(self) -> AsyncIterator[asyncio.Future[FileChooser]]:
        chooser: asyncio.Future[FileChooser] = asyncio.get_running_loop().create_future()

        async def choose(session: CdpSession, event: Message) -> None:
            with contextlib.suppress(asyncio.InvalidStateError):  # It is the second, or too late.
                if not (node := event.get("backendNodeId")):
                    hint = "Look for a file field or another button that takes the file."
                    chooser.set_exception(Unsupported("That file picker cannot be answered.", hint))
                    return
                world = await cast(CdpFrame, self.frames.get(event["frameId"], self.main)).world()
                await world.pass_nodes("chooser", {node: None})

                def set_files(files: list[Path]) -> asyncio.Future[Message]:
                    return session.send("DOM.setFileInputFiles", backendNodeId=node, files=list(map(str, files)))

                chooser.set_result(FileChooser(world, set_files))

        with contextlib.ExitStack() as undo:
            for session in tuple(self.sessions):

                def opened(event: Message, session: CdpSession = session) -> None:
                    background(choose(session, event))

                session.on("Page.fileChooserOpened", opened)
                undo.callback(session.off, "Page.fileChooserOpened", opened)
                undo.callback(session.post, "Page.setInterceptFileChooserDialog", enabled=False)
                await session.send("Page.setInterceptFileChooserDialog", enabled=True)
            yield chooser

    def downloading_files(self) -> contextlib.AbstractAsyncContextManager[None]:
        return self.context.downloads.force_downloads(self)

    async def activate(self) -> None:
        await self.link.root.send("Target.activateTarget", targetId=self.target_id)

    async def close(self) -> None:
        with contextlib.suppress(CdpError):  # It closed first.
            await self.link.root.send("Target.closeTarget", targetId=self.target_id)
            await self.context.changed.until(
                lambda: self.target_id not in self.context.pages or self.link.closed.is_set()
            )


async def _stop_if_spinning(session: CdpSession) -> None:
    """With no script running, a termination would hit the next one instead."""
    with contextlib.suppress(CloakError):
        try:
            await asyncio.wait_for(session.send("Page.getFrameTree"), _RESPONSIVE_SECONDS)
        except TimeoutError:
            session.post("Runtime.terminateExecution")
