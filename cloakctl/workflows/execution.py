"""One run inside the runner: the budgets that its workflows share, the call tree and the report."""

import ast
import functools
import sys
import textwrap
import time
import traceback
import types
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from cloakctl.contract.declare import Result, Verb
from cloakctl.contract.gates import Gates
from cloakctl.workflows import inputs
from cloakctl.workflows.context import Context
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.masking import Masker
from cloakctl.workflows.run_tabs import RunTabs
from registry.errors import CloakError, OutcomeUnknown, Timeout, TooLarge, Usage, WorkflowError
from registry.hints import Hint

MAX_OUTPUT_BYTES = 50 << 20
_KEPT_NOTES = 200
_NOTE_CHARS = 2000
_FILE_PREFIX = "workflow:"


def _module(name: str, source: str) -> types.ModuleType:
    """Loaded once a process, as an import would be."""
    key = f"cloakctl_workflow_{name}"
    if key not in sys.modules:
        module = sys.modules[key] = types.ModuleType(key)
        try:
            exec(compile(source, _FILE_PREFIX + name, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[key]
            raise
    return sys.modules[key]


def _as_json(value: Any, what: str) -> Any:
    try:
        data = orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise WorkflowError(f"{what} are not JSON: {error}.", "Use dicts, lists, text, numbers and None.") from None
    if len(data) > MAX_OUTPUT_BYTES:
        raise TooLarge(f"{what} are over {MAX_OUTPUT_BYTES >> 20} MiB.", "Write them to a file, and return its path.")
    return orjson.loads(data)


def _text(text: str) -> str:
    """Python's text may hold what UTF-8 cannot carry."""
    return text.encode(errors="replace").decode()


@functools.lru_cache(64)
def _statement(source: str, line: int) -> str:
    """The whole of a call that is written over several lines, as promoted steps are."""
    simple = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt) and not hasattr(node, "body"))
    found = next((node for node in simple if node.lineno <= line <= (node.end_lineno or 0)), None)
    return textwrap.dedent((found and ast.get_source_segment(source, found, padded=True)) or "")[:_NOTE_CHARS]


def _explained(error: BaseException) -> CloakError:
    if isinstance(error, CloakError):
        return error
    return WorkflowError(_text(f"{type(error).__name__}: {error}"), "Fix the workflow, and save it again.")


