"""What a driver supplies. It keeps the plain attributes here up to date and fires `changed` when it has."""

import asyncio
import contextlib
import itertools
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, cast

from cloakctl.contract.browser.keeper import Browser
from cloakctl.contract.browser.page import AnyFeature, Box, Button, Dialog, Feature
from cloakctl.contract.secrets import without_login
from cloakctl.engines.catalog import unsupported
from keeper.base.signals import Signal, background
from keeper.base.spec import LaunchSpec
from keeper.drivers.request_tracker import RequestTracker
from keeper.injected.scripts import literal, script
from registry.compat import keep_released_names
from registry.errors import CloakError, Crashed, DialogOpen, NotFound
from registry.hints import Hint, command
from registry.journal import Cookie, Storage

# Orders events across pages: an event with a higher sequence number than an input may be its effect.
next_seq = itertools.count(1).__next__

KEPT_DOWNLOADS = 50
_UNREPORTED = 20
_DIALOG_CHARS = 2000
_UNDO_SECONDS = 1
_ORIGIN = re.compile(r"https?://[^/?#]+")


def origin_of(url: str) -> str | None:
    """None unless it is a web address."""
    found = _ORIGIN.match(without_login(url))
    return found[0] if found else None


def through_eval(source: str, arg: Any, runner: str) -> str:
    """Only a direct eval sees `arg`, and only an indirect one declares globals."""
    return f"({runner})(() => (arg) => {'(0, eval)' if arg is None else 'eval'}({literal(source)}))"


class DocumentGone(NotFound):
    """The frame navigated or was removed under a call."""

    def __init__(self) -> None:
        super().__init__("The page navigated during the call.", "Look at the new page, and call again if need be.")


def browser_gone() -> Crashed:
    return Crashed("The browser died during the call.", "It is being restarted with the login kept: call again.")


def tab_crashed() -> Crashed:
    return Crashed("The tab crashed.", "The next call loads its page again.")


def script_failed(reason: str) -> CloakError:
    return CloakError(f"A script of cloakctl's failed in the page: {reason[:500]}", "Reload the page and try again.")


def end_of_history(step: int) -> NotFound:
    return NotFound(f"There is no page to go {'back' if step < 0 else 'forward'} to.", "Navigate to a URL.")


def make_dialog(kind: str, message: str, default: str) -> Dialog:
    dialog: Dialog = {"type": kind, "message": message[:_DIALOG_CHARS]}
    if kind == "prompt":
        dialog["defaultValue"] = default[:_DIALOG_CHARS]
    return dialog


ScriptCall = tuple[Any, ...]  # The name of one of the injected script's methods, and its arguments.


def failure_in(answer: Any) -> dict[str, Any] | None:
    return answer.get("failure") if isinstance(answer, dict) else None


class World(ABC):
    """The injected script of one document, in an isolated world where the page can neither see nor break it."""

    def __init__(self, frame: "Frame") -> None:
        self.frame = frame
        self.gone = False

    @abstractmethod
    async def call(self, method: str, *args: Any) -> Any:
        """Call one of the injected script's methods with JSON. Raises `DocumentGone`."""

    async def call_each(self, *calls: ScriptCall, prefetch: Sequence[ScriptCall] = ()) -> list[Any]:
        """The answers in order, up to the first that is a failure. A driver may get them in one trip.

        `prefetch` names the calls that are likely to come next, and do no harm if made twice or in vain.
        """
        answers = []
        for method, *args in calls:
            answers.append(await self.call(method, *args))
            if failure_in(answers[-1]):
                break
        return answers

    @abstractmethod
    async def sync_dom_info(self, listeners: bool, first: int = 0, max_age: float = 0) -> None:
        """Give the injected script what it cannot find: child frames' ids, closed shadow roots and click listeners.

        With `first`, only the listeners of that many elements from the top are needed. On a page with very many
        listeners, what was found less than `max_age` seconds ago may stand, and only new elements are looked at.
        """

    async def storage_key(self) -> str | None:
        return self.frame.origin


