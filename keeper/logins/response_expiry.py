"""Noticing that `fetch` was answered with a sign-in page. No tab shows it, so there is only the response to go by."""

from collections.abc import AsyncIterator
from dataclasses import replace
from html.parser import HTMLParser

from cloakctl.contract.browser.http import HttpResponse
from cloakctl.logins.signin import words
from cloakctl.logins.signin.forms import SHORT_PAGE_CHARS
from cloakctl.logins.signin.settings import SignInPlan
from keeper.logins.expiry import is_about_signing
from registry.validation import site_of

_READ_BYTES = 256 << 10


async def asks_to_sign_in(asked_for: str, response: HttpResponse, plan: SignInPlan) -> tuple[bool, HttpResponse]:
    """Also returns the response to use from now on, since some of its body may have been read."""
    if is_about_signing(asked_for):
        return False, response
    is_html = "text/html" in response.headers.get("content-type", "").lower()
    is_at_provider = is_html and site_of(response.url) in providers_of(plan) - {site_of(asked_for)}
    if response.status == 401 or is_about_signing(response.url) or is_at_provider:
        return True, response
    if not is_html:
        return False, response
    start = b""
    async for part in response.body:
        start += part
        if len(start) > _READ_BYTES:
            break

    async def body() -> AsyncIterator[bytes]:
        yield start
        async for part in response.body:
            yield part

    return is_sign_in_page(start[:_READ_BYTES].decode(errors="replace")), replace(response, body=body())


def providers_of(plan: SignInPlan) -> set[tuple[str, int]]:
    return set(map(site_of, plan.form_origins)) - {site_of(plan.url)}


def is_sign_in_page(html: str) -> bool:
    """A short page that asks for one password, and speaks of signing in but not out."""
    if "password" not in html.lower():
        return False
    page = _PageText()
    page.feed(html)
    text = " ".join(page.words)
    return page.passwords == 1 and len(text) < SHORT_PAGE_CHARS and words.SIGN_IN(text) and not words.SIGN_OUT(text)


class _PageText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self.passwords = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: (value or "").lower() for name, value in attrs} if tag == "input" else {}
        self.passwords += given.get("type") == "password" and given.get("autocomplete") != "new-password"
        if given.get("type") == "submit":
            self.handle_data(given.get("value", ""))

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:  # A script or a style sheet.
            self.words += data.split()

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """As a browser does. Some versions of the base class raise on a `<![` that they do not know."""
        return self.parse_bogus_comment(i)
