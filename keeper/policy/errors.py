"""What a caller is told of a request that was not sent."""

from typing import Any

from cloakctl.contract.secrets import scrub_url
from registry.approvals import Approval
from registry.errors import ApprovalNeeded, NotAllowed
from registry.hints import Hint, command

_URL_CHARS = 200


def named(method: str, url: str) -> str:
    return f"{method[:20]} {scrub_url(url)[:_URL_CHARS]}"


def _request(method: str, url: str) -> dict[str, Any]:
    return {"request": {"method": method, "url": url}, "provenance": {"trust": "untrusted"}}


def refused(profile: str, method: str, url: str, reason: str) -> NotAllowed:
    return NotAllowed(
        f"The profile's write policy refused {named(method, url)} ({reason}), so it was not sent.",
        Hint(
            "Only the operator can change that. ", command("policy", profile=profile, action="show"), " has the rules."
        ),
        **_request(method, url),
    )


def needs_approval(first: Approval, *others: Approval, did_nothing: bool = False) -> ApprovalNeeded:
    message = f"{named(first.method, first.url)} is held until a person approves it."
    return ApprovalNeeded(
        message + " The tab waits for that, so this call did nothing." * did_nothing,
        Hint("Do not repeat the action. Tell the user, and run ", command("approvals wait", id=first.id), "."),
        approval=first.id,
        **({"approvals": [each.id for each in (first, *others)]} if others else {}),
        **_request(first.method, first.url),
    )


def not_approved(approval: Approval) -> NotAllowed:
    is_denied = approval.decision == "denied"
    what = "was denied" if is_denied else "was not approved"
    return NotAllowed(
        f"{named(approval.method, approval.url)} {what}, so it was not sent. {approval.reason or ''}".strip(),
        "Ask the user before you try again." if is_denied else "Do it again when someone is there to approve it.",
        approval=approval.id,
        decision=approval.decision,
        **_request(approval.method, approval.url),
    )
