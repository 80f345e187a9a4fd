"""Naming a page's frames."""

from cloakctl.driver.page import FrameInfo
from keeper.drivers.base import Frame, Page
from registry.errors import Ambiguous, NotFound

_SHORT_ID = 8


def choose(page: Page, which: str | None) -> Frame:
    if which in (None, "main"):
        return page.main
    frames = list(page.walk_frames())
    found = (
        [frame for frame in frames if which in (frame.id, frame.id[:_SHORT_ID], frame.name)]
        or [frame for frame in frames if which == frame.url]
        or [frame for frame in frames[1:] if which in frame.url]
    )
    if len(found) == 1:
        return found[0]
    name = page.spec.profile.name
    if found:
        raise Ambiguous(f"{len(found)} frames match {which!r}.", "Pass one's id.", frames=listing(page, None))
    raise NotFound(
        f"This page has no frame {which!r}.",
        f"`cloakctl frames {name} list` shows them, and `cloakctl frames {name} select main` leaves a selected one.",
    )


def listing(page: Page, selected: str | None) -> list[FrameInfo]:
    return [
        {
            "id": frame.id[:_SHORT_ID],
            "name": frame.name,
            "url": frame.url,
            "parent": frame.parent.id[:_SHORT_ID] if frame.parent else None,
            "selected": frame.id == (selected or page.main.id),
        }
        for frame in page.walk_frames()
    ]
