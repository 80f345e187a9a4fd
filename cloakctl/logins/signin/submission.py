"""A form that was sent, and what the site made of it."""

import enum
import re
from dataclasses import dataclass, field

from cloakctl.contract.browser.instruments import Exchange, Traffic
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.secrets import MASK, Secrets
from cloakctl.logins.signin import words
from cloakctl.logins.signin.forms import Form, Purpose
from cloakctl.logins.signin.page import Page, same_page
from cloakctl.logins.vault.entry import Entry, Field

_ANSWERED_KINDS = ("document", "xhr", "fetch")
_NOT_SIGNING_IN = re.compile(
    r"captcha|challenges\.cloudflare|/(analytics|telemetry|beacon|metrics|rum|collect|track|events?|envelope)\b"
)
_REFUSING = (400, 401, 403, 422)


class Answer(enum.Enum):
    NOT_SENT = "not sent"
    SITE_DOWN = "site down"
    REFUSED = "refused"
    ASKS_MORE = "asks more"  # Such as an approval on a phone.
    UNCLEAR = "unclear"  # It may have been sent, and nothing says whether it was right.


@dataclass(frozen=True)
class Evidence:
    """What was seen of a form that did not lead to a login."""

    sent: bool
    surely_sent: bool = False  # The request held the value, or brought a new page.
    status: int | None = None
    failed: bool = False
    asks_again: bool = False
    captcha: bool = False
    leads_back: bool = False  # A page with nothing but a link to the form.
    errors: tuple[str, ...] = ()  # Those that are new.
    text: str = ""  # Likewise.


def answer_of(seen: Evidence) -> Answer:
    if seen.failed or (seen.status or 0) >= 500 or seen.status == 429:
        return Answer.SITE_DOWN
    if not seen.sent:
        return Answer.NOT_SENT
    said = (*seen.errors, seen.text)
    if words.SITE_TROUBLE(*said) and (not words.REFUSED(*said) or "srf" in " ".join(said).lower()):
        return Answer.SITE_DOWN
    if words.REFUSED(*said) or seen.status == 401:
        return Answer.REFUSED
    if seen.captcha and not (seen.errors and seen.surely_sent):
        return Answer.UNCLEAR
    if seen.status in (404, 405, 408, 419):
        return Answer.SITE_DOWN
    if words.UNFINISHED(*said):
        return Answer.UNCLEAR if seen.asks_again else Answer.ASKS_MORE
    if not (seen.asks_again or seen.errors) and (seen.status or 0) < 400 and words.NEXT_STEP(seen.text):
        return Answer.ASKS_MORE
    if seen.status in _REFUSING or seen.leads_back:
        return Answer.REFUSED
    return Answer.REFUSED if seen.asks_again and (seen.surely_sent or seen.errors) else Answer.UNCLEAR


@dataclass
class Submission:
    """Made before the first secret is typed, since some forms send themselves."""

    tab: Tab
    form: Form
    before: Page
    entry: Entry
    values: list[Field] = field(default_factory=list)
    dialogs: list[str] = field(default_factory=list)
    was_pressed: bool = False
    is_partial: bool = False  # The form changed before it was complete, and was not sent.

    def __post_init__(self) -> None:
        self._secrets = Secrets()
        self._traffic = self.tab.feature(Traffic) if self.tab.can("network") else None
        self._mark = self._traffic.seen if self._traffic else 0
        self._messages = self._traffic.socket_messages if self._traffic else 0

    def add(self, which: Field, value: str) -> None:
        self.values.append(which)
        self._secrets.add(value)

    def _holds_value(self, exchange: Exchange) -> bool:
        return MASK in self._secrets.redact(f"{exchange.url} {exchange.request_body or ''}")

    @property
    def request(self) -> Exchange | None:
        """The last that holds what was typed. A page may hash that, so failing it the last that might."""
        since = [each for each in (self._traffic.exchanges if self._traffic else ()) if each.id > self._mark]
        since = [each for each in since if each.kind in _ANSWERED_KINDS and each.method != "OPTIONS"]
        writes = [each for each in since if each.method != "GET" and not _NOT_SIGNING_IN.search(each.url)]
        holding = [each for each in since if self._holds_value(each)]
        refused = [each for each in writes if (each.status or 0) >= 400]
        return next(iter([each for each in writes if each in holding][::-1] or holding or refused or writes), None)

    @property
    def is_pending(self) -> bool:
        return bool((request := self.request) and request.status is None and request.ms is None)

    @property
    def has_sent_itself(self) -> bool:
        """As a code's form may on its last digit. A request that lacks the code may be mere telemetry."""
        if "code" not in self.values or not (request := self.request):
            return False
        return self._holds_code(request) or not self.form.submit

    def _holds_code(self, exchange: Exchange) -> bool:
        """Also a digit at a time, as from a row of boxes."""
        body = re.sub(r'"[^"]*"\s*:|[^&=]*=', "", exchange.request_body or "")
        return self._holds_value(exchange) or MASK in self._secrets.redact(re.sub(r"\D", "", body))

    @property
    def may_be_sent(self) -> bool:
        return not self._traffic or bool(self.request) or self._traffic.socket_messages > self._messages

    def is_repeated_by(self, form: Form) -> bool:
        """Whether that form asks for this again, or for something that came before."""
        order = [Purpose.USERNAME, Purpose.PASSWORD, Purpose.CODE]
        if form.frame.origin != self.form.frame.origin or (form.code and "code" not in self.values):
            return False
        return order.index(form.purpose) <= order.index(self.form.purpose)

    def looks_like(self, form: Form) -> bool:
        def shape(each: Form) -> object:
            return each.frame.origin, each.purpose, [(control.type, control.attributes) for control in each.fields]

        return shape(form) == shape(self.form)

    def is_answered(self, page: Page) -> bool:
        """Whether the site has had its say, so that there is no more to wait for."""
        seen = self.evidence(page, None)
        is_refusal = words.REFUSED(*seen.errors) or any(self.dialogs) or (seen.status or 0) >= 400 or seen.failed
        return is_refusal or (bool(seen.errors) and self._is_replaced(page))

    def _is_replaced(self, page: Page) -> bool:
        return all(frame.id != self.form.frame.id for frame in page.frames)

    def evidence(self, page: Page, asked: Form | None) -> Evidence:
        request = self.request
        is_replaced = self._is_replaced(page)
        errors = [each for each in page.errors if is_replaced or each not in self.before.errors]
        old = set(self.before.text.split(". "))
        ways = [each.control for each in page.clickables(lambda each: not each.container.landmark)]
        back = [each for each in ways if each.href and same_page(each.href, self.form.frame.url)]
        return Evidence(
            sent=self.may_be_sent,
            surely_sent=bool(request and self._holds_value(request)) or is_replaced,
            status=request.status if request else self.tab.status if is_replaced else None,
            failed=bool(request and request.failure and request.status is None and "ABORTED" not in request.failure),
            asks_again=bool(asked),
            captcha=page.has_captcha or bool(asked and asked.has_captcha),
            leads_back=len(back) == len(ways) == 1 and not page.forms and bool(errors),
            errors=(*errors, *filter(None, self.dialogs)),
            text=". ".join(each for each in page.text.split(". ") if each not in old) if page.is_short else "",
        )
