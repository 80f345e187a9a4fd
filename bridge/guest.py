"""What the router knows about one guest, and what it can ask to have done."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field

from bridge.parties import Message


class Standing(enum.Enum):
    OPEN = enum.auto()
    BLOCKED = enum.auto()  # Behind a dialog, where a client that attaches would hang.
    HIDDEN = enum.auto()


@dataclass
class Session:
    id: str
    parent: "Session | None"
    target: Message  # Its target's info; empty for a session on the browser.
    page: str | None = None  # The page that it is on, or inside.
    paused: bool = False
    pending: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class DownloadWish:
    behavior: str
    folder: str | None


@dataclass(eq=False)
class Guest:
    root: Session  # Where its messages with no session id go.
    standing: Callable[[Message], Standing]  # Of a target, from its info.
    watches_only: bool = False
    sessions: dict[str, Session] = field(default_factory=dict)
    asked_for: set[str] = field(default_factory=set)  # Targets that it is attaching to by name.
    auto_attaches: bool = False
    discovers: bool = False
    withheld: dict[str, Message] = field(default_factory=dict)  # Targets that it would have been attached to.
    unannounced: dict[str, Message] = field(default_factory=dict)  # Targets that it would have been told of.
    contexts: set[str] = field(default_factory=set)
    download_wish: DownloadWish | None = None
    hears_downloads: bool = False
    downloads: dict[str, str] = field(default_factory=dict)  # Suggested names, by id.


@dataclass(frozen=True)
class ToBrowser:
    message: Message


@dataclass(frozen=True)
class ToGuest:
    guest: Guest
    message: Message


@dataclass(frozen=True)
class HandOver:
    """Put a finished download at `path`, and then send the message, if there is one."""

    guest: Guest
    download: str
    path: str
    message: Message | None


@dataclass(frozen=True)
class Awaiting:
    """The browser now waits for this guest: for a paused session, or else for a request."""

    guest: Guest
    session: str | None


@dataclass(frozen=True)
class KeepOpen:
    """This page is about to be closed, and a browser's last one takes the browser with it."""

    page: str


@dataclass(frozen=True)
class Drop:
    guest: Guest
    reason: str


Step = ToBrowser | ToGuest | HandOver | Awaiting | KeepOpen | Drop
