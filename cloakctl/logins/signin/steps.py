"""The next step of a sign-in, from the page and the steps before. All of it is pure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from cloakctl.contract.browser.forms import Control
from cloakctl.logins.signin import words
from cloakctl.logins.signin.forms import Form, Purpose, named, place_of
from cloakctl.logins.signin.page import Clickable, Page
from cloakctl.logins.vault.entry import Entry, normal_origin

ClickKind = Literal["link", "provider", "passkey", "account", "method", "stay_signed_in", "skip", "continue", "dismiss"]

_PROMPT_BUTTONS = 4
_GENERIC_LABELS = {"www", "com", "org", "net", "login", "auth", "sso", "accounts", "account", "localhost"}


@dataclass(frozen=True)
class Click:
    kind: ClickKind
    target: Clickable

    @property
    def identity(self) -> tuple[str, ...]:
        """The same again after a reload, so that nothing is clicked twice."""
        frame = self.target.frame
        return frame.origin or "", place_of(frame), *named(self.target.control)


@dataclass
class Progress:
    """What the profile has, and what this sign-in has done so far."""

    entries_for: Callable[[str], list[Entry]]
    entries: list[Entry]
    has_passkey: Callable[[str, bool], bool] = lambda origin, is_account_known: False
    was_sent_here: bool = False  # By a redirect, a link or a 401, so a form is more likely to be the way in.
    sent: set[tuple[str | None, str]] = field(default_factory=set)  # The origin, and which value of an entry.
    clicked: set[tuple[str, ...]] = field(default_factory=set)

    def awaits_password(self, origin: str | None) -> bool:
        return (origin, "username") in self.sent and (origin, "password") not in self.sent

    def first_new(self, kind: ClickKind, targets: Iterable[Clickable]) -> Click | None:
        clicks = (Click(kind, target) for target in targets)
        return next((click for click in clicks if click.identity not in self.clicked), None)


def question(page: Page, progress: Progress) -> Form | None:
    """The form that asks for a name, a password or a code."""

    def follows(form: Form) -> bool:
        if form.purpose is Purpose.PASSWORD:
            return progress.awaits_password(form.frame.origin)
        if form.purpose is not Purpose.CODE:
            return False
        if form.is_surely_code:
            return (page.is_short and bool(progress.sent)) or (
                not page.can_sign_out and bool(progress.sent or page.is_short)
            )
        return bool(progress.sent) and page.is_short and not page.can_sign_out and not form.container.landmark

    forms = [*filter(follows, page.forms), *page.sign_in_forms]
    if not progress.sent:  # A sign-in form comes before a code's that lies beside it.
        forms.sort(key=lambda form: form.purpose is Purpose.CODE)
    return next((form for form in forms if progress.entries_for(form.frame.origin or "")), forms[0] if forms else None)


def likely_question(page: Page, progress: Progress) -> Form | None:
    """The only form of a page that the site insists on, though nothing in it says what it is for."""
    forms = [form for form in page.forms if not form.container.landmark]
    if len(forms) != 1 or page.can_sign_out or not page.is_short or progress.sent:
        return None
    form = forms[0]
    is_likely = form.purpose in (Purpose.USERNAME, Purpose.PASSWORD) and (progress.was_sent_here or form.evidence > 0)
    return form if is_likely and not (form.unanswered or (page.links_to_other_form and form.evidence <= 0)) else None


def way_around(page: Page, form: Form, progress: Progress) -> Click | None:
    """A better way in than this form: a passkey, a provider that has an entry, or a method that the entry has."""
    origin = form.frame.origin or ""
    if passkey := _passkey(page, progress):
        return passkey
    if not (entries := progress.entries_for(origin)):
        return None if progress.sent else _provider(page, progress)
    is_doubtful = form.purpose is Purpose.PASSWORD and not (form.is_unmistakable or progress.sent)
    if is_doubtful and not progress.clicked:
        return progress.first_new("link", page.links_to_other_form)
    if form.purpose is Purpose.CODE:
        if progress.awaits_password(origin) and (method := _password_method(page, progress)):
            return method
        if wants_sent_code(form) and any(entry.totp for entry in entries):
            return _app_method(page, progress)
    return None


def wants_sent_code(form: Form) -> bool:
    """Whether the code comes by mail or text message. Links to other methods do not count."""
    text = form.frame.text
    for control in form.frame.controls:
        text = text.replace(control.label, " ") if control.kind in ("link", "button") and control.label else text
    return words.CODE_WAS_SENT(text) and not words.CODE_FROM_APP(text, *named(form.code[0]))


def stay_signed_in(page: Page, progress: Progress) -> Click | None:
    """The yes of a page that only asks whether to stay signed in."""
    buttons = list(page.clickables(lambda each: each.kind == "button" and not each.container.landmark))
    if not (progress.sent and page.is_short and 0 < len(buttons) <= _PROMPT_BUTTONS) or page.forms:
        return None
    frame = buttons[0].frame
    marks = [text for each in buttons for text in (each.control.container.attributes, each.control.attributes)]
    has_answers = any(words.YES(each.control.label) for each in buttons) and len(buttons) > 1
    if not words.REMEMBER(*frame.headings, frame.title, place_of(frame), *marks, frame.text if has_answers else ""):
        return None
    willing = [each for each in buttons if not (words.NO(*named(each.control)) or words.SIGN_OUT(each.control.label))]
    yes = [each for each in willing if words.YES(*named(each.control))]
    return progress.first_new("stay_signed_in", (yes or [each for each in willing if each.control.submits])[:1])


def way_on(page: Page, progress: Progress) -> Click | None:
    """For a page that asks for nothing, while the profile is not signed in."""
    if found := _passkey(page, progress) or _account(page, progress):
        return found
    if not progress.sent:
        plain = (each for each in page.sign_in_links if not _is_other_way(each.control))
        link, provider = progress.first_new("link", plain), _provider(page, progress)
        is_ours = provider and progress.entries_for(normal_origin(provider.target.control.href) or "")
        if is_ours and not progress.entries_for(page.frames[0].origin or ""):
            return provider
        return link or provider or _only_link(page, progress)
    origin = page.frames[0].origin
    if progress.awaits_password(origin):
        return _password_method(page, progress) or _provider(page, progress)
    skips = page.clickables(lambda each: words.SKIP(each.label) and not each.container.is_consent)
    return _app_method(page, progress) or progress.first_new("skip", skips) or _continue(page, progress)


def dismissal(page: Page, progress: Progress, wanted: list[Control]) -> Click | None:
    """The button that takes away what lies over the wanted controls. It refuses cookies where it can."""
    own = [control.container for control in wanted]

    def in_banner(each: Clickable) -> bool:
        is_banner_frame = not each.frame.is_main and "cookie" in each.frame.text.lower() and not _has_fields(each)
        return each.control.container not in own and (each.control.container.is_consent or is_banner_frame)

    choices = [each for each in page.clickables() if each.control.kind == "button" or words.CLOSE(each.control.label)]
    choices += page.clickables(lambda each: words.REFUSE_COOKIES(each.label) or words.ACCEPT_COOKIES(each.label))
    banner = [each for each in choices if in_banner(each) and not each.control.covered]
    banner = [each for each in banner if not words.SETTINGS(each.control.label)]
    overlays = [each for each in choices if each.control.container.is_overlay and each.control.container not in own]
    in_order = (
        *(each for each in banner if words.REFUSE_COOKIES(*named(each.control))),
        *(each for each in overlays if words.CLOSE(*named(each.control)) and not each.control.covered),
        *(each for each in banner if words.ACCEPT_COOKIES(*named(each.control))),
        *banner,
    )
    return progress.first_new("dismiss", in_order)


def is_blocked(page: Page, wanted: list[Control]) -> bool:
    own = [control.container for control in wanted]
    modals = page.clickables(lambda each: each.container.is_modal and each.container not in own)
    return any(control.covered for control in wanted) or (any(modals) and not any(each.is_overlay for each in own))


def _has_fields(each: Clickable) -> bool:
    return any(control.kind == "field" for control in each.frame.controls)


def _is_other_way(control: Control) -> bool:
    says_how = words.PROVIDER(control.label) and not words.USERNAME(control.label.split(maxsplit=2)[-1])
    return (says_how and not words.PASSWORD(control.label)) or words.PASSKEY(*named(control))


def _passkey(page: Page, progress: Progress) -> Click | None:
    def uses_one(control: Control) -> bool:
        return words.PASSKEY(*named(control)) and not (words.ADD(control.label) or words.CHANGE(control.label))

    is_known = bool(progress.sent)
    usable = (each for each in page.clickables(uses_one) if progress.has_passkey(each.frame.origin or "", is_known))
    return progress.first_new("passkey", usable)


def _provider(page: Page, progress: Progress) -> Click | None:
    """The one that has an entry, by where it leads or by its name. Failing that, the only one."""
    others = [entry for entry in progress.entries if page.frames[0].origin not in entry.origins]
    origins = {origin for entry in others for origin in entry.origins}
    names = {word for origin in origins for word in words.fold(urlsplit(origin).hostname or "").split()}
    names |= {word for entry in others for word in words.fold(entry.name).split()}
    names = {name for name in names - _GENERIC_LABELS if len(name) > 2 and not name.isdigit()}

    def is_provider(control: Control) -> bool:
        elsewhere = words.SIGN_UP(control.label) or words.PASSKEY(control.label)
        return not elsewhere and words.PROVIDER(*named(control), urlsplit(control.href).path)

    def is_named(each: Clickable) -> bool:
        return not names.isdisjoint(
            words.fold(" ".join((*named(each.control), urlsplit(each.control.href).path))).split()
        )

    providers = list(page.clickables(is_provider))
    leading = list(page.clickables(lambda each: normal_origin(each.href) in origins and not words.SIGN_UP(each.label)))
    in_order = (
        *(each for each in leading if each in providers or len(leading) == 1),
        *filter(is_named, (*providers, *page.sign_in_links)),
        *(providers if len(providers) == 1 else ()),
    )
    return progress.first_new("provider", in_order) if others else None


def _account(page: Page, progress: Progress) -> Click | None:
    """The entry's own name, in a list of accounts that the site remembers."""

    def is_ours(each: Clickable) -> bool:
        usernames = {(entry.username or "").casefold() for entry in progress.entries_for(each.frame.origin or "")}
        return not usernames.isdisjoint(each.control.label.casefold().split()) and not words.CHANGE(each.control.label)

    if progress.sent or page.can_sign_out or not page.is_short:
        return None
    return progress.first_new("account", filter(is_ours, page.clickables()))


