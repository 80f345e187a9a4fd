"""The requests that need no approval: a person's own, and those of signing in."""

from cloakctl.contract.secrets import Secrets
from cloakctl.logins.signin.flight import sign_in_at
from cloakctl.logins.vault.entry import normal_origin
from keeper.drivers.features import PausedRequest
from keeper.policy.causes import Causes, may_come_from
from keeper.policy.fields import MAX_BODY_BYTES
from keeper.tabs.manager import TabManager


def is_from_person(request: PausedRequest, tabs: TabManager, causes: Causes | None) -> bool:
    """The caller that began a handoff can still act during it, and gains nothing by that."""
    attended = [entry.page for entry in tabs.entries.values() if entry.page and entry.page.is_attended]
    return any(may_come_from(request, page) for page in attended) and not (causes and causes.running_for(request))


def is_from_sign_in(request: PausedRequest, tabs: TabManager, causes: Causes, secrets: Secrets) -> bool:
    """By the keeper's own record of the sign-ins under way, since a caller can give itself any owner's name."""
    if request.method != "POST" or not (origin := normal_origin("/".join(request.url.split("/")[:3]))):
        return False
    for entry in tabs.entries.values():
        if entry.page and (found := sign_in_at(entry.id, origin)) and may_come_from(request, entry.page):
            plan, entries = found
            if request.page and not (plan.workflow or causes.running_for(request) or causes.latest_on(request.page)):
                return True
            # A caller may have had a hand in it, so it counts only if it carries the login.
            names = Secrets()
            for each in entries:
                names.add(each.username or "")
            sent = request.body()[0][:MAX_BODY_BYTES].decode(errors="replace")
            return names.redact(secrets.redact(sent)) != sent
    return False
