"""A verb is one typed function. The CLI, the SDK, the servers and the reference page all derive from it.

Its parameters are of three sorts:
- `Annotated[type, Arg(…)]`: an argument. Those before the `*` are positional on the command line.
- A dataclass of such fields: a group of flags that several verbs share.
- `Call`, `Keeper`, `Tab` or a `Feature`: supplied by the dispatcher. Asking for a `Keeper` makes the verb run in the
  keeper, and for a `Tab` or a `TabFeature` in that tab's queue; those verbs are `async`. The rest run in the caller.
"""

import dataclasses
import enum
import functools
import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cloakctl.contract.gates import Gate
from cloakctl.contract.params import REQUIRED, Arg, Param
from cloakctl.contract.traits import InputKind, Loads, McpTool, NamedFile

Result = dict[str, Any]
Arguments = Mapping[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_TIMEOUT = 30.0
ProfileName = Annotated[str, Arg("The profile.")]


class Effect(enum.Enum):
    READS = "reads"
    WRITES = "changes state"
    RUNS_CODE = "runs code"
    FILES = "writes files"
    OPERATOR = "operator only"  # Never offered by a server.


class Scope(enum.Enum):
    """Where a verb runs. Each class that the dispatcher supplies names the one that it needs."""

    CALLER = "caller"
    KEEPER = "keeper"
    TAB = "tab"


_PROFILE = Param.read("profile", ProfileName, REQUIRED, positional=True)
TAB_PARAMS = (
    Param("tab", str, Arg("A tab id, a prefix of one, or `active`."), None),
    Param("frame", str, Arg("A frame's id, name or part of its URL, or `main`."), None),
)
CALL_PARAMS = (
    Param("timeout", float, Arg("Seconds before the call gives up.", min=0.001, max=30 * 86400), None),
    Param("request_id", str, Arg("A repeat of this id returns the first result and does not act again."), None),
)


@dataclass
class Verb:
    """All that is particular to a verb. Code outside `cloakctl.verbs` asks these fields, and never the name."""

    name: str  # "snapshot", or "profiles create" inside a group.
    function: Callable[..., Any]
    effect: Effect
    aliases: tuple[str, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    reading_actions: tuple[str, ...] = ()  # Values of its `action` argument that change nothing.
    gate: Gate | None = None
    hidden: bool = False  # The keeper's half of a caller's verb: nothing offers it and it is not audited.
    queued: bool = True  # False: it neither waits for the tab nor minds a dialog.
    acts: bool = False  # It sends input to the page, so it fails rather than act on a restarted tab.
    text: Callable[[Any], str] | None = None  # How people see the result, where the general layout will not do.
    lines: str | None = None  # A list in its result, which the CLI prints instead: one document a line.
    exit_code: Callable[[Any], int] | None = None
    in_caller: Callable[[Any], None] | None = None  # Gets the `Call` before it is sent to the keeper.
    _: dataclasses.KW_ONLY

    # What it does to the browser.
    loads: Loads | None = None
    writes: Callable[[Arguments], bool] | None = None  # Whether a call may change the site, if not as `mutates` says.
    input_kind: Callable[[Arguments], InputKind] | None = None
    waits: bool = False  # It only waits for the page, so as a step it may begin on the page before.
    answers_dialog: bool = False  # A dialog that follows is its result's `nextDialog`.
    manages_tabs: bool = False  # Its `action` is list, new, close or activate.
    configures_tab: bool = False  # What it sets outlasts a navigation, so the next row of a map gets a new tab.

    # What it needs of a keeper.
    starts_keeper: bool = False  # The CLI starts a keeper's process early for it.
    control: bool = False  # A keeper answers it even when outdated or stopping.
    keeps_awake: bool = True  # It counts as use for --idle.

    # Its arguments and its result.
    commands: Callable[[Arguments], Iterable[tuple["Verb", Arguments]]] | None = None  # The calls that it is to run.
    files: Callable[[Arguments], Iterable[NamedFile]] | None = None  # Paths that no `Arg.file` declares.
    file_form: str | None = None  # The hidden verb that runs instead, where a file stands in place of the profile.
    page_text: tuple[str, ...] = ()  # Result keys that are fenced as untrusted.
    raw_text: str | None = None  # A result key that programs parse. It is fenced only on its way to a model.
    verbose_keys: tuple[str, ...] = ()  # Result keys that the CLI's text shows only with --verbose, or a flag so named.
    echo_keys: tuple[str, ...] = ()  # The same, while they are empty or repeat an argument.
    image: str | None = None  # The result key with a picture's path. MCP shows the picture.
    bulky: str | None = None  # A result key that MCP moves to a file when it is long.

    # Skills and workflows.
    recorded: bool | tuple[str, ...] = True  # Whether `skill record` keeps it; or only these values of `action`.
    output: bool | str = False  # What a promoted workflow returns of its result: all of it, or this key.
    in_workflows: bool = False  # `ctx` offers it, though it runs in the caller.

    # How it is offered.
    operator_actions: tuple[str, ...] = ()  # Values of its `action` argument that no server offers.
    everyday: int | None = None  # Its place among the verbs that `--help` explains.
    mcp: McpTool = field(default_factory=lambda: McpTool(core=False))

    supplied: dict[str, type] = field(init=False, default_factory=dict)
    groups: dict[str, type] = field(init=False, default_factory=dict)
    own_params: list[Param] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        for name, declared in inspect.signature(self.function).parameters.items():
            kind = declared.annotation
            if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                self.groups[name] = kind
                self.own_params += group_params(kind)
            elif isinstance(kind, type):
                self.supplied[name] = kind
            else:
                default = REQUIRED if declared.default is declared.empty else declared.default
                self.own_params.append(Param.read(name, kind, default, declared.kind is not declared.KEYWORD_ONLY))
        if inspect.iscoroutinefunction(self.function) == (self.scope is Scope.CALLER):
            raise TypeError(f"{self.name}: a verb is async exactly when it runs in the keeper.")

    @functools.cached_property
    def scope(self) -> Scope:
        needed = {getattr(kind, "scope", Scope.CALLER) for kind in self.supplied.values()}
        return next((scope for scope in (Scope.TAB, Scope.KEEPER) if scope in needed), Scope.CALLER)

    @functools.cached_property
    def params(self) -> dict[str, Param]:
        """Everything that a caller may pass, the implied parameters included."""
        before = () if self.scope is Scope.CALLER else (_PROFILE,)
        after = (*TAB_PARAMS, *CALL_PARAMS) if self.scope is Scope.TAB else CALL_PARAMS
        found = {param.name: param for param in (*before, *self.own_params)}
        return found | {param.name: param for param in after if param.name not in found}

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]

    @property
    def result_type(self) -> Any:
        return self.function.__annotations__["return"]

    @property
    def is_profile_method(self) -> bool:
        """Whether the SDK has it on `Profile`."""
        return "profile" in self.params and not self.params["profile"].many and " " not in self.name

    @property
    def can_be_step(self) -> bool:
        """Whether a batch or a skill may hold it."""
        return not (self.scope is Scope.CALLER or self.hidden or self.effect is Effect.OPERATOR or self.commands)

    @functools.cached_property
    def ref_pairs(self) -> str | None:
        return next((param.name for param in self.own_params if param.arg.ref_pairs), None)

    @functools.cached_property
    def progress_file(self) -> str | None:
        return next((param.name for param in self.own_params if param.arg.progress_file), None)

    def is_for_operator(self, args: Arguments) -> bool:
        return self.effect is Effect.OPERATOR or args.get("action") in self.operator_actions

    def is_recorded(self, args: Arguments) -> bool:
        if isinstance(self.recorded, tuple):
            return args.get("action") in self.recorded
        return self.recorded and self.scope is Scope.TAB and (self.mutates(args) or not self.reading_actions)

    def goes_to_url(self, args: Arguments) -> bool:
        """Whether it replaces the page, whatever that was."""
        return self.loads is Loads.PAGE and args.get("url") is not None

    def opens_tab(self, args: Arguments) -> bool:
        return self.manages_tabs and args.get("action") == "new"

    def next_tab(self, args: Arguments, result: Result, tab: str | None) -> str | None:
        """The tab for the step after this one. Steps stay in one, whichever others make the active one."""
        if self.scope is Scope.TAB and "tab" not in args:
            return str(result["tab"])
        if self.manages_tabs and "id" in result and not args.get("background"):
            return str(result["id"])
        return None if self.manages_tabs and result.get("closed", "") == tab else tab

    def input_of(self, args: Arguments) -> InputKind:
        """Unless it says otherwise, a verb that loads no URL might send a form."""
        return self.input_kind(args) if self.input_kind else InputKind.NONE if self.loads else InputKind.SUBMIT

    def may_write(self, args: Arguments) -> bool:
        return (self.writes or self.mutates)(args)

    def mutates(self, args: Arguments) -> bool:
        if self.effect in (Effect.READS, Effect.FILES):
            return False
        action = self.params.get("action")
        return not action or args.get("action", action.default) not in self.reading_actions

    def exit_code_of(self, result: Result) -> int:
        return self.exit_code(result) if self.exit_code else int(result.get("ok") is False)

    def bind(self, args: Arguments) -> dict[str, Any]:
        """The function's keyword arguments, from checked ones."""
        values = {param.name: _typed(param, args.get(param.name, param.default)) for param in self.own_params}
        for name, group in self.groups.items():
            values[name] = group(**{param.name: values.pop(param.name) for param in group_params(group)})
        return values


def python_name(name: str) -> str:
    name = name.replace(" ", "_").replace("-", "_")
    return name + "_" * keyword.iskeyword(name)


def _typed(param: Param, value: Any) -> Any:
    if param.kind is not Path or value is None:
        return value
    return [Path(item) for item in value] if param.many else Path(value)


@functools.cache
def group_params(group: type) -> list[Param]:
    return [Param.read(item.name, item.type, item.default) for item in dataclasses.fields(group)]


DECLARED: dict[str, Verb] = {}


def verb(name: str, effect: Effect, **traits: Any) -> Callable[[Function], Function]:
    """Declare a verb. `traits` are the optional fields of `Verb`."""

    def declare(function: Function) -> Function:
        DECLARED[name] = Verb(name, function, effect, **traits)
        return function

    return declare
