"""The profiles in this home, and the state that each is in."""

import contextlib
from typing import Annotated, NotRequired, TypedDict, cast

from cloakctl import wire
from cloakctl.client.closing import close_profile, require_no_handoff
from cloakctl.client.connection import KeeperClient
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.proxy_url import Proxy
from cloakctl.contract.traits import CORE_TOOL, McpTool
from cloakctl.syntax.layout import table
from cloakctl.verbs.lifecycle import visible_profiles
from cloakctl.version import __version__
from registry.errors import BadFormat, ProfileBusy
from registry.hints import Hint, command
from registry.locks import KeeperLock
from registry.profiles import Profile
from registry.validation import last_verdict, site_verdicts

_STATUS_SECONDS = 2.0


class Status(TypedDict, total=False):
    profile: str
    exists: bool
    live: bool
    state: str  # live, unresponsive, asleep, crashed, closed or damaged.
    created: str
    lastUsed: str | None
    engine: str | None
    remote: bool
    pid: int
    browserPid: int | None
    wsEndpoint: str
    cdpPort: int
    bridgePort: int
    endpoint: str  # Of a remote browser, without its credentials.
    cookieCount: int
    refusedCookies: list[str]  # They are kept, though the browser would not take them.
    jarFingerprint: str
    memoryMB: int
    proxy: str
    lastValidation: dict[str, str]
    sites: list[dict[str, str]]  # The last verdict of each saved check.
    profiles: list["Status"]


class Profiles(TypedDict):
    profiles: list[Status]
    version: NotRequired[str]
    next: NotRequired[list[str]]


class Created(TypedDict):
    profile: str
    created: bool
    path: str


class Removed(TypedDict):
    profile: str
    removed: bool
    existed: bool


def summary(profile: Profile) -> Status:
    """From the disk alone."""
    if not profile.exists:
        return {"profile": profile.name, "exists": False, "live": False}
    holder = KeeperLock(profile).holder()
    found: Status = {"profile": profile.name, "exists": True, "live": bool(holder)}
    try:
        record, session = profile.record(), profile.state()
    except BadFormat:
        return {**found, "state": "damaged"}
    stopped = "closed" if not session.open else "asleep" if session.stopped_for else "crashed"
    found["state"] = "live" if holder else stopped
    found |= {"engine": record["options"].get("engine"), "created": record["created"], "lastUsed": profile.last_used()}
    if proxy := record["options"].get("proxy"):
        found["proxy"] = str(Proxy.parse(proxy))
    if last := last_verdict(profile):
        found["lastValidation"] = last
    return {**found, "pid": holder.keeper.pid} if holder else found


def _with_sites(profile: Profile) -> Status:
    sites = site_verdicts(profile)
    return {**summary(profile), "sites": sites} if sites else summary(profile)


@verb("status", Effect.READS, in_workflows=True, everyday=11, mcp=CORE_TOOL)
def status(call: Call, profile: Annotated[str | None, Arg("The profile; without it, all.")] = None) -> Status:
    """Say whether a profile is running. It never wakes one."""
    if profile is None:
        return {"profiles": [summary(each) for each in visible_profiles(call)]}
    client = KeeperClient(call.profile)
    found = _with_sites(client.profile)
    try:
        found |= cast(Status, client.control(call, "keeper status", _STATUS_SECONDS))
    except wire.Unanswered:
        found["state"] = "unresponsive"
    except wire.NotDelivered:
        return _with_sites(client.profile)
    if holder := client.lock.holder():
        found["memoryMB"] = holder.keeper.tree_memory_mb()
    return found


@verb("keeper status", Effect.READS, hidden=True, control=True, keeps_awake=False)
async def keeper_status(keeper: Keeper) -> Result:
    return keeper.describe()


def _profile_table(result: Profiles) -> str:
    columns = ("profile", "state", "engine", "lastUsed")
    rows = [{name: row.get(name) for name in columns} for row in result["profiles"]]
    return "\n".join(table(rows)) if rows else "No profiles yet."


def _home_text(result: Profiles) -> str:
    steps = "\n".join(f"  {step}" for step in result["next"])
    return (
        f"cloakctl {result['version']}: one persistent browser per profile\n\n{_profile_table(result)}\n\nTry:\n{steps}"
    )


@verb("home", Effect.READS, text=_home_text)
def home(call: Call) -> Profiles:
    """Show the profiles and what to try next. It is what `cloakctl` alone runs."""
    found = [summary(each) for each in visible_profiles(call)]
    usable = [each["profile"] for each in found if each["state"] not in ("closed", "damaged")]
    if usable:
        steps = [f"snapshot {usable[0]}", f"navigate {usable[0]} https://example.com", f"close {usable[0]}"]
    elif found:
        steps = [f"open {found[0]['profile']}"]
    else:
        steps = ["demo", "open work --create --url https://example.com"]
    return {"version": __version__, "profiles": found, "next": [f"cloakctl {step}" for step in (*steps, "--help")]}


@verb("profiles list", Effect.READS, aliases=("profiles",), text=_profile_table, mcp=McpTool(name="profiles"))
def list_profiles(call: Call) -> Profiles:
    """List the profiles."""
    return {"profiles": [summary(each) for each in visible_profiles(call)]}


@verb("profiles create", Effect.WRITES, mcp=McpTool(name="profile_create", destructive=False))
def create_profile(call: Call, profile: ProfileName) -> Created:
    """Create an empty profile. One that exists is left as it is."""
    return {"profile": profile, "created": call.profile.create(), "path": str(call.profile.path)}


@verb("profiles rm", Effect.WRITES, mcp=McpTool(core=False, name="profile_rm"))
def remove_profile(
    call: Call, profile: ProfileName, *, force: Annotated[bool, Arg("Close it first if it is running.")] = False
) -> Removed:
    """Delete a profile, its login and its vault."""
    from cloakctl.logins.vault.store import Vault

    stored = call.profile
    if not stored.exists:
        return {"profile": profile, "removed": False, "existed": False}
    if Vault(stored).exists:
        call.gates.require(Gate.OPERATOR, "removing a profile that has a vault")
    require_no_handoff(call, stored, force=force)
    lock = KeeperLock(stored)
    if lock.holder():
        if not force:
            raise ProfileBusy(
                f"Profile {profile!r} is running.",
                Hint("Run ", command("profiles rm", profile=profile).with_flags(force=True), "."),
            )
        close_profile(call, stored, force=True)
    with lock, contextlib.suppress(FileNotFoundError):  # Closing an ephemeral profile has removed it.
        stored.remove()
    return {"profile": profile, "removed": True, "existed": True}
