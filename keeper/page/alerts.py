"""A page's alerts, invalid fields and modals, over the frames that a step may have touched."""

import contextlib
import weakref
from typing import TYPE_CHECKING

from cloakctl.contract.browser.page import PageAlerts
from keeper.drivers.base import Frame, Page
from registry.errors import Crashed, DialogOpen, NotFound

if TYPE_CHECKING:
    from keeper.page.tab import PageTab

_FRAMES = 8
_last_seen: weakref.WeakKeyDictionary[Page, PageAlerts] = weakref.WeakKeyDictionary()


async def alerts(tab: "PageTab", colours: bool) -> PageAlerts:
    page = tab.page

    async def read(frame: Frame) -> PageAlerts:
        return PageAlerts(**await tab.snapshots.in_frame(frame, lambda world: world.call("pageAlerts", colours)))

    if isinstance(page.ended, Crashed):
        raise page.ended.copy()
    if page.ended or not tab.can("layout"):
        return PageAlerts()
    with contextlib.suppress(DialogOpen, NotFound):
        page.require_usable()
        found = await read(page.main)
        own = [f for f in page.walk_frames() if f.parent and (f.origin == page.main.origin or f is tab.acted_in)]
        for frame in own[:_FRAMES]:
            found += await tab.snapshots.in_child(frame.id, read) or PageAlerts()
        _last_seen[page] = found
    return _last_seen.get(page, PageAlerts())
