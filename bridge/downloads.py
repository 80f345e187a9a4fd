"""Downloads for guests.

The browser has one download folder, and the last client to name one wins. So the keeper's stays, guests get
download events from the keeper's session, and each finished file is linked into the folder that a guest asked for.
"""

import os
from collections.abc import Iterator

from bridge.guest import DeliverDownload, DownloadBehavior, Guest, RouterOutput, ToGuest, Visibility
from bridge.interfaces import Message

_REMEMBERED = 1000


def intercept(guest: Guest, method: str, params: Message) -> Message | None:
    """The parameters to send on, or None if the command is carried out here."""
    if method not in ("Browser.setDownloadBehavior", "Page.setDownloadBehavior"):
        return params
    guest.download_events |= bool(params.get("eventsEnabled"))
    if str(params.get("browserContextId")) in guest.contexts:
        return {**params, "eventsEnabled": False}
    folder = params.get("downloadPath")
    guest.download_behavior = DownloadBehavior(str(params.get("behavior")), folder if isinstance(folder, str) else None)
    return None


def relay(guest: Guest, event: Message) -> Iterator[RouterOutput]:
    """`event` is one of the keeper's own `Browser.download…` events."""
    params = event["params"]
    if event["method"] == "Browser.downloadWillBegin":
        if guest.is_observer or guest.visibility({"targetId": params["frameId"]}) is Visibility.HIDDEN:
            return
        guest.downloads[params["guid"]] = params["suggestedFilename"]
        if len(guest.downloads) > _REMEMBERED:
            del guest.downloads[next(iter(guest.downloads))]
    elif params["guid"] not in guest.downloads:
        return
    elif params["state"] != "inProgress":
        name, wanted = guest.downloads.pop(params["guid"]), guest.download_behavior
        if params["state"] == "completed" and wanted and wanted.folder and wanted.behavior.startswith("allow"):
            path = os.path.join(
                wanted.folder, params["guid"] if wanted.behavior == "allowAndName" else os.path.basename(name)
            )
            yield DeliverDownload(guest, params["guid"], path, event if guest.download_events else None)
            return
    if guest.download_events:
        yield ToGuest(guest, event)
