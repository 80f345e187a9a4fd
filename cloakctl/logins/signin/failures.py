"""Why a sign-in ended without a login, and so whether its password may be sent again."""

from cloakctl.logins.signin import words
from cloakctl.logins.signin.forms import Form
from cloakctl.logins.signin.obstacles import Obstacles
from cloakctl.logins.signin.page import Page
from cloakctl.logins.signin.submission import Answer, Submission, answer_of
from cloakctl.logins.vault.entry import Entry
from cloakctl.logins.vault.store import Vault
from registry.errors import CloakError


class Failures:
    """A password that was sent stays blocked, unless the page shows that it was not at fault."""

    def __init__(self, vault: Vault, obstacles: Obstacles) -> None:
        self._vault = vault
        self._obstacles = obstacles

    def of_steps(self, page: Page, asked: Form | None, last: Submission | None, reason: str) -> CloakError | None:
        """None if it knows no more than what the sign-in was stuck on. `reason` is the verdict's."""
        if page.can_sign_out and not asked and not page.is_unfinished(True):
            if last:
                self._vault.note_accepted(last.entry.name)
            return self._obstacles.check_fails(reason)
        if not last:
            return None
        seen = last.evidence(page, asked if asked and last.is_repeated_by(asked) else None)
        answer, has_password = answer_of(seen), "password" in last.values
        if answer is Answer.REFUSED:
            if has_password:
                self._vault.note_rejected(last.entry.name)
            return self._obstacles.rejected(last.entry, "password" if has_password else last.values[-1], seen.errors)
        if has_password and answer is not Answer.UNCLEAR:
            self._vault.note_accepted(last.entry.name)
        return self._obstacles.site_down(seen.status, seen.errors) if answer is Answer.SITE_DOWN else None

    def of_workflow(self, page: Page, typed: list[Entry], failure: CloakError) -> CloakError:
        is_refused = bool(page.sign_in_forms and page.errors) and not words.SITE_TROUBLE(*page.errors)
        for entry in typed:
            if failure.details.get("sent") is False or page.is_unfinished(False) or page.can_sign_out:
                self._vault.note_accepted(entry.name)
            elif is_refused:
                self._vault.note_rejected(entry.name)
                failure = self._obstacles.rejected(entry, "password", tuple(page.errors))
        return failure
