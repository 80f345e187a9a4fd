"""Filling in one form from a vault entry, and sending it."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from cloakctl.contract.browser.forms import Control
from cloakctl.contract.browser.page import Element, SecretRule, Tab
from cloakctl.contract.call import Call
from cloakctl.logins.signin.forms import Form, Purpose
from cloakctl.logins.signin.page import Page
from cloakctl.logins.signin.submission import Submission
from cloakctl.logins.vault.entry import Field
from cloakctl.logins.vault.fill import fill_secret
from cloakctl.logins.vault.reveal import reveal
from cloakctl.logins.vault.store import Vault
from registry.errors import Covered, Disabled, NoEffect, NotFound, NotVisible, StaleRef

# The page moved under an input, so it is read again.
PAGE_CHANGED = (StaleRef, NotFound, NotVisible, Covered, Disabled)
_SENDING_SECONDS = 5.0  # Kept back from a slow command, or from the wait for the next code.


def wanted_by(form: Form, has_typed_name: bool) -> dict[Field, list[Control]]:
    name = form.username if form.purpose is not Purpose.CODE else None
    if name and (name.disabled or (name.filled and (name.read_only or has_typed_name))):
        name = None
    found: dict[Field, list[Control]] = {
        "username": [name] if name else [],
        "password": [form.password] if form.password else [],
        "code": form.code,
    }
    return {which: controls for which, controls in found.items() if controls}


class FormFiller:
    def __init__(self, call: Call, tab: Tab, vault: Vault, submission: Submission) -> None:
        self._call = call
        self._tab = tab
        self._vault = vault
        self._submission = submission
        self._form = submission.form
        self._entry = submission.entry

    async def fill_and_send(self, wanted: dict[Field, list[Control]]) -> None:
        values = {which: await self._reveal(which, controls[0]) for which, controls in wanted.items()}
        await self._tick_remember()  # First, since a code's last digit may send the form.
        for which, controls in wanted.items():
            await self._enter(which, controls, values[which])
        await self._send()

    async def _element(self, control: Control) -> Element:
        return await self._tab.control(self._form.frame, control)

    async def _perform(self, action: Callable[[], Awaitable[object]]) -> None:
        if dialog := (await self._tab.perform(action)).get("dialog"):
            self._submission.dialogs.append(dialog["message"])

    async def _reveal(self, which: Field, control: Control) -> str:
        await (await self._element(control)).check_secret(SecretRule(self._entry.name, which, self._entry.origins))
        left = self._call.remaining()
        value = await reveal(self._vault, self._entry, which, max(left - _SENDING_SECONDS, left / 2))
        if which == "password":
            self._vault.require_sendable(self._entry, value)
        return value

    async def _tick_remember(self) -> None:
        if (box := self._form.remember) and not box.filled:
            with contextlib.suppress(*PAGE_CHANGED, NoEffect):  # The login is only shorter without it.
                await (await self._element(box)).set_checked(True)

    async def _enter(self, which: Field, controls: list[Control], value: str) -> None:
        elements = [await self._element(control) for control in controls]
        if controls[0].read_only:  # Against autofill, some fields are so until they are clicked.
            await elements[0].click()
        if which == "password":
            self._vault.note_sending(self._entry.name, value)
        self._submission.add(which, value)
        # Some forms enable their button only on hearing a key.
        by_keys = which == "code" or bool(self._form.submit and self._form.submit.disabled)
        parts = [(elements, value)]
        if len(elements) == 2:  # The halves of a code.
            self._call.secrets.add(value)
            parts = [(elements[:1], value[: len(value) // 2]), (elements[1:], value[len(value) // 2 :])]
        for fields, text in parts:
            await self._perform(partial(fill_secret, self._call, self._entry, which, fields, text, keys=by_keys))

    async def _send(self) -> None:
        keys = {each.key for each in self._form.fields}
        same = [each for each in Page(await self._tab.forms()).forms if each.frame.id == self._form.frame.id]
        form = next((each for each in same if not keys.isdisjoint(field.key for field in each.fields)), None)
        form = form or next(filter(self._submission.looks_like, same), None)  # It may have been drawn anew.
        if not form or self._submission.has_sent_itself:
            return
        if form.password and "password" not in self._submission.values:
            self._submission.is_partial = True  # The name has brought up a field for the password.
            return
        if form.password and not form.password.filled:
            raise StaleRef("The form was emptied while it was being filled in.", "Try again.")
        self._submission.was_pressed = True
        if form.submit:
            with contextlib.suppress(NotVisible, Covered, Disabled):
                button = await self._element(form.submit)
                await self._perform(button.click)
                return
        last = await self._element(form.password or (form.code or [form.username or form.fields[-1]])[-1])
        await last.focus()
        await self._perform(lambda: self._tab.press("Enter"))