class Execution:
    def __init__(self, bundle: Bundle, tabs: RunTabs | None, gates: Gates, seconds: float, *, is_row: bool) -> None:
        self.masker = Masker()
        self.steps = 0
        self._bundle = bundle
        self._tabs = tabs
        self._gates = gates
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._tree: Result | None = None
        self._stack: list[tuple[Result, float]] = []
        self._is_row = is_row
        self._writing: Verb | None = None
        self._used_recorded: list[str] = []
        self._notes: list[str] = []
        self._healed: list[Result] = []

    @property
    def tabs(self) -> RunTabs:
        if not self._tabs:
            raise Usage("This workflow uses a browser, and has no profile.", "Add --profile NAME.", field="profile")
        return self._tabs

    @property
    def profile(self) -> str | None:
        return self._tabs.profile if self._tabs else None

    def spend_step(self) -> Result:
        limit = self._bundle.root["max_steps"]
        if self.steps >= limit:
            raise TooLarge(f"The run has used its {limit} steps (max_steps).", "Raise max_steps in META, or do less.")
        self.steps += 1
        return {"steps": self.steps, "stepsLeft": limit - self.steps, "secondsLeft": self._deadline - time.monotonic()}

    def send(self, verb: Verb, args: dict[str, Any], checks: Result) -> Result:
        self.spend_step()
        given = {key: value for key, value in args.items() if value is not None}
        self._writing = verb if verb.may_write(given) else None
        try:
            result = self.tabs.send(verb, args, self.masker.values, checks)
        finally:
            self._writing = None
        if len(self._healed) < _KEPT_NOTES:
            self._healed += ({"step": self.steps, **healing} for healing in result.get("healed", ()))
        return result

    def note(self, text: str) -> None:
        self._notes = [*self._notes[1 - _KEPT_NOTES :], self.masker.mask(_text(text))[:_NOTE_CHARS]]

    def call(self, parent: str, name: str, given: Mapping[str, Any]) -> Result:
        entry = self._bundle.entries[parent]
        if name not in entry["depends_on"] and not (name == parent and entry["recursive"]):
            fix = 'Set "recursive": True' if name == parent else f'Add "{name}" to depends_on'
            raise Usage(f"{parent!r} has not declared that it calls {name!r}.", f"{fix} in its META.")
        if len(self._stack) >= (limit := self._bundle.root["max_depth"]):
            raise TooLarge(f"Calls are nested past {limit} levels (max_depth).", "Raise max_depth, or recurse less.")
        self.spend_step()
        return self._enter(name, _as_json(dict(given), f"The inputs for {name!r}"))

    def _enter(self, name: str, given: Mapping[str, Any]) -> Result:
        entry = self._bundle.entries[name]
        specs = entry["inputs"]
        self.masker.learn(specs, given)
        shown = _as_json(inputs.masked(specs, given), "The inputs")
        node: Result = {"wf": name, "inputs": shown, "version": entry["version"], "ok": False, "error": None}
        node |= {"durationMs": 0, "children": []}
        if self._stack:
            self._stack[-1][0]["children"].append(node)
        self._tree = self._tree or node
        self._stack.append((node, time.monotonic()))
        try:
            if self._is_row:
                inputs.refuse_recorded(specs, given)
            prefix = "" if node is self._tree else f"{name}."
            self._used_recorded += (prefix + each for each in inputs.left_to_recording(specs, given))
            values = inputs.completed(specs, given, self._gates)
            self.masker.learn(specs, values)
            outputs = _module(name, entry["source"]).run(Context(self, name), values)
            if not isinstance(outputs, dict | None):
                raise WorkflowError(f"{name!r} returned a {type(outputs).__name__}.", "Return a dict from `run`.")
            checked: Result = _as_json(outputs or {}, f"The outputs of {name!r}")
        except BaseException as error:
            self._leave(_explained(error))
            raise
        self._leave(None)
        return checked

    def _leave(self, error: CloakError | None) -> None:
        node, began = self._stack.pop()
        node |= {"ok": not error, "error": error and error.message}
        node["durationMs"] = round((time.monotonic() - began) * 1000)

    def run(self, given: Mapping[str, Any]) -> Result:
        try:
            return self._report({"ok": True, "outputs": self.masker.mask(self._enter(self._bundle.name, given))})
        except BaseException as error:  # `sys.exit()` in a workflow is a failure like any other.
            return self._failure(_explained(error), traceback.walk_tb(error.__traceback__))

    def overdue(self, frame: types.FrameType | None) -> Result:
        """The report of a run that is being stopped where it stands."""
        error = overdue_error(self._seconds)
        if self._writing:
            message = f"{error.message} `{self._writing.name}` was under way, and may or may not have taken effect."
            error = OutcomeUnknown(message, Hint("Check the result before you run it again. ", error.hint))
        while self._stack:
            self._leave(error)
        return self._failure(error, reversed(list(traceback.walk_stack(frame))))

    def _failure(self, error: CloakError, frames: Iterable[tuple[types.FrameType, int]]) -> Result:
        places = [(frame.f_code.co_filename, line) for frame, line in frames]
        where: Result = {}
        for file, line in (place for place in places if place[0].startswith(_FILE_PREFIX)):
            name = file.removeprefix(_FILE_PREFIX)
            text = self._bundle.entries[name]["source"].split("\n")[line - 1].strip()
            where = {"failedIn": name, "line": line, "source": text[:200]}
            if "\n" in (statement := _statement(self._bundle.entries[name]["source"], line)):
                where["statement"] = statement
        document = {key: self.masker.mask(value) for key, value in {**error.document(), **where}.items()}
        return self._report({**document, "code": error.code, "ok": False})

    def _report(self, outcome: Result) -> Result:
        extras = {"log": self._notes, "healed": self._healed}
        known = {key: self.masker.mask(value) for key, value in extras.items() if value}
        known["usedRecorded"] = list(dict.fromkeys(self._used_recorded))
        return {**outcome, "steps": self.steps, "callTree": self._masked(self._tree) if self._tree else None, **known}

    def _masked(self, node: Result) -> Result:
        """At the end, since a child may be the first to say that a value is secret."""
        masked = {key: self.masker.mask(node[key]) for key in ("inputs", "error")}
        return {**node, **masked, "children": [self._masked(child) for child in node["children"]]}


def overdue_error(seconds: float) -> CloakError:
    return Timeout(f"The workflow was stopped after {seconds:g} s.", "Allow more time with --timeout.")
