"""From a recording's events to a skill's steps: tabs get numbers, and secrets get variables."""

from urllib.parse import urlsplit

from cloakctl.contract import catalog
from cloakctl.contract.declare import Result, Verb
from cloakctl.contract.traits import InputKind, Loads
from cloakctl.skills.expectation_builder import ExpectationBuilder
from cloakctl.skills.patterns import holds
from cloakctl.skills.steps import command_line, read_steps
from cloakctl.workflows.inputs import secret_variable


class StepBuilder:
    def __init__(self, skill: str, events: list[Result]) -> None:
        self.steps: list[Result] = []
        self.warnings: list[str] = []
        self.site = ""
        self._skill = skill
        self._tabs: dict[str, int] = {}
        self._current = 1
        self._variables: dict[tuple[str | None, str], str] = {}
        self._events: list[Result] = []  # One for each step.
        self._typed: list[str] = []
        amended = {event["amends"]: {"outcome": event["outcome"]} for event in events if "amends" in event}
        for event in (event for event in events if "amends" not in event):
            self._take(event | amended.get(event.get("id"), {}))
        self.steps = ExpectationBuilder(read_steps(self.steps), self._events).steps()

    def _take(self, event: Result) -> None:
        verb, args = catalog.require(event["verb"]), event["args"]
        if verb.opens_tab(args):
            self._open(event["opened"], event)
        elif event["tab"] in self._tabs:
            self._add(event)
        elif not verb.manages_tabs:  # The replay has to get to where this tab already was.
            goes_elsewhere = verb.loads is Loads.PAGE and ("url" in args or "url" in event["secret"])
            url = "about:blank" if goes_elsewhere else event["url"]
            self._open(event["tab"], {"args": {"url": url} if url else {}, "secret": [] if url else ["url"]})
            self._add(event)

    def _open(self, tab: str, event: Result) -> None:
        """The first tab is whichever the replay starts in."""
        is_first = not self._tabs
        args = {"url": event["args"]["url"]} if event["args"].get("url", "about:blank") != "about:blank" else {}
        self._tabs[tab] = self._current = len(self._tabs) + 1
        if not is_first:
            self._add({**event, "verb": "tabs", "args": {"action": "new", **args}, "opened": tab})
        elif args or event["secret"]:
            self._add({"verb": "navigate", "args": args, "secret": event["secret"]})

    def _add(self, event: Result) -> None:
        verb, args = catalog.require(event["verb"]), dict(event["args"])
        self.site = self.site or (verb.loads is Loads.PAGE and _host(args.get("url"))) or ""
        self._prefer_typed_row(verb, event, args)
        env = {}
        for key in event["secret"]:
            variable = self._variable(event, key)
            by_flag = [param.name for param in verb.params.values() if param.arg.env_for == key]
            if by_flag or (InputKind.TEXT in verb.input_of(args) and key == "value"):
                args[by_flag[0] if by_flag else "text_env"] = variable
            else:
                args[key], env[key] = [f"${variable}"] if verb.params[key].many else f"${variable}", variable
        step: Result = {"cmd": command_line(verb, args), **({"env": env} if env else {})}
        if event.get("type") == "number":
            step["type"] = "number"
        if "tab" in event and self._tabs[event["tab"]] != self._current:
            step["tab"] = self._current = self._tabs[event["tab"]]
        if "opened" in event:
            step["opens"] = self._tabs.setdefault(event["opened"], len(self._tabs) + 1)
        self.steps.append(step)
        self._events.append(event)
        self._warn(verb, args)

    def _prefer_typed_row(self, verb: Verb, event: Result, args: Result) -> None:
        """A row that was searched for is known by what was searched, so that another search leads to another row."""
        typed = (key for text in self._typed for key in event.get("rowKeys", ()) if holds(key["row"][0], text))
        if "meaning" in args and (key := next(typed, None)):
            args["meaning"] = {k: v for k, v in args["meaning"].items() if k not in ("column", "toldBy")} | key
        if verb.input_of(args) & (InputKind.TEXT | InputKind.OPTION) and len(args.get("text", "")) > 2:
            self._typed.insert(0, args["text"])

    def _variable(self, event: Result, key: str) -> str:
        """One for each field of each site, so that no site is sent another's password."""
        meaning = event["args"].get("meaning", {})
        what = key if key == "url" else (meaning.get("name") or meaning.get("fieldName") or key)[:30]
        identity = _host(event.get("url")), what if meaning and key != "key" else f"{what} {len(self.steps)}"
        if identity not in self._variables:
            name = base = secret_variable(f"{self._skill} {what}")
            if name in self._variables.values():
                name = f"{base}_{len(self.steps) + 1}"
            self._variables[identity] = name
        return self._variables[identity]

    def _warn(self, verb: Verb, args: Result) -> None:
        meaning = args.get("meaning", {})
        if meaning.get("toldBy") == "nothing":
            problem = f"nothing but its position tells {meaning['role']} {meaning['name']!r} from its twins"
            self.warnings.append(f"Step {len(self.steps)} will stop the replay: {problem}. Give it a --selector.")
        elif not meaning and InputKind.POINT in verb.input_of(args):
            self.warnings.append(f"Step {len(self.steps)} acts on a point, whatever is there when it is replayed.")


def _host(url: str | None) -> str | None:
    return urlsplit(url).hostname if url else None
