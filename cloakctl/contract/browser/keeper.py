"""A live profile, as verbs in the keeper see it."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from typing import Any, ClassVar, TypedDict

from cloakctl.contract.browser.approvals import PolicyEnforcer
from cloakctl.contract.browser.page import AnyFeature, Feature, Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Scope
from cloakctl.contract.options import OpenOptions
from registry.journal import Cookie, Storage
from registry.profiles import Profile

MAX_TABS = 200


class TabInfo(TypedDict):
    id: str
    targetId: str | None  # None until a tab that came back from a restart is first used.
    url: str
    title: str
    group: str | None
    owner: str | None
    active: bool


class Browser(ABC):
    """The login, whichever tab it was made in."""

    emptied = False  # Its last tab has closed, which ended it.

    async def refresh_titles(self) -> None:  # noqa: B027
        """Bring each page's title up to date, without waiting for any page."""

    @abstractmethod
    async def cookies(self) -> list[Cookie]: ...

    @abstractmethod
    async def set_cookies(self, jar: list[Cookie]) -> None:
        """One that the browser rejects spares the rest: read the jar back to see what it took."""

    @abstractmethod
    async def delete_cookies(self, jar: list[Cookie]) -> None: ...

    @abstractmethod
    async def read_storage(self, keys: list[str]) -> Storage:
        """localStorage by storage key, without asking the site for anything."""

    @abstractmethod
    async def write_storage(self, storage: Storage) -> None:
        """Replace the localStorage of each key given, without asking the site for anything."""


class Windows(Feature):
    ability = "windows"

    @abstractmethod
    async def window_of(self, target_id: str) -> int: ...


class Tabs(ABC):
    """The profile's tabs, and who may use which. `which` is an id, a prefix of one, or `active`."""

    @abstractmethod
    def hold(self, call: Call, which: str | None = None) -> AbstractAsyncContextManager[Tab]:
        """Wait for the call's tab, and keep other calls out of it."""

    @abstractmethod
    def current(self, call: Call, which: str | None = None) -> TabInfo:
        """The tab that the call would use."""

    @abstractmethod
    async def listing(self) -> list[TabInfo]: ...

    @abstractmethod
    async def thumbnail(self) -> tuple[str, bytes] | None:
        """The id and a JPEG of the tab that was used last. It loads nothing, and does not count as using the tab."""

    @abstractmethod
    async def new(self, call: Call, *, background: bool, window: bool = False, ttl: float | None = None) -> str:
        """With a `ttl` the caller owns it. Returns its id."""

    @abstractmethod
    async def close(self, call: Call, which: str | None, *, take_over: bool = False) -> str: ...

    @abstractmethod
    async def activate(
        self, call: Call, which: str | None, *, take_over: bool = False, ttl: float | None = None
    ) -> str: ...

    @abstractmethod
    def set_group(self, call: Call, which: str | None, label: str | None) -> None: ...

    @abstractmethod
    def take_restart_notice(self) -> dict[str, Any]: ...


class Keeper(ABC):
    scope: ClassVar[Scope] = Scope.KEEPER
    profile: Profile
    options: OpenOptions
    tabs: Tabs
    write_policy: PolicyEnforcer | None

    @property
    @abstractmethod
    def browser(self) -> Browser: ...

    @abstractmethod
    def feature(self, kind: type[AnyFeature]) -> AnyFeature: ...

    @abstractmethod
    async def dispatch(self, call: Call) -> Result:
        """Run another call here. Returns `{"result": …}` or `{"failure": …}`."""

    @abstractmethod
    def admit(self, call: Call) -> None:
        """Refuse a call that this profile rules out."""

    @abstractmethod
    def stored_storage(self) -> Storage:
        """All of the profile's localStorage, as last journalled."""

    @abstractmethod
    async def add_storage(self, storage: Storage) -> None:
        """Set these localStorage items. The others stay."""

    @abstractmethod
    def refused_cookies(self) -> list[Cookie]:
        """Those that belong to the login, though the browser would not take them."""

    @abstractmethod
    def forget_refused(self, cookies: list[Cookie]) -> None: ...

    @abstractmethod
    def take_notice(self) -> str:
        """What has gone wrong outside any call, such as a damaged file. It is told once."""

    @abstractmethod
    async def ready(self) -> None:
        """Wait until the browser is up and signed in."""

    @abstractmethod
    async def checkpoint(self, call: Call) -> None:
        """Make the tab list, and the login as the call left it, safe from a crash."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Process ids, engine, endpoints and the jar's summary. It never waits for the browser."""

    @abstractmethod
    async def stop(self, reason: str | None) -> None:
        """With a reason the profile stays open, and the next call brings it back. With None it is closed."""
