"""The profile's clipboard."""

from typing import Annotated, Literal, cast

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.untrusted import Budget, PageResult, fenced
from registry.errors import Usage


class ClipboardResult(PageResult, total=False):
    text: str
    chars: int
    truncated: bool
    nextOffset: int
    totalBytes: int
    notice: str


@verb("clipboard", Effect.WRITES, reading_actions=("read",), queued=False)
async def clipboard(
    call: Call,
    keeper: Keeper,
    tab: Tab,
    action: Annotated[Literal["read", "write"], Arg("What to do.")] = "read",
    *,
    text: Annotated[
        str | None, Arg("write: the text; `-` reads standard input.", stdin=True, secret=True, skill_input=True)
    ] = None,
    text_env: Annotated[str | None, Arg("Take --text from this variable, and keep it secret.", env_for="text")] = None,
    budget: Budget,
) -> ClipboardResult:
    """Read the text that was copied in this profile, or put text there for `act paste`."""
    if (action == "write") != (text is not None):
        raise Usage("Only `write` takes --text, and it needs it.", "Write `clipboard PROFILE write --text TEXT`.")
    result: Result = {}
    if text is None:
        text = await tab.read_clipboard()
        shown, paging = budget.cut(call.secrets.redact(text))
        result = {"text": fenced(shown, "clipboard"), **paging}
    else:
        await tab.write_clipboard(text)
    if keeper.options.headed:
        result["notice"] = "A profile with a window shares the clipboard of its desktop."
    return cast(ClipboardResult, {**result, "chars": len(text)})
