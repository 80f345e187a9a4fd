"""While `skill record` runs, a person's input becomes the steps that an agent's verbs would have made.

The input goes to the page as it is. All the keys that edit one field make one step, with the value that they left.
"""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from bridge.interfaces import Message
from cloakctl.contract.browser.page import Button
from cloakctl.contract.declare import Result
from cloakctl.skills.recorder import StepCapture
from keeper.guests.person.calls import PersonCalls
from keeper.guests.person.steps import PersonStep
from keeper.guests.person.targets import InputTarget
from registry.errors import CloakError
from registry.recording import SkillRecording

NOT_RECORDED = "That could not be recorded, so the skill will lack this step."

_READ_SECONDS = 1
_DESCRIBE_SECONDS = 8
_DRAG_PIXELS = 12
_EDITED = ("text", "direct", "select", "stepped")
_SCROLL_KEYS = (" ", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End")
_CHANGE_NOTHING = ("Tab", "Shift+Tab", "CapsLock", "Control+a", "Control+c", "Control+Insert")


@dataclass
class _Edit:
    target: InputTarget
    before: list[str]
    values: list[str]
    is_secret: bool
    unread: str = ""  # Typed since the last reading. A code's last digit often sends the form.
    pasted: str = ""


class Teaching:
    def __init__(self, calls: PersonCalls, warn: Callable[[str], None]) -> None:
        self._calls = calls
        self._warn = warn
        self._recording = SkillRecording(calls.profile)
        self._step: PersonStep | None = None
        self._edit: _Edit | None = None
        self._pressed_at: tuple[float, float] | None = None
        self._clicked: InputTarget | None = None
        self._summary: Message | None = None

    @property
    def active(self) -> bool:
        return self._recording.active

    def state(self) -> Message | None:
        if not self.active:
            self._summary = None
        elif not self._summary:
            with contextlib.suppress(CloakError, OSError):
                header, events = self._recording.read()
                self._summary = {"skill": header["skill"], "steps": sum("verb" in event for event in events)}
        return self._summary

    # Steps.

    async def _begin(self, verb: str, args: Result, target: InputTarget | None, *, on_tab: bool = True) -> None:
        await self.finish()
        try:
            async with asyncio.timeout(_DESCRIBE_SECONDS):
                call = self._calls.call(verb, args | ({"ref": self._calls.element(target).ref} if target else {}))
                if capture := StepCapture.of(call, self._calls.profile):
                    step = PersonStep(call, self._calls.tab(call) if on_tab else None, target)
                    await step.begin(capture, self._noted)
                    self._step, StepCapture.unfinished = step, self.finish
        except (CloakError, TimeoutError):
            self._warn(NOT_RECORDED)

    def _noted(self, result: Result) -> None:
        self._summary = None
        if "notice" in result:
            self._warn(result["notice"])

    async def finish(self, *, drop: bool = False) -> None:
        step, edit = self._step, self._edit
        self._step = self._edit = self._pressed_at = StepCapture.unfinished = None
        if not step:
            return
        try:
            if edit:
                await self._read(edit, whole=True)
        finally:
            await step.finish(drop=drop or (edit is not None and not self._complete(step, edit)))

    @contextlib.asynccontextmanager
    async def step(
        self, verb: str, args: Result, target: InputTarget | None = None, *, on_tab: bool = True
    ) -> AsyncIterator[Result]:
        """For what is done in one go, inside the block. It may add to the result that is yielded."""
        if self.active:
            await self._begin(verb, args, target, on_tab=on_tab)
        step = self._step if self.active else None
        try:
            yield step.result if step else {}
        except CloakError as error:
            await self.finish(drop="dialog" not in error.details)
            raise
        finally:
            if step:
                step.sent()

    # Editing a field.

    async def _begin_edit(self, target: InputTarget) -> None:
        if self._edit and target.is_same(self._edit.target):
            return
        # The click that only put the caret there is no step of its own.
        await self.finish(drop=target.is_same(self._clicked) and self._open_click() is not None)
        await self._begin("act", {"kind": "select" if target["kind"] == "select" else "fill"}, target)
        if self._step:
            self._edit = edit = _Edit(target, [], [], is_secret=target["type"] == "password")
            await self._read(edit)
            edit.before = edit.values

    async def _read(self, edit: _Edit, *, whole: bool = False) -> bool:
        """Returns whether the field still has the focus."""
        with contextlib.suppress(CloakError, TimeoutError):
            found = await asyncio.wait_for(edit.target.call("editedValue", whole), _READ_SECONDS)
            if "values" in found:
                edit.values, edit.unread = found["values"], ""
                edit.is_secret |= found["secret"]
                return bool(found["focused"])
        return False

    def _complete(self, step: PersonStep, edit: _Edit) -> bool:
        """Returns whether the edit changed anything."""
        text = "".join(edit.values) + edit.unread
        if edit.is_secret:  # Before the form is sent, so that no URL or request of a later step shows it.
            self._calls.secrets.add(text)
            self._calls.secrets.add(edit.pasted)
        if edit.target["kind"] == "select":
            step.args["value"] = edit.values
            return edit.values not in (edit.before, [])
        if len(text) < len(edit.pasted) and text in edit.pasted:  # The page spread it over a box for each character.
            step.args |= {"kind": "paste", "text": edit.pasted}
            return True
        step.args["text"] = text
        return text != "".join(edit.before)

    async def edited_field(self) -> InputTarget | None:
        """The field that is being edited, if it still has the focus. This is quicker than looking for the focus."""
        return edit.target if (edit := self._edit) and await self._read(edit) else None

    async def before_text(self, target: InputTarget | None, text: str, *, is_paste: bool) -> None:
        if target and target["kind"] in _EDITED:
            await self._begin_edit(target)
            if self._edit:
                self._edit.unread += text
                self._edit.pasted = text if is_paste else ""
        else:
            await self._skip_text()

    async def _skip_text(self) -> None:
        """With no field to tell by, it may be a password."""
        await self.finish()
        self._warn("Text that is typed outside a field is not recorded.")

    async def before_key(self, target: InputTarget | None, chord: str) -> None:
        if target and target["kind"] in _EDITED and _edits(target, chord):
            await self._begin_edit(target)
            if self._edit and len(key := chord.removeprefix("Shift+")) == 1:
                self._edit.unread += key
        elif chord in _CHANGE_NOTHING or (not target and chord in _SCROLL_KEYS):
            await self.finish()
        elif target and target["kind"] == "toggle" and chord == " ":
            await self._begin("act", {"kind": _toggling(target)}, target)
        elif chord != " " and len(chord.removeprefix("Shift+")) == 1:
            await self._skip_text()
        else:
            await self._begin("act", {"kind": "key", "key": chord.replace(" ", "Space")}, target)

    async def after_keys(self) -> None:
        if self._edit:
            await self._read(self._edit)
        elif self._step and not self._pressed_at:
            self._step.sent()

    # The pointer.

    def _open_click(self) -> PersonStep | None:
        step = self._step
        return step if step and not step.is_over and step.args.get("kind") in ("click", "dblclick") else None

    async def before_press(
        self, target: InputTarget | None, point: tuple[float, float], button: Button, count: int
    ) -> None:
        is_again = target is not None and target.is_same(self._clicked)
        self._clicked = target
        if not target or target["picker"]:
            await self.finish()
        elif target["kind"] == "select" or target["type"] == "range":
            await self._begin_edit(target)
        elif self._edit and target.is_same(self._edit.target):
            return
        elif is_again and count > 1 and (step := self._open_click()):
            step.args |= {"kind": "dblclick"} if count == 2 else {"kind": "click", "count": count}
        elif target["kind"] == "toggle" and button == "left" and target["role"] in ("checkbox", "radio", "switch"):
            await self._begin("act", {"kind": _toggling(target)}, target)
        else:
            other_button = {"button": button} if button != "left" else {}
            await self._begin("act", {"kind": "click", **other_button, **(target["offset"] or {})}, target)
        self._pressed_at = point

    def after_release(self, point: tuple[float, float]) -> None:
        start, self._pressed_at = self._pressed_at, None
        if not (step := self._step) or self._edit or not start or (step.target and step.target["kind"] == "text"):
            return  # A click in a text field stays open, since typing may follow.
        if self._open_click() and math.dist(start, point) > _DRAG_PIXELS:
            step.args |= {"kind": "drag", "dx": round(point[0] - start[0]), "dy": round(point[1] - start[1])}
        step.sent()

    async def take_chooser_button(self) -> InputTarget | None:
        """The element whose press has just opened a file chooser. The upload is the step, and not that press."""
        target = self._step.target if self._step and not self._edit else None
        await self.finish(drop=target is not None)
        return target


def _toggling(target: InputTarget) -> str:
    return "uncheck" if target["checked"] is True and target["role"] != "radio" else "check"


def _edits(target: InputTarget, chord: str) -> bool:
    """The other keys leave the field, send its form or move through its suggestions."""
    if target["multiline"]:
        return chord not in ("Tab", "Shift+Tab", "Escape", "Control+Enter")
    moves_in_list = target["kind"] == "text" and target["type"] != "number" and chord in ("ArrowUp", "ArrowDown")
    return not moves_in_list and not chord.endswith(("Tab", "Escape", "Enter"))
