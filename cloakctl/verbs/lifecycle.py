"""Opening and closing a profile."""

import contextlib
import os
from dataclasses import replace
from functools import partial
from typing import Annotated, NotRequired, TypedDict, cast

from cloakctl import wire
from cloakctl.client.closing import close_profile, require_no_handoff
from cloakctl.client.connection import KeeperClient, unanswered
from cloakctl.client.dispatch import nested
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, ProfileName, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.network_rules import navigable_url
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import McpTool, NamedFile
from cloakctl.engines.certificates import read_certificates
from cloakctl.engines.choice import fallback_notice, launch_options, spelled_out
from cloakctl.engines.discovery import require_display
from cloakctl.engines.extensions import check_extension
from cloakctl.engines.remote import shown_endpoint, with_endpoint
from registry.errors import BadFormat, CloakError, Usage, explain
from registry.hints import Hint, command
from registry.identity import check_identity
from registry.profiles import Profile, all_profiles

_ANSWER_SECONDS = 0.5
_CLOSED_AT_ONCE = 4  # More would starve each other of the moment that they get to save the login.

Force = Annotated[bool, Arg("Do it even while a person has the browser.")]


class Opened(TypedDict):
    profile: str
    pid: int
    browserPid: int | None
    engine: str
    remote: bool
    reattached: bool
    wsEndpoint: NotRequired[str]
    cdpPort: NotRequired[int]
    bridgePort: NotRequired[int]
    endpoint: NotRequired[str]
    url: NotRequired[str]
    title: NotRequired[str]
    status: NotRequired[int | None]
    tab: NotRequired[str]
    restarted: NotRequired[bool]
    refusedCookies: NotRequired[list[str]]
    ignoredOptions: NotRequired[list[str]]
    notice: NotRequired[str]


class Closed(TypedDict):
    closed: bool
    detached: NotRequired[bool]
    profile: NotRequired[str]
    profiles: NotRequired[list[str]]


def _certificate_files(args: Arguments) -> list[NamedFile]:
    return [NamedFile(path, FileUse.READ) for path in args.get("ca_cert", ()) if path]


@verb(
    "open",
    Effect.WRITES,
    timeout=60,
    starts_keeper=True,
    everyday=1,
    files=_certificate_files,
    mcp=McpTool(
        listed="profile create url engine headed ephemeral allow_localhost", destructive=False, open_world=True
    ),
)
def open_profile(
    call: Call,
    profile: ProfileName,
    *,
    create: Annotated[bool, Arg("Create the profile if it does not exist.")] = False,
    url: Annotated[str | None, Arg("Go to this page.")] = None,
    switch: Annotated[
        bool, Arg("Let --engine or --browser move the profile, with its login.", gate=Gate.LAUNCH)
    ] = False,
    force: Annotated[bool, Arg("Restart the browser, if need be, even while a person has it.")] = False,
    options: OpenOptions,
) -> Opened:
    """Start a profile's browser, or attach to it if it is running.

    The profile remembers its options. On a live profile, options that differ change nothing and the result says so.
    """
    stored, given = call.profile, _with_files(call, with_endpoint(options).tidied())
    check_identity(given.locale, given.timezone)
    if url is not None:
        navigable_url(url, allow_files=True)
    made = not stored.exists and (create or bool(given.ephemeral))
    pinned = OpenOptions() if made else OpenOptions.from_document(stored.options())
    if given.ephemeral and pinned.engine and not pinned.ephemeral:
        raise Usage(f"Profile {profile!r} exists, and --ephemeral would delete it.", "Give it a new name.")
    given = _within_gates(
        call, given if given.endpoint else spelled_out(stored, given, pinned, call.caller.cwd), pinned
    )
    if made:
        _launch_options(call, given, pinned, switch)  # No profile is left by a missing browser.
        stored.create()
    try:
        result = _attach(call, stored, given, switch, force)
    except CloakError:
        if made and given.ephemeral:
            with contextlib.suppress(CloakError), KeeperClient(stored).lock:
                stored.remove()
        raise
    if url is not None:
        result = _joined(nested(call, "navigate", profile=profile, url=url), result)
    if not result["remote"]:
        result = _joined(fallback_notice(given, pinned, result["engine"]), result)
    return cast(Opened, {"profile": profile, **result})


