"""Optional driver features that the keeper itself uses, and what the drivers' versions of a feature share.

The features that verbs use are declared in `cloakctl.contract.browser`.
"""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

from bridge.interfaces import GuestChannel, GuestConnection, Message
from cloakctl.contract.browser.page import Feature
from cloakctl.logins.vault.passkeys import Passkeys
from keeper.drivers.base import Frame, Page

CONSOLE_LEVELS = {"warning": "warning", "error": "error", "assert": "error", "info": "info", "debug": "debug"}
EXCHANGE_URL_CHARS = 4000


class BlankPages(Feature):
    ability = "tabs"

    @abstractmethod
    def blank_page(self, origin: str) -> contextlib.AbstractAsyncContextManager[Frame]:
        """A main frame of that origin, for which the site was not asked."""


PasskeyChange = Callable[[Passkeys], None]


class Authenticator(Feature):
    """It answers WebAuthn requests in every tab, popup and frame, with no prompt."""

    ability = "passkeys"
    on_change: Callable[[PasskeyChange], None]  # A page has made or used a passkey. Set before `use`.

    @abstractmethod
    def use(self, passkeys: Passkeys | None) -> None:
        """Give every tab these, and later tabs before their first script. None removes the authenticator."""

    @abstractmethod
    async def settled(self) -> None:
        """Wait until every tab has its authenticator."""


@dataclass(frozen=True)
class AuthChallenge:
    page: Page
    origin: str
    realm: str
    answer: Callable[[tuple[str, str] | None], None]  # A user and password, or None to cancel.


class HttpAuth(Feature):
    ability = "handoff"

    @abstractmethod
    async def intercept(self, take: Callable[[AuthChallenge], bool]) -> Callable[[], None]:
        """Offer each page's HTTP password prompt to `take`, which says whether it will answer. Returns how to stop."""


class PausedRequest(ABC):
    """Nothing of it has left the browser. Exactly one of `resume`, `abort` and `send` is called."""

    method: str
    url: str
    headers: dict[str, str]  # With lower-case names.
    page: Page | None = None  # None for a shared or service worker's.
    is_document = False
    is_navigation = False  # It is for the document of its page's main frame.
    is_beacon = False

    @abstractmethod
    def body(self) -> tuple[bytes, bool]:
        """As much as the browser shows, and whether that is all. It leaves out files and streams."""

    @abstractmethod
    def resume(self) -> None: ...

    @abstractmethod
    def abort(self) -> None: ...

    @abstractmethod
    async def send(self) -> "asyncio.Future[int | None] | None":
        """Resume it. None if the page has given it up. The future has the status: None if it failed, 0 if unseen."""

    @abstractmethod
    async def is_waiting(self) -> bool:
        """Whether the page still wants it."""


class Interceptor(Feature):
    ability = "policy"

    @abstractmethod
    async def start(self, on_request: Callable[[PausedRequest], None]) -> None:
        """From now on, pause every HTTP request of the documents and workers that start."""

    @abstractmethod
    async def confirm(self) -> None:
        """Returns only if requests are still being paused."""


class TabOwnership(Protocol):
    """Guests must not see a tab that a caller owns."""

    def is_tab(self, page: Page) -> bool: ...

    def is_owned(self, page: Page) -> bool: ...

    def any_owned(self) -> bool: ...


class GuestServer(Feature):
    """It lives as long as one run of the browser, and drops its guests when that ends."""

    ability = "attach"
    protocol: ClassVar[str] = "cdp"
    tabs: TabOwnership  # Set before the first guest.

    @abstractmethod
    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection: ...

    @abstractmethod
    async def version(self) -> Message:
        """The body of /json/version, but for its URL."""

    def refresh_visibility(self) -> None:
        """Tabs may have changed owners."""

    def claim_page(self, page: Page) -> None:
        """The keeper is about to drive this page, so its next dialog is no guest's."""
