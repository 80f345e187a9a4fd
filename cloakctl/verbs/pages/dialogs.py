"""Dialogs and frames: the parts of a tab that decide where other verbs get to."""

from typing import Annotated, Literal, NotRequired, cast

from cloakctl.contract.browser.page import Dialog, FrameInfo, Tab
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import CORE_TOOL
from cloakctl.contract.untrusted import PageResult
from registry.errors import Usage


class DialogState(PageResult):
    dialog: Dialog | None
    policy: str
    nextDialog: NotRequired[Dialog]
    url: NotRequired[str]
    navigated: NotRequired[bool]


class Frames(PageResult):
    frames: list[FrameInfo]


@verb("dialog", Effect.WRITES, reading_actions=("status",), queued=False, answers_dialog=True, mcp=CORE_TOOL)
async def dialog(
    tab: Tab,
    action: Annotated[Literal["accept", "dismiss", "status", "policy"], Arg("What to do.")] = "status",
    policy: Annotated[
        Literal["ask", "accept", "dismiss"] | None, Arg("For `policy`: how this tab's dialogs are answered.")
    ] = None,
    *,
    text: Annotated[str | None, Arg("The answer to a prompt.", secret=True, skill_input=True)] = None,
) -> DialogState:
    """Answer an alert, confirm, prompt or leave-page dialog, or say how to answer the ones to come."""
    if policy and action != "policy":
        raise Usage(f"`dialog {action}` takes no policy.", f"Run `dialog P policy {policy}`.", field="policy")
    shown = tab.dialog
    if action in ("status", "policy"):
        return {"dialog": shown, "policy": tab.dialog_policy(policy, text)}
    outcome = dict(await tab.answer_dialog(action == "accept", text))
    following = {"nextDialog": outcome.pop("dialog")} if "dialog" in outcome else {}
    answered = shown and {**shown, "handled": action}
    return cast(DialogState, {"dialog": answered, "policy": tab.dialog_policy(), **outcome, **following})


@verb("frames", Effect.WRITES, reading_actions=("list",), configures_tab=True, recorded=False)
async def frames(
    tab: Tab,
    action: Annotated[Literal["list", "select"], Arg("What to do.")] = "list",
    which: Annotated[str | None, Arg("For `select`: a frame's id, name or part of its URL, or `main`.")] = None,
    *,
    frame: Annotated[str | None, Arg("The same as WHICH.")] = None,
) -> Frames:
    """List the page's frames, or make one the default for this caller's verbs. Refs work in any frame without it."""
    tab.require("frames")
    if action == "select":
        if not (chosen := which or frame):
            raise Usage("`frames select` needs a frame.", "Add its id, or `main`.", field="which")
        tab.select_frame(chosen)
    return {"frames": tab.frames()}
