"""The account that `import` and `state load` give of an import."""

from typing import TYPE_CHECKING, Any

from registry.compat import keep_released_names
from registry.errors import NotFound
from registry.hints import Hint, command
from registry.journal import jar_fingerprint

if TYPE_CHECKING:
    from cloakctl.logins.import_batch import ImportBatch
    from cloakctl.logins.placing import AppliedLogin


def summarize(incoming: "ImportBatch", profile: str, placed: "AppliedLogin | None") -> dict[str, Any]:
    """Without `placed`, of what would be imported. Raises if that is nothing."""
    offered, notices = len(incoming.cookies), list(incoming.notices)
    items = kept = sum(map(len, incoming.storage.values()))
    if placed:
        incoming.drop(placed["rejected"])
        kept = placed["itemsKept"]
        if kept < items:
            notices.append(
                f"The browser did not keep {items - kept} localStorage items; an origin's quota may be full."
            )
        if placed["evicted"]:
            notices.append(f"{placed['evicted']} of the profile's earlier cookies are gone; the jar may be full.")
    result: dict[str, Any] = {
        "domains": sorted(incoming.domains),
        "extracted": incoming.extracted,
        "undecrypted": incoming.skipped["undecryptable"] + incoming.skipped["app-bound"],
        "wouldImport": offered,
        "imported": len(incoming.cookies) if placed else 0,
        "skipped": dict(incoming.skipped),
    }
    extras = {
        "otherDomains": incoming.other_domains,
        "storageItems": kept,
        "problems": incoming.problems,
        "notices": notices,
    }
    result |= {key: value for key, value in extras.items() if value}
    if not incoming.cookies and not kept:
        raise _nothing(incoming, profile, result)
    return {**result, "jarFingerprint": placed["jarFingerprint"] if placed else jar_fingerprint(incoming.cookies)}


def _nothing(incoming: "ImportBatch", profile: str, counts: dict[str, Any]) -> NotFound:
    sign_in = Hint("sign in directly: ", command("open", profile=profile), command("handoff", profile=profile), ".")
    if not incoming.extracted:
        scope = f" for {', '.join(incoming.wanted)}" if incoming.wanted else ""
        remedy = "Check --domain" if incoming.other_domains else "Check that you are signed in there"
        return NotFound(f"The source holds no cookies{scope}.", Hint(f"{remedy}, or ", sign_in), **counts)
    reasons = ", ".join(f"{count} {reason}" for reason, count in incoming.skipped.most_common())
    remedies = {
        "undecryptable": "Run this in your desktop session with its keyring unlocked",
        "app-bound": "Export them with a browser extension and import that file",
        "expired": "Export them again while signed in",
    }
    otherwise = "Check --domain and what `problems` lists" if incoming.other_domains else "Mend what `problems` lists"
    remedy = next((text for reason, text in remedies.items() if incoming.skipped[reason]), otherwise)
    return NotFound(f"No cookie could be imported: {reasons}.", Hint(f"{remedy}, or ", sign_in), **counts)


keep_released_names(__name__)
