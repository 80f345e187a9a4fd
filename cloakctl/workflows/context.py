"""`ctx`: what a workflow drives the browser with."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cloakctl.contract import catalog
from cloakctl.contract.declare import Effect, Result, Scope, Verb
from cloakctl.contract.spelling import did_you_mean
from cloakctl.workflows import forms, paging
from registry.errors import Ambiguous, Usage

if TYPE_CHECKING:
    from cloakctl.workflows.execution import Execution

_CHECKS = ("on", "expect", "optional")
_CALLER_VERBS = ("validate", "status", "history")


@functools.cache
def _script(name: str) -> str:
    return (Path(__file__).with_name("js") / f"{name}.js").read_text()


def _offered(verb: Verb) -> bool:
    on_profile = verb.scope is not Scope.CALLER or verb.name in _CALLER_VERBS
    return on_profile and not verb.hidden and verb.effect is not Effect.OPERATOR and verb.name != "batch"


def _calling(function: str, count: int) -> str:
    """Not with a spread, which runs an iterator that the page may have replaced."""
    values = ", ".join(f"values[{index}]" for index in range(count))
    return f"(values) => (\n{function.strip().removesuffix(';')}\n)({values})"


class Context:
    """Every page verb is also a method, with the SDK's arguments. A failure raises the SDK's error."""

    def __init__(self, execution: "Execution", workflow: str) -> None:
        self._execution = execution
        self._workflow = workflow

    def __getattr__(self, name: str) -> Callable[..., Result]:
        verb = catalog.lookup(name.removesuffix("_")) or catalog.lookup(name.replace("_", " ", 1))
        if not verb or not _offered(verb):
            known = [each.name for each in catalog.public_verbs() if _offered(each)] + dir(Context)
            raise AttributeError(f"ctx has no {name!r}. {did_you_mean(name, known)}".strip())
        return functools.partial(self._send, verb.name)

    def _send(self, name: str, /, *values: Any, **named: Any) -> Result:
        verb = catalog.require(name)
        slots = [param.name for param in verb.own_params if param.positional and param.name != "profile"]
        if len(values) > len(slots) or not named.keys().isdisjoint(slots[: len(values)]):
            raise Usage(f"ctx.{name} got too many arguments.", f"By position it takes: {', '.join(slots) or 'none'}.")
        checks = {key: named.pop(key) for key in _CHECKS if key in named and key not in verb.params}
        if checks and verb.scope is not Scope.TAB:
            raise Usage(f"ctx.{name} does not take {min(checks)}.", "Put that on a verb that works on a page.")
        args = dict(zip(slots, values, strict=False)) | {key.removesuffix("_"): item for key, item in named.items()}
        for key, item in args.items():
            if key in verb.params and verb.params[key].many and isinstance(item, str | Path):
                args[key] = [item]
        return self._execution.send(verb, args, {key: item for key, item in checks.items() if item is not None})

    # The run.

    @property
    def profile(self) -> str | None:
        return self._execution.profile

    @property
    def tab(self) -> str:
        return self._execution.seat.tab or str(self._send("dialog", "status")["tab"])

    def call(self, name: str, inputs: Mapping[str, Any] | None = None) -> Result:
        """Run a workflow from `depends_on` in this tab, and return its outputs."""
        return self._execution.call(self._workflow, name, inputs or {})

    def log(self, note: object) -> None:
        self._execution.note(str(note))

    def checkpoint(self) -> Result:
        """Spend one step, so that a loop with no verbs in it is bounded too. Returns what is left."""
        return self._execution.spend_step()

    # Tabs and history.

    def tabs_list(self) -> Result:
        return self._send("tabs", "list")

    def tab_new(self, url: str | None = None, background: bool = False) -> Result:
        return self._send("tabs", "new", url=url, background=background)

    def tab_close(self, target: str | Result | None = None) -> Result:
        return self._send("tabs", "close", target["id"] if isinstance(target, dict) else target)

    def tab_activate(self, target: str | Result) -> Result:
        return self._send("tabs", "activate", target["id"] if isinstance(target, dict) else target)

    def back(self) -> Result:
        return self._send("navigate", back=True)

    def forward(self) -> Result:
        return self._send("navigate", forward=True)

    def reload(self) -> Result:
        return self._send("navigate", reload=True)

    # JavaScript.

    def exec(self, js: str, **options: Any) -> Any:
        return self._send("exec", js, **options).get("value")

    eval = exec

    def run_js(self, code: str, timeout: float | None = None) -> Any:
        return self._send("run", code, timeout=timeout)["value"]

    def js(self, fn: str, *args: Any) -> Any:
        """Call a JavaScript function. The arguments travel as JSON, never as code."""
        return self.exec(_calling(fn, len(args)), arg=list(args))

    def _extract(self, name: str, *args: Any) -> Any:
        return self.exec(_calling(_script(name), len(args)), arg=list(args), isolated=True)

    # Reading.

    def describe_page(self) -> Any:
        return self._extract("describe-page")

    def describe_form(self) -> Any:
        return self._extract("describe-form")

    def extract_table(self, selector: str | None = None) -> Any:
        return self._extract("extract-table", selector)

    def extract_list(self, selector: str) -> Any:
        return self._extract("extract-list", selector)

    def find_ref(self, role: str, name: str | None = None) -> str | None:
        return self._only(role=role, name=name)

    def ref_for_selector(self, selector: str) -> str | None:
        return self._only(selector=selector)

    def _only(self, **target: str | None) -> str | None:
        matches = self._send("find", **target)["matches"]
        if len(matches) > 1:
            wanted = " ".join(repr(part) for part in target.values() if part)
            hint = "Narrow it down, or choose among the matches of ctx.find."
            raise Ambiguous(f"Several elements match {wanted}.", hint, matches=matches[:10])
        return str(matches[0]["ref"]) if matches else None

    # Acting.

    def click_name(self, role: str, name: str, **checks: Any) -> Result:
        return self._send("act", "click", role=role, name=name, **checks)

    def download_by_text(self, link_text: str, out_dir: str | Path | None = None) -> Result:
        return self._send("download", has_text=link_text, out_dir=out_dir)

    def fill_form(self, mapping: Mapping[str, Any], submit: Any = None, expect: Result | None = None) -> Result:
        """Keys are labels, placeholders, field names, ids, selectors or refs. A form with a failure is not sent."""
        return forms.fill_form(self, mapping, submit, expect)

    def paginate(self, url: str | None, item_selector: str, next_selector: str, max_pages: int = 10) -> Result:
        """Collect items, and click on while there is a next control. A list that grows in place counts each once."""
        if url:
            self._send("navigate", url)
        return paging.collect(self, item_selector, next_selector, max_pages)
