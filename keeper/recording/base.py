"""What each kind of recording provides, and what it is given."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cloakctl.contract.browser.recorders import Destination
from cloakctl.contract.call import Call
from cloakctl.contract.secrets import Secrets
from keeper.page.tab import PageTab
from keeper.tabs.manager import TabManager


@dataclass(frozen=True)
class RecordingContext:
    tabs: TabManager
    secrets: Secrets
    # A CDP URL that shows one page, with each message rewritten by that function.
    observer_endpoint: Callable[[str, Callable[[bytes], bytes]], contextlib.AbstractContextManager[str]]


class Recording(ABC):
    holds_logins = False

    def __init__(self, context: RecordingContext, tab: PageTab) -> None:
        self.context = context
        self.folder = context.tabs.profile.path  # For temporary files.
        self.tab_id = tab.id
        self.lost = False  # No later `stop` could save it either.
        self.cleanup = contextlib.ExitStack()

    async def begin(self) -> None:  # noqa: B027
        """Return once it is really recording."""

    async def after_call(self, call: Call) -> None:  # noqa: B027
        """A verb has used the recorded tab."""

    @abstractmethod
    async def save(self, to: Destination) -> dict[str, Any]: ...
