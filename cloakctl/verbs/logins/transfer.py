"""A whole login, in and out: `import` and `state`."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, cast

from cloakctl.client.dispatch import nested
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, ProfileName, Result, verb
from cloakctl.contract.files import read_text
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import CORE_TOOL, NamedFile
from cloakctl.logins.placing import AppliedLogin, place
from cloakctl.logins.report import summarize
from cloakctl.syntax.layout import layout
from registry.errors import CloakError, NotOpen
from registry.files import write_json
from registry.journal import cookie_key

if TYPE_CHECKING:
    from cloakctl.logins.import_batch import ImportBatch

Domains = Annotated[list[str] | None, Arg("Only this domain and its subdomains.")]
_CLOSE_SECONDS = 10


class Counts(TypedDict, total=False):
    profile: str
    path: str
    domains: list[str]
    extracted: int
    undecrypted: int
    wouldImport: int
    imported: int
    skipped: dict[str, int]
    otherDomains: int
    storageItems: int
    problems: list[dict[str, str]]
    notices: list[str]
    jarFingerprint: str


class Imported(Counts, total=False):
    source: str
    format: str
    dryRun: bool


class State(Counts, total=False):
    cookies: int
    origins: int
    bytes: int
    notice: str


def _counts_text(result: Result) -> str:
    """For people, without the counts that say nothing."""
    implied = ("profile", "source", "imported" if result.get("dryRun") else "wouldImport", "notices")
    shown = {key: value for key, value in result.items() if value and key not in implied}
    if "domains" in shown:
        shown["domains"] = ", ".join(shown["domains"])
    return "\n".join((layout(shown), *(f"note: {notice}" for notice in result.get("notices", ()))))


def _source_file(args: Arguments) -> Iterator[NamedFile]:
    kind, colon, path = args["source"].partition(":")
    if colon and kind.lower() == "file":
        yield NamedFile(path, FileUse.READ)


@verb("import", Effect.WRITES, gate=Gate.IMPORT, timeout=60, text=_counts_text, files=_source_file, mcp=CORE_TOOL)
def import_login(
    call: Call,
    profile: ProfileName,
    source: Annotated[str, Arg("brave, chrome, chromium, edge or firefox, with :PROFILE if need be; or file:PATH.")],
    *,
    domain: Domains = None,
    dry_run: Annotated[bool, Arg("Say what it would take, and change nothing.")] = False,
    yes: Annotated[bool, Arg("Do not ask before copying from a browser.", aliases=("-y",))] = False,
) -> Imported:
    """Copy cookies from your own browser, or from an exported file, into a profile.

    The profile's other cookies stay. A closed profile is opened for the moment that this takes.
    """
    from cloakctl.logins.cookie import domain_filter
    from cloakctl.logins.import_batch import ImportBatch
    from cloakctl.logins.sources import ask_first, read_source

    call.profile.require()
    incoming = ImportBatch(domain_filter(domain))
    found = read_source(call, source, incoming)
    counts = summarize(incoming, profile, None)
    if not dry_run:
        if not yes and not source.lower().startswith("file:"):
            ask_first(call, found["path"], incoming)
        counts = summarize(incoming, profile, _hand_over(call, profile, incoming))
    return cast(Imported, {"profile": profile, "source": source, **found, **counts, "dryRun": dry_run})


def _hand_over(call: Call, profile: str, incoming: "ImportBatch") -> AppliedLogin:
    opened_here = False
    try:
        while True:  # Another import may close the profile between our two calls.
            with contextlib.suppress(NotOpen):
                login = {"cookies": incoming.cookies, "storage": incoming.storage}
                return cast(AppliedLogin, nested(call, "keeper import", profile=profile, login=login))
            opened_here |= not nested(call, "open", profile=profile)["reattached"]
    finally:
        if opened_here:
            with contextlib.suppress(CloakError):
                nested(call, "close", profile=profile, timeout=_CLOSE_SECONDS)


@verb("keeper import", Effect.WRITES, hidden=True, gate=Gate.IMPORT)
async def keeper_import(
    call: Call, keeper: Keeper, *, login: Annotated[Any, Arg("Cookies and storage.", secret=True)]
) -> Result:
    keeper.admit(call)
    await keeper.ready()
    placed = await place(keeper, login["cookies"], login["storage"])
    await keeper.checkpoint(call)
    return dict(placed)


def _state_file(args: Arguments) -> Iterator[NamedFile]:
    use = FileUse.WRITE if args["action"] == "save" else FileUse.READ
    yield NamedFile(args["file"], use, bool(args.get("overwrite")))


@verb("state", Effect.WRITES, reading_actions=("save",), timeout=60, text=_counts_text, files=_state_file)
async def state(
    call: Call,
    keeper: Keeper,
    action: Annotated[Literal["save", "load"], Arg("What to do.")],
    file: Annotated[str, Arg("The file, in Playwright's storage state format.")],
    *,
    domain: Domains = None,
    overwrite: Annotated[bool, Arg("save: replace the file if it exists.")] = False,
) -> State:
    """Save the profile's cookies and localStorage to a file, or add those of a file to it.

    Whoever holds a saved file is signed in as you.
    """
    import asyncio

    from cloakctl.logins import exports, storage_state
    from cloakctl.logins.cookie import domain_filter, host_of, within
    from cloakctl.logins.import_batch import ImportBatch

    call.gates.require(Gate.EXPORT if action == "save" else Gate.IMPORT, f"`state {action}`")
    wanted, name = domain_filter(domain), keeper.profile.name
    path = call.path(file, FileUse.WRITE if action == "save" else FileUse.READ)
    if action == "load":
        incoming = ImportBatch(wanted)
        await asyncio.to_thread(lambda: exports.read_text(read_text(path), incoming))
        placed = await place(keeper, incoming.cookies, incoming.storage)
        return cast(State, {"path": str(path), **summarize(incoming, name, placed)})
    await keeper.checkpoint(call)
    jar = {cookie_key(cookie): cookie for cookie in (*await keeper.browser.cookies(), *keeper.refused_cookies())}
    cookies = [cookie for cookie in jar.values() if within(cookie["domain"], wanted)]
    storage = {
        key: items
        for key, items in keeper.stored_storage().items()
        if key.startswith("http") and (not wanted or within(host_of(key.partition("^")[0]), wanted))
    }
    document = storage_state.document(cookies, storage)
    await asyncio.to_thread(write_json, path, document, overwrite=overwrite)
    saved: State = {"path": str(path), "cookies": len(cookies), "origins": len(document["origins"])}
    if left_out := len(storage) - saved["origins"]:
        saved["notices"] = [f"The format has no place for the localStorage of {left_out} third-party frames."]
    return {**saved, "bytes": path.stat().st_size}
