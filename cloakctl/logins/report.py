"""The account that `import` and `state load` give of a haul."""

from typing import TYPE_CHECKING, Any

from registry.errors import NotFound
from registry.journal import jar_fingerprint

if TYPE_CHECKING:
    from cloakctl.logins.haul import Haul
    from cloakctl.logins.placing import Placed


def account(haul: "Haul", profile: str, placed: "Placed | None") -> dict[str, Any]:
    """Without `placed`, of what would be imported. Raises if that is nothing."""
    offered, notices = len(haul.cookies), list(haul.notices)
    items = kept = sum(map(len, haul.storage.values()))
    if placed:
        haul.drop(placed["rejected"])
        kept = placed["itemsKept"]
        if kept < items:
            notices.append(
                f"The browser did not keep {items - kept} localStorage items; an origin's quota may be full."
            )
        if placed["evicted"]:
            notices.append(f"{placed['evicted']} of the profile's earlier cookies are gone; the jar may be full.")
    result: dict[str, Any] = {
        "domains": sorted(haul.domains),
        "extracted": haul.extracted,
        "undecrypted": haul.skipped["undecryptable"] + haul.skipped["app-bound"],
        "wouldImport": offered,
        "imported": len(haul.cookies) if placed else 0,
        "skipped": dict(haul.skipped),
    }
    extras = {"otherDomains": haul.other_domains, "storageItems": kept, "problems": haul.problems, "notices": notices}
    result |= {key: value for key, value in extras.items() if value}
    if not haul.cookies and not kept:
        raise _nothing(haul, profile, result)
    return {**result, "jarFingerprint": placed["jarFingerprint"] if placed else jar_fingerprint(haul.cookies)}


def _nothing(haul: "Haul", profile: str, counts: dict[str, Any]) -> NotFound:
    sign_in = f"sign in directly: `cloakctl open {profile} && cloakctl handoff {profile}`."
    if not haul.extracted:
        scope = f" for {', '.join(haul.wanted)}" if haul.wanted else ""
        remedy = "Check --domain" if haul.other_domains else "Check that you are signed in there"
        return NotFound(f"The source holds no cookies{scope}.", f"{remedy}, or {sign_in}", **counts)
    reasons = ", ".join(f"{count} {reason}" for reason, count in haul.skipped.most_common())
    remedies = {
        "undecryptable": "Run this in your desktop session with its keyring unlocked",
        "app-bound": "Export them with a browser extension and import that file",
        "expired": "Export them again while signed in",
    }
    otherwise = "Check --domain and what `problems` lists" if haul.other_domains else "Mend what `problems` lists"
    remedy = next((text for reason, text in remedies.items() if haul.skipped[reason]), otherwise)
    return NotFound(f"No cookie could be imported: {reasons}.", f"{remedy}, or {sign_in}", **counts)
