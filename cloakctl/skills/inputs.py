"""A skill's inputs: each value that it types, and every target, URL and wait that holds one."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

import orjson

from cloakctl.contract.declare import Result
from cloakctl.contract.params import Json, Param
from cloakctl.contract.traits import InputKind
from cloakctl.skills.meanings import meanings_in
from cloakctl.skills.steps import Step
from cloakctl.workflows.quoting import as_slug, in_css, in_url

_FIELD_ROLES = ("textbox", "searchbox", "combobox", "spinbutton", "listbox", "slider")
_FOUND_BY_SEARCH = ("option", "link", "generic", "treeitem", "menuitem", "listitem", "row", "cell", "gridcell")
_ANCHORS = ("testid", "fieldName", "href", "id")
_SHORTEST = 3
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,6})?")
_URL_PART = re.compile(r"(?P<origin>^[\w*]+://[^/?#]*)|(?<==)(?P<query>[^&#]+)|(?<=/)[^/?#]+")
_CSS_VALUE = re.compile(r"""(?<==)(["']?)([^"'\]]+)\1(?=\s*[is]?\])|(?<=#)()([\w-]+)""")


@dataclass(frozen=True)
class InputRef:
    """An input's value, as it is or through a function."""

    name: str
    through: Callable[[Any], Any] | None = None


@dataclass(frozen=True)
class Template:
    parts: tuple[str | InputRef, ...]


@dataclass(frozen=True)
class AsJson:
    value: Result


@dataclass(frozen=True)
class TypedValue:
    step: int
    name: str
    value: str
    is_chosen: bool  # From a list, whose words the page uses elsewhere too.


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    match template:
        case InputRef(name, through):
            return through(values[name]) if through else values[name]
        case Template(parts):
            return "".join(str(filled(part, values)) for part in parts)
        case AsJson(value):
            return orjson.dumps(filled(value, values)).decode()
        case dict():
            return {key: filled(item, values) for key, item in template.items()}
        case list():
            return [filled(item, values) for item in template]
    return template


def names_in(template: Any) -> set[str]:
    match template:
        case InputRef(name):
            return {name}
        case AsJson(value) | Template(value):
            return names_in(value)
        case dict() | list() | tuple():
            return set().union(*map(names_in, template.values() if isinstance(template, dict) else template))
    return set()


def lines(text: str) -> list[str]:
    return text.split("\n")


class SkillInputs:
    def __init__(self, steps: list[Step]) -> None:
        self.specs: dict[str, Result] = {}
        self.typed: list[TypedValue] = []
        self._dropdown: str | None = None  # The field name of the one that the last step acted on.
        self.doubts: dict[int, dict[str, None]] = {}  # By step: inputs that it may hold only by chance.
        self._steps = steps
        self._own = [self._declare_all(number, step) for number, step in enumerate(steps, 1)]

    def arguments(self, number: int) -> Result:
        """A step's arguments, with a `InputRef`, a `Template` or an `AsJson` wherever an input belongs."""
        step, own = self._steps[number - 1], self._own[number - 1]
        meanings = meanings_in(step.verb, step.args)
        args: Result = {}
        for key, value in step.args.items():
            if (meant := step.verb.params[key].arg.env_for or key) in own:
                args[meant] = own[meant]
            elif key == "meaning":
                args[key] = self._meaning(number, value)
            elif key in meanings:
                args[key] = AsJson(self._meaning(number, meanings[key]))
            elif key in ("url", "navigate_first"):
                args[key] = self._url(number, value)
            elif key == "selector":
                args[key] = self._selector(number, value)
            elif key == "text" and step.verb.waits:
                args[key] = self._search_hit(number, value) or self._text(number, value, any_case=True)
            elif key in ("has_text", "testid"):
                args[key] = self._text(number, value, any_case=True)
            elif key == "name" and "meaning" in step.verb.params and not own:
                args[key] = self._text(number, value, any_case=False)
            else:
                args[key] = value
        return args

    def expectation(self, expect: Result) -> Result:
        """With a `InputRef` for each input that it names. One that no step types any more is not checked."""
        named = (key for key in ("sends", "shows") if key in expect)
        return expect | {key: [InputRef(name) for name in expect[key] if name in self.specs] for key in named}

    def names_of(self, values: Collection[str], number: int) -> list[str]:
        """The inputs typed by then that had these values. One that two inputs had says nothing of either."""
        earlier = [each for each in self.typed if each.step <= number]
        alone = (each for each in earlier if sum(other.value == each.value for other in earlier) == 1)
        searches = self._record_searches(number)
        return [
            each.name for each in alone if each.value in values and not each.is_chosen and each.name not in searches
        ]

    def _record_searches(self, number: int) -> set[str]:
        """The inputs that led to a record by words of its name. Its form holds the same words only by chance."""
        meanings = (self.arguments(earlier).get("meaning", {}) for earlier in range(1, number))
        return names_in([meaning.get("nameHolds") for meaning in meanings if meaning.get("role") != "option"])

    # Declaring.

    def _declare_all(self, number: int, step: Step) -> dict[str, InputRef]:
        meaning = meanings_in(step.verb, step.args).get("ref", {})
        label = meaning.get("name") or meaning.get("fieldName")
        if not label and meaning.get("role") == "searchbox":  # It is the search of the dropdown that was just opened.
            label = self._dropdown
        self._dropdown = meaning.get("fieldName") if meaning.get("role") == "combobox" else None
        label = label or next((step.args[k] for k in ("label", "name", "placeholder", "testid") if k in step.args), "")
        own = {}
        for key, value in step.args.items():
            param = step.verb.params[key]
            if param.arg.env_for:
                own[param.arg.env_for] = InputRef(self._secret(label or param.arg.env_for, value, "str"))
            elif key in step.env:
                name = self._secret(key, step.env[key], "json" if param.kind is Json else "str")
                own[key] = InputRef(name, lines if param.many else None)
            elif param.arg.skill_input:
                own[key] = self._input(number, step, param, key if param.arg.file else label or key)
        return own

    def _secret(self, label: str, variable: str, kind: str) -> str:
        known = next((name for name, spec in self.specs.items() if spec.get("env") == variable), None)
        return known or self._declare(label, {"type": kind, "secret": True, "env": variable})

    def _input(self, number: int, step: Step, param: Param, label: str) -> InputRef:
        value = step.args[param.name]
        typed = value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if step.stored.get("type") == "number" and isinstance(value, str) and _NUMBER.fullmatch(value):
            typed = float(value) if "." in value else int(value)
        name = self._declare(label, {"type": type(typed).__name__, "default": typed, "recorded": True})
        if isinstance(value, str) and value.strip() and not param.arg.file:
            self.typed.append(TypedValue(number, name, value, InputKind.OPTION in step.input_kind))
        return InputRef(name, None if typed is value else str)

    def _declare(self, label: str, spec: Result) -> str:
        base = "_".join(re.findall(r"[^\W_]+", label.lower()))[:40].strip("_") or "value"
        base = f"field_{base}" if base[0].isdigit() or base == "profile" else base
        name = next(n for n in (base, *(f"{base}_{i}" for i in range(2, len(self.specs) + 3))) if n not in self.specs)
        self.specs[name] = spec
        return name

    # Finding typed values in other arguments.

    def _earlier(self, number: int) -> list[TypedValue]:
        """A small quantity is in a target or a URL only by chance. A wait may well repeat it."""
        earlier = [each for each in reversed(self.typed) if each.step < number]
        if self._steps[number - 1].verb.waits:
            return earlier
        return [each for each in earlier if len(each.value) >= _SHORTEST or self.specs[each.name]["type"] == "str"]

    def _use(self, number: int, typed: TypedValue, through: Callable[[Any], Any] | None = None) -> InputRef:
        if typed.step > number or len(typed.value) < _SHORTEST:
            self.doubts.setdefault(number, {})[typed.name] = None
        return InputRef(typed.name, through or (None if self.specs[typed.name]["type"] == "str" else str))

    def _whole(self, number: int, text: str) -> TypedValue | None:
        """A value that is typed only later must be the very same, and not be short."""
        earlier = (each for each in self._earlier(number) if each.value.strip().casefold() == text.casefold())
        later = (each for each in self.typed if each.step > number and each.value == text and len(text) >= _SHORTEST)
        return next(earlier, None) or next(later, None)

    def _text(self, number: int, text: str, *, any_case: bool, through: Callable[[Any], Any] | None = None) -> Any:
        if whole := self._whole(number, text):
            return self._use(number, whole, through)
        earlier = self._earlier(number)
        if not self._steps[number - 1].verb.waits:
            earlier = [each for each in earlier if not each.is_chosen and len(each.value) >= _SHORTEST - 1]
        earlier.sort(key=lambda each: -len(each.value))
        choices = "|".join(f"({re.escape(each.value.strip())})" for each in earlier)
        # Not within a word, nor within a longer number such as 2.50.
        pattern = re.compile(rf"(?<![^\W_])(?<!\d[.,])(?:{choices})(?![^\W_]|[.,]\d)", re.IGNORECASE * any_case)
        found = pattern.finditer(text) if earlier else ()
        return _spliced(text, [(f.span(), self._use(number, earlier[(f.lastindex or 1) - 1], through)) for f in found])

    def _url(self, number: int, url: str) -> Any:
        places: list[tuple[tuple[int, int], InputRef | Template]] = []
        for at, found in enumerate(part for part in _URL_PART.finditer(url) if not part["origin"]):
            text = unquote_plus(found[0]) if found["query"] else unquote(found[0])
            slug = next((each for each in self._earlier(number) if as_slug(each.value) == found[0] != each.value), None)
            typed = slug or self._whole(number, text)
            if typed and not at and not found["query"] and (typed.step > number or self._went_under(typed, found[0])):
                continue  # The app's own prefix, as /admin is for a user named admin.
            if typed:
                places.append((found.span(), self._use(number, typed, as_slug if slug else in_url)))
            elif (at or found["query"]) and isinstance(
                part := self._text(number, text, any_case=False, through=in_url), Template
            ):
                quoted = (quote(each, safe="*") if isinstance(each, str) else each for each in part.parts)
                places.append((found.span(), Template(tuple(quoted))))  # As in invoice-1042.pdf.
        return (
            _spliced(url, places)
            if "/" in url or "=" in url
            else self._text(number, url, any_case=True, through=in_url)
        )

    def _went_under(self, typed: TypedValue, segment: str) -> bool:
        return any(f"/{segment}" in step.args.get("url", "") for step in self._steps[: typed.step])

    def _selector(self, number: int, selector: str) -> Any:
        places = []
        for found in _CSS_VALUE.finditer(selector):
            group = 2 if found[2] else 4
            value = self._text(number, found[group], any_case=False, through=in_css)
            # A field's own name or type may well be a word that is typed somewhere.
            if not isinstance(value, str) and not re.search(r"(name|type|role)=$", selector[: found.start()]):
                places.append((found.span(group), value))
        return _spliced(selector, places)

    def _meaning(self, number: int, recorded: Result) -> Result:
        meaning = {key: value for key, value in recorded.items() if key != "markup"}
        general: Result = {}
        if meaning["role"] not in _FIELD_ROLES and meaning.get("name"):
            general |= self._name(number, meaning["role"], meaning["name"])
        for key in meaning.keys() & {"section", "header", "parent"}:
            general[key] = self._text(number, meaning[key], any_case=False)
        if "row" in meaning:
            general |= self._row(number, meaning)
        if not names_in(general):
            return meaning
        # Its anchors are the recorded record's, and would lead back to that one.
        dropped = (*_ANCHORS, *(["toldBy"] if meaning.get("toldBy") in _ANCHORS else ()))
        meaning = {key: value for key, value in (meaning | general).items() if key not in dropped}
        if not names_in(general.get("name")):
            return meaning
        # Another record has a place of its own, unless an input names that too.
        dropped = tuple(key for key in ("header", "parent") if not names_in(general.get(key)))
        dropped += () if names_in(general.get("row")) else ("row", "column", "toldBy")
        return {key: value for key, value in meaning.items() if key not in dropped}

    def _name(self, number: int, role: str, name: str) -> Result:
        general = self._text(number, name, any_case=role == "option")
        search = next((each for each in self._earlier(number) if not each.is_chosen), None)
        if (
            isinstance(general, InputRef)
            or role not in _FOUND_BY_SEARCH
            or not search
            or len(search.value) < _SHORTEST - 1
        ):
            return {"name": general}
        # What a search found: the rest of its name is the record's, and another record's will differ.
        searched = re.escape(search.value.strip())
        if not re.search(rf"(?<!\w){searched}" if role == "option" else rf"^{searched}(?!\w)", name, re.IGNORECASE):
            return {"name": general}
        use = self._use(number, search)
        return {"name": use if isinstance(general, str) else general, "nameHolds": use}

    def _search_hit(self, number: int, text: str) -> InputRef | None:
        """A wait for the option that the next step picks is a wait for what was searched."""
        following = self._steps[number].args.get("meaning", {}) if number < len(self._steps) else {}
        if following.get("name", "").casefold() != text.casefold():
            return None
        return self._name(number + 1, following["role"], following["name"]).get("nameHolds")

    def _row(self, number: int, meaning: Result) -> Result:
        row = [self._text(number, text, any_case=True) for text in meaning["row"]]
        if len(row) == 1 and isinstance(row[0], Template) and isinstance(first := row[0].parts[0], InputRef):
            return {"row": [first], "toldBy": "rowStart"}
        if "on" not in self._steps[number - 1].stored and "toldBy" not in meaning and names_in(row):
            row = [text for text in row if names_in(text)]  # An older recording has the whole row, price and all.
        return {"row": row}


def _spliced(text: str, places: Sequence[tuple[tuple[int, int], InputRef | Template]]) -> str | Template:
    parts: list[str | InputRef] = []
    at = 0
    for (start, end), value in places:
        parts += [text[at:start], *(value.parts if isinstance(value, Template) else [value])]
        at = end
    return Template(tuple(part for part in (*parts, text[at:]) if part)) if places else text
