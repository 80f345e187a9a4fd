"""Typing a vault's secret into the one field that may have it."""

import contextlib
from dataclasses import asdict
from typing import Any

from cloakctl.contract.browser.page import SecretRule
from cloakctl.logins.vault.entry import normal_origin
from keeper.drivers.base import DocumentGone
from keeper.page.element import ElementHandle
from keeper.page.formatting import holds, letters
from keeper.page.readback import FieldState, note_detached, note_if_invalid, read_back, wait_until_editable
from registry.errors import NoEffect, NotAllowed


def _refusal(element: ElementHandle, rule: SecretRule, why: str, origin: str | None = None) -> NotAllowed:
    what = f"The {rule.field} of {rule.entry!r}"
    if why == "origin":
        where = origin if origin not in (None, "null") else "a sandboxed frame or a page with no origin"
        return NotAllowed(
            f"{what} is for {', '.join(rule.origins)}, and {element} is in {where}.",
            "Check that this is the right site. Only the operator can add an origin to a vault entry.",
        )
    if why in ("focus", "gone"):
        cause = "moved the focus away from" if why == "focus" else "navigated away from"
        return NotAllowed(f"{what} was held back: the page {cause} {element}.", "Take a snapshot to see why.")
    if why == "kind" and rule.field != "password":
        return NotAllowed(f"{what} goes only into an <input> for text, and {element} is not one.", "Name that field.")
    return NotAllowed(
        f"{what} goes only into a masked field, and {element} is not one.",
        "Name the password field. If a button has made it show its text, press that button again.",
    )


async def _call(element: ElementHandle, rule: SecretRule, method: str, *args: Any) -> None:
    # The address is checked here as well, since on a light engine the page can tamper with the injected script.
    frame = element.world.frame
    while frame.parent and frame.url.startswith("about:"):
        frame = frame.parent
    if (origin := normal_origin(frame.url.removeprefix("blob:"))) not in rule.origins:
        raise _refusal(element, rule, "origin", origin)
    if failure := (await element.world.call(method, element.local_id, *args) or {}).get("failure"):
        if failure["problem"] == "secretRefused":
            raise _refusal(element, rule, failure["why"], failure.get("origin"))
        raise element.error_for(failure)


async def check(element: ElementHandle, rule: SecretRule) -> None:
    await element.query("describeRef")
    await _call(element, rule, "checkSecretField", asdict(rule))


async def enter(element: ElementHandle, text: str, rule: SecretRule, *, keys: bool, append: bool) -> None:
    element.tab.restart_auto_wait()  # A command, or the next code, may have been slow to come.
    before = await wait_until_editable(element)
    await check(element, rule)
    await element.mutate("focusField", "end" if append else "all")
    parts = list(text) if keys else [text]
    for index, part in enumerate(parts, 1):
        try:
            await _call(element, rule, "insertSecret", part, asdict(rule), keys)
        except DocumentGone:
            if index < len(parts):
                raise _refusal(element, rule, "gone") from None
    if rule.field == "password":
        with contextlib.suppress(DocumentGone):
            await element.world.call("guardPassword", element.local_id)
    after = await read_back(element)
    if not after or not after["connected"]:
        note_detached(element)
    elif _took(rule, before["value"] if append else "", after, text):
        note_if_invalid(element, after)
    elif rule.field == "code" and not after["value"]:
        element.tab.unverified(f"{element} is empty again, as when a page sends a code by itself")
    else:
        if rule.field != "username":
            element.tab.call.secrets.add(after["value"])  # Most of it may be there.
        raise NoEffect(
            f"{element} did not keep the {rule.field}.", "Check the field's rules, such as its length limit."
        )


def _took(rule: SecretRule, old: str, after: FieldState, text: str) -> bool:
    value: str = after["value"]
    if rule.field == "password":
        return value == old + text
    spread = "".join(after["splitValues"] or ())
    return letters(old + text) in (letters(value), letters(spread)) or holds(value, old + text, old)
