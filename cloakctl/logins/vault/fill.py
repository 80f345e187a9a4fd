"""From the vault to the page. It runs in the keeper, so no caller ever holds the secret."""

from cloakctl.contract.browser.page import Element, SecretRule
from cloakctl.contract.call import Call
from cloakctl.logins.vault.entry import Entry, Field
from cloakctl.logins.vault.reveal import require_field, reveal
from cloakctl.logins.vault.store import Vault
from registry.errors import NoEffect

_TYPING_SECONDS = 1.0  # Kept back from a slow command, so that its own error is the one reported.


async def fill_secret(
    call: Call,
    entry: Entry,
    field: Field,
    elements: list[Element],
    value: str | None = None,
    *,
    keys: bool = False,
    append: bool = False,
) -> None:
    """Call it inside `Tab.perform`. Several elements take a character each; a code's first box stands for them all.

    `value` is for a caller that has revealed it already. With `keys`, the page hears a key for each character.
    """
    vault, rule = Vault.of(call), SecretRule(entry.name, field, entry.origins)
    require_field(vault, entry, field)
    if field == "code" and len(elements) == 1:
        elements = await elements[0].code_boxes() or elements
    for element in elements:  # Before a command is run or a code is spent.
        await element.check_secret(rule)
    if value is None:
        value = await reveal(vault, entry, field, max(call.remaining() - _TYPING_SECONDS, call.remaining() / 2))
        if field == "password":
            vault.require_sendable(entry, value)
        if field == "password" and call.caller.is_signing_in:  # A workflow's step. The sign-in notes the answer.
            vault.note_sending(entry.name, value)
    if field != "username":
        call.secrets.add_credential(value, entry.username)
    if len(elements) > 1 and len(elements) != len(value := value.replace("-", "").replace(" ", "")):
        raise NoEffect(
            f"The {field} of {entry.name!r} has {len(value)} characters, and the page has {len(elements)} boxes.",
            "Check that this is the entry for this site.",
        )
    vault.note_typed(entry.name, field, value)
    if len(elements) == 1:
        await elements[0].enter_secret(value, rule, keys=keys, append=append)
    else:
        call.secrets.add(value)
        for element, char in zip(elements, value, strict=True):
            await element.enter_secret(char, rule, keys=True, append=False)
