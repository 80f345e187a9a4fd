"""The tokens that are valid now, and the guests that came with each."""

import os
from collections.abc import Callable

from bridge.interfaces import GuestChannel, LiveViewSource

_TOKEN_BYTES = 24


def new_token() -> str:
    return os.urandom(_TOKEN_BYTES).hex()


class Tokens:
    def __init__(self) -> None:
        self.guest = new_token()
        self.observers: dict[str, str] = {}  # From a token that shows one page, to that page.
        self.rewrites: dict[str, Callable[[bytes], bytes]] = {}  # By token: applied to each message for its guests.
        self.live_views: dict[str, LiveViewSource] = {}
        self.ended_links: dict[str, str] = {}  # From the token of a live view that has ended, to how it ended.
        self.public_urls: dict[str, str] = {}  # By a live view's token.
        self.channels: dict[GuestChannel, str] = {}  # From each connected guest to its token.

    def rotate(self) -> None:
        old, self.guest = self.guest, new_token()
        self.disconnect(old, "The token was rotated.")

    def disconnect(self, token: str, reason: str) -> None:
        for channel in [channel for channel, its in self.channels.items() if its == token]:
            channel.disconnect(reason)