class Frame(ABC):
    def __init__(self, page: "Page", frame_id: str, parent: "Frame | None") -> None:
        self.page = page
        self.id = frame_id
        self.parent = parent
        self.name = ""
        self.url = "about:blank"
        self.committed_at = 0  # The sequence number of its document's commit.
        self.reached: set[str] = set()  # `domcontentloaded`, `load`, `networkidle`.
        self.requested_at = 0  # That of a navigation's scheduling; 0 once it has begun or been dropped.
        self.loading_since = 0  # That of a document's request; 0 once it has committed or failed.
        self.loading_url = ""  # That request's, where the driver knows it.
        self.status: int | None = None
        self.retry_after: str | None = None
        self.media_type: str | None = None
        self.from_post = False  # It came by POST, so its URL alone may give another document.
        self.failure: tuple[str, str] | None = None  # The URL that would not load, and the browser's reason.
        self.notice: str | None = None  # What the call that arrives at its document should mention.
        self.current_world: World | None = None

    @property
    def url(self) -> str:
        """Without its user and password, since it goes into results, the history and the saved tabs."""
        return self._url

    @url.setter
    def url(self, url: str) -> None:
        self._url = without_login(url)

    @property
    def origin(self) -> str | None:
        return None if self.failure else origin_of(self.url)

    @abstractmethod
    async def world(self) -> World: ...

    @abstractmethod
    async def evaluate_expression(self, source: str, isolated: bool) -> Any:
        """Await one of our own expressions, in the main world or the isolated one."""

    async def evaluate(self, function: str, *args: Any) -> Any:
        """Call a function, given as source, in the page's own world."""
        return await self.evaluate_expression(f"({function})({','.join(map(literal, args))})", isolated=False)

    @contextlib.asynccontextmanager
    async def script_enabled(self, name: str) -> AsyncIterator[None]:
        """Call a script with true, and afterwards with false, in the isolated world. The document may go meanwhile."""
        try:
            with contextlib.suppress(DocumentGone):
                await self.evaluate_expression(f"({script(name)})(true)", isolated=True)
            yield
        finally:  # A page that is busy or loading must not hold up the call.
            undo = background(self.evaluate_expression(f"({script(name)})(false)", isolated=True))
            await asyncio.wait([undo], timeout=_UNDO_SECONDS)

    # A caller's code. `runner` is the source of evaluate.js, waiting for its `compile`, and gives the answer.

    async def evaluate_function(self, function: str, runner: str, isolated: bool) -> str:
        compiled = f"(() => 0).constructor({literal(f'return {function}')})()"
        return str(await self.evaluate_expression(f"({runner})(() => {compiled})", isolated))

    async def evaluate_script(self, source: str, arg: Any, runner: str, isolated: bool) -> str:
        """Its value is that of its last statement."""
        return str(await self.evaluate_expression(through_eval(source, arg, runner), isolated))

    def has_reached(self, state: str) -> bool:
        """The browser's own `networkidle` never comes while a poll or a stream is open."""
        return state in self.reached or (
            state == "networkidle" and "load" in self.reached and self.page.requests.are_idle()
        )

    def navigation_started(self) -> None:
        self.requested_at, self.loading_since = 0, next_seq()

    def navigation_ended(self) -> None:
        self.requested_at = self.loading_since = 0

    def leave_document(self) -> None:
        self.notice = None
        self.page.requests.document_left(self.id if self.parent else None)
        if self.current_world:
            self.current_world.gone = True
            self.current_world = None
        for child in [frame for frame in self.page.frames.values() if frame.parent is self]:
            child.remove()

    def remove(self) -> None:
        self.leave_document()
        self.navigation_ended()
        self.page.frames.pop(self.id, None)


@dataclass
class Download:
    name: str
    path: Path
    began_at: int = field(default_factory=next_seq)
    state: Literal["inProgress", "completed", "canceled"] = "inProgress"
    cancel: Callable[[], None] = lambda: None


def prune_downloads(folder: Path) -> None:
    with contextlib.suppress(OSError):
        for old in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_DOWNLOADS]:
            old.unlink()


@dataclass(frozen=True)
class FileChooser:
    world: World  # The world that has been given the chooser's input element.
    set_files: Callable[[list[Path]], Awaitable[object]]


class Input(ABC):
    """Real input events. Points are in the top page's viewport; keys are named as in `keeper.drivers.keys`."""

    may_be_dropped = False  # Behind a prompt of the browser's own.
    position: tuple[float, float] = (0, 0)  # Of the pointer. Kept only where input may be dropped.

    @abstractmethod
    async def move(self, x: float, y: float) -> None: ...

    async def move_to_press(self, x: float, y: float) -> None:
        """A move that need not wait for a frame."""
        await self.move(x, y)

    @abstractmethod
    async def button(self, button: Button, down: bool, count: int = 1) -> None: ...

    @abstractmethod
    async def wheel(self, dx: float, dy: float) -> None: ...

    @abstractmethod
    async def key(self, name: str, down: bool) -> None: ...

    @abstractmethod
    async def insert_text(self, text: str) -> None: ...


