"""What a frame shows of fields, buttons and links. No field's value is in it."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Container:
    """A form element or, for a control outside any, its dialog, landmark or document."""

    key: int = 0
    is_form: bool = False
    attributes: str = ""  # Its id, name, class and action.
    landmark: str = ""  # The role of the header, footer, sidebar, navigation or search that it is in.
    is_overlay: bool = False
    is_modal: bool = False
    is_consent: bool = False  # An overlay about cookies.
    has_hidden_password: bool = False
    has_hidden_username: bool = False


@dataclass(frozen=True)
class Control:
    """One that a person can see. `choice` is a select, a radio button or a date; `captcha` is an unsolved widget."""

    key: int  # It stays the same for as long as the element is in its document.
    kind: Literal["field", "checkbox", "choice", "button", "link", "captcha"]
    container: Container = Container()
    type: str = ""
    label: str = ""
    attributes: str = ""  # Its name and ids.
    disabled: bool = False
    covered: bool = False

    # Buttons and links.
    href: str = ""
    submits: bool = False
    reveals_password: bool = False  # It opens a menu or a dialog that has a password field.
    in_field: bool = False  # An icon at a field's edge.

    # The rest.
    heading: str = ""  # The last one above it.
    autocomplete: str = ""
    masked: bool = False
    numeric: bool = False
    max_length: int = 0
    narrow: bool = False  # It has room for about one character.
    required: bool = False
    read_only: bool = False
    tabbable: bool = True
    filled: bool = False  # Or checked.


@dataclass(frozen=True)
class FrameForms:
    url: str
    origin: str | None
    controls: list[Control] = field(default_factory=list)  # In the page's order.
    frame: str = ""
    id: str = ""  # Of the document.
    is_main: bool = True
    title: str = ""
    headings: list[str] = field(default_factory=list)
    text: str = ""  # Its start.
    errors: list[str] = field(default_factory=list)  # Alerts, and text in red.
    can_sign_out: bool = False  # A link or form leads to a sign-out URL, even from a closed menu.
