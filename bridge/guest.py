"""The router's state for one guest (an outside CDP client), and the router's outputs."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field

from bridge.interfaces import Message
from registry.compat import keep_released_names


class Visibility(enum.Enum):
    VISIBLE = enum.auto()
    BLOCKED = enum.auto()  # Behind a dialog, where a client that attaches would hang.
    HIDDEN = enum.auto()


@dataclass
class GuestSession:
    id: str
    parent: "GuestSession | None"
    target: Message  # Its target's info; empty for a session on the browser.
    page: str | None = None  # The page that it is on, or inside.
    paused: bool = False
    pending: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class DownloadBehavior:
    behavior: str
    folder: str | None


@dataclass(eq=False)
class Guest:
    root: GuestSession  # Where its messages with no session id go.
    visibility: Callable[[Message], Visibility]  # Of a target, from its info.
    is_observer: bool = False
    sessions: dict[str, GuestSession] = field(default_factory=dict)
    attaching: set[str] = field(default_factory=set)  # Targets that it is attaching to by id.
    auto_attaches: bool = False
    discovers: bool = False
    deferred_attach: dict[str, Message] = field(default_factory=dict)  # Auto-attached once they are visible.
    deferred_discovery: dict[str, Message] = field(default_factory=dict)  # Reported once they are visible.
    contexts: set[str] = field(default_factory=set)
    download_behavior: DownloadBehavior | None = None
    download_events: bool = False
    downloads: dict[str, str] = field(default_factory=dict)  # Suggested names, by id.


@dataclass(frozen=True)
class ToBrowser:
    message: Message


@dataclass(frozen=True)
class ToGuest:
    guest: Guest
    message: Message


@dataclass(frozen=True)
class DeliverDownload:
    """Put a finished download at `path`, and then send the message, if there is one."""

    guest: Guest
    download: str
    path: str
    message: Message | None


@dataclass(frozen=True)
class WaitingForGuest:
    """The browser now waits for this guest: for a paused session, or else for a request."""

    guest: Guest
    session: str | None


@dataclass(frozen=True)
class KeepBrowserOpen:
    """This page is about to be closed, and a browser's last one takes the browser with it."""

    page: str


@dataclass(frozen=True)
class Disconnect:
    guest: Guest
    reason: str


RouterOutput = ToBrowser | ToGuest | DeliverDownload | WaitingForGuest | KeepBrowserOpen | Disconnect


keep_released_names(__name__)
