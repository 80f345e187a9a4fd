"""`vault`: the logins that a profile can type, and that no caller can read back."""

import contextlib
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import McpTool
from cloakctl.syntax.layout import layout, table
from registry.errors import NotFound, Usage

if TYPE_CHECKING:
    from cloakctl.logins.vault.entry import Entry
    from cloakctl.logins.vault.store import Vault

_LISTED_LINES = 100


class VaultResult(TypedDict, total=False):
    profile: str
    entries: list[dict[str, Any]]
    name: str
    origins: list[str]
    username: str | None
    has: list[str]
    removed: bool
    rows: int
    imported: int
    skipped: dict[str, int]
    skippedLines: dict[str, list[int]]
    dryRun: bool
    notice: str


def _operators(help: str, *, secret: bool = False) -> Arg:
    return Arg(help, secret=secret, gate=Gate.OPERATOR)


@dataclass(frozen=True)
class SetOptions:
    origin: Annotated[list[str] | None, _operators("set: where it may be typed, like https://example.com.")] = None
    username: Annotated[str | None, _operators("set: the user name.")] = None
    # Masked in the audit trail, in case the password itself is given by mistake.
    password_env: Annotated[str | None, _operators("set: take the password from this variable.", secret=True)] = None
    password_command: Annotated[
        str | None, _operators("set: a command that prints the password. It runs without a shell.", secret=True)
    ] = None
    totp_env: Annotated[
        str | None, _operators("set: take a Base32 seed or an otpauth:// URI from this variable.", secret=True)
    ] = None
    code_command: Annotated[
        str | None, _operators("set: a command that prints a mailed or texted code.", secret=True)
    ] = None
    retry: Annotated[bool, _operators("set: let a password that the site refused be sent once more.")] = False


@dataclass(frozen=True)
class ImportOptions:
    domain: Annotated[list[str] | None, _operators("import: only this domain and its subdomains.")] = None
    dry_run: Annotated[bool, _operators("import: say what would be imported, and store nothing.")] = False
    overwrite: Annotated[bool, _operators("import: replace a stored password or seed that differs.")] = False


_FLAGS = {"set": fields(SetOptions), "import": fields(ImportOptions)}


def _cell(value: Any) -> Any:
    """Never None, which would move its column."""
    return " ".join(value) if isinstance(value, list) else "-" if value is None else value


def _text(result: VaultResult) -> str:
    if "entries" not in result:
        return layout(result)
    rows = [{key: _cell(value) for key, value in row.items()} for row in result["entries"]]
    if "imported" in result:
        return layout({**result, "entries": rows})
    return "\n".join(table(rows)) if rows else "The vault is empty."


@verb(
    "vault",
    Effect.WRITES,
    reading_actions=("list",),
    operator_actions=("set", "import", "rm"),
    text=_text,
    mcp=McpTool(listed="profile"),
)
def vault(
    call: Call,
    profile: ProfileName,
    action: Annotated[Literal["list", "set", "import", "rm"], Arg("What to do.")] = "list",
    name: Annotated[str | None, _operators("set, rm: the entry. import: a password manager's CSV export.")] = None,
    *,
    given: SetOptions,
    importing: ImportOptions,
) -> VaultResult:
    """List or change the logins that `act --secret` can type. It never shows a password.

    Only the operator can change them. `set` keeps what you leave out, and on a terminal it asks for what is missing.
    """
    from cloakctl.logins.vault.store import Vault

    _refuse_unused(call, action, name)
    store = Vault(call.profile.require())
    if name is None:
        return {"profile": profile, "entries": [entry.document() for entry in store.entries()]}
    if action == "rm":
        with store.edit() as contents:
            del contents.entries[store.require(contents, name).name]
        return {"profile": profile, "name": name, "removed": True}
    is_ephemeral = store.profile.options().get("ephemeral")
    result = _set(call, store, name, given) if action == "set" else _import(call, store, name, importing)
    if is_ephemeral:
        result["notice"] = f"{result.get('notice', '')} The profile is ephemeral: `close` deletes its vault.".lstrip()
    return {"profile": profile, **result}


def _refuse_unused(call: Call, action: str, name: str | None) -> None:
    if (action == "list") != (name is None):
        raise Usage(
            "`vault list` takes no name."
            if name
            else f"`vault {action}` needs a {'file' if action == 'import' else 'name'}.",
            "See `cloakctl vault --help`.",
            field="name",
        )
    for owner, flags in _FLAGS.items():
        for extra in (flag.name for flag in flags if owner != action and call.args.get(flag.name)):
            flag = call.verb.params[extra].flag
            raise Usage(f"`vault {action}` does not take {flag}.", f"It is for `vault {owner}`.", field=extra)


