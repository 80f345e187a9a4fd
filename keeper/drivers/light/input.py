"""Input on a light engine: the engine's own where that surely reaches the element, else the injected script's."""

from cloakctl.contract.browser.page import Button
from keeper.drivers.base import Page, World
from keeper.drivers.cdp.input import CdpInput
from keeper.drivers.cdp.link import CdpSession
from keeper.drivers.keys import describe_key


class LightInput(CdpInput):
    pointer_world: World | None = None  # Where the element under the pointer is, if the engine would miss it.
    focus_world: World | None = None

    def __init__(self, page: Page, session: CdpSession, inserts_text: bool) -> None:
        super().__init__(page, session)
        self._inserts_text = inserts_text

    async def move(self, x: float, y: float) -> None:
        await (self.pointer_world.call("dispatchHover") if self.pointer_world else super().move(x, y))

    async def button(self, button: Button, down: bool, count: int = 1) -> None:
        if not self.pointer_world:
            self.focus_world = None
            await super().button(button, down, count)
        elif not self.pointer_world.gone:
            self.focus_world = self.pointer_world
            await self.pointer_world.call("dispatchButton", button, down, count)

    @property
    def _focused_frame(self) -> World | None:
        """The engine sends keys to the top document, wherever the focus is."""
        world = self.focus_world
        return world if world and world.frame.parent and not world.gone else None

    async def key(self, name: str, down: bool) -> None:
        if world := self._focused_frame:
            key = describe_key(name, shifted=False)
            await world.call("dispatchKey", key.key, key.code, key.text, down)
        else:
            await super().key(name, down)

    async def insert_text(self, text: str) -> None:
        if self._inserts_text and not self._focused_frame:
            await super().insert_text(text)
        else:
            await (self._focused_frame or await self._page.main.world()).call("insertText", text)
