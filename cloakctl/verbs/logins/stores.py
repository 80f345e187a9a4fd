"""Single cookies and storage items: `cookies` and `storage`."""

import time
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.untrusted import PageResult
from cloakctl.logins import placing
from registry.errors import NoEffect, NotFound, TooLarge, Usage
from registry.hints import Hint, command
from registry.journal import Cookie, cookie_key, is_session_cookie

_LISTED = ("name", "domain", "path", "expires", "httpOnly", "secure", "sameSite", "partitionKey", "encoding")


class Cookies(TypedDict, total=False):
    profile: str
    cookies: list[dict[str, Any]]
    count: int
    cleared: int
    provenance: dict[str, str]


class Stored(PageResult, total=False):
    origin: str
    items: dict[str, str]
    keys: list[str]
    key: str
    value: str | None
    cleared: int


@dataclass(frozen=True)
class NewCookie:
    value: Annotated[str | None, Arg("set: the value.", secret=True)] = None
    value_env: Annotated[str | None, Arg("set: take --value from this variable.", env_for="value")] = None
    path: Annotated[str | None, Arg("set: the path; / by default.")] = None
    expires: Annotated[str | None, Arg("set: a Unix time or an ISO date; by default a session cookie.")] = None
    secure: Annotated[bool, Arg("set: send it only over https.")] = False
    http_only: Annotated[bool, Arg("set: hide it from scripts.")] = False
    same_site: Annotated[Literal["Strict", "Lax", "None"] | None, Arg("set: its SameSite.")] = None


@verb("cookies", Effect.WRITES, reading_actions=("list",))
async def cookies(
    call: Call,
    keeper: Keeper,
    action: Annotated[Literal["list", "set", "clear"], Arg("What to do.")] = "list",
    *,
    domain: Annotated[
        str | None, Arg("This domain and its subdomains. set: the host, or .HOST to include subdomains.")
    ] = None,
    name: Annotated[str | None, Arg("The cookie's name.")] = None,
    values: Annotated[bool, Arg("list: show the values too.", gate=Gate.EXPORT)] = False,
    new: NewCookie,
) -> Cookies:
    """List, set or delete cookies. `clear` without --domain or --name signs the profile out of everything."""
    from cloakctl.logins.cookie import domain_filter, within

    if action == "set":
        call.gates.require(Gate.IMPORT, "`cookies set`")
        return _listing([await _set(keeper, _new_cookie(call, keeper, domain, name, new))], values)
    for extra in (item.name for item in fields(NewCookie) if item.name in call.args):  # It would look like a filter.
        flag = call.verb.params[extra].flag
        raise Usage(f"`cookies {action}` does not take {flag}.", "Choose cookies by --domain and --name.", field=extra)
    wanted = domain_filter(None if domain is None else [domain])

    def chosen(jar: list[Cookie]) -> list[Cookie]:
        return [cookie for cookie in jar if within(cookie["domain"], wanted) and name in (None, cookie["name"])]

    found, refused = chosen(await keeper.browser.cookies()), chosen(keeper.refused_cookies())
    if action == "list":
        return _listing(found, values)
    keeper.forget_refused(refused)
    await keeper.browser.delete_cookies(found)
    if left := set(map(cookie_key, found)).intersection(map(cookie_key, await keeper.browser.cookies())):
        hint = "An open page may be setting them again. Close its tab first."
        raise NoEffect(f"{len(left)} of {len(found)} cookies are still there.", hint)
    return {"cleared": len({*map(cookie_key, found + refused)})}


def _listing(jar: list[Cookie], values: bool) -> Cookies:
    shown = (*_LISTED, "value") if values else _LISTED
    rows = [
        {**{key: cookie[key] for key in shown if key in cookie}, "expires": int(cookie["expires"])}
        for cookie in sorted(jar, key=cookie_key)
    ]
    return {"cookies": rows, "count": len(rows), "provenance": {"trust": "untrusted"}}


def _new_cookie(call: Call, keeper: Keeper, domain: str | None, name: str | None, new: NewCookie) -> Cookie:
    from cloakctl.logins.cookie import Unusable, make_cookie

    if name is None or new.value is None:
        raise Usage("`cookies set` needs a name and a value.", "Add --name, and --value or --value-env.")
    if domain is None and not (domain := keeper.tabs.current(call)["url"]).startswith("http"):
        raise Usage("The tab is on no site to set the cookie for.", "Add --domain example.com.", field="domain")
    given = {"name": name, "value": new.value, "domain": domain, "path": new.path, "expires": new.expires}
    attributes = {"secure": new.secure or new.same_site == "None", "httpOnly": new.http_only, "sameSite": new.same_site}
    try:
        cookie = make_cookie(given | attributes)
    except Unusable as fault:
        raise Usage(f"That is no cookie: {fault.detail}.", "See `cloakctl cookies --help`.") from None
    if not is_session_cookie(cookie) and cookie["expires"] <= time.time():
        hint = "Give the moment at which it ends, not a lifetime. To delete a cookie, use `clear`."
        raise Usage("--expires is in the past.", hint, field="expires")
    return cookie


async def _set(keeper: Keeper, cookie: Cookie) -> Cookie:
    if (await placing.place(keeper, [cookie], {}))["rejected"]:
        raise NoEffect(
            "The browser refused the cookie.",
            "Keep it under 4 KB, without `;` or control characters. A __Host- cookie needs path / and no leading dot.",
        )
    return next((held for held in await keeper.browser.cookies() if cookie_key(held) == cookie_key(cookie)), cookie)


@verb("storage", Effect.WRITES, reading_actions=("get", "keys"))
async def storage(
    call: Call,
    tab: Tab,
    area: Annotated[Literal["local", "session"], Arg("localStorage or sessionStorage.")],
    action: Annotated[Literal["get", "keys", "set", "clear"], Arg("What to do.")] = "get",
    key: Annotated[str | None, Arg("One item's key; without it, all.", also_flag=True)] = None,
    value: Annotated[str | None, Arg("set: the value.", also_flag=True, secret=True)] = None,
    *,
    value_env: Annotated[str | None, Arg("set: take the value from this variable.", env_for="value")] = None,
) -> Stored:
    """Read, set or delete the web storage of the page's origin. `keys` lists it without the values."""
    if gate := {"get": Gate.EXPORT, "set": Gate.IMPORT}.get(action):
        call.gates.require(gate, f"`storage {action}`")
    if (action == "set") != (value is not None) or (action == "set" and key is None):
        raise Usage(
            "Only `set` takes a value, and it needs a key too.", f"Write `storage PROFILE {area} set KEY VALUE`."
        )
    script = Path(placing.__file__).with_name("web-storage.js").read_text()
    answer = await tab.evaluate(script, {"area": area, "action": action, "key": key, "value": value}, isolated=True)
    if answer.get("refusal") == "QuotaExceededError":
        raise TooLarge("The origin's storage has no room for that value.", "Clear some of its items first.")
    if "refusal" in answer:
        raise NotFound(
            "This page has no storage.",
            Hint("Go to the site first: ", command("navigate", profile=call.profile.name, url="URL"), "."),
        )
    result: Stored = {"origin": answer["origin"]}
    items = dict(sorted(answer["items"]))
    if action == "keys":
        return {**result, "keys": list(items)}
    if action == "get":
        return {**result, "items": items} if key is None else {**result, "key": key, "value": items.get(key)}
    if items != ({key: value} if action == "set" else {}):
        raise NoEffect("The storage did not keep the change.", "Try it on a page of that origin without scripts.")
    return {**result, "key": str(key)} if action == "set" else {**result, "cleared": answer["removed"]}
