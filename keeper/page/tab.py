"""The `Tab` that verbs are given. Each method hands its work to a module of this package."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import IO, Any, Literal

from cloakctl.contract.browser.forms import Control, FrameForms
from cloakctl.contract.browser.http import HttpRequest, HttpResponse
from cloakctl.contract.browser.page import (
    ActionOutcome,
    AnyFeature,
    AriaSnapshot,
    Box,
    Button,
    ContentForm,
    Dialog,
    Element,
    FrameInfo,
    LoadState,
    NavigationResult,
    PageAlerts,
    SoleStep,
    Tab,
)
from cloakctl.contract.browser.target import Target
from cloakctl.contract.secrets import password_in, without_login
from keeper.drivers.base import DocumentGone, next_seq
from keeper.page import (
    clipboard,
    downloads,
    effects,
    evaluation,
    fetching,
    forms,
    frames,
    input_ack,
    loading,
    locator,
    masking,
    pdf,
    scrolling,
    snapshot,
)
from keeper.page.context import TabContext
from keeper.page.frames import in_frame
from keeper.page.input_ack import acknowledged
from keeper.page.locator import PageElement
from keeper.page.snapshot import SnapshotBuilder, SnapshotLine
from registry.compat import keep_released_names
from registry.errors import CloakError, Network, NotFound, TooLarge
from registry.hints import Hint, command

_MAX_SCREENSHOT_PIXELS = 60_000_000

_STILL_FETCHING = "The app is still fetching, and may show the page that was left; `wait` for a text or a selector."


class PageTab(TabContext, Tab):
    @property
    def url(self) -> str:
        return self.page.main.url

    @property
    def status(self) -> int | None:
        return self.page.main.status

    def swap_snapshot(self, lines: list[str]) -> list[str] | None:
        before, self.state.last_snapshot = self.state.last_snapshot, lines
        return before

    def feature(self, kind: type[AnyFeature]) -> AnyFeature:
        return self.page.feature(kind)

    def take_restart_notice(self) -> dict[str, Any]:
        return self.state.take_restart_notice()

    async def navigate(self, to: str | int, wait_until: LoadState | None = None) -> NavigationResult:
        main, since = self.page.main, next_seq()
        if isinstance(to, str):
            self.call.secrets.add(password_in(to))  # The page's requests repeat it.
        self.page.requests.input_sent()
        try:
            await self.page.goto(to)
            await loading.wait_for_navigation(main, wait_until)
        except asyncio.CancelledError:
            await self.page.recover(stop_loading=True)  # A load that never commits would block every later call.
            raise
        if main.committed_at > since and (failure := loading.load_failure(main, self.state.network_error_for)):
            raise failure
        wanted_url = without_login(to).partition("#")[0] if isinstance(to, str) else None
        if wanted_url and main.committed_at < since and main.url.partition("#")[0] != wanted_url:
            if not await self.page.until(lambda: self.page.downloads or main.committed_at > since, 0.5):
                raise Network("The server sent no page, so the tab stays where it was.", "Check the URL.", url=to)
            await self.page.until(lambda: all(item.state != "inProgress" for item in self.page.downloads), 3)
            if main.committed_at < since:  # The status would be the old page's.
                return NavigationResult(main.url, None, None, None)
        # Within one document, the URL changes first, and the app then fetches what belongs there.
        is_same_document = main.committed_at < since and wait_until != "commit"
        is_fetching = is_same_document and not await loading.settle(self.page, main, since)
        notice = _STILL_FETCHING if is_fetching else loading.notice_for(main)
        return NavigationResult(main.url, main.status, main.retry_after, notice)

    def reached(self, state: LoadState) -> bool:
        frame = self.frame
        return not frame.loading_since and (state == "commit" or frame.has_reached(state) or not frame.committed_at)

    async def evaluate(self, code: str, arg: Any = None, *, body: bool = False, isolated: bool = False) -> Any:
        return await evaluation.evaluate(self.frame, code, arg, body=body, isolated=isolated)

    async def is_truthy(self, code: str) -> bool:
        return bool(await evaluation.evaluate(self.frame, code, truthy=True))

    async def run_script(self, source: str) -> None:
        await evaluation.run_script(self.frame, source)

    async def add_style(self, css: str) -> int:
        return int(await (await self.frame.world()).call("addStyle", css))

    async def timings(self) -> dict[str, Any]:
        return dict(await in_frame(self.frame, lambda world: world.call("timings")))

    def fetch(self, request: HttpRequest, *, from_page: bool) -> contextlib.AbstractAsyncContextManager[HttpResponse]:
        return fetching.fetch(self, request, from_page)

    async def aria_snapshot(
        self,
        scope: Target | None = None,
        *,
        interactive: bool = False,
        values: bool = True,
        depth: int | None = None,
        boxes: bool = False,
        enough_bytes: int = 0,
    ) -> AriaSnapshot:
        if boxes:
            self.page.require("layout")

        def shown(lines: list[SnapshotLine]) -> list[str]:
            lines = [line for line in lines if depth is None or line.depth < depth]
            return snapshot.only_interactive(lines) if interactive else _indented(lines)

        def enough(lines: list[SnapshotLine]) -> bool:
            return len(self.call.secrets.redact("\n".join(shown(lines))).encode()) > enough_bytes

        builder = SnapshotBuilder(self)
        if enough_bytes and not scope:
            lines, cut = await builder.first_lines(self.frame, values, boxes, enough)
        else:
            element = await self.resolve(scope) if scope else None
            lines, cut = await builder.lines(self.frame, element, values, boxes=boxes), False
        texts = shown(lines)
        unfiltered = None if cut else _indented(lines) if interactive or depth else texts
        title = None if builder.title is None else self.note_title(builder.title)
        return AriaSnapshot(texts, len(lines) - len(texts), cut, unfiltered, title)

    async def content(self, form: ContentForm, scope: Target | None = None) -> Any:
        if not scope:
            return await SnapshotBuilder(self).content(self.frame, form, None)
        elements = await locator.find(self, scope, hidden=False) or [await self.resolve(scope)]
        parts = [await SnapshotBuilder(self).content(self.frame, form, element) for element in elements]
        return [link for part in parts for link in part] if form == "links" else "\n".join(parts)

    @property
    def shows_pdf(self) -> bool:
        return pdf.shown_in(self.frame)

    def pdf_frames(self) -> list[str]:
        return [frames.short_id(frame) for frame in self.page.walk_frames(self.frame) if pdf.shown_in(frame)]

    async def copy_pdf(self, file: IO[bytes]) -> None:
        await pdf.copy(self, file)

    async def find(self, target: Target, *, hidden: bool = False) -> list[Element]:
        return list(await locator.find(self, target, hidden))

    async def resolve(self, target: Target) -> PageElement:
        element = await locator.resolve(self, target)
        self.acted_in = element.world.frame
        return element

    async def find_recorded(self, meaning: dict[str, Any]) -> tuple[Element, dict[str, Any]]:
        return await locator.find_recorded(self, meaning)

    async def alerts(self, colours: bool) -> PageAlerts:
        return await snapshot.alerts(self, colours)

    async def forms(self, *, quick: bool = False) -> list[FrameForms]:
        return await forms.describe(self.page.main, quick)

    async def control(self, frame: FrameForms, control: Control) -> Element:
        return await forms.element(self, frame, control)

    async def marks(self, show: bool) -> None:
        lines = "\n".join((await self.aria_snapshot(interactive=True)).lines) if show else ""
        for world, refs in self.refs.by_world().items():
            with contextlib.suppress(DocumentGone):
                await world.call("drawMarks", [pair for pair in refs.items() if f"[ref={pair[1]}]" in lines])

    async def perform(
        self,
        action: Callable[[], Awaitable[object]],
        typed: dict[str, str] | None = None,
        sole_step: SoleStep | None = None,
    ) -> ActionOutcome:
        return await effects.perform(self, action, typed=typed, sole_step=sole_step)

    async def paste(self, text: str | None) -> str:
        return await clipboard.paste(self, text)

    async def read_clipboard(self) -> str:
        self.page.require("clipboard")
        return await clipboard.read(self.page.browser)

    async def write_clipboard(self, text: str) -> None:
        self.page.require("clipboard")
        await clipboard.write(self.page.browser, text)

    async def focused(self) -> PageElement | None:
        found = await self.find_focus()
        return PageElement(self, *found) if found else None

    async def press(self, chord: str, phase: Literal["press", "down", "up"] = "press") -> None:
        await input_ack.press(self, chord, phase)

    async def click_at(self, x: float, y: float, button: Button, count: int) -> None:
        await self.require_on_screen(x, y)
        async with acknowledged(self, self.page.main, "pointer", (x, y)):
            self.begin_input()
            await self.page.input.move(x, y)
        async with acknowledged(self, self.page.main, "release", (x, y), count):
            await self.press_button(button, count)

    async def scroll(self, x: float | None, y: float | None, *, relative: bool) -> dict[str, float]:
        world = await self.frame.world()
        return await scrolling.scroll(self, world, lambda method, *args: world.call(method, 0, *args), x, y, relative)

    async def next_download(self, action: Callable[[], Awaitable[object]]) -> tuple[str, Path]:
        return await downloads.next_download(self, action)

    async def bring_into_view(self, target: Target) -> Box:
        element = await self.resolve(target)
        if not (self.can("layout") and await element.query("isFullyVisible")):
            await element.scroll_into_view()
        return await element.box()

    async def screenshot(self, form: str, quality: int | None, area: Box | Literal["page"] | None) -> bytes:
        self.page.require("screenshot")
        clip: Box | None = None
        if area:
            whole = await in_frame(self.page.main, lambda world: world.call("viewport"))
            if area == "page":
                clip = {"x": 0, "y": 0, "width": whole["width"], "height": whole["height"]}
            else:
                clip = {**area, "x": area["x"] + whole["x"], "y": area["y"] + whole["y"]}
            if clip["width"] * clip["height"] > _MAX_SCREENSHOT_PIXELS:
                raise TooLarge(
                    f"That is {clip['width']:.0f} by {clip['height']:.0f} pixels, past the limit of 60 million.",
                    "Leave out --full, take one element, or use `pdf`.",
                )
        return await self.page.screenshot(form, quality, clip)

    async def masked_screenshot(self, quality: int) -> bytes | None:
        return await masking.masked_screenshot(self.call, self.page, lambda: self.screenshot("jpeg", quality, None))

    @property
    def dialog(self) -> Dialog | None:
        return self.page.dialog

    def require_no_dialog(self) -> None:
        self.page.require_usable()

    async def answer_dialog(self, accept: bool, text: str | None) -> ActionOutcome:
        page = self.page
        page.require("dialogs")
        if not (dialog := page.dialog):
            status = command("dialog", profile=self.profile, action="status")
            raise NotFound("No dialog is open.", Hint(status, " says when one is."))

        async def answer() -> None:
            await page.answer_dialog(accept, dialog.get("defaultValue") if text is None else text)
            await page.changed.until(lambda: page.dialog is not dialog or page.ended)
            finish, self.state.after_dialog = self.state.after_dialog, None
            with contextlib.suppress(CloakError):
                await finish() if finish else None

        return await effects.perform(self, answer, compare=False)

    def dialog_policy(self, policy: str | None = None, text: str | None = None) -> str:
        if policy:
            self.page.require("dialogs")
            self.page.dialog_policy = self.state.dialog_policy = policy, text
        return self.page.dialog_policy[0]

    def frames(self) -> list[FrameInfo]:
        return frames.listing(self.page, self.call.args.get("frame") or self.state.chosen_frame(self.call))

    def select_frame(self, which: str) -> None:
        frame = frames.choose(self.page, which)
        self.state.choose_frame(self.call, frame.id if frame.parent else None)


def _indented(lines: list[SnapshotLine]) -> list[str]:
    return ["  " * line.depth + line.text for line in lines]


keep_released_names(__name__)
