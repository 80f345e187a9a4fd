"""A tab and its elements, as one call sees them."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar, Literal, NotRequired, TypedDict, TypeVar

from cloakctl.contract.browser.forms import Control, FrameForms
from cloakctl.contract.browser.http import HttpRequest, HttpResponse
from cloakctl.contract.browser.target import Target
from cloakctl.contract.declare import Scope
from registry.errors import ScriptError

LoadState = Literal["commit", "domcontentloaded", "load", "networkidle"]
ContentForm = Literal["text", "textWithValues", "html", "visibleHtml", "links"]
SoleStep = Literal["click", "fill"]  # The one `Element` method that an action calls, with no point of its own.
Button = Literal["left", "middle", "right"]


class Feature(ABC):
    """Something that only some drivers can do. A verb asks for it by annotation; engines list `ability`."""

    scope: ClassVar[Scope] = Scope.KEEPER
    ability: ClassVar[str]


class TabFeature(Feature):
    """A feature of one tab. It lives as long as the tab's page."""

    scope = Scope.TAB


AnyFeature = TypeVar("AnyFeature", bound=Feature)


class ScriptSyntaxError(ScriptError):
    """It threw a SyntaxError, which no waiting will mend."""


class Dialog(TypedDict):
    type: str
    message: str
    defaultValue: NotRequired[str]
    handled: NotRequired[str]


class DownloadInfo(TypedDict):
    name: str
    state: str
    path: NotRequired[str]
    bytes: NotRequired[int]


class ActionOutcome(TypedDict, total=False):
    """What an input led to. Only what did happen is present, apart from `url` and `navigated`."""

    url: str
    navigated: bool
    title: str
    status: int
    newTab: dict[str, str]
    dialog: Dialog
    download: DownloadInfo
    changes: str
    pending: str
    notice: str
    verified: bool  # Present, and false, where the input was sent and the control cannot be read back.


class Box(TypedDict):
    x: float
    y: float
    width: float
    height: float


class FrameInfo(TypedDict):
    id: str
    name: str
    url: str
    parent: str | None
    selected: bool


@dataclass(frozen=True)
class NavigationResult:
    url: str
    status: int | None
    retry_after: str | None = None
    notice: str | None = None


@dataclass(frozen=True)
class AriaSnapshot:
    lines: list[str]
    omitted: int = 0  # Lines left out by `depth` or `interactive`.
    cut: bool = False  # The page goes on, and was not read to its end.
    unfiltered: list[str] | None = None  # The lines without `depth` and `interactive`, if it was read to its end.
    title: str | None = None  # The tab's, if it came with the lines.


@dataclass(frozen=True)
class PageAlerts:
    """The signs of whether a page has accepted an input."""

    alerts: list[dict[str, Any]] = field(default_factory=list)  # `text`, `tone`, and what it was known `by`.
    invalid: list[str] = field(default_factory=list)  # The fields' names.
    modals: list[str] = field(default_factory=list)
    filled: list[str] = field(default_factory=list)  # A digest of what each text field holds.
    passwordField: bool = False

    def __add__(self, other: "PageAlerts") -> "PageAlerts":
        lists = (getattr(self, name) + getattr(other, name) for name in ("alerts", "invalid", "modals", "filled"))
        alerts, invalid, modals, filled = lists
        return PageAlerts(alerts, invalid, modals, filled, self.passwordField or other.passwordField)


@dataclass(frozen=True)
class SecretRule:
    """Where a vault's secret may go: a frame of one of these origins, and for a password a masked field."""

    entry: str
    field: Literal["username", "password", "code"]
    origins: list[str]


