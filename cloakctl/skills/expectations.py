"""What a step should lead to, and how that is compared with what it did lead to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cloakctl.contract.browser.page import PageAlerts
from cloakctl.contract.declare import Result
from cloakctl.skills.operations import Operation
from cloakctl.skills.patterns import holds, path_matches, path_pattern, text_matches, words
from cloakctl.skills.writes import is_among
from registry.errors import Usage
from registry.hints import did_you_mean

_LISTS = ("page", "requests", "otherRequests", "sends", "shows", "alerts", "errors")
_KEYS = dict.fromkeys(("status", "dialog", "modal", "text"), str) | dict.fromkeys(
    ("popup", "download", "invalid", "cleared", "passwordField"), bool
)
_SHOWN_CHARS = 12
_REQUEST = re.compile(r"([A-Z]+) (/\S*)(?: ([1-5]xx|error))?(?: (/\S*|json))?")
_FORMS = {
    "page": (re.compile(r"/.*|[\w-]+:[\w-]*"), "a path, such as /orders/{id}"),
    "requests": (_REQUEST, "a method, a path and a class of status, such as POST /orders 3xx"),
    "status": (re.compile("[1-5]xx"), "a class of status, such as 2xx"),
    "dialog": (re.compile("alert|confirm|prompt|beforeunload"), "alert, confirm, prompt or beforeunload"),
    "modal": (re.compile("opens|closes"), "opens or closes"),
}
_FORMS["otherRequests"] = _FORMS["requests"]


def checked(given: Any) -> Result:
    """An `expect`, with a list for each key that may hold several."""
    known = [*_LISTS, *_KEYS]
    if not isinstance(given, dict):
        raise Usage("`expect` is not an object.", """Write it like {"requests": ["POST /orders 3xx"]}.""")
    expect = {}
    for key, value in given.items():
        if key not in known:
            hint = did_you_mean(str(key), known) or f"Its keys are: {', '.join(known)}."
            raise Usage(f"`expect` has the unknown key {str(key)[:40]!r}.", hint, field="expect")
        items = list(value) if key in _LISTS and isinstance(value, list | tuple) else [value]
        if key in ("sends", "shows"):
            items = [str(item) for item in items if item is not None]
        form, wanted = _FORMS.get(key, (None, "true or false" if _KEYS.get(key) is bool else "text"))
        for item in items:
            if not isinstance(item, _KEYS.get(key, str)) or (form and not form.fullmatch(str(item))):
                raise Usage(f"`expect` has {item!r:.80} for {key}.", f"Give it as {wanted}.", field="expect")
        expect[key] = items if key in _LISTS else value
    return expect


def checked_pages(given: Any) -> list[str]:
    try:
        return list(checked({"page": given})["page"])
    except Usage as error:
        raise Usage(f"`on` is {given!r:.80}.", error.hint, field="on") from None


def is_telling(alert: Result, writes: bool, submits: bool, moved: bool) -> bool:
    """The weaker the sign that a text is an alert, the fewer the steps after which it counts."""
    return {"role": True, "class": writes or submits, "dialog": writes, "colour": writes and not moved}[alert["by"]]


@dataclass(frozen=True)
class Write:
    id: int
    method: str
    path: str
    answer: str
    redirect: str
    body_type: str  # Of a script's answer: `json`, `html` or neither.
    values: list[str] | None
    is_form: bool
    is_foreign: bool
    is_telemetry: bool
    operation: Operation = field(default_factory=Operation)
    is_refused: bool = False

    @property
    def purpose(self) -> tuple[str, str, Operation]:
        """The same for a request and its retry."""
        return self.method, self.path, self.operation

    def __str__(self) -> str:
        detail = path_pattern(self.redirect) or self.body_type
        return f"{self.method} {path_pattern(self.path)} {self.answer} {detail}".strip()

    def goes_to(self, wanted: str) -> bool:
        method, path = wanted.split()[:2]
        return method == self.method and path_matches(self.path, path)

    def is_answered_as(self, wanted: str) -> bool:
        found = _REQUEST.fullmatch(wanted)
        assert found
        is_right = self.answer == found[3] if found[3] else self.answer in ("2xx", "3xx", "pending")
        if found[4] == "json":  # A page in its place comes from a login or a gateway, and not from the app.
            return is_right and self.body_type != "html"
        return is_right and (not found[4] or path_matches(self.redirect, found[4]))


@dataclass(frozen=True)
class StepOutcome:
    """What a step has led to so far."""

    start: str
    page: str
    before: PageAlerts
    after: PageAlerts
    writes: list[Write] | None  # None on an engine that does not show them.
    status: int | None = None
    dialog: str | None = None
    dialog_is_open: bool = False
    is_loading: bool = False
    popup: bool = False
    download: bool = False
    text: str | None = None  # What the page says, and has said since the step, if that was asked for.
    alerts: list[dict[str, Any]] = field(default_factory=list)  # New ones, those that have gone again included.

    @property
    def moved(self) -> bool:
        return path_pattern(self.page) != path_pattern(self.start)

    @property
    def invalid(self) -> list[str]:
        return list(Counter(self.after.invalid) - Counter(self.before.invalid))

    @property
    def modal(self) -> str | None:
        more = len(self.after.modals) - len(self.before.modals)
        return "opens" if more > 0 else "closes" if more < 0 else None

    @property
    def keeps_text(self) -> bool:
        """Whether every field still holds its text."""
        return bool(self.before.filled) and set(self.before.filled) <= set(self.after.filled)

    @property
    def asks_password(self) -> bool:
        return self.after.passwordField and not self.before.passwordField

    def shows(self, value: str) -> bool:
        """By its first words, since a page may cut a long value short."""
        start = "".join(words(value))[:_SHOWN_CHARS]
        return start in "".join(words(self.text or ""))

    def telling_alerts(self, writes: bool, submits: bool) -> list[dict[str, Any]]:
        return [alert for alert in self.alerts if is_telling(alert, writes, submits, self.moved)]

    def summary(self, writes: bool, submits: bool) -> Result:
        """In the words of an `expect`."""
        got = {
            "page": path_pattern(self.page),
            "status": self.status and f"{self.status // 100}xx",
            "requests": list(dict.fromkeys(str(write) for write in self.writes or () if not write.is_telemetry))[:20],
            "dialog": self.dialog,
            "popup": self.popup,
            "download": self.download,
            "alerts": [alert["text"] for alert in self.telling_alerts(writes, submits)][:10],
            "invalid": self.invalid[:10],
            "modal": self.modal,
            "passwordField": self.asks_password,
        }
        return {key: value for key, value in got.items() if value or key == "requests"}


@dataclass(frozen=True)
class Difference:
    text: str
    is_final: bool = False  # Waiting cannot mend it.
    is_awaited: bool = True  # False: it is something that showed, and not something that has yet to come.


def differences(expect: Result, on: list[str], got: StepOutcome, submits: bool) -> list[Difference]:
    """The most telling first. `submits`: the step is of a kind that can send a form."""
    return [*_objections(expect, got, submits), *_page(expect, on, got), *_requests(expect, got), *_rest(expect, got)]


def _objections(expect: Result, got: StepOutcome, submits: bool) -> Iterator[Difference]:
    writes = bool(expect.get("requests"))
    if got.dialog_is_open and got.dialog != expect.get("dialog"):
        yield Difference(f"a dialog ({got.dialog}) is open", is_final=True)
    if got.invalid and not expect.get("invalid"):
        yield Difference(f"the field {got.invalid[0]!r} is invalid", writes, is_awaited=False)
    for alert in got.telling_alerts(writes, submits):
        if not _is_foreseen(alert, expect):
            yield Difference(f"the page shows {alert['text']!r}", writes, is_awaited=False)
    if got.modal == "opens" and expect.get("modal") != "opens" and (writes or submits) and not got.moved:
        yield Difference(f"a modal is open: {got.after.modals[-1]!r}", is_awaited=writes)
    if writes and got.asks_password and not expect.get("passwordField"):
        yield Difference("the page asks for a password")


def _is_foreseen(alert: Result, expect: Result) -> bool:
    usual = [*expect.get("errors", ()), *(() if alert["tone"] == "error" else expect.get("alerts", ()))]
    is_any = "*" in (*expect.get("alerts", ()), *expect.get("errors", ()))
    is_usual = any(text_matches(alert["text"], each, expect.get("sends", ())) for each in usual)
    return alert["tone"] == "success" or is_any or is_usual


def _page(expect: Result, on: list[str], got: StepOutcome) -> Iterator[Difference]:
    pages = expect.get("page")
    if pages and not any(path_matches(got.page, each) for each in pages):
        yield Difference(f"the page is {path_pattern(got.page)}, not {pages[0]}")
    elif pages and on and got.page == got.start and not set(pages) & set(on):  # `/orders/*` fits `/orders/new` too.
        yield Difference(f"the page stayed at {path_pattern(got.page)}")
    if got.status and (got.status >= 400 or "status" in expect) and f"{got.status // 100}xx" != expect.get("status"):
        yield Difference(f"the page's status is {got.status}")


def _requests(expect: Result, got: StepOutcome) -> Iterator[Difference]:
    if got.writes is None:
        return
    found = []
    for wanted in expect.get("requests", ()):
        alike = [write for write in got.writes if write.goes_to(wanted)]
        listed = [each for each in expect["requests"] if alike and alike[-1].goes_to(each)]
        if not alike:
            yield Difference(f"{' '.join(wanted.split()[:2])} was not sent")
        elif not any(write.is_answered_as(wanted) for write in alike) or not any(map(alike[-1].is_answered_as, listed)):
            yield Difference(f"{alike[-1]} came in place of {wanted}")
        elif refused := [write for write in _refused(alike) if not any(map(write.is_answered_as, listed))]:
            yield Difference(f"{refused[0]} came in place of {wanted}")
        found += alike
    for wanted in expect.get("otherRequests", ()):
        last = next((write for write in reversed(got.writes) if write.goes_to(wanted)), None)
        if last and not last.is_answered_as(wanted):
            yield Difference(f"{last} came in place of {wanted}")
    if found and got.is_loading:
        yield Difference("the page is still loading")
    if found and all(write.values is not None for write in found):
        sent = [value for write in found for value in write.values or ()]
        for value in (value for value in expect.get("sends", ()) if not is_among(value, sent)):
            yield Difference(f"the request did not carry {value[:80]!r}")


def _refused(sent: list[Write]) -> list[Write]:
    """A later request makes up for a refusal only if it is a retry, and not another one to the same endpoint."""
    last_tries = {write.purpose: write for write in sent}.values()
    return [write for write in last_tries if write.is_refused and not write.operation.only_reads]


def _rest(expect: Result, got: StepOutcome) -> Iterator[Difference]:
    if "dialog" in expect and got.dialog != expect["dialog"]:
        yield Difference(f"no dialog ({expect['dialog']}) opened")
    if expect.get("popup") and not got.popup:
        yield Difference("no popup opened")
    if expect.get("download") and not got.download:
        yield Difference("no download came")
    if expect.get("modal") == "closes" and got.before.modals and got.modal != "closes":
        yield Difference(f"the modal stayed open: {got.after.modals[-1]!r}")
    if expect.get("cleared") and got.keeps_text:
        yield Difference("the form still holds what was typed")
    if got.text is not None and "text" in expect and not holds(got.text, expect["text"]):
        yield Difference(f"the page does not say {expect['text'][:80]!r}")
    if got.text is not None and (shows := expect.get("shows")) and not any(got.shows(value) for value in shows):
        yield Difference(f"the page does not show {shows[0][:80]!r}")
