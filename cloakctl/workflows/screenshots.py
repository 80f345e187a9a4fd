"""A screenshot of the page on which a run failed, taken before its tab is closed."""

import base64
import contextlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

from cloakctl import wire
from cloakctl.contract.declare import Result
from cloakctl.workflows.failures import MAX_CAUSES, SHOWN_PER_CAUSE, Cause, cause_of
from cloakctl.workflows.library import Bundle, Library
from cloakctl.workflows.run_tabs import RunTabs
from registry.errors import CloakError, Crashed, Paused
from registry.home import Home
from registry.runs import Runs

_SKIPPED_CODES = (Paused.code, Crashed.code)  # A person is using the page, or it has gone.


class FailureScreenshots:
    """A few for each cause, so that a map whose every row fails is not slowed down."""

    def __init__(self, home: Home, bundle: Bundle) -> None:
        self._runs = Runs(Library(home), bundle.root)
        self._is_wanted = all(entry.get("screenshots", True) for entry in bundle.entries.values())
        self._taken: Counter[Cause] = Counter()

    def take(self, tabs: RunTabs, failure: Result, inputs: Mapping[str, Any], secrets: list[str]) -> Result:
        """What to add to the report. It never fails: the run's own error says more."""
        cause = cause_of(failure, inputs)
        has_room = self._taken[cause] < SHOWN_PER_CAUSE if cause in self._taken else len(self._taken) < MAX_CAUSES
        if self._is_wanted and has_room and failure["code"] not in _SKIPPED_CODES:
            self._taken[cause] += 1
            with contextlib.suppress(CloakError, OSError, wire.NotDelivered, wire.Unanswered):
                if shot := tabs.masked_screenshot(secrets):
                    path = self._runs.add_screenshot(base64.b64decode(shot["jpeg"]))
                    return {"screenshot": str(path), "page": shot["url"]} if path else {}
        return {}