class Element(ABC):
    """Every input first checks that the element still means what it did, and can really be reached."""

    ref: str
    role: str
    name: str
    row: str  # The text that tells it from its twins, if it needs any.

    @abstractmethod
    async def click(self, button: Button = "left", count: int = 1, at: tuple[float, float] | None = None) -> None: ...

    @abstractmethod
    async def hover(self, at: tuple[float, float] | None = None) -> None: ...

    @abstractmethod
    async def drag(
        self,
        to: "Element | tuple[float, float] | None",
        at: tuple[float, float] | None = None,
        to_at: tuple[float, float] | None = None,
    ) -> None:
        """To another element, or by an offset. `to_at` is a point in that element, or with none in the viewport."""

    @abstractmethod
    async def focus(self) -> None: ...

    @abstractmethod
    async def fill(self, text: str) -> str | None:
        """Return the value that the field ended up with, or None for a password."""

    @abstractmethod
    async def type(self, text: str) -> str | None: ...

    @abstractmethod
    async def paste(self, text: str | None) -> tuple[str | None, str | None]:
        """Of that text or of the clipboard. Returns what was pasted and the field's value, or None for a password."""

    @abstractmethod
    async def check_secret(self, rule: SecretRule) -> None:
        """Raises `NotAllowed` unless the secret may go here. It sends no input."""

    @abstractmethod
    async def enter_secret(self, text: str, rule: SecretRule, *, keys: bool, append: bool) -> None:
        """The rule is checked again as each part of the text goes in."""

    @abstractmethod
    async def code_boxes(self) -> "list[Element]":
        """The row of one-character boxes that starts with it, if it is in one."""

    @abstractmethod
    async def select(self, values: list[str]) -> list[str]: ...

    @abstractmethod
    async def set_checked(self, checked: bool) -> None: ...

    @abstractmethod
    async def scroll_into_view(self) -> None: ...

    @abstractmethod
    async def scroll_by(self, dx: float, dy: float) -> dict[str, float]: ...

    @abstractmethod
    async def scroll_to(self, x: float | None, y: float | None) -> dict[str, float]: ...

    @abstractmethod
    async def upload(self, files: list[Path]) -> None: ...

    @abstractmethod
    async def inspect(self, what: str, detail: str | None = None) -> Any:
        """`text html value attr styles`, a state such as `visible`, or `facts`: what identifies it beyond its ref."""

    @abstractmethod
    async def box(self) -> Box:
        """In the top page's viewport."""

    @abstractmethod
    async def highlight(self, label: str | None, seconds: float) -> None: ...


# For verbs that were written against a release.
_RENAMED = {
    "outline": "aria_snapshot",
    "swap_outline": "swap_snapshot",
    "take_news": "take_events",
    "recall": "find_recorded",
}


