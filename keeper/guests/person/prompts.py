"""What the browser would ask in an interface of its own, which the live view has to ask in its place."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bridge.interfaces import Message
from cloakctl.contract.browser.instruments import Traffic
from keeper.base.signals import background
from keeper.drivers.base import Page
from keeper.drivers.features import AuthChallenge
from keeper.guests.person.calls import PersonCalls
from keeper.guests.person.targets import InputTarget
from keeper.guests.person.teaching import Teaching
from registry.errors import NotFound, Usage

OnReply = Callable[[list[str] | None], Awaitable[None]]  # It is given None when the prompt is cancelled.

_next_id = itertools.count(1).__next__


@dataclass(frozen=True)
class Prompt:
    shown: Message
    page: Page
    is_current: Callable[[], bool]
    on_reply: OnReply


class Prompts:
    """One at a time. It is cancelled when what asked has gone."""

    def __init__(self, calls: PersonCalls, teaching: Teaching, warn: Callable[[str], None]) -> None:
        self.open: Prompt | None = None
        self._calls = calls
        self._teaching = teaching
        self._warn = warn

    def ask(self, page: Page, shown: Message, is_current: Callable[[], bool], on_reply: OnReply) -> None:
        self.cancel()
        self.open = Prompt({**shown, "id": _next_id()}, page, is_current, on_reply)

    def require(self, number: int) -> Prompt:
        if not self.open or self.open.shown["id"] != number:
            raise NotFound("The page is no longer asking for that.", "Try again.")
        return self.open

    async def reply(self, number: int, values: list[str] | None) -> None:
        prompt, self.open = self.require(number), None
        await prompt.on_reply(values)

    def cancel(self) -> None:
        async def cancelled(prompt: Prompt) -> None:
            await prompt.on_reply(None)

        if self.open:
            background(cancelled(self.open))
        self.open = None

    def cancel_unless_on(self, page: Page) -> None:
        if self.open and not (self.open.page is page and self.open.is_current()):
            self.cancel()

    async def open_picker(self, target: InputTarget) -> None:
        """For a select, or a date, time or colour field."""
        element = self._calls.element(target)
        shown = await element.query("describePicker")

        async def choose(values: list[str] | None) -> None:
            if not values:
                return
            if shown["kind"] == "input":
                async with self._teaching.step("act", {"kind": "fill", "text": values[0]}, target):
                    await element.mutate("setValue", values[0])
                return
            if not (option := next((each for each in shown["options"] if str(each["index"]) == values[0]), None)):
                raise Usage("That is not one of the options.", "Open the list again.")
            async with self._teaching.step("act", {"kind": "select", "value": [option["label"]]}, target):
                await element.mutate("chooseOption", option["index"], option["label"])

        self.ask(element.page, shown, lambda: not target.world.gone, choose)

    def ask_for_login(self, challenge: AuthChallenge) -> None:
        async def answer(values: list[str] | None) -> None:
            login = (values[0], values[1]) if values and len(values) == 2 else None
            challenge.answer(login)
            if login and self._teaching.active:
                self._warn("An HTTP password is not recorded, so the browser must already have it for a replay.")

        page = challenge.page
        shown = {"kind": "login", "origin": challenge.origin, "realm": challenge.realm[:200]}
        self.ask(page, shown, lambda: any(frame.loading_since for frame in page.frames.values()), answer)


def was_refused_a_login(page: Page) -> bool:
    """Whether its document asked for an HTTP password while nobody was there, and can be asked for again."""
    documents = (each for each in reversed(page.feature(Traffic).exchanges) if each.kind == "document")
    last = next(documents, None)
    return bool(last and last.method == "GET" and "www-authenticate" in map(str.lower, last.response_headers))
