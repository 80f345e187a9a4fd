"""The part of `ctx` that sends verbs and runs JavaScript. Its helpers for forms and paging build on this."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cloakctl.contract import catalog
from cloakctl.contract.declare import Result, Scope, Verb
from registry.errors import Usage
from registry.hints import did_you_mean

Send = Callable[[Verb, dict[str, Any], Result], Result]  # A verb, its arguments and its checks.

_CHECKS = ("on", "expect", "optional")


@functools.cache
def _script(name: str) -> str:
    return (Path(__file__).with_name("js") / f"{name}.js").read_text()


def _offered(verb: Verb) -> bool:
    return verb.can_be_step or verb.in_workflows


def _calling(function: str, count: int) -> str:
    """Not with a spread, which runs an iterator that the page may have replaced."""
    values = ", ".join(f"values[{index}]" for index in range(count))
    return f"(values) => (\n{function.strip().removesuffix(';')}\n)({values})"


class PageVerbs:
    def __init__(self, send: Send) -> None:
        self._send_checked = send

    def __getattr__(self, name: str) -> Callable[..., Result]:
        verb = catalog.lookup(name.removesuffix("_")) or catalog.lookup(name.replace("_", " ", 1))
        if not verb or not _offered(verb):
            known = [each.name for each in catalog.public_verbs() if _offered(each)] + dir(type(self))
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
        return self._send_checked(verb, args, {key: item for key, item in checks.items() if item is not None})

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
