"""JSON from Playwright, Puppeteer, Selenium and cookie-export extensions."""

import re
from typing import Any

import orjson

from cloakctl.logins.cookie import Unusable, host_of, within
from cloakctl.logins.import_batch import ImportBatch
from registry.errors import BadFormat, TooLarge

MAX_ORIGINS = 1000

# Each field's other spellings, in lower case and without underscores. The `raw` ones are Cookie Quick Manager's.
_SPELLINGS = {
    "name": ("name raw",),
    "value": ("content raw",),
    "domain": ("host", "host raw"),
    "url": (),
    "path": ("path raw",),
    "expires": ("expirationdate", "expiry", "expiration", "expires raw"),
    "session": ("issession",),
    "secure": ("issecure", "send for raw"),
    "httpOnly": ("ishttponly", "http only raw"),
    "hostOnly": ("this domain only raw",),
    "sameSite": ("samesite raw",),
    "priority": (),
    "partitionKey": (),
    "_crHasCrossSiteAncestor": ("crhascrosssiteancestor",),
    "sameSiteUnset": (),
    "encoding": (),
}
_FIELDS = {spelling: field for field, others in _SPELLINGS.items() for spelling in (field.lower(), *others)}
_ORIGIN = re.compile(r"(https?)://([^/:@\s]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?", re.IGNORECASE)
_DEFAULT_PORTS = {"http": "80", "https": "443"}


def read(text: str, incoming: ImportBatch) -> None:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise BadFormat(f"The file is not valid JSON at {where}: {error.msg}.", "Export it again, whole.") from None
    rows: Any = document
    origins: Any = []
    if isinstance(document, dict) and document.keys() & {"cookies", "origins"}:
        rows, origins = document.get("cookies") or [], document.get("origins") or []
    elif isinstance(document, dict) and "name" in _fields(document):
        rows = [document]
    if not isinstance(rows, list) or not isinstance(origins, list):
        hint = 'It takes [{"name": …, "value": …, "domain": …}], alone or under "cookies". Export it unencrypted.'
        raise BadFormat("The JSON holds no list of cookies.", hint)
    if len(origins) > MAX_ORIGINS:
        raise TooLarge(f"A storage state may hold {MAX_ORIGINS:,} origins.", "Export only the sites that you need.")
    for number, row in enumerate(rows, 1):
        if isinstance(row, dict):
            fields = _fields(row)
            only_wanted = incoming.wanted[0] if len(incoming.wanted) == 1 else None
            incoming.take(f"cookie {number}", fields.get("domain") or fields.get("url") or only_wanted, fields.copy)
        else:
            incoming.refuse(f"cookie {number}", Unusable("it is not an object"))
    for number, entry in enumerate(origins, 1):
        try:
            _read_origin(entry, incoming)
        except (Unusable, KeyError, TypeError):
            incoming.notices.append(f"Entry {number} of `origins` is not an http(s) origin with text items; left out.")


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in sorted(row, key=lambda key: key.endswith(" raw")):  # "Expires raw" overrules the "Expires" for people.
        if (field := _FIELDS.get(key.lower().replace("_", ""))) and row[key] is not None:
            found[field] = row[key]
    if found.get("sameSiteUnset") is True:
        found.pop("sameSite", None)
    if "domain" not in found and str(found.get("url")).startswith("https:"):
        found.setdefault("secure", True)
    return found


def _read_origin(entry: Any, incoming: ImportBatch) -> None:
    if not (parts := _ORIGIN.fullmatch(entry["origin"])):
        raise Unusable("not an origin")
    scheme, host = parts[1].lower(), host_of(parts[2])
    origin = f"{scheme}://{host}" + (f":{parts[3]}" if parts[3] not in (None, _DEFAULT_PORTS[scheme]) else "")
    items = {item["name"]: item["value"] for item in entry.get("localStorage") or ()}
    if not all(isinstance(text, str) for pair in items.items() for text in pair):
        raise Unusable("not text")
    if within(host, incoming.wanted):
        if items:
            incoming.storage.setdefault(origin, {}).update(items)
        if entry.get("indexedDB"):
            incoming.notices.append(f"The IndexedDB of {origin} was left out.")
