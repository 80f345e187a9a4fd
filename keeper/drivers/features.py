"""Optional driver features that the keeper itself uses, and what the drivers' versions of a feature share.

The features that verbs use are declared in `cloakctl.contract.browser`.
"""

import contextlib
from abc import abstractmethod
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