def _only_link(page: Page, progress: Progress) -> Click | None:
    found = list(page.clickables())
    is_plain = len(found) == 1 and found[0].control.kind == "link" and not page.forms and not progress.clicked
    return progress.first_new("link", found) if is_plain and page.is_short and not page.can_sign_out else None


def _password_method(page: Page, progress: Progress) -> Click | None:
    offers = page.clickables(lambda each: words.PASSWORD(each.label) and not words.CHANGE(each.label))
    return progress.first_new("method", offers)


def _app_method(page: Page, progress: Progress) -> Click | None:
    offers = page.clickables(lambda each: words.CODE_FROM_APP(each.label) and not words.ADD(each.label))
    usable = (each for each in offers if any(entry.totp for entry in progress.entries_for(each.frame.origin or "")))
    return progress.first_new("method", usable) if page.is_short else None


def _continue(page: Page, progress: Progress) -> Click | None:
    """The only button of a page that only passes one on. Agreeing to anything is a person's to do."""
    buttons = list(page.clickables(lambda each: each.kind == "button" and not each.container.landmark))
    has_inputs = any(each.kind not in ("button", "link") for frame in page.frames for each in frame.controls)
    if len(buttons) != 1 or has_inputs or page.errors or not page.is_short:
        return None
    is_plain = words.SUBMIT(buttons[0].control.label) and not (
        words.AGREEMENT(page.text) or words.UNFINISHED(page.text)
    )
    return progress.first_new("continue", buttons) if is_plain else None
