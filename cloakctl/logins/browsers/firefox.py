"""Firefox's cookies: the lasting ones from its database, and session cookies from its session store."""

import functools
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import lz4.block  # type: ignore[import-untyped]
import orjson

from cloakctl.contract.network_rules import host_matches
from cloakctl.logins.browsers.database import Row, read_tables
from cloakctl.logins.cookie import Unusable, host_of
from cloakctl.logins.import_batch import ImportBatch

_SAME_SITE = {0: "None", 1: "Lax", 2: "Strict"}
_SESSION_STORES = ("sessionstore-backups/recovery.jsonlz4", "sessionstore.jsonlz4")  # While it runs, and after.
_LZ4_MAGIC = b"mozLz40\0"
# (scheme,site), then perhaps a port, then `f` if a frame of another site lies between.
_PARTITION = re.compile(r"\((\w+),([^,]+)(?:,\d+)?(,f)?\)")


def read(database: Path, incoming: ImportBatch) -> None:
    (rows,) = read_tables(database, "moz_cookies")
    for row in (*rows, *_session_rows(database.parent, incoming)):
        where = f"{str(row.get('name'))[:60]} on {row.get('host')}"
        incoming.take(where, row.get("host"), functools.partial(_fields, row))


def _session_rows(folder: Path, incoming: ImportBatch) -> list[Row]:
    stores = [path for name in _SESSION_STORES if (path := folder / name).is_file()]
    try:
        data = max(stores, key=lambda path: path.stat().st_mtime).read_bytes() if stores else None
        saved = orjson.loads(lz4.block.decompress(data.removeprefix(_LZ4_MAGIC))) if data else {}
        return [
            {"name": "", **each, "isSecure": each.get("secure"), "isHttpOnly": each.get("httponly"), "expiry": None}
            for each in saved.get("cookies", ())
        ]
    except (OSError, ValueError, TypeError, AttributeError, lz4.block.LZ4BlockError):
        incoming.notices.append("Firefox's session store could not be read, so its session cookies were left out.")
        return []


def _fields(row: Row) -> dict[str, Any]:
    attributes = row.get("originAttributes") or {}
    if not isinstance(attributes, dict):
        attributes = dict(parse_qsl(str(attributes).removeprefix("^")))
    if attributes.get("userContextId") or attributes.get("privateBrowsingId"):
        raise Unusable("it belongs to a container, which may be another account", "container")
    same_site = row.get("sameSite", 0)
    defaulted = same_site == 1 and row.get("rawSameSite") == 0  # How schemas before 15 mark one that set nothing.
    return {
        "name": row.get("name"),
        "value": row.get("value"),
        "path": row.get("path"),
        "expires": row.get("expiry"),
        "secure": row.get("isSecure"),
        "httpOnly": row.get("isHttpOnly"),
        "sameSite": None if defaulted else _SAME_SITE.get(same_site),
        "partitionKey": _partition(attributes.get("partitionKey"), host_of(row["host"])),
    }


def _partition(key: Any, host: str) -> dict[str, Any] | None:
    if not key:
        return None
    if not (parts := _PARTITION.fullmatch(str(key))):
        raise Unusable("its partition is not a site")
    crossed = bool(parts[3]) or not host_matches(host, parts[2])
    return {"topLevelSite": f"{parts[1]}://{parts[2]}", "hasCrossSiteAncestor": crossed}