def _with_files(call: Call, given: OpenOptions) -> OpenOptions:
    """Extensions by their absolute paths, which like --browser are on the browser's machine, and certificates read."""
    folders = [os.path.abspath(call.caller.resolve(each)) for each in given.extension or () if each]
    for folder in folders:
        check_extension(folder)
    roots = [root for each in given.ca_cert or () if each for root in read_certificates(call.path(each, FileUse.READ))]
    return replace(given, extension=given.extension and folders, ca_cert=given.ca_cert and roots)


def _launch_options(call: Call, given: OpenOptions, pinned: OpenOptions, switch: bool) -> OpenOptions:
    """A profile stays remote until --switch brings it back to a browser of its own."""
    if not given.endpoint and (switch or not pinned.endpoint):
        local = replace(pinned, endpoint=None, endpoint_header=None)
        if given.endpoint_header:
            raise Usage("--endpoint-header needs an endpoint.", "Add --endpoint URL.", field="endpoint_header")
        return launch_options(call.profile, given, local, call.caller.cwd, switch)
    if given.endpoint and pinned.endpoint and shown_endpoint(given.endpoint) != shown_endpoint(pinned.endpoint):
        pinned = replace(pinned, endpoint_header=None)  # One host's credentials must not go to another.
    remote = pinned.updated(with_endpoint(replace(given, endpoint=given.endpoint or pinned.endpoint)))
    return replace(remote, engine=pinned.engine or "chromium")


def _within_gates(call: Call, given: OpenOptions, pinned: OpenOptions) -> OpenOptions:
    """A profile that a server opens for the first time gets the server's network policy."""
    if (limit := call.gates.network) and not pinned.engine:
        confined = given.allowed_hosts or given.allowed_origins
        given = OpenOptions(
            allow_localhost=limit.allow_localhost,
            allow_private_network=limit.allow_private_network,
            allowed_hosts=None if confined else limit.allowed_hosts,
            allowed_origins=None if confined else limit.allowed_origins,
        ).updated(given)
    for options in (pinned.updated(given), *([pinned] if pinned.engine else ())):
        call.gates.require_network(call.profile.name, options.network)
    return given


def _attach(call: Call, profile: Profile, given: OpenOptions, switch: bool, force: bool) -> Result:
    client = KeeperClient(profile)
    started = False
    while True:
        try:
            result = client.control(call, "keeper open", wire.silence_limit(_left(call)), timeout=_left(call))
        except wire.Unanswered as error:
            raise unanswered(call, error) from None
        except wire.NotDelivered:
            pinned = OpenOptions.from_document(profile.options())
            started = client.start(call, _launch_options(call, given, pinned, switch))
            continue
        live = OpenOptions.from_document(profile.options())
        differing = live.differences(given)
        restarts = {"headed", "engine", "browser"} if switch else {"headed"}
        if live.endpoint:
            differing += ["switch"] * (switch and not given.endpoint)
            restarts = {"endpoint", "switch"} if switch else set()
        elif switch:
            restarts.add("endpoint")
            bare = not (started or given.engine or given.browser or given.endpoint)
            if bare and _launch_options(call, given, live, switch).browser != live.browser:
                differing.append("browser")
        if started or restarts.isdisjoint(differing):
            return _joined(result, {"reattached": not started}, _ignored(profile, differing))
        if given.headed:
            require_display()
        require_no_handoff(call, profile, force=force)
        with contextlib.suppress(wire.NotDelivered, wire.Unanswered):
            client.control(call, "keeper stop", wire.silence_limit(_left(call)), reason="options", timeout=_left(call))


