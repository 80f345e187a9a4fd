"""From the live view's messages to calls on its controls."""

import base64
import math

from bridge.interfaces import LiveViewControls, Message

# These keep their order. The rest wait only a moment behind a page that is stuck.
INPUT = ("pointer", "wheel", "key", "text", "paste", "copy", "reply")
UNREPORTED = ("pointer", "wheel", "key", "text", "fit")  # The picture shows what became of these.

_TYPED_CHARS = 10_000
_SMALLEST_SIDE, _LARGEST_SIDE = 200, 4000


class BadCommand(Exception):
    """It did not come from the view's own script."""


def is_move(command: Message) -> bool:
    return command["do"] == "pointer" and command.get("button") is None


def is_release(command: Message) -> bool:
    return command["do"] in ("pointer", "key") and command.get("down") is False


def merged(first: Message, then: Message) -> Message | None:
    """One command that does for both, so that a slow page does not fall behind the pointer."""
    if is_move(first) and is_move(then):
        return then
    if first["do"] == then["do"] == "wheel":
        return {**then, **{axis: _number(first, axis) + _number(then, axis) for axis in ("dx", "dy")}}
    return None


def _number(command: Message, name: str) -> float:
    if not isinstance(value := command.get(name), int | float) or not math.isfinite(value):
        raise BadCommand(name)
    return value


def _text(command: Message, name: str) -> str:
    if not isinstance(value := command.get(name), str):
        raise BadCommand(name)
    return value


def _bytes(command: Message, name: str) -> bytes:
    try:
        return base64.b64decode(_text(command, name), validate=True)
    except ValueError:
        raise BadCommand(name) from None


async def execute(controls: LiveViewControls, command: Message) -> str | None:
    """Returns the answer, for the commands that have one."""

    def number(name: str) -> float:
        return _number(command, name)

    def whole(name: str, least: int = 0, most: int = 1 << 53) -> int:
        return max(least, min(int(number(name)), most))

    match command["do"]:
        case "pointer":
            button = None if is_move(command) else whole("button")
            count = whole("count", 1, 100) if "count" in command else 1
            await controls.pointer(number("x"), number("y"), button, bool(command.get("down")), count)
        case "wheel":
            await controls.wheel(number("x"), number("y"), number("dx"), number("dy"))
        case "key":
            await controls.key(_text(command, "key"), bool(command.get("down")))
        case "text":
            await controls.type(_text(command, "text")[:_TYPED_CHARS])
        case "paste":
            await controls.paste(_text(command, "text"))
        case "copy":
            return await controls.copy()
        case "go":
            await controls.go(_text(command, "url") if "url" in command else whole("step", -1, 1))
        case "tab":
            await controls.tab(_text(command, "action"), str(command.get("id")))
        case "answer":
            await controls.answer(bool(command.get("accept")), str(command.get("text", "")))
        case "reply":
            values = command.get("values")
            await controls.reply(whole("prompt"), list(map(str, values)) if isinstance(values, list) else None)
        case "upload" if "data" not in command:
            await controls.begin_upload(whole("prompt"))
        case "upload":
            await controls.upload(whole("prompt"), whole("index"), _text(command, "name"), _bytes(command, "data"))
        case "download":
            return base64.b64encode(await controls.download(whole("download"), whole("offset"))).decode()
        case "fit" if "width" in command:
            width, height = (whole(side, _SMALLEST_SIDE, _LARGEST_SIDE) for side in ("width", "height"))
            await controls.fit((width, height))
        case "fit":
            await controls.fit(None)
        case "touch":
            await controls.locate_fields()
        case "done":
            await controls.finish()
        case _:
            raise BadCommand("do")
    return None
