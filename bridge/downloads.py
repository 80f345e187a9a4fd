"""Downloads for guests.

The browser has one download folder, and the last client to name one wins. So the keeper's stays, guests hear of
downloads through the keeper's session, and each finished file is linked into the folder that a guest asked for.
"""

import os
from collections.abc import Iterator

from bridge.guest import DownloadWish, Guest, HandOver, Standing, Step, ToGuest
from bridge.parties import Message

_REMEMBERED = 1000


def intercept(guest: Guest, method: str, params: Message) -> Message | None:
    """The parameters to send on, or None if the command is carried out here."""
    if method not in ("Browser.setDownloadBehavior", "Page.setDownloadBehavior"):
        return params
    guest.hears_downloads |= bool(params.get("eventsEnabled"))
    if str(params.get("browserContextId")) in guest.contexts:
        return {**params, "eventsEnabled": False}
    folder = params.get("downloadPath")
    guest.download_wish = DownloadWish(str(params.get("behavior")), folder if isinstance(folder, str) else None)
    return None


def relay(guest: Guest, event: Message) -> Iterator[Step]:
    """`event` is one of the keeper's own `Browser.download…` events."""
    params = event["params"]
    if event["method"] == "Browser.downloadWillBegin":
        if guest.watches_only or guest.standing({"targetId": params["frameId"]}) is Standing.HIDDEN:
            return
        guest.downloads[params["guid"]] = params["suggestedFilename"]
        if len(guest.downloads) > _REMEMBERED:
            del guest.downloads[next(iter(guest.downloads))]
    elif params["guid"] not in guest.downloads:
        return
    elif params["state"] != "inProgress":
        name, wish = guest.downloads.pop(params["guid"]), guest.download_wish
        if params["state"] == "completed" and wish and wish.folder and wish.behavior.startswith("allow"):
            path = os.path.join(
                wish.folder, params["guid"] if wish.behavior == "allowAndName" else os.path.basename(name)
            )
            yield HandOver(guest, params["guid"], path, event if guest.hears_downloads else None)
            return
    if guest.hears_downloads:
        yield ToGuest(guest, event)
