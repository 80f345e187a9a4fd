"""The keeper's side of `skill record`: each call that succeeds is noted, with meanings for refs and no secrets."""

import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import orjson

from cloakctl.contract.browser.page import Element, Tab
from cloakctl.contract.browser.target import Target, as_ref
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.traits import InputKind
from cloakctl.skills.meanings import TARGET_FLAGS, takes_target, text_target
from cloakctl.skills.outcome_recorder import OutcomeRecorder
from cloakctl.skills.outcomes import has_outcome
from cloakctl.skills.patterns import path_pattern, route
from registry.compat import keep_released_names
from registry.errors import CloakError, NotFound, StaleRef
from registry.profiles import Profile
from registry.recording import SkillRecording

_OF_THE_MOMENT = ("profile", "tab", "frame", "request_id")


class StepCapture:
    """One call, while its profile is recording."""

    # Ends the step that a person is in the middle of, such as typing in a field, so that it is noted in its place.
    unfinished: ClassVar[Callable[[], Awaitable[None]] | None] = None

    def __init__(self, call: Call, recording: SkillRecording) -> None:
        self._call = call
        self._recording = recording
        self._facts: dict[str, Result] = {}  # By ref.

    @classmethod
    def of(cls, call: Call, profile: Profile) -> "StepCapture | None":
        wanted = call.verb.is_recorded(call.args)
        return cls(call, recording) if wanted and (recording := SkillRecording(profile)).active else None

    @classmethod
    async def finish_previous(cls) -> None:
        finish, cls.unfinished = cls.unfinished, None
        if finish:
            await finish()

    async def record(self, tab: Tab | None, args: Result, run: Callable[[Result], Awaitable[Result]]) -> Result:
        """The arguments are noted as `run` leaves them, so it may fill in what was not known at the start."""
        await self.finish_previous()
        verb = self._call.verb
        if has_outcome(verb) or not tab:
            await OutcomeRecorder.conclude()
        setting: Result = {"tab": tab.id, "url": self._storable_url(tab.url)} if tab else {}
        if tab:
            args = await self._aim(tab, args)
        elif verb.opens_tab(args) and "tab" in args and "url" not in args:  # `tabs new URL`
            args = {"url" if key == "tab" else key: value for key, value in args.items()}
        frame = _selected_frame(tab) if tab else None
        if tab and _depends_on_page(verb, args) and tab.url.startswith(("http", "file")):
            setting["on"] = path_pattern(self._call.secrets.redact(route(tab.url)))
        if outcome_recorder := OutcomeRecorder(self._call, tab, self._recording) if tab and has_outcome(verb) else None:
            await outcome_recorder.begin()
        try:
            result = await run(args)
        except CloakError as error:
            if (key := verb.ref_pairs) and (filled := error.details.get("filled")):
                # Those fields keep their values, and nobody fills them again.
                pairs = [pair for pair in args[key] if as_ref(pair.partition("=")[0]) in filled]
                self._note({**args, key: pairs}, setting, frame)
            raise
        if not tab:
            setting = {"tab": result["closed"]} if "closed" in result else {"opened": result["id"]}
        elif "newTab" in result:
            setting["opened"] = result["newTab"]["id"]
        seen = {"id": outcome_recorder.id, "outcome": await outcome_recorder.follow(result)} if outcome_recorder else {}
        return {**result, **self._note(args, setting, frame, seen)}

    async def _aim(self, tab: Tab, args: Result) -> Result:
        """Fix the target as a ref, so that the element which is described is the one that is acted on."""
        verb = self._call.verb
        target = Target(**{flag: args.get(flag) for flag in TARGET_FLAGS}) if takes_target(verb) else Target()
        element: Element | None = None
        if target and (verb.acts or target.ref):
            element = await tab.resolve(target)
        elif InputKind.AT_FOCUS in verb.input_of(args):
            element = await tab.focused()
        elif InputKind.KEY in verb.input_of(args) and (focused := await tab.focused()):
            self._facts[""] = await focused.inspect("facts")
        if element:
            self._facts[element.ref] = await element.inspect("facts")
            args = {**{key: value for key, value in args.items() if key not in TARGET_FLAGS}, "ref": element.ref}
        other = args.get(key := text_target(verb))
        if isinstance(other, str) and (as_ref(other) or InputKind.DRAG in verb.input_of(args)):
            element = await tab.resolve(Target.parse(other))
            self._facts[element.ref] = await element.inspect("facts")
            args = {**args, key: element.ref}
        for ref in filter(None, (as_ref(pair.partition("=")[0]) for pair in args.get(verb.ref_pairs or "", ()))):
            with contextlib.suppress(NotFound, StaleRef):  # The verb reports it, after filling the others.
                self._facts[ref] = await (await tab.resolve(Target(ref=ref))).inspect("facts")
        return args

    def _note(self, args: Result, setting: Result, frame: str | None, seen: Result | None = None) -> Result:
        calls = [args]
        if (several := self._call.verb.ref_pairs) and (pairs := args.get(several)):
            shared = {key: value for key, value in args.items() if key != several}
            calls = [{**shared, "ref": as_ref(ref), "text": text} for ref, _, text in (p.partition("=") for p in pairs)]
        events = [{**self._event(each, frame), **setting} for each in calls]
        try:
            self._recording.append([*events[:-1], events[-1] | (seen or {})])
        except FileNotFoundError:
            pass
        except OSError as error:
            return {"notice": f"This worked, but could not be recorded: {error.strerror}."}
        return {}

    def _event(self, args: Result, frame: str | None) -> Result:
        verb, redact = self._call.verb, self._call.secrets.redact
        facts = self._facts.get(args.get("ref", ""), {})
        from_variables = {verb.params[key].arg.env_for for key in args}
        kept: Result = {"frame": frame} if frame and "ref" not in args else {}
        secret = []
        for key, value in args.items():
            if key in _OF_THE_MOMENT or key in from_variables:
                continue
            if key == "ref":
                kept["meaning"] = redact([facts["meaning"]])[0]
            elif key == text_target(verb) and isinstance(value, str) and value in self._facts:
                kept[key] = orjson.dumps(redact([self._facts[value]["meaning"]])[0]).decode()
            elif self._is_secret(key, value, facts):
                secret.append(key)
            else:
                kept[key] = self._portable(value) if verb.params[key].kind is Path else value
        known = {"type": facts.get("type"), "rowKeys": redact(facts.get("rowKeys", []))}
        return {"verb": verb.name, "args": kept, "secret": secret, **known}

    def _is_secret(self, key: str, value: Any, facts: Result) -> bool:
        verb = self._call.verb
        param = verb.params[key]
        is_reference = param.arg.env_for or param.arg.gate is Gate.SECRET
        if param.choices or is_reference or param.kind is bool:
            return False
        if facts.get("secret") and (key in ("text", "value") or (key == "key" and len(value) == 1)):
            return True
        if param.arg.secret and not (param.arg.recorded or param.arg.skill_input):
            return True
        return self._storable_url(value) is None if key == "url" else self._call.secrets.redact([value]) != [value]

    def _storable_url(self, url: str) -> str | None:
        with contextlib.suppress(ValueError):
            if self._call.secrets.redact(url) == url and not urlsplit(url).password:
                return url
        return None

    def _portable(self, value: Any) -> Any:
        """A file in the caller's folder is looked for in the folder of whoever replays."""
        if isinstance(value, list):
            return [self._portable(item) for item in value]
        path, folder = Path(value), self._call.caller.cwd
        return str(path.relative_to(folder)) if path.is_relative_to(folder) else value


def _depends_on_page(verb: Verb, args: Result) -> bool:
    """A wait may well begin on the page before, and a whole URL is the same from anywhere."""
    return not verb.waits and "url" not in args and (has_outcome(verb) or not verb.mutates(args))


def _selected_frame(tab: Tab) -> str | None:
    """In a spelling that holds for the next page load too, which a frame's id does not."""
    frame = next((frame for frame in tab.frames() if frame["selected"] and frame["parent"]), None)
    return frame["name"] or urlsplit(frame["url"]).path if frame else None


keep_released_names(__name__)
