"""A site whose sign-in pages come from one HTML file, and which records all that is typed or sent.

A comment begins each page, and is not served:

    <!-- page /login username=email password=pw next=/login/code -->

It names the fields that the site reads when that path is posted to, and the page that follows. A code in several boxes
is `code=a,b,c`. `remember=` names the checkbox that should be ticked. The first page is where /app sends a stranger;
one that is itself /app is shown there. `/home` replaces what /app shows to the signed-in. In a page, `{error}…{/error}`
is shown only after a refusal, `{app}` is the site's origin, and `{idp}` is that of its identity provider.
"""

import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

import pyotp

from tests.support.site import Response, Site, redirect

FORMS = Path(__file__).parents[1] / "signin/forms"
USERNAME, PASSWORD = "ada@example.com", "Tr0ub4dor &3 é"
_HOME = "<title>Orders</title><h1>Orders</h1><p>3 open orders</p><a href=/logout>Sign out</a>"
# It reports each input, encoded so as not to pass for the form. `post` is for pages that send theirs by script.
_SCRIPT = """<script>
addEventListener('input', (event) => {
  const field = event.composedPath()[0];
  navigator.sendBeacon('/typed',
    [...new TextEncoder().encode(JSON.stringify([field.name || field.id, field.value]))].join());
}, true);
const post = (path, body) =>
  fetch(path, {method: 'POST', headers: {'Content-Type': 'application/json'}, body: JSON.stringify(body)});
const $ = (selector) => document.querySelector(selector);
</script>"""


@dataclass
class _Page:
    settings: dict
    html: str

    def fields(self, role):
        return self.settings[role].split(",") if role in self.settings else []


class SignInSite(Site):
    def __init__(self, source):
        super().__init__()
        self.seed = pyotp.random_base32()
        self.password = PASSWORD
        self.sent = {"username": [], "password": [], "code": []}
        self.typed = []
        self.sessions = []
        self.remembered = False
        self._passed = set()
        parts = re.split(r"<!-- page (\S+)(.*?)-->", source)[1:]
        self.pages = {
            path: _Page(dict(pair.split("=", 1) for pair in settings.split()), html)
            for path, settings, html in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        }
        self._needed = {role for page in self.pages.values() for role in self.sent if page.fields(role)}
        self.entry_origin = self.other_origin if "{idp}" in source else self.origin
        for path in self.pages:
            self.route(path, self._answer)
        self.url = self.route("/app", self._app)
        self.route("/callback", lambda request: redirect("/app", *self._begin_session()))
        self.route("/session", lambda request: Response("{}", 200 if self._knows(request) else 401))
        self.route("/typed", self._note_typed)

    @classmethod
    def from_file(cls, name):
        return cls((FORMS / name).read_text())

    def end_sessions(self):
        self.sessions = [None] * len(self.sessions)

    def misplaced(self):
        """The fields that were given a name, password or code which was not theirs to have."""
        own = {role: {name for page in self.pages.values() for name in page.fields(role)} for role in self.sent}

        def belongs(name, value):
            starts = {"username": USERNAME.startswith(value), "password": self.password.startswith(value)}
            return any(name in own[role] and fits for role, fits in {**starts, "code": value.isdigit()}.items())

        return sorted({name for name, value in self.typed if value not in ("", "on", "1") and not belongs(name, value)})

    def _note_typed(self, request):
        self.typed.append(json.loads(bytes(map(int, request.body.split(b",")))))
        return Response(status=204)

    def _knows(self, request):
        return request.cookies.get(f"sid{self.port}", "") in self.sessions

    def _begin_session(self):
        if not self._needed <= self._passed:
            return []
        self._passed.clear()
        self.sessions.append(secrets.token_hex(8))
        return [("Set-Cookie", f"sid{self.port}={self.sessions[-1]}; HttpOnly; Path=/")]

    def _show(self, html, refused=False):
        html = re.sub(r"\{error\}(.*?)\{/error\}", r"\1" if refused else "", html, flags=re.DOTALL)
        html = html.replace("{app}", self.origin).replace("{idp}", self.other_origin)
        return f"<!doctype html><meta charset=utf-8>{_SCRIPT}{html}"

    def _app(self, request):
        if self._knows(request):
            return self._show(self.pages["/home"].html if "/home" in self.pages else _HOME)
        first = next(iter(self.pages))
        return self._answer(request) if first == "/app" else redirect(first)

    def _answer(self, request):
        page = self.pages[request.path]
        if request.method == "GET":
            return self._show(page.html)
        is_json = "json" in request.headers.get("Content-Type", "")
        form = json.loads(request.body) if is_json else dict(parse_qsl(request.body.decode(), True))
        given = {
            role: "".join(form.get(name, "") for name in page.fields(role)) for role in self.sent if page.fields(role)
        }
        is_right = sum(self._check(role, value) for role, value in given.items()) == len(given)
        self.remembered |= bool(form.get(page.settings.get("remember")))
        if not is_right:
            return Response("{}", 401, type="application/json") if is_json else self._show(page.html, refused=True)
        self._passed |= given.keys()
        if is_json:
            return Response("{}", headers=self._begin_session(), type="application/json")
        return redirect(
            page.settings.get("next", "/callback").replace("{app}", self.origin).replace("{idp}", self.other_origin)
        )

    def _check(self, role, value):
        is_new = value not in self.sent[role]
        self.sent[role].append(value)
        if role == "code":
            return is_new and pyotp.TOTP(self.seed).verify(value, valid_window=1)
        return value == (USERNAME if role == "username" else self.password)
