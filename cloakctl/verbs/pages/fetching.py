"""`fetch`: an HTTP request with the profile's login."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NotRequired, cast

from cloakctl.contract.browser.http import HttpRequest, HttpResponse
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, verb
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import Loads
from cloakctl.contract.untrusted import PageResult
from cloakctl.syntax.layout import layout
from cloakctl.verbs.pages.captures import Overwrite
from cloakctl.verbs.pages.navigation import checked_url, go
from cloakctl.verbs.pages.network import Values, shown_headers
from cloakctl.verbs.pages.transfers import MAX_TRANSFER_BYTES, require_sendable
from registry.compat import keep_released_names
from registry.errors import TooLarge, Usage
from registry.files import atomic_file

_TEXTUAL = re.compile(r"^$|^text/|json|xml|script|urlencoded|yaml|graphql", re.IGNORECASE)
_CHARSET = re.compile(r"""charset=["']?([\w-]+)""", re.IGNORECASE)


class Fetched(PageResult):
    url: str
    status: int
    headers: dict[str, str]
    bytes: int
    body: NotRequired[str]
    truncated: NotRequired[bool]
    path: NotRequired[str]
    sha256: NotRequired[str]
    notice: NotRequired[str]


@dataclass(frozen=True)
class RequestOptions:
    method: Annotated[str | None, Arg("By default GET, or POST with a body.", aliases=("-X",))] = None
    header: Annotated[list[str] | None, Arg("`Name: value`.", aliases=("-H",), secret=True)] = None
    data: Annotated[str | None, Arg("The body; `-` reads standard input.", stdin=True, secret=True)] = None
    data_file: Annotated[Path | None, Arg("A file to send as the body.", file=FileUse.READ)] = None
    form: Annotated[list[str] | None, Arg("NAME=VALUE, a field of a multipart form.", secret=True)] = None
    form_file: Annotated[list[str] | None, Arg("NAME=PATH, a file of a multipart form.", file_in_pair=True)] = None

    def request(self, call: Call, url: str) -> HttpRequest:
        headers = [(name.strip(), value.strip()) for name, value in _pairs(self.header, ":", "header")]
        body, content_type = self._body(call)
        if content_type and not any(name.lower() == "content-type" for name, _ in headers):
            headers.append(("Content-Type", content_type))
        return HttpRequest(url, (self.method or ("GET" if body is None else "POST")).upper(), headers, body)

    def _body(self, call: Call) -> tuple[bytes | None, str | None]:
        import mimetypes

        if (self.data is not None) + bool(self.data_file) + bool(self.form or self.form_file) > 1:
            raise Usage("A request has one body.", "Use --data, or --data-file, or --form with --form-file.")
        if self.data is not None:
            require_sendable([], len(self.data.encode()))
            is_json = self.data.lstrip().startswith(("{", "["))
            return self.data.encode(), "application/json" if is_json else "application/x-www-form-urlencoded"
        if self.data_file:
            require_sendable([self.data_file])
            return self.data_file.read_bytes(), mimetypes.guess_type(self.data_file)[0] or "application/octet-stream"
        if not (self.form or self.form_file):
            return None, None
        from urllib3 import encode_multipart_formdata

        files = [(name, call.path(path, FileUse.READ)) for name, path in _pairs(self.form_file, "=", "form_file")]
        require_sendable([path for _, path in files])
        attached = [(name, (path.name, path.read_bytes())) for name, path in files]
        return encode_multipart_formdata([*_pairs(self.form, "=", "form"), *attached])


def _pairs(given: list[str] | None, separator: str, field: str) -> list[tuple[str, str]]:
    split = [text.partition(separator) for text in given or ()]
    if not all(name and found for name, found, _ in split):
        flag = "--" + field.replace("_", "-")
        raise Usage(f"Each {flag} has a name and a value.", f"Write it like {flag} 'a{separator}b'.", field=field)
    return [(name, value) for name, _, value in split]


def _fetched_text(result: Fetched) -> str:
    """Like a response on the wire: the facts, an empty line and the body."""
    facts = layout({key: value for key, value in result.items() if key != "body"})
    return f"{facts}\n\n{result['body']}" if result.get("body") else facts


