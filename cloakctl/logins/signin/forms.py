"""Which of a frame's controls make up a form, and what each form is for. All of it is pure."""

import enum
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cloakctl.contract.browser.forms import Container, Control, FrameForms
from cloakctl.logins.signin import words

SHORT_PAGE_CHARS = 1500
_CODE_LENGTHS = range(4, 11)
_PERSONAL_TOKENS = {"name", "given-name", "family-name", "bday", "street-address", "postal-code", "cc-number"}


class Purpose(enum.Enum):
    PASSWORD = "password"  # With or without a name.
    USERNAME = "username"  # The first step of two.
    CODE = "code"
    OTHER = "other"  # Sign-up, search, newsletter, a change of password and all the rest.


def place_of(frame: FrameForms) -> str:
    """The parts of its URL that name the page. A query often names the page that comes next."""
    parts = urlsplit(frame.url)
    return f"{parts.path} {parts.fragment.partition('?')[0]}"


def named(control: Control) -> tuple[str, str]:
    return control.label, control.attributes


def _tokens(control: Control) -> set[str]:
    return set(control.autocomplete.split())


def _is_unrelated(control: Control) -> bool:
    """A search box or a newsletter's field."""
    if control.masked or "username" in _tokens(control):
        return False
    return control.type == "search" or words.NOT_CREDENTIALS(control.label, *control.attributes.split())


def _is_honeypot(control: Control) -> bool:
    return words.HONEYPOT(*named(control)) or not (control.tabbable or control.narrow or control.filled)


def _may_submit(control: Control) -> bool:
    if control.kind == "link":  # Some scripts send their form from a link that leads nowhere.
        leads_nowhere = control.href.endswith("#") or not control.href.startswith("http")
        if not (leads_nowhere and (words.SIGN_IN(control.label) or words.SUBMIT(control.label))):
            return False
    elif control.kind != "button" or control.type == "reset":
        return False
    is_icon = control.in_field and not (words.SUBMIT(*named(control)) or words.SIGN_IN(*named(control)))
    return not (is_icon or words.NOT_SUBMIT(control.label or control.attributes))


def _username_score(control: Control) -> int:
    tokens = _tokens(control)
    return (
        8 * ("username" in tokens)
        + 4 * (control.type == "email" or "email" in tokens)
        + 2 * words.USERNAME(*named(control))
        - 5 * words.NOT_USERNAME(*named(control))
    )


def _leaning(*texts: str) -> int:
    """1 if they speak of signing in, -1 if of another form's business, and 0 if of both or neither."""
    return words.SIGN_IN(*texts) - (words.SIGN_UP(*texts) or words.CHANGE(*texts) or words.NOT_CREDENTIALS(*texts))


