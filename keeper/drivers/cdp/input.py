"""Mouse and keyboard over CDP."""

import sys

from cloakctl.contract.browser.page import Button
from keeper.drivers.base import Input, Page
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.keys import describe_key

_MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_BUTTONS = {"left": 1, "right": 2, "middle": 4}
# On macOS these shortcuts belong to the menu, not to the page.
_MAC_COMMANDS = {
    ("Meta", "a"): "selectAll",
    ("Meta", "c"): "copy",
    ("Meta", "v"): "paste",
    ("Meta", "x"): "cut",
    ("Meta", "z"): "undo",
    ("Shift", "Insert"): "paste",
}


class CdpInput(Input):
    may_be_dropped = True

    def __init__(self, page: Page, session: CdpSession) -> None:
        self._page = page
        self._session = session
        self._modifiers = 0
        self._held: Button | None = None
        self._dragged: Message | None = None  # The data of a native drag, which takes the place of mouse events.
        self._entered = self._intercepts_drags = False
        session.on("Input.dragIntercepted", self._drag_began)

    def _drag_began(self, event: Message) -> None:
        self._dragged, self._entered = event["data"], False

    def _intercept_drags(self, enabled: bool) -> None:
        if enabled != self._intercepts_drags:
            self._intercepts_drags = enabled
            self._session.post("Input.setInterceptDrags", enabled=enabled)

    async def _send(self, method: str, /, **params: object) -> None:
        self._page.require_usable()
        await self._session.send(method, **params)

    def _mouse_event(self, kind: str, **fields: object) -> Message:
        buttons = _BUTTONS[self._held] if self._held else 0
        x, y = self.position
        where = {"x": x, "y": y, "modifiers": self._modifiers}
        return {"type": kind, "buttons": buttons, "force": 0.5 * bool(buttons), **where, **fields}

    async def _mouse(self, kind: str, **fields: object) -> None:
        await self._send("Input.dispatchMouseEvent", **self._mouse_event(kind, **fields))

    async def _drag(self, kind: str) -> None:
        x, y = self.position
        for step in (kind,) if self._entered else ("dragEnter", "dragOver", kind):
            await self._send("Input.dispatchDragEvent", type=step, x=x, y=y, data=self._dragged)
        self._entered = True

    async def move(self, x: float, y: float) -> None:
        self.position = x, y
        if self._dragged:
            await self._drag("dragOver")
            return
        if self._held:
            self._intercept_drags(True)
        await self._mouse("mouseMoved", button=self._held or "none")

    async def move_to_press(self, x: float, y: float) -> None:
        """Chromium holds a move until the next frame, or until more input comes. The second one is that input."""
        if self._held or self._page.world_class:
            return await self.move(x, y)
        self._page.require_usable()
        self.position = x, y
        event = self._mouse_event("mouseMoved", button="none")
        delivered = self._session.send("Input.dispatchMouseEvent", **event)
        self._session.post("Input.dispatchMouseEvent", **event)
        await delivered
        return None

    async def button(self, button: Button, down: bool, count: int = 1) -> None:
        self._held = button if down else None
        try:
            if self._dragged and not down:
                await self._drag("drop")
            else:
                await self._mouse("mousePressed" if down else "mouseReleased", button=button, clickCount=count)
        except BaseException:
            self._held = None  # A dialog took the press, and there will be no release.
            raise
        finally:
            if not self._held:
                self._dragged = None
                self._intercept_drags(False)

    async def wheel(self, dx: float, dy: float) -> None:
        await self._mouse("mouseWheel", deltaX=dx, deltaY=dy)

    async def key(self, name: str, down: bool) -> None:
        bit = _MODIFIERS.get(name, 0)
        self._modifiers = self._modifiers | bit if down else self._modifiers & ~bit
        key = describe_key(name, shifted=bool(self._modifiers & _MODIFIERS["Shift"]))
        text = key.text if down and not self._modifiers & ~_MODIFIERS["Shift"] else ""
        held = "+".join(modifier for modifier, flag in _MODIFIERS.items() if self._modifiers & flag)
        command = sys.platform == "darwin" and down and _MAC_COMMANDS.get((held, name))
        await self._send(
            "Input.dispatchKeyEvent",
            type="keyDown" if text else "rawKeyDown" if down else "keyUp",
            modifiers=self._modifiers | _MODIFIERS["Shift"] * key.needs_shift,
            key=key.key,
            code=key.code,
            windowsVirtualKeyCode=key.key_code,
            text=text,
            unmodifiedText=text,
            commands=[command] if command else None,
        )

    async def insert_text(self, text: str) -> None:
        await self._send("Input.insertText", text=text)
