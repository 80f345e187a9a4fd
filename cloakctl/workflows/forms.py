"""`ctx.fill_form`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cloakctl.contract.browser.target import as_ref
from cloakctl.contract.declare import Result
from cloakctl.workflows.page_verbs import PageVerbs
from cloakctl.workflows.quoting import in_css
from registry.errors import Ambiguous, Covered, Disabled, NoEffect, NotFound, NotVisible, StaleRef, Usage, from_document

_FIELD_ERRORS = (Ambiguous, Covered, Disabled, NoEffect, NotFound, NotVisible, StaleRef, Usage)
_CHECK_FIELD = "Check the field's name and value against a snapshot."
_SELECTOR = re.compile(r"([#.\[]|:root).*|(input|select|textarea|button|form)([#.\[:].*| >.*)?")
_FIELDS = "input, select, textarea, [contenteditable], [role]:not(form, [role=group], [role=region], [role=dialog])"


def fill_form(ctx: PageVerbs, mapping: Mapping[str, Any], submit: Any, expect: Result | None) -> Result:
    if expect is not None and not submit:
        raise Usage("`expect` is about sending the form.", "Pass `submit` too.", field="expect")
    filled, failed = [], []
    for key, value in mapping.items():
        try:
            _fill(ctx, key, value)
            filled.append(key)
        except _FIELD_ERRORS as error:
            failed.append({"field": key, "code": error.code, "error": error.message})
    if failed and expect is not None:
        message = f"Field {failed[0]['field']!r} was not filled, so the form was not sent: {failed[0]['error']}"
        raise from_document({"error": message, "code": failed[0]["code"], "hint": _CHECK_FIELD, "failed": failed})
    if sends := bool(submit) and not failed:
        ctx.act("click", **_submit_target(submit), expect=expect)
    return {"filled": filled, "failed": failed, "submitClicked": sends}


def _quoted(text: str) -> str:
    return f'"{in_css(text)}"'


def _readings(key: str) -> Iterator[dict[str, str]]:
    """Exact readings come first: the field named `name` is a better match than the label "Company name"."""
    if as_ref(key):
        yield {"ref": key}
    elif _SELECTOR.fullmatch(key):
        yield {"selector": key}
    else:
        yield {"selector": f":is({_FIELDS}):is([name={_quoted(key)}], [id={_quoted(key)}])"}
        yield {"selector": _FIELDS, "label": key}
        yield {"placeholder": key}


def _fill(ctx: PageVerbs, key: str, value: Any) -> None:
    text = str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
    for target in _readings(key):
        if matches := ctx.find(**target)["matches"]:
            break
    else:  # It may be about to appear, which `act` waits for.
        target = target if "placeholder" not in target else {"label": key}
    if len(matches) > 1 and all(match["role"] == "radio" for match in matches):
        by_value = {"selector": f":is({target.get('selector', '*')})[value={_quoted(text)}]"}
        ctx.act(
            "check",
            **(by_value if "label" not in target and ctx.find(**by_value)["count"] else {**target, "name": text}),
        )
    elif isinstance(value, list):
        ctx.act("select", **target, value=[str(item) for item in value])
    else:
        ctx.act("fill", **target, text=text)


def _submit_target(submit: Any) -> dict[str, Any]:
    match submit:
        case True:
            return {"selector": "form :is(button:not([type]), [type=submit])"}
        case str() if as_ref(submit):
            return {"ref": submit}
        case str():
            return {"selector": submit} if _SELECTOR.fullmatch(submit) else {"name": submit}
        case (role, name):
            return {"role": role, "name": name}
        case dict():
            return submit
    raise Usage("`submit` names no control.", "Pass its name, a selector, (role, name), a target dict or True.")