@dataclass
class Form:
    frame: FrameForms
    container: Container
    controls: list[Control] = field(default_factory=list)

    def _of_kind(self, kind: str) -> list[Control]:
        return [control for control in self.controls if control.kind == kind]

    @functools.cached_property
    def fields(self) -> list[Control]:
        """Those that a person would fill in."""
        return [each for each in self._of_kind("field") if not (_is_unrelated(each) or _is_honeypot(each))]

    @functools.cached_property
    def has_captcha(self) -> bool:
        asks = (words.CAPTCHA(*named(each)) for each in self.controls if each.kind in ("field", "checkbox"))
        return bool(self._of_kind("captcha")) or any(asks)

    @functools.cached_property
    def code(self) -> list[Control]:
        """One field, its two halves, or a box for each character."""
        boxes = [each for each in self.fields if each.max_length == 1 or each.narrow]
        if len(boxes) in _CODE_LENGTHS:
            return boxes
        groups = [each for each in self.fields if each.numeric and each.max_length in (3, 4)]
        if groups == self.fields and len(groups) == 2 and groups[0].max_length == groups[1].max_length:
            return groups
        return next(([each] for each in self.fields if self._takes_code(each)), [])

    @property
    def is_surely_code(self) -> bool:
        """Of a one-time code, and not of a product's or a voucher's."""
        texts = (*named(self.code[0]), self.code[0].heading, self.container.attributes, place_of(self.frame))
        return len(self.code) > 2 or "one-time-code" in _tokens(self.code[0]) or words.SECOND_FACTOR(*texts)

    def _takes_code(self, control: Control) -> bool:
        if words.RECOVERY_CODE(*named(control)) and not words.SECOND_FACTOR(*named(control)):
            return False
        if words.CAPTCHA(*named(control)) or control.type == "email" or control.read_only:
            return False
        if _tokens(control) & {"username", "current-password", "new-password"}:
            return words.SECOND_FACTOR(control.attributes)
        is_alone = len(self.fields) == 1
        if "one-time-code" in _tokens(control):  # Also put on a password, to turn autofill off.
            return is_alone or not control.masked or control is not next(each for each in self.fields if each.masked)
        if words.SECOND_FACTOR(*named(control)):
            return True
        if not is_alone:
            follows_password = any(each.masked for each in self.fields[: self.fields.index(control)])
            return follows_password and not control.masked and words.CODE(*named(control))
        if words.SECOND_FACTOR(self.container.attributes, place_of(self.frame), control.heading):
            return not words.PASSWORD(*named(control)) or not control.masked
        is_short_number = control.numeric and control.max_length in range(6, 9)
        return not control.masked and (words.CODE(*named(control)) or is_short_number)

    @functools.cached_property
    def _passwords(self) -> list[Control]:
        return [each for each in self.fields if each.masked and each not in self.code]

    @property
    def password(self) -> Control | None:
        return next((each for each in self._passwords if not each.disabled), None)

    @functools.cached_property
    def _texts(self) -> list[Control]:
        plain = (each for each in self.fields if not each.masked and each not in self.code)
        return [each for each in plain if each.type != "textarea" and not words.CAPTCHA(*named(each))]

    @functools.cached_property
    def username(self) -> Control | None:
        """The likeliest field before the password, and of equals the nearest."""
        end = self.fields.index(self._passwords[0]) if self._passwords else len(self.fields)
        before = [each for each in self._texts if self.fields.index(each) < end]
        candidates = before or [each for each in self._texts if _username_score(each) >= 4]
        return max(reversed(candidates), key=_username_score, default=None)

    @property
    def unanswered(self) -> list[Control]:
        """Empty fields that the form may need, and that no entry has a value for."""
        marks_required = any(each.required for each in self.fields)
        others = (each for each in self._texts if each is not self.username and not (each.filled or each.disabled))
        needed = [each for each in others if each.required or not (marks_required or words.OPTIONAL(each.label))]
        choices = (each for each in self.controls if each.kind in ("checkbox", "choice"))
        return needed + [each for each in choices if each.required and not each.filled]

    @property
    def remember(self) -> Control | None:
        """The "stay signed in" box. On a sign-in form, a lone checkbox that does not say otherwise is that."""
        boxes = self._of_kind("checkbox")
        usable = [each for each in boxes if not (each.required or each.disabled or words.CAPTCHA(*named(each)))]
        usable = [each for each in usable if not words.NOT_CREDENTIALS(*named(each))]
        usable = [each for each in usable if not words.NEGATION(*named(each)) or words.ASK_AGAIN(each.label)]
        if said := next((each for each in usable if words.REMEMBER(*named(each))), None):
            return said
        unknown = [each for each in usable if not words.NOT_REMEMBER(*named(each))]
        return unknown[0] if len(unknown) == len(boxes) == 1 else None

    @functools.cached_property
    def submit(self) -> Control | None:
        """None where no button is surely it. Enter then sends the form."""

        def score(button: Control) -> int:
            elsewhere = words.PROVIDER(button.label) or words.PASSKEY(*named(button))
            return (
                4 * button.submits
                + 3 * words.SIGN_IN(button.label)
                + 2 * (words.SUBMIT(*named(button)) or words.SIGN_IN(button.attributes))
                - 3 * (_leaning(button.label) < 0)
                - 10 * (elsewhere and not words.PASSWORD(button.label))
            )

        start = self.controls.index(self.fields[0]) if self.fields else 0
        buttons = [each for each in self.controls[start:] if _may_submit(each) and score(each) > -5]
        best = max(buttons, key=score, default=None)
        is_guess = best and score(best) == 0 and sum(score(each) == 0 for each in buttons) > 1
        return None if is_guess else best

    @functools.cached_property
    def evidence(self) -> int:
        """Above 0 for a sign-in form, and below for a form that has other business."""
        if not self.fields:
            return 0
        tokens = {token for each in self.fields for token in _tokens(each)}
        links = [text for each in self.controls if each.kind == "link" for text in (each.label, each.href)]
        boxes = self._of_kind("checkbox")
        personal = tokens & _PERSONAL_TOKENS or any(words.PERSONAL(*named(each)) for each in self._texts)
        asides = [each.label for each in self.controls if each.kind in ("link", "button") and each is not self.submit]
        offers_reset = words.CHANGE(*links) or any(
            words.PASSWORD(each) and not words.NOT_SUBMIT(each) for each in asides
        )
        # Beside a "forgot it?" and `off` on the name, `new-password` only turns autofill off.
        is_new = "new-password" in tokens and not (offers_reset and "off" in tokens)
        structure = (
            3 * ("current-password" in tokens)
            + 3 * ("webauthn" in tokens)
            + 2 * (not self._passwords and "username" in tokens)
            + 2 * (not self.password and (self.container.has_hidden_password or bool(self._passwords)))
            + 2 * any(words.REMEMBER(*named(each)) for each in boxes)
            + bool(self._passwords and offers_reset)
            - 3 * is_new
            - 5 * bool(personal)
            - 2 * max(len([each for each in self._texts if not each.filled]) - 2, 0)
            - 2 * any(each.required for each in boxes)
            - 4 * any(each.type == "textarea" for each in self.fields)
            - 3 * any(words.REPEAT(*named(each)) for each in self._texts)
        )
        return (
            structure
            + 4 * _leaning(self.submit.label if self.submit else "")
            + 2 * _leaning(self.container.attributes, self.submit.attributes if self.submit else "")
            + 2 * _leaning(self.fields[0].heading)
            + _leaning(*(each.attributes for each in self.fields))
            + (not self.container.landmark) * _leaning(place_of(self.frame), self.frame.title)
        )

    @property
    def says_sign_in(self) -> bool:
        return bool(self.submit and _leaning(self.submit.label) > 0)

    @property
    def is_unmistakable(self) -> bool:
        """Otherwise it might be a sign-up form in a language whose words are not known."""
        return self.says_sign_in or any("current-password" in _tokens(each) for each in self.fields)

    @functools.cached_property
    def purpose(self) -> Purpose:
        """By its own looks. Whether it is to be answered also depends on the page and on the steps before."""
        changes = bool(self.submit and _leaning(self.submit.label) < 0)
        if len(self._passwords) > 1 or changes:
            return Purpose.OTHER
        if self.password:
            return Purpose.PASSWORD if self.evidence >= 0 else Purpose.OTHER
        if self.code:
            return Purpose.OTHER if words.ENROL(self.frame.text) else Purpose.CODE
        is_first_step = self.username and len(self._texts) <= 2 and self.evidence >= 0
        return Purpose.USERNAME if is_first_step else Purpose.OTHER


