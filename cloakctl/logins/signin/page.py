"""What a whole page says about being signed in. All of it is pure."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from cloakctl.contract.browser.forms import Control, FrameForms
from cloakctl.logins.signin import words
from cloakctl.logins.signin.forms import SHORT_PAGE_CHARS, Form, Purpose, forms_in, named, place_of

_SURE_OF_USERNAME = 3
_LINK_WORDS = 5
_BARE_CHARS = 60


@dataclass(frozen=True)
class Clickable:
    frame: FrameForms
    control: Control


def same_page(one: str, other: str) -> bool:
    """Whatever the query. A fragment counts where an app routes by it."""

    def page(url: str) -> tuple[str, ...]:
        parts = urlsplit(url)
        route = parts.fragment.partition("?")[0] if parts.fragment.startswith(("/", "!")) else ""
        return parts.netloc, parts.path.rstrip("/"), route.rstrip("/")

    return page(one) == page(other)


def _first_word(control: Control) -> str:
    return control.label.partition(" ")[0]


@dataclass
class Page:
    frames: list[FrameForms]

    @functools.cached_property
    def forms(self) -> list[Form]:
        """The likeliest to be for signing in come first."""
        found = [form for frame in self.frames if frame.origin for form in forms_in(frame)]
        return sorted(found, key=lambda form: (-form.evidence, bool(form.container.landmark)))

    @property
    def errors(self) -> list[str]:
        return [text for frame in self.frames for text in frame.errors]

    @property
    def text(self) -> str:
        return " ".join(frame.text for frame in self.frames)

    @property
    def signature(self) -> object:
        """It stays the same while the page only counts down or animates."""
        return [
            (each.id, each.url, bool(each.errors), [control.key for control in each.controls]) for each in self.frames
        ]

    @property
    def is_short(self) -> bool:
        return len(self.text) < SHORT_PAGE_CHARS

    @property
    def has_captcha(self) -> bool:
        return any(control.kind == "captcha" for frame in self.frames for control in frame.controls)

    def clickables(self, test: Callable[[Control], object] = lambda control: True) -> Iterator[Clickable]:
        for frame in self.frames:
            for control in frame.controls:
                if control.kind in ("button", "link") and not control.disabled and test(control):
                    yield Clickable(frame, control)

    @functools.cached_property
    def can_sign_out(self) -> bool:
        says_so = self.clickables(lambda each: words.SIGN_OUT(each.label) and len(each.label.split()) <= _LINK_WORDS)
        return any(frame.can_sign_out for frame in self.frames) or any(says_so)

    @functools.cached_property
    def sign_in_forms(self) -> list[Form]:
        """Those that are sure to be such, with no step before them to go by. A password comes before a name alone."""

        def is_sure(form: Form) -> bool:
            if self.can_sign_out and not (form.says_sign_in and form.username):
                return False
            if form.purpose is Purpose.PASSWORD:
                return form.evidence > 0 or (bool(form.username) and not self.links_to_other_form)
            return form.purpose is Purpose.USERNAME and form.evidence >= _SURE_OF_USERNAME

        return sorted(filter(is_sure, self.forms), key=lambda form: form.purpose is not Purpose.PASSWORD)

    @property
    def wall(self) -> Form | None:
        """The sign-in form that is the point of the page, unlike a box in the corner of one that anybody may read."""
        for form in self.sign_in_forms:
            is_named = words.SIGN_IN(place_of(form.frame), form.frame.title) and not form.container.landmark
            is_alone = self.is_short and form.container.landmark in ("", "complementary")
            if is_named or is_alone or form.container.is_overlay:
                return form
        return None

    @functools.cached_property
    def sign_in_links(self) -> list[Clickable]:
        """Links and buttons that lead to a sign-in form, or to an identity provider."""
        senders = [form.submit for form in self.forms if form.submit and (form.submit.submits or form.says_sign_in)]
        speaks_of_it = self.is_short and words.SIGN_IN(self.text)
        # "Continue with email" is known by its neighbours, which begin alike and name a provider.
        starts = [_first_word(each.control) for each in self.clickables(lambda each: words.BRAND(each.label))]
        beside_providers = {word for word in starts if self.is_short and starts.count(word) > 1 and words.SUBMIT(word)}

        def rank(control: Control) -> int:
            last_segment = urlsplit(control.href).path.rstrip("/").rpartition("/")[2]
            if control in senders or words.ABOUT_SIGN_IN(control.label, last_segment) or words.SIGN_OUT(control.label):
                return 0
            says = words.SIGN_IN(control.label) and len(control.label.split()) <= _LINK_WORDS
            leads = words.SIGN_IN(last_segment) and len(words.fold(last_segment).split()) <= 3
            is_marked = words.SIGN_IN(control.attributes) and not control.href.startswith("http")
            if not says and (words.SIGN_UP(control.label) or words.CHANGE(control.label)):
                return 0
            if control.reveals_password and not words.PASSWORD(control.label):
                return 5
            if _first_word(control) in beside_providers and not words.BRAND(control.label):
                return 3
            if self.is_short and words.BY_PROVIDER(control.label) and len(control.label.split()) <= _LINK_WORDS:
                return 1
            if not says and speaks_of_it and words.PROVIDER_PATH(urlsplit(control.href).path):
                return 1
            rank = 4 * says + 2 * leads + (is_marked and control.kind == "button" and not control.submits)
            return min(rank, 1) if words.PROVIDER(control.label) or words.PASSKEY(*named(control)) else rank

        return [] if self.can_sign_out else sorted(self.clickables(rank), key=lambda each: -rank(each.control))

    @property
    def links_to_other_form(self) -> list[Clickable]:
        """Such as the "Have an account? Sign in" below a sign-up form."""

        def leads_away(each: Clickable) -> bool:
            href = each.control.href
            return not (href.startswith("http") and "#" not in href and same_page(href, each.frame.url))

        plain = (each for each in self.sign_in_links if words.SIGN_IN(each.control.label))
        plain = (
            each for each in plain if not (words.PROVIDER(each.control.label) or words.PASSKEY(each.control.label))
        )
        return list(filter(leads_away, plain))

    @property
    def is_bare(self) -> bool:
        """It has a few words and nothing else, as while an app loads."""
        return len(self.text) < _BARE_CHARS and not any(each.controls or each.headings for each in self.frames)

    def is_unfinished(self, was_redirected: bool) -> bool:
        """Whether it looks like a step on the way in: a code, an approval, new terms or an expired password."""
        main = self.frames[0]
        if not self.is_short:
            return False
        if words.UNFINISHED(self.text) or any(
            form.purpose is Purpose.CODE and form.is_surely_code for form in self.forms
        ):
            return was_redirected or not self.can_sign_out
        asks_password = any(form.password for form in self.forms)
        return was_redirected and (asks_password or words.UNFINISHED_PATH(place_of(main)))