FeatureFactories = Mapping[type[Feature], Callable[[Any], Feature]]  # Each is given the page, or the driver.


class HasFeatures:
    spec: LaunchSpec
    feature_factories: FeatureFactories
    _features: dict[type[Feature], Feature]

    def feature(self, kind: type[AnyFeature]) -> AnyFeature:
        if kind not in self._features:
            if kind not in self.feature_factories:
                raise unsupported(self.spec.engine.name, kind.ability)
            self.require(kind.ability)
            self._features[kind] = self.feature_factories[kind](self)
        return cast(AnyFeature, self._features[kind])

    def require(self, ability: str) -> None:
        if ability not in self.spec.engine.abilities:
            raise unsupported(self.spec.engine.name, ability)


class Page(HasFeatures, ABC):
    main: Frame
    input: Input
    world_class: type[World] | None = None  # For an engine on which its driver's usual one will not do.

    def __init__(self, browser: "Driver", target_id: str, features: FeatureFactories) -> None:
        self.browser = browser
        self.spec = browser.spec
        self.feature_factories = features
        self._features = {}
        self.target_id = target_id
        self.title = ""
        self.frames: dict[str, Frame] = {}
        self.changed = Signal()
        self.ended: CloakError | None = None  # Why it can no longer be used.
        self.requests = RequestTracker()
        self.opener: Page | None = None
        self.stands_in_for: Page | None = None  # The tab whose `fetch` it sends.
        self.is_navigation_held: Callable[[], bool] = lambda: False  # By the write policy.
        self.expects_download = False  # It then gets those of its popups too.
        self.popup_requested_at = 0
        self.popup_url = ""  # What it has asked to open in a tab that has not appeared yet.
        self.is_internal = False  # The keeper is using it, and what it shows is not the user's.
        self.pending_url = ""  # What its opener asked it to load, until that has arrived or been given up.
        self.dialog: Dialog | None = None
        self.dialog_capture: asyncio.Task[None] | None = None  # Reads the page's storage while that dialog blocks it.
        self.dialog_policy: tuple[str, str | None] = ("ask", None)
        self.is_attended = False  # A person has it in the live view, and answers its dialogs whatever the policy.
        self.on_download: Callable[[Download], None] = lambda download: None
        # What no result has mentioned yet.
        self.popups: deque[Page] = deque(maxlen=_UNREPORTED)
        self.downloads: deque[Download] = deque(maxlen=_UNREPORTED)
        self.handled_dialogs: deque[Dialog] = deque(maxlen=1)

    def input_was_dropped(self) -> None:
        """The browser seems to be showing a prompt of its own. A driver may keep the next one away."""
        return

    def opener_chain(self) -> Iterator["Page"]:
        """This page, its opener, and so on."""
        page: Page | None = self
        while page:
            yield page
            page = page.opener

    def download_began(self, download: Download) -> "Page":
        """Returns the page that will report it."""
        reporter = self
        if self.opener and self.main.url == "about:blank":  # A `target=_blank` link's tab closes again at once.
            with contextlib.suppress(ValueError):
                self.opener.popups.remove(self)
            reporter = self.opener
        reporter = next((page for page in self.opener_chain() if page.expects_download), reporter)
        reporter.downloads.append(download)
        reporter.on_download(download)
        reporter.changed.fire()
        return reporter

    def dialog_opened(self, dialog: Dialog) -> None:
        policy, text = self.dialog_policy
        if policy == "ask" or self.is_attended:
            self.dialog, self.dialog_capture = dialog, None
            self.interrupt(self.dialog_error())
        else:
            self.handled_dialogs.append({**dialog, "handled": policy})
            accepts = policy == "accept" or (policy == "leave" and dialog["type"] == "beforeunload")
            background(self.answer_dialog(accepts, dialog.get("defaultValue") if text is None else text))
        self.changed.fire()

    def stop_attending(self) -> None:
        self.is_attended = False
        if self.dialog and self.dialog_policy[0] != "ask":
            self.dialog_opened(self.dialog)

    def beforeunload_answered(self, accepted: bool) -> None:
        self.main.requested_at = next_seq() if accepted else 0

    def dialog_error(self) -> DialogOpen:
        accept = command("dialog", profile=self.spec.profile.name, action="accept")
        dismiss = command("dialog", profile=self.spec.profile.name, action="dismiss")
        return DialogOpen(
            "A dialog is open, and blocks the page.",
            Hint("Run ", accept, " or ", dismiss, "."),
            dialog=self.dialog,
        )

    def require_usable(self) -> None:
        if self.ended:
            raise self.ended.copy()
        if self.dialog:
            raise self.dialog_error()

    def end(self, reason: CloakError) -> None:
        self.ended = self.ended or reason
        self.dialog = None
        self.main.leave_document()
        self.interrupt(self.ended)
        self.changed.fire()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Like `Signal.until`, but a dialog or the page's end raises."""
        met = await self.changed.until(lambda: self.ended or self.dialog or condition(), seconds)
        self.require_usable()
        return met

    @abstractmethod
    def interrupt(self, error: CloakError) -> None:
        """Fail every call that is waiting on the page."""

    @abstractmethod
    async def goto(self, to: str | int) -> None:
        """Start loading a URL, or a step through history (0 reloads). Returns once it has begun, or later."""

    @abstractmethod
    async def recover(self, stop_loading: bool) -> None:
        """After a call timed out: stop a script that never yields."""

    @abstractmethod
    async def answer_dialog(self, accept: bool, text: str | None) -> None: ...

    @abstractmethod
    async def cookies(self) -> list[Cookie]:
        """The cookies of its frames' URLs."""

    @abstractmethod
    async def screenshot(self, form: str, quality: int | None, clip: Box | None) -> bytes:
        """`clip` is in the top document's coordinates, and may lie outside the viewport."""

    @abstractmethod
    async def set_files(self, world: World, element: int, files: list[Path]) -> None: ...

    @abstractmethod
    def expect_file_chooser(self) -> contextlib.AbstractAsyncContextManager["asyncio.Future[FileChooser]"]:
        """While inside, no chooser is shown. The future gives the first that the page opens."""

    def downloading_files(self) -> contextlib.AbstractAsyncContextManager[None]:
        """While inside, a driver that can do so downloads the files that this page and its popups would show."""
        return contextlib.nullcontext()

    @abstractmethod
    async def activate(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    def walk_frames(self, frame: Frame | None = None) -> Iterator[Frame]:
        frame = frame or self.main
        yield frame
        for child in [other for other in self.frames.values() if other.parent is frame]:
            yield from self.walk_frames(child)

    def frame_urls(self) -> list[str]:
        return [frame.url for frame in self.frames.values() if frame.origin]


StorageRequest = Mapping[str, dict[str, str] | None]  # The new items of each storage key, or None only to read it.


class StorageListener(Protocol):
    def __call__(self, key: str, changes: Mapping[str, str | None], *, whole: bool = False) -> None: ...


class Driver(HasFeatures, Browser):
    frozen_seconds = 20  # Silent for this long, it is restarted.

    def __init__(self, spec: LaunchSpec) -> None:
        self.spec = spec
        self._features = {}
        self.gone = asyncio.Event()
        self.clipboard_lock = asyncio.Lock()  # A paste borrows the one clipboard of all tabs.
        self.response_count = 0  # Rises whenever a response may have set a cookie.
        self.redirected_origins: set[str] = set()  # Whose pages sent their tab to another by a script or a form.
        self.site_data_clears = 0  # Rises whenever a response has told the browser to clear a site's data.
        self.on_storage: StorageListener = lambda key, changes, *, whole=False: None
        # A page that `new_page` did not make, and its opener.
        self.on_page: Callable[[Page, Page | None], None] = lambda page, opener: None
        self.on_page_ended: Callable[[Page], None] = lambda page: None

    @abstractmethod
    async def first_pages(self) -> list[Page]:
        """The pages that the browser already has."""

    @abstractmethod
    async def new_page(self, *, window: bool = False, background: bool = False) -> Page: ...

    @abstractmethod
    def internal_page(self) -> contextlib.AbstractAsyncContextManager[Page]:
        """A blank page of the keeper's own, which is no tab of the profile's."""

    @abstractmethod
    async def exchange_storage(self, wanted: StorageRequest) -> Storage:
        """Returns the localStorage that each key then holds. A key that the engine cannot have is left out."""

    async def read_storage(self, keys: list[str]) -> Storage:
        return await self.exchange_storage(dict.fromkeys(keys))

    async def write_storage(self, storage: Storage) -> None:
        for key, items in (await self.exchange_storage(storage)).items():
            self.on_storage(key, items, whole=True)  # No event may report it.

    def take_left_origins(self) -> set[str]:
        """The origins that the tabs have left since the last call. Their storage may have changed with no event."""
        return set()

    async def report_storage(self) -> None:
        """Pass `on_storage` the changes that have had no event. It is called before each read of the whole jar."""

    @abstractmethod
    async def ping(self) -> None: ...

    @abstractmethod
    def quit(self) -> None:
        """Ask the browser to flush and exit."""


keep_released_names(__name__)