def forms_in(frame: FrameForms) -> list[Form]:
    by_container: dict[int, list[Control]] = {}
    for control in frame.controls:
        by_container.setdefault(control.container.key, []).append(control)
    forms = (Form(frame, run[0].container, run) for controls in by_container.values() for run in _runs(controls))
    return [form for form in forms if form.fields]


def _runs(controls: list[Control]) -> Iterator[list[Control]]:
    """A container may hold several forms, as a page without form elements does. Each ends with its button."""
    run: list[Control] = []
    for control in controls:
        fields = [each for each in run if each.kind == "field"]
        if control.kind == "field" and fields:
            buttons = [each for each in run[run.index(fields[-1]) :] if _may_submit(each)]
            if _begins_form(control, fields, buttons):
                yield run
                run = []
        run.append(control)
    yield run


def _begins_form(control: Control, before: list[Control], buttons_between: list[Control]) -> bool:
    if not buttons_between:
        return False
    if control.masked and not any(each.masked for each in before):  # "Forgot it?" may lie between name and password.
        return words.NOT_CREDENTIALS(*(each.label for each in buttons_between))
    if control.masked and before[-1].masked:  # An eye, between a new password and its repetition.
        return any(each.submits or words.SIGN_IN(each.label) for each in buttons_between)
    return True