def _may_write(args: Arguments) -> bool:
    has_body = any(key in args for key in ("data", "data_file", "form", "form_file"))
    return str(args.get("method") or ("POST" if has_body else "GET")).upper() not in ("GET", "HEAD")


@verb(
    "fetch",
    Effect.WRITES,
    timeout=60,
    text=_fetched_text,
    loads=Loads.RESPONSE,
    writes=_may_write,
    raw_text="body",
    output=True,
)
async def fetch(
    call: Call,
    keeper: Keeper,
    tab: Tab,
    url: Annotated[str, Arg("An http(s) URL, or a path on the tab's site.", also_flag=True)],
    *,
    sent: RequestOptions,
    navigate_first: Annotated[str | None, Arg("Go to this page, and send the request from it.")] = None,
    out: Annotated[Path | None, Arg("Save the response's body here.", file=FileUse.WRITE)] = None,
    overwrite: Overwrite = False,
    max_bytes: Annotated[int, Arg("Most bytes of body to return.", min=0, max=MAX_TRANSFER_BYTES, size=True)] = 512
    << 10,
    max_file_bytes: Annotated[
        int, Arg("Most bytes to save with --out.", min=1, max=MAX_TRANSFER_BYTES, size=True)
    ] = MAX_TRANSFER_BYTES,
    values: Values = False,
) -> Fetched:
    """Send an HTTP request from the browser, with the profile's cookies. Any status is a result.

    It speaks as the URL's own site and leaves the tab where it is. With --navigate-first or --frame it speaks as that
    page, under CORS.
    """
    from urllib.parse import urljoin

    call.began_acting = False
    first = navigate_first and checked_url(keeper, navigate_first)
    address = checked_url(keeper, urljoin(first or tab.url, url) if url.startswith("/") else url)
    if not address.lower().startswith("http"):
        raise Usage(f"{url[:200]!r} cannot be fetched.", "Give an http(s) URL.", field="url")
    request = sent.request(call, address)
    if first:
        await go(tab, first)
    call.began_acting = request.method not in ("GET", "HEAD")
    async with tab.fetch(request, from_page=bool(first) or "frame" in call.args) as answer:
        response = await call.screen_response(address, answer) if call.screen_response else answer
        if out:
            taken = await _saved(response, out, overwrite, max_file_bytes)
        else:
            taken = await _as_text(response, max_bytes or MAX_TRANSFER_BYTES, cut=bool(max_bytes))
    head = {"url": response.url, "status": response.status, "headers": shown_headers(response.headers, values)}
    return cast(Fetched, {**head, **taken})


def _too_large(limit: int) -> TooLarge:
    hint = f"--max-file-bytes goes up to {MAX_TRANSFER_BYTES >> 20}M; `download` has no limit."
    return TooLarge(f"The response is over {limit} bytes, and was not kept.", hint)


async def _saved(response: HttpResponse, path: Path, overwrite: bool, limit: int) -> Result:
    import hashlib

    digest = hashlib.sha256()
    with atomic_file(path, overwrite=overwrite) as file:
        async for part in response.body:
            if file.tell() + len(part) > limit:
                raise _too_large(limit)
            digest.update(part)
            file.write(part)
        return {"path": str(path), "bytes": file.tell(), "sha256": digest.hexdigest()}


async def _as_text(response: HttpResponse, limit: int, cut: bool) -> Result:
    data = bytearray()
    async for part in response.body:
        data += part
        if len(data) > limit:
            break
    truncated, content_type = len(data) > limit, response.headers.get("content-type", "")
    if truncated and not cut:
        raise _too_large(limit)
    del data[limit:]
    if not _TEXTUAL.search(content_type) and b"\0" in data:
        return {
            "bytes": len(data),
            "body": "",
            "truncated": True,
            "notice": "The body is not text. Save it with --out.",
        }
    try:
        decoder = codecs.getincrementaldecoder(named[1] if (named := _CHARSET.search(content_type)) else "utf-8-sig")
        body = decoder(errors="replace").decode(bytes(data), final=not truncated)
    except (LookupError, ValueError):
        return {"bytes": len(data), "body": "", "truncated": True, "notice": "Its charset is unknown. Use --out."}
    return {"bytes": len(data), "body": body, "truncated": truncated}


keep_released_names(__name__)