class Tab(ABC):
    scope: ClassVar[Scope] = Scope.TAB
    id: str

    def __init_subclass__(cls) -> None:
        for released, name in _RENAMED.items():
            setattr(cls, released, getattr(cls, name))

    restored_url: str | None = None  # The page that was loaded for this call, after a restart.

    @property
    @abstractmethod
    def url(self) -> str: ...

    @property
    @abstractmethod
    def status(self) -> int | None:
        """The HTTP status of the document that it shows now."""

    @abstractmethod
    def swap_snapshot(self, lines: list[str]) -> list[str] | None:
        """Remember the whole snapshot that this caller has now seen, and return the one before."""

    @abstractmethod
    async def title(self) -> str: ...

    @abstractmethod
    def feature(self, kind: type[AnyFeature]) -> AnyFeature: ...

    @abstractmethod
    def can(self, ability: str) -> bool: ...

    @abstractmethod
    def require(self, ability: str) -> None:
        """Raises `Unsupported` on an engine that lacks it."""

    @abstractmethod
    def unverified(self, why: str) -> None:
        """Note that the input was sent, and that its result cannot be read back."""

    @abstractmethod
    def take_restart_notice(self) -> dict[str, Any]:
        """`restarted` and `restartReason`, once after each restart."""

    @abstractmethod
    def take_events(self) -> ActionOutcome:
        """Popups, downloads and answered dialogs that no result has mentioned yet."""

    @abstractmethod
    async def navigate(self, to: str | int, wait_until: LoadState | None = None) -> NavigationResult:
        """To a URL, or through history: -1 is back, 0 reloads and 1 is forward."""

    @abstractmethod
    def reached(self, state: LoadState) -> bool: ...

    @abstractmethod
    async def changed(self, seconds: float) -> None:
        """Return when the page may have changed, or after that long."""

    @abstractmethod
    async def evaluate(self, code: str, arg: Any = None, *, body: bool = False, isolated: bool = False) -> Any:
        """In the page's own world unless `isolated`. With `body`, the code is the body of an async function."""

    @abstractmethod
    async def is_truthy(self, code: str) -> bool:
        """As JavaScript judges it, also of a value that JSON cannot hold."""

    @abstractmethod
    async def run_script(self, source: str) -> None:
        """As a `<script>` would run it."""

    @abstractmethod
    async def add_style(self, css: str) -> int:
        """Returns how many rules it holds."""

    @abstractmethod
    async def timings(self) -> dict[str, Any]: ...

    @abstractmethod
    def fetch(self, request: HttpRequest, *, from_page: bool) -> AbstractAsyncContextManager[HttpResponse]:
        """`from_page` sends it as this page even if the URL is another origin's."""

    @abstractmethod
    async def aria_snapshot(
        self,
        scope: Target | None = None,
        *,
        interactive: bool = False,
        values: bool = True,
        depth: int | None = None,
        boxes: bool = False,
        enough_bytes: int = 0,
    ) -> AriaSnapshot:
        """With `enough_bytes`, a very large page is read only until there are more than that."""

    @abstractmethod
    async def content(self, form: ContentForm, scope: Target | None = None) -> Any:
        """`text` includes frames and shadow roots, and `textWithValues` also text areas.

        `visibleHtml` is the markup of what a person can see.
        """

    @property
    @abstractmethod
    def shows_pdf(self) -> bool:
        """Whether the chosen frame's document is a PDF."""

    @abstractmethod
    def pdf_frames(self) -> list[str]:
        """The ids of the frames inside the chosen one that show a PDF."""

    @abstractmethod
    async def copy_pdf(self, file: IO[bytes]) -> None:
        """Write out the PDF that the chosen frame shows."""

    @abstractmethod
    async def find(self, target: Target, *, hidden: bool = False) -> list[Element]:
        """The matches now. Hidden ones count only with `hidden`, and then only where no visible one matches."""

    @abstractmethod
    async def resolve(self, target: Target) -> Element:
        """The one match, waiting for it to appear."""

    @abstractmethod
    async def find_recorded(self, meaning: dict[str, Any]) -> tuple[Element, dict[str, Any]]:
        """The element that surely has a recorded meaning, with what `changed` about it and what it was known `by`."""

    @abstractmethod
    async def alerts(self, colours: bool) -> PageAlerts:
        """Behind a dialog, as they were last seen. With `colours`, red text counts as an alert."""

    @abstractmethod
    async def forms(self, *, quick: bool = False) -> list[FrameForms]:
        """Of the main frame and the visible ones in it, whichever is selected.

        `quick` leaves out frames that plainly ask for no name or password, and what only the driver can see.
        """

    @abstractmethod
    async def control(self, frame: FrameForms, control: Control) -> Element:
        """With a ref. The wait for it to be reachable starts anew, and is short whatever the call's timeout."""

    @abstractmethod
    async def marks(self, show: bool) -> None:
        """Draw, or remove, each visible element's ref on the page."""

    @abstractmethod
    async def perform(
        self,
        action: Callable[[], Awaitable[object]],
        typed: dict[str, str] | None = None,
        sole_step: SoleStep | None = None,
    ) -> ActionOutcome:
        """Run an input, wait for what it set off, and describe that. Naming a `sole_step` saves trips."""

    @abstractmethod
    async def press(self, chord: str, phase: Literal["press", "down", "up"] = "press") -> None: ...

    @abstractmethod
    async def paste(self, text: str | None) -> str:
        """A real paste at the focus: of the clipboard, or of `text`, which leaves the clipboard as it was.

        Returns the plain text that the page was given. What the page made of it is not read back.
        """

    @abstractmethod
    async def read_clipboard(self) -> str: ...

    @abstractmethod
    async def write_clipboard(self, text: str) -> None: ...

    @abstractmethod
    async def focused(self) -> Element | None: ...

    @abstractmethod
    async def click_at(self, x: float, y: float, button: Button, count: int) -> None:
        """With a count of 0 it only moves the pointer."""

    @abstractmethod
    async def scroll(self, x: float | None, y: float | None, *, relative: bool) -> dict[str, float]: ...

    @abstractmethod
    async def next_download(self, action: Callable[[], Awaitable[object]]) -> tuple[str, Path]:
        """Run an input and wait for its download. Returns the suggested name and a file that the caller now owns."""

    @abstractmethod
    async def bring_into_view(self, target: Target) -> Box:
        """Only if need be: scrolling would take the pointer off what it hovers."""

    @abstractmethod
    async def screenshot(self, form: str, quality: int | None, area: Box | Literal["page"] | None) -> bytes: ...

    @abstractmethod
    async def masked_screenshot(self, quality: int) -> bytes | None:
        """The viewport as a JPEG, with the known secrets hidden. None if they cannot be."""

    @property
    @abstractmethod
    def dialog(self) -> Dialog | None: ...

    @abstractmethod
    def require_no_dialog(self) -> None: ...

    @abstractmethod
    async def answer_dialog(self, accept: bool, text: str | None) -> ActionOutcome: ...

    @abstractmethod
    def dialog_policy(self, policy: str | None = None, text: str | None = None) -> str:
        """Set it if given, and return it: `ask`, `accept`, `dismiss`, or `leave` to accept only `beforeunload`."""

    @abstractmethod
    def frames(self) -> list[FrameInfo]: ...

    @abstractmethod
    def select_frame(self, which: str) -> None:
        """Make it this caller's default frame in this tab."""