def _left(call: Call) -> float:
    """A keeper that was ready at the last moment still gets the time to say so."""
    return round(max(call.remaining(), _ANSWER_SECONDS), 2)


def _joined(*results: Result) -> Result:
    """The later key wins, but no notice is dropped."""
    joined = {key: value for result in results for key, value in result.items()}
    notices = [result["notice"] for result in results if result.get("notice")]
    return {**joined, "notice": " ".join(notices)} if notices else joined


def _ignored(profile: Profile, differing: list[str]) -> Result:
    if not differing:
        return {}
    flags = ["--" + name.replace("_", "-") for name in differing]
    moves = not {"engine", "browser", "endpoint"}.isdisjoint(differing)
    remedy = "Add --switch." if moves else Hint("Run ", command("close", profile=profile.name), " first.")
    notice = f"The profile is already open, so {', '.join(flags)} changed nothing. {remedy}"
    return {"ignoredOptions": flags, "notice": notice}


@verb("keeper open", Effect.READS, hidden=True)
async def keeper_open(call: Call, keeper: Keeper) -> Result:
    call.note_use()
    await keeper.ready()
    described = keeper.describe()
    del described["cookieCount"], described["jarFingerprint"]
    if notice := keeper.take_notice():
        described["notice"] = notice
    return {**described, **keeper.tabs.take_restart_notice()}


@verb("close", Effect.WRITES, everyday=12, mcp=McpTool(listed="profile all"))
def close(
    call: Call,
    profile: Annotated[str | None, Arg("The profile.")] = None,
    *,
    all: Annotated[bool, Arg("Close every open profile.")] = False,
    force: Force = False,
) -> Closed:
    """Stop a profile's browser. The login stays and the tabs do not.

    `closed` is false if it was not open. A remote browser is only `detached`, and keeps its tabs. If --all cannot
    close one it goes on, and its error lists the closed `profiles` and those that `failed`.
    """
    if all == (profile is not None):
        raise Usage(
            "`close` takes a profile or --all.",
            Hint("Run ", command("close", profile="NAME"), " or ", command("close").with_flags(all=True), "."),
        )
    if profile is not None:
        remote = _is_remote(call.profile.require())
        closed = close_profile(call, call.profile, force=force)
        return (
            {"profile": profile, "closed": closed, "detached": closed}
            if remote
            else {"profile": profile, "closed": closed}
        )
    return _close_all(call, force)


def _close_all(call: Call, force: bool) -> Closed:
    """Side by side, so that one which is stuck takes no time from the others."""
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_CLOSED_AT_ONCE) as pool:
        closing = {
            each.name: pool.submit(contextvars.copy_context().run, partial(close_profile, call, each, force=force))
            for each in visible_profiles(call)
        }
    failures = {name: explain(error) for name, work in closing.items() if (error := work.exception())}
    names = [name for name, work in closing.items() if name not in failures and work.result()]
    if not failures:
        return {"closed": bool(names), "profiles": names}
    error = next(iter(failures.values())).copy()
    error.message = f"Closed {', '.join(names) or 'none'}, but not {', '.join(failures)}. {error.message}"
    error.details |= {"profiles": names, "failed": [{"profile": name, **e.document()} for name, e in failures.items()]}
    raise error


def _is_remote(profile: Profile) -> bool:
    with contextlib.suppress(BadFormat):
        return bool(profile.options().get("endpoint"))
    return False


@verb("keeper stop", Effect.WRITES, hidden=True, control=True)
async def keeper_stop(keeper: Keeper, *, reason: Annotated[str | None, Arg("Why it stays open.")] = None) -> Result:
    await keeper.stop(reason)
    return {}


def visible_profiles(call: Call) -> list[Profile]:
    allowed = call.gates.profiles
    return [profile for profile in all_profiles(call.home) if allowed is None or profile.name in allowed]
