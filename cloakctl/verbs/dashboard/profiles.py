"""A profile on the dashboard: what its files say, and what only a running keeper can show."""

import base64
import contextlib
import time
from dataclasses import asdict

from cloakctl import wire
from cloakctl.client.connection import KeeperClient
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.verbs.lifecycle import visible_profiles
from cloakctl.verbs.profiles import summary
from registry.errors import CloakError, NoProfile, explain
from registry.handoffs import SavedLinks
from registry.profiles import Profile, timestamp
from registry.validation import latest_verdicts, saved_checks, site_of

_THUMBNAIL_SECONDS = 2.0


def profile_rows(call: Call) -> list[Result]:
    return [row for row in map(_row, visible_profiles(call)) if row]


def _row(profile: Profile) -> Result | None:
    """One that is damaged says so, and does not hide the rest."""
    row: Result = {"profile": profile.name, "state": "damaged", "sites": [], "owners": []}
    try:
        row |= summary(profile)
        profile.record()
        if row["state"] != "closed":
            row |= _tabs(profile) | _handoff(profile)
        row |= _logins(profile)
    except NoProfile:  # It has just been removed.
        return None
    except (CloakError, OSError) as error:
        row["problem"] = explain(error).document()
    return row


def _tabs(profile: Profile) -> Result:
    state = profile.state()
    owners = {tab.owner for tab in state.tabs if tab.owner and (not tab.expires or tab.expires > time.time())}
    return {"owners": sorted(owners), "tabs": len(state.tabs)}


def _handoff(profile: Profile) -> Result:
    for link in SavedLinks(profile).links:
        if not (link.ended or link.view_only) and time.time() < link.expires:
            shown = {"path": f"/handoff/{link.token}", "note": link.note, "owner": link.owner, "pauses": link.pauses}
            return {"handoff": {**shown, "expires": timestamp(link.expires)}}
    return {}


def _logins(profile: Profile) -> Result:
    """Each site that `validate --save` or `login` knows, with its last verdict."""
    from cloakctl.logins.signin.settings import saved_plans
    from cloakctl.logins.vault.store import Vault

    known = (*(plan.probe for plan in saved_plans(profile)), *(check.probe for check in saved_checks(profile)))
    if not (probes := {site_of(probe.url): probe for probe in known}):
        return {}
    verdicts = latest_verdicts(profile)
    sites = [{**verdicts.get(site, {}), **asdict(probes[site])} for site in sorted(probes)]
    return {"sites": sites, "hasVault": Vault(profile).exists}


@verb("dashboard-preview", Effect.OPERATOR, hidden=True)
def preview(call: Call, profile: ProfileName) -> Result:
    """These cost too much for the overview, so the page asks only about the profiles that are on its screen."""
    client = KeeperClient(call.profile)
    if not (holder := client.lock.holder()):
        return {}
    found: Result = {"memoryMB": holder.keeper.tree_memory_mb()}
    try:
        with contextlib.suppress(wire.NotDelivered, CloakError):  # It is busy, or its engine draws no pages.
            found |= client.control(call, "keeper thumbnail", wire.SILENCE_SECONDS, timeout=_THUMBNAIL_SECONDS)
    except wire.Unanswered as error:
        found["unresponsive"] = error.silent
    return found


@verb("keeper thumbnail", Effect.OPERATOR, hidden=True, control=True, keeps_awake=False)
async def keeper_thumbnail(keeper: Keeper) -> Result:
    if not (shot := await keeper.tabs.thumbnail()):
        return {"jpeg": None}
    return {"tab": shot[0], "jpeg": base64.b64encode(shot[1]).decode()}
