"""`act`: input to the page."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, cast

from cloakctl.contract.browser.page import ActionOutcome, Button, Element, SoleStep, Tab
from cloakctl.contract.browser.target import Target, as_ref
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import InputKind, McpTool
from cloakctl.contract.untrusted import PageResult, fenced
from registry.compat import keep_released_names
from registry.errors import CloakError, Crashed, NotFound, Usage

Kind = Literal[
    "click", "dblclick", "hover", "fill", "type", "clear", "focus", "key", "keydown", "keyup", "scroll", "select",
    "check", "uncheck", "drag", "paste",
]  # fmt: skip

_VALUE_CHARS = 200


class Acted(PageResult, ActionOutcome, total=False):
    clicked: str
    hovered: str
    filled: list[str]
    failed: list[dict[str, str]]
    value: str
    values: dict[str, str]
    typed: str
    pasted: str
    text: str
    chars: int
    cleared: str
    focused: str
    key: str
    scrolledTo: str
    scrolled: dict[str, float]
    selected: list[str]
    checked: bool
    dragged: str
    element: str


@dataclass(frozen=True)
class ActOptions:
    text: Annotated[str | None, Arg("fill, type, paste: the text.", secret=True, skill_input=True)] = None
    text_env: Annotated[str | None, Arg("Take --text from this variable, as a secret.", env_for="text")] = None
    secret: Annotated[str | None, Arg("fill, type: a vault's NAME.username, .password or .code.", gate=Gate.SECRET)] = (
        None
    )
    field: Annotated[
        list[str] | None, Arg("fill: REF=VALUE, for several fields at once.", secret=True, ref_pairs=True)
    ] = None
    key: Annotated[str | None, Arg("key, keydown, keyup: such as Enter or Control+a.")] = None
    value: Annotated[list[str] | None, Arg("select: an option's value or label.", secret=True, skill_input=True)] = None
    x: Annotated[float | None, Arg("A point in the target or the viewport; scroll: a position.")] = None
    y: Annotated[float | None, Arg("See --x.")] = None
    dx: Annotated[float | None, Arg("scroll, drag: pixels to the right.")] = None
    dy: Annotated[float | None, Arg("scroll, drag: pixels down.")] = None
    to: Annotated[str | None, Arg("drag: a ref or CSS selector; scroll: top or bottom.")] = None
    button: Annotated[Button | None, Arg("click: the mouse button.")] = None
    count: Annotated[int | None, Arg("click, key: how many times.", min=1, max=1000)] = None
    to_x: Annotated[float | None, Arg("drag: a point in --to or the viewport.")] = None
    to_y: Annotated[float | None, Arg("See --to-x.")] = None


@dataclass
class Action:
    """Each kind notes its result before it sends the input, since a dialog may cut the input short."""

    call: Call
    tab: Tab
    kind: str
    target: Target
    given: ActOptions
    result: Result
    typed: dict[str, str]  # By ref. A field that still holds it is no change worth reporting.
    used: set[str]  # The flags that have been read.

    def take(self, name: str) -> Any:
        self.used.add(name)
        return getattr(self.given, name)

    def need(self, name: str) -> Any:
        if (value := self.take(name)) is None:
            flag = _flag(name)
            raise Usage(f"`act {self.kind}` needs {flag}.", f"Add {flag}. See `cloakctl act --help`.", field=name)
        return value

    def point(self, x: str = "x", y: str = "y") -> tuple[float, float] | None:
        return None if self.take(x) is None and self.take(y) is None else (self.need(x), self.need(y))

    async def element(self, key: str | None = None) -> Element:
        element = await self.tab.resolve(self.target)
        self.result |= {key: element.ref} if key else {}
        self.result["element"] = f"{element.role} {element.name!r}" if element.name else element.role
        return element

    async def element_or_focus(self) -> Element:
        if element := await self.element() if self.target else await self.tab.focused():
            return element
        raise NotFound("Nothing has the focus.", "Name the field with a target such as --ref.")

    def note_value(self, value: str | None) -> None:
        if value is not None and not self.given.text_env:
            self.result["value"] = value if len(value) <= _VALUE_CHARS else value[:_VALUE_CHARS] + "…"


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


async def _click(action: Action) -> None:
    count = (action.take("count") or 1) if action.kind == "click" else 2 * (action.kind == "dblclick")
    key, button, point = "clicked" if count else "hovered", (count and action.take("button")) or "left", action.point()
    if point and not action.target:
        action.result[key] = f"{point[0]:g},{point[1]:g}"
        await action.tab.click_at(*point, button, count)
    elif count:
        await (await action.element(key)).click(button, count, point)
    else:
        await (await action.element(key)).hover(point)


async def _fill(action: Action) -> None:
    given = action.given
    if given.field:
        return await _fill_several(action, action.take("field"))
    text = "".join(action.take("value")) if given.value and given.text is None else action.need("text")
    element = await action.element()
    action.result |= {"filled": [element.ref], "failed": []}
    return action.note_value(await element.fill(text))


async def _fill_several(action: Action, pairs: list[str]) -> None:
    if action.target or action.given.text is not None:
        raise Usage("--field names its own fields.", "Leave out the target and --text.", field="field")
    wanted = [(as_ref(name), value) for name, equals, value in (pair.partition("=") for pair in pairs) if equals]
    if len(wanted) < len(pairs) or not all(ref for ref, _ in wanted):
        raise Usage("Each --field is a ref, `=` and the value.", "Write it like --field e3=Ada.", field="field")
    filled: list[str] = []
    values: dict[str, str] = {}
    errors: list[tuple[str, CloakError]] = []
    for ref, text in wanted:
        try:
            value = await (await action.tab.resolve(Target(ref=ref))).fill(text)
        except Crashed:
            raise
        except CloakError as error:
            errors.append((str(ref), error))
            continue
        filled.append(str(ref))
        action.typed[str(ref)] = text
        if value not in (None, text):
            values[str(ref)] = str(value)[:_VALUE_CHARS]
    failed = [{"ref": ref, "code": error.code, "error": error.message} for ref, error in errors]
    action.result |= {"filled": filled, "failed": failed, **({"values": values} if values else {})}
    if errors:
        errors[0][1].details |= action.result
        raise errors[0][1]


async def _type(action: Action) -> None:
    text = action.need("text")
    element = await action.element_or_focus()
    action.result |= {"typed": element.ref, "chars": len(text)}
    action.note_value(await element.type(text))


async def _enter_secret(action: Action) -> None:
    from cloakctl.logins.vault.entry import parse_reference
    from cloakctl.logins.vault.fill import fill_secret
    from cloakctl.logins.vault.store import Vault

    given, types = action.given, action.kind == "type"
    if action.kind not in ("fill", "type") or given.text is not None or given.field or given.value:
        hint = "Use it with `act fill` or `act type`, in place of --text."
        raise Usage("--secret is the whole text of one field.", hint, field="secret")
    name, field = parse_reference(action.take("secret"))
    entry = Vault.of(action.call).entry(name)
    element = await (action.element_or_focus() if types else action.element())
    action.result |= {"typed": element.ref} if types else {"filled": [element.ref], "failed": []}
    await fill_secret(action.call, entry, field, [element], keys=types, append=types)


async def _paste(action: Action) -> None:
    text = action.take("text")
    if text == "":
        raise Usage("There is nothing to paste.", "Leave out --text to paste the clipboard.", field="text")
    pasted, value = text, None
    if element := await action.element() if action.target else await action.tab.focused():
        action.result["pasted"] = element.ref
        pasted, value = await element.paste(text)
    else:  # A page may take a paste with no field, as a spreadsheet does.
        pasted = await action.tab.paste(text)
        action.tab.unverified("nothing has the focus, so there is no field to read back")
    if pasted is not None:
        action.result |= {"chars": len(pasted)} | (
            {"text": fenced(pasted[:_VALUE_CHARS], action.tab.url)} if text is None else {}
        )
    action.note_value(value)


async def _clear(action: Action) -> None:
    await (await action.element("cleared")).fill("")


async def _focus(action: Action) -> None:
    await (await action.element("focused")).focus()


async def _key(action: Action) -> None:
    chord = action.result["key"] = action.need("key")
    if action.target:
        await (await action.element()).focus()
    for _ in range((action.kind == "key" and action.take("count")) or 1):
        await action.tab.press(
            chord, "down" if action.kind == "keydown" else "up" if action.kind == "keyup" else "press"
        )


async def _scroll(action: Action) -> None:
    given, tab = action.given, action.tab
    if given.to not in (None, "top", "bottom"):
        raise Usage("scroll's --to is top or bottom.", "To scroll to an element, pass it as the target.", field="to")
    element = await action.element() if action.target else None
    if given.x is not None or given.y is not None:
        x, y = action.take("x"), action.take("y")
        action.result["scrolled"] = await (element.scroll_to(x, y) if element else tab.scroll(x, y, relative=False))
        return
    by = (action.take("dx") or 0, {"top": -1e9, "bottom": 1e9}.get(action.take("to")) or action.take("dy") or 0)
    if element and by == (0, 0):
        action.result["scrolledTo"] = element.ref
        await element.scroll_into_view()
    elif element:
        action.result["scrolled"] = await element.scroll_by(*by)
    else:
        action.result["scrolled"] = await tab.scroll(*(by if any(by) else (0, action.need("dy"))), relative=True)


async def _select(action: Action) -> None:
    given = action.given
    values = action.result["selected"] = (
        [action.take("text")] if given.text and not given.value else action.need("value")
    )
    action.result["selected"] = await (await action.element()).select(values)


async def _check(action: Action) -> None:
    checked = action.result["checked"] = action.kind == "check"
    await (await action.element()).set_checked(checked)


async def _drag(action: Action) -> None:
    given = action.given
    to_at = action.point("to_x", "to_y")
    to: Element | tuple[float, float] | None = None
    if not to_at and not given.to and (given.dx or given.dy):
        to = (action.take("dx") or 0, action.take("dy") or 0)
    elif given.to or not to_at:
        to = await action.tab.resolve(Target.parse(action.need("to")))
    await (await action.element("dragged")).drag(to, action.point(), to_at)


_KINDS: dict[str, Callable[[Action], Awaitable[None]]] = {
    "click": _click, "dblclick": _click, "hover": _click, "fill": _fill, "type": _type, "paste": _paste,
    "clear": _clear, "focus": _focus, "key": _key, "keydown": _key, "keyup": _key, "scroll": _scroll,
    "select": _select, "check": _check, "uncheck": _check, "drag": _drag,
}  # fmt: skip
_TAKE_TEXT = ("fill", "type", "paste", "select")
_KEY = InputKind.SUBMIT | InputKind.KEY
_INPUT_KINDS = {
    "click": InputKind.SUBMIT, "dblclick": InputKind.SUBMIT, "drag": InputKind.SUBMIT | InputKind.DRAG,
    "key": _KEY, "keydown": _KEY, "keyup": _KEY,
    "fill": InputKind.TEXT, "paste": InputKind.TEXT, "type": InputKind.TEXT | InputKind.AT_FOCUS,
    "select": InputKind.CHANGE | InputKind.OPTION, "check": InputKind.CHANGE, "uncheck": InputKind.CHANGE,
}  # fmt: skip


def _input_kind(args: Arguments) -> InputKind:
    found = _INPUT_KINDS.get(args["kind"], InputKind.NONE)
    return found | InputKind.POINT if "x" in args and args["kind"] != "scroll" else found


def _sole_step(kind: Kind, given: ActOptions) -> SoleStep | None:
    if given.field or given.secret is not None or given.x is not None:
        return None
    return "click" if kind in ("click", "dblclick") else "fill" if kind in ("fill", "clear") else None


_ECHOES = "clicked hovered filled failed value typed pasted cleared focused key scrolledTo selected dragged"
_USUAL = "profile kind ref selector role name label has_text nth text text_env secret field key value x y dy to tab"


@verb(
    "act",
    Effect.WRITES,
    acts=True,
    input_kind=_input_kind,
    everyday=4,
    mcp=McpTool(listed=_USUAL),
    verbose_keys=("chars",),
    echo_keys=tuple(_ECHOES.split()),
)
async def act(
    call: Call, tab: Tab, kind: Annotated[Kind, Arg("What to do.")], *, target: Target, given: ActOptions
) -> Acted:
    """Click, fill, type, press keys, select, scroll or drag, and say what that led to.

    It waits up to 5 s (or --timeout) for the target to be visible, steady, enabled and uncovered. It refuses a ref
    whose element now has another role, name or row, and it reads fields back.
    """
    if given.text is not None and kind not in _TAKE_TEXT and not target.parts().keys() - {"role"}:
        # It was most likely meant to name the element, and without it the action would land on another.
        hint = "To find an element by its text, use --has-text."
        raise Usage(f"`act {kind}` does not take --text.", hint, field="text")
    action = Action(call, tab, kind, target, given, {}, {}, set())
    perform = _KINDS[kind] if given.secret is None else _enter_secret
    outcome = await tab.perform(lambda: perform(action), action.typed, _sole_step(kind, given))
    used = action.used | ({"text_env"} if "text" in action.used else set())
    unused = [
        item.name for item in fields(ActOptions) if getattr(given, item.name) is not None and item.name not in used
    ]
    unused += ["nth"] * (target.nth is not None and (target.ref is not None or not target))
    if unused:
        notice = f"`act {kind}` did not use {', '.join(map(_flag, unused))}."
        outcome["notice"] = f"{outcome.get('notice', '')} {notice}".lstrip()
    return cast(Acted, {**action.result, **outcome})


keep_released_names(__name__)