def _set(call: Call, store: "Vault", name: str, given: SetOptions) -> VaultResult:
    from cloakctl.logins.signin.account import TRIES_SECTION
    from cloakctl.logins.vault import prompts
    from cloakctl.logins.vault.entry import Entry, check_entry_name, travels_in_clear

    changes = _changes(call, given)
    old = store.read().entries.get(check_entry_name(name))
    if not (old and (changes or given.retry)):
        changes |= prompts.ask_for_missing(call, changes, old)
    with store.edit() as contents:
        entry = replace(contents.entries.get(name) or Entry(name, []), **changes)
        _require_complete(entry)
        contents.put(entry)
        if given.retry:
            contents.entries[name] = replace(contents.entries[name], rejected=False, blocked={})
            contents.sections.get(TRIES_SECTION, {}).pop(name, None)
    result: VaultResult = {"name": name, "origins": entry.origins, "username": entry.username, "has": [*entry.has]}
    if plain := [origin for origin in entry.origins if travels_in_clear(origin)]:
        result["notice"] = f"{', '.join(plain)} is not https, so anyone on the network path can read the password."
    return result


def _changes(call: Call, given: SetOptions) -> dict[str, Any]:
    """The entry's fields that the flags set. A stored secret and a command for it replace each other."""
    from cloakctl.logins.vault.commands import check_command
    from cloakctl.logins.vault.entry import check_origin, check_typable
    from cloakctl.logins.vault.totp import check_totp

    for one, other in (("password_env", "password_command"), ("totp_env", "code_command")):
        if one in call.args and other in call.args:
            flags = " and ".join(call.verb.params[each].flag for each in (one, other))
            raise Usage(f"Both {flags} were given.", "Pass only one of them.", field=other)
    changes: dict[str, Any] = {}
    if given.origin:
        changes["origins"] = list(dict.fromkeys(map(check_origin, given.origin)))
    if given.username is not None:
        changes["username"] = check_typable(given.username, "user name")
    if given.password_env is not None:
        password = check_typable(_variable(call, "password_env"), "password")
        changes |= {"password": password, "password_command": None}
    if given.password_command is not None:
        changes |= {"password": None, "password_command": check_command(given.password_command)}
    if given.totp_env is not None:
        changes |= {"totp": check_totp(_variable(call, "totp_env")), "code_command": None}
    if given.code_command is not None:
        changes |= {"totp": None, "code_command": check_command(given.code_command)}
    return changes


def _variable(call: Call, param: str) -> str:
    try:
        return call.variable(call.args[param])
    except Usage:  # Its message repeats the name, which is the secret itself after `--password-env $PASSWORD`.
        flag = call.verb.params[param].flag
        hint = f"Export the variable, and give its name with no `$`, as in `{flag} SHOP_SECRET`."
        raise Usage(f"The variable that {flag} names is not set.", hint, field=param) from None


def _require_complete(entry: "Entry") -> None:
    if not entry.origins:
        hint = "Add --origin https://example.com, the address of the sign-in form."
        raise Usage(f"The new entry {entry.name!r} needs an origin.", hint, field="origin")
    if not entry.has:
        hint = "Add --username, and --password-env VAR or --password-command CMD. Or run it on a terminal."
        raise Usage(f"The new entry {entry.name!r} would hold nothing.", hint, field="password_env")


def _import(call: Call, store: "Vault", file: str, options: ImportOptions) -> VaultResult:
    from cloakctl.logins.cookie import domain_filter
    from cloakctl.logins.vault.importing import Import
    from cloakctl.logins.vault.password_csv import read_rows

    domains = domain_filter(options.domain)
    rows = read_rows(path := call.path(file, FileUse.READ))
    with contextlib.nullcontext(store.read()) if options.dry_run else store.edit() as contents:
        done = Import(contents, domains, options.overwrite)
        for row in rows:
            done.add(row)
    result: VaultResult = {
        "rows": len(rows),
        "imported": done.imported,
        "skipped": {reason: len(lines) for reason, lines in done.skipped.items()},
        "skippedLines": {why: lines[:_LISTED_LINES] for why, lines in done.skipped.items() if why != "other-domain"},
    }
    if not done.imported and not done.skipped.keys() & {"duplicate", "conflict"}:
        scope = f" for {', '.join(domains)}" if domains else ""
        hint = "Check --domain." if "other-domain" in done.skipped else "A row needs a web address and a password."
        raise NotFound(f"{path} holds no login{scope} that can be imported.", hint, **result)
    notices = []
    if done.without_totp:
        lines = ", ".join(map(str, done.without_totp[:_LISTED_LINES]))
        notices.append(f"The TOTP seed on line {lines} is not a standard one, and was left out.")
    if "conflict" in done.skipped:
        first = "The first row for each login won." if options.overwrite else "--overwrite replaces what is stored."
        notices.append(f"A conflict is a row with another password or seed for a login that the vault has. {first}")
    if options.dry_run:
        result["dryRun"] = True
    elif path.is_file():
        notices.append(f"Delete {path} when you are done: it holds the passwords in the clear.")
    result["entries"] = [entry.summary() for entry in done.changed.values()]
    return {**result, "notice": " ".join(notices)} if notices else result
