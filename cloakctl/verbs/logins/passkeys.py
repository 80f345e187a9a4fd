"""`passkeys`: letting a profile make and use passkeys, and managing those that it has."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict
from urllib.parse import urlsplit

from cloakctl import wire
from cloakctl.client.connection import KeeperClient
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.engines.catalog import default_engine, engine_named, unsupported
from cloakctl.engines.remote import remote_engine
from cloakctl.logins.vault.entry import normal_origin
from registry.errors import CloakError, NotFound, Usage
from registry.hints import Hint, command
from registry.profiles import Profile

_ABILITY = "passkeys"
_RELOAD_SECONDS = 10.0


class Passkeys(TypedDict):
    profile: str
    enabled: bool
    passkeys: list[dict[str, Any]]
    provenance: dict[str, str]
    removed: NotRequired[int]
    notice: NotRequired[str]


@verb("passkeys", Effect.WRITES, reading_actions=("list",), operator_actions=("enable", "disable", "rm"))
def passkeys(
    call: Call,
    profile: ProfileName,
    action: Annotated[Literal["list", "enable", "disable", "rm"], Arg("What to do.")] = "list",
    *,
    site: Annotated[str | None, Arg("list, rm: the site as `list` shows it, or a URL on that host.")] = None,
    id: Annotated[str | None, Arg("list, rm: one passkey's id.")] = None,
) -> Passkeys:
    """Let pages make and use passkeys, which are kept in the vault; or list or delete them. `disable` keeps them."""
    from cloakctl.logins.vault import passkeys as stored
    from cloakctl.logins.vault.store import Vault

    owner, vault, filtered = call.profile.require(), Vault.of(call), (site, id) != (None, None)
    if action in ("enable", "disable") and filtered:
        raise Usage(f"`passkeys {action}` is for the whole profile.", "Leave out --site and --id.")
    if action == "rm" and not filtered:
        raise Usage("`passkeys rm` needs to know which.", "Add --site or --id.")
    host = None if site is None else _host(site)

    def chosen(passkey: stored.Passkey) -> bool:
        return host in (None, passkey.site) and id in (None, passkey.document()["id"])

    extra: Any = {}
    if action == "enable":
        _require_ability(owner)
        with stored.edit(vault) as found:  # No page may make a passkey that could not be stored.
            stored.set_enabled(owner, True)
    elif action == "rm":
        with stored.edit(vault) as found:
            if not (doomed := list(filter(chosen, found.values()))):
                listing = command("passkeys", profile=profile, action="list")
                raise NotFound(f"Profile {profile!r} has no such passkey.", Hint("Run ", listing, "."))
            for passkey in doomed:
                del found[passkey.id]
        extra["removed"] = len(doomed)
    else:
        found = stored.read(vault)
        if action == "disable":
            stored.set_enabled(owner, False)
    if action != "list" and not _reload(call, owner):
        extra["notice"] = "The browser did not answer. The change reaches it with the next call."
    rows = [passkey.document() for passkey in found.values() if action != "list" or chosen(passkey)]
    result: Passkeys = {
        "profile": profile,
        "enabled": stored.are_enabled(owner),
        "passkeys": sorted(rows, key=lambda row: row["site"]),
        "provenance": {"trust": "untrusted"},  # Pages choose the users' names.
    }
    result.update(extra)
    return result


def _host(site: str) -> str:
    if not (origin := normal_origin(site if "://" in site else f"https://{site}")):
        raise Usage(f"{site[:200]!r} is not a site.", "Write it like example.com.", field="site")
    return str(urlsplit(origin).hostname)


def _require_ability(profile: Profile) -> None:
    options = profile.options()
    if options.get("endpoint"):
        engine = remote_engine()
    else:
        engine = engine_named(options["engine"]) if options.get("engine") else default_engine(profile.home)
    if _ABILITY not in engine.abilities:
        raise unsupported(engine.name, _ABILITY)


def _reload(call: Call, profile: Profile) -> bool:
    """Have a running keeper take up the change, as a person or a guest may be using it. None is started for this."""
    try:
        KeeperClient(profile).control(call, "keeper passkeys", _RELOAD_SECONDS, timeout=_RELOAD_SECONDS)
    except wire.NotDelivered:
        pass
    except (wire.Unanswered, CloakError):
        return False
    return True


@verb("keeper passkeys", Effect.WRITES, hidden=True, keeps_awake=False)
async def keeper_passkeys(keeper: Keeper) -> Result:
    await keeper.ready()
    return {}
