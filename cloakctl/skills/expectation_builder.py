"""From what was seen during a recording to each step's `on` and `expect`: what is the task, and what was only noise."""

import itertools
from pathlib import Path

from cloakctl.contract.declare import Result
from cloakctl.contract.traits import InputKind, Loads
from cloakctl.skills.expectations import is_telling
from cloakctl.skills.inputs import SkillInputs, names_in
from cloakctl.skills.outcomes import submits
from cloakctl.skills.patterns import path_without, text_without
from cloakctl.skills.steps import Step

_LISTED_ALERTS = 8


def _endpoint(request: Result) -> str:
    return " ".join(request["text"].split()[:2])


def _is_task(request: Result) -> bool:
    return bool(request["form"] or (request["carried"] and not request["telemetry"] and not request["foreign"]))


def _may_write(step: Step) -> bool:
    """Whether a request that holds nothing typed can be what the step is for."""
    return bool(step.input_kind & (InputKind.SUBMIT | InputKind.CHANGE))


class ExpectationBuilder:
    def __init__(self, steps: list[Step], events: list[Result]) -> None:
        self._steps = steps
        self._events = events
        self._inputs = SkillInputs(steps)
        self._typed = [each.value for each in self._inputs.typed]
        self._typed += [Path(file).name for step in steps for file in step.args.get("file", ()) if step.verb.acts]
        for number, event in enumerate(events, 1):  # A record that an input picks may be in the address by any name.
            if names_in(self._inputs.arguments(number).get("meaning")):
                self._typed += [key["row"][0] for key in event.get("rowKeys", ())]
                self._typed += [event["args"]["meaning"]["name"]] * (event["args"]["meaning"]["role"] == "option")
        self._watched = [at for at, event in enumerate(events) if event.get("outcome")]
        # What a page also posts as it loads, or as it is typed into, is its own chatter.
        idle = (events[at]["outcome"]["requests"] for at in self._watched if not _may_write(steps[at]))
        self._chatter = {_endpoint(request) for requests in idle for request in requests if not request["carried"]}
        sent = (request for at in self._watched for request in events[at]["outcome"]["requests"])
        self._task_endpoints = {_endpoint(request) for request in sent if _is_task(request)}

    def steps(self) -> list[Result]:
        stored = [dict(step.stored) for step in self._steps]
        for place, at in enumerate(self._watched):
            before, after = self._watched[:place][-1:], self._watched[place + 1 :][:1]
            expect = self._expect(at, before[0] if before else None, after[0] if after else None)
            stored[at] |= {"expect": expect} if expect or "on" not in self._events[at] else {}
        for step, event in zip(stored, self._events, strict=True):
            if "on" in event:
                step["on"] = self._path(event["on"])
                step |= {"expect": step.pop("expect")} if "expect" in step else {}
        return stored

    def _path(self, pattern: str) -> str:
        return path_without(pattern, self._typed)

    def _expect(self, at: int, before: int | None, after: int | None) -> Result:
        step, event = self._steps[at], self._events[at]
        seen, requests = event["outcome"], self._requests(at)
        is_request = step.verb.loads is Loads.RESPONSE
        expect: Result = {}
        moved = seen["page"] != event.get("on")
        if moved or requests or submits(step.verb, step.args):
            pages = [seen["page"]]
            if after is not None and not is_request and self._events[after].get("tab") == event.get("tab"):
                pages.append(self._events[after].get("on", seen["page"]))  # A replay may be quicker to get there.
            pages = list(dict.fromkeys(map(self._path, pages)))
            expect["page"] = pages if pages[1:] else pages[0]
        if seen["status"] and (seen["status"] >= 400 or is_request):
            expect["status"] = f"{seen['status'] // 100}xx"
        if requests:
            expect |= {"requests": self._patterns(requests), "otherRequests": self._patterns(self._followers(at))}
            carried = {value for request in requests for value in request["carried"]}
            expect["sends"] = self._inputs.names_of(carried, at + 1)
            expect |= {key: seen[key] for key in ("cleared", "passwordField")}
            # Where a refusal would come in the same way, the sign of success is that the page repeats what was sent.
            is_told = seen["cleared"] or seen["modal"] or seen["alerts"] or seen["dialog"]
            if any(each["form"] and each["text"].endswith("2xx") for each in requests) or not (moved or is_told):
                expect["shows"] = self._inputs.names_of(carried & {*seen["shown"]}, at + 1)
        expect |= {key: seen[key] for key in ("dialog", "popup", "download", "invalid", "modal")}
        if moved and not requests and after is not None and "on" in event:
            expect["alerts"] = ["*"]  # Another page has its own banners, and the next step shows whether it is usable.
        else:
            expect |= self._alerts(at, before, after)
        return {key: value for key, value in expect.items() if value}

    def _requests(self, at: int) -> list[Result]:
        """Those that a replay must send."""
        step, event = self._steps[at], self._events[at]
        seen = [] if step.verb.loads else event["outcome"]["requests"]
        if task := list(filter(_is_task, seen)):
            return task
        others = [each for each in seen if not each["telemetry"] and (_may_write(step) or each["carried"])]
        others = [each for each in others if not each["foreign"]] or others
        own = [each for each in others if each["carried"] or _endpoint(each) not in self._chatter]
        if not own and event["outcome"]["page"] == event.get("on"):
            # An app with one endpoint, as with GraphQL, reads and writes through it alike.
            own = [each for each in others if not each["late"] and self._task_endpoints <= {_endpoint(each)}]
        return [each for each in own if not each["late"]] or own

    def _followers(self, at: int) -> list[Result]:
        """What comes after the task's own request may complete it, or only count it. It may go, but must not fail."""
        seen = self._events[at]["outcome"]["requests"]
        after = itertools.dropwhile(lambda each: not _is_task(each), seen)
        own = (each for each in after if not (_is_task(each) or each["telemetry"] or each["foreign"]))
        return [each for each in own if _endpoint(each) not in self._chatter]

    def _patterns(self, requests: list[Result]) -> list[str]:
        parts = (request["text"].split() for request in requests)
        texts = (" ".join(self._path(word) if word[0] == "/" else word for word in words) for words in parts)
        return list(dict.fromkeys(texts))

    def _alerts(self, at: int, before: int | None, after: int | None) -> Result:
        """With those of its neighbours that a quicker or slower replay would meet during this step."""

        def shown(step: int) -> list[Result]:
            event, writes = self._events[step], bool(self._requests(step))
            pressed = submits(self._steps[step].verb, self._steps[step].args)
            moved = event["outcome"]["page"] != event.get("on")
            alerts = (alert for alert in event["outcome"]["alerts"] if alert["tone"] != "success")
            return [alert for alert in alerts if is_telling(alert, writes, pressed, moved)]

        alerts = shown(at) + [alert for alert in (shown(before) if before is not None else ()) if alert["late"]]
        if after is not None and self._requests(at) and not self._requests(after):
            alerts += shown(after)
        found: dict[str, list[str]] = {"alerts": [], "errors": []}
        for alert in alerts:
            pattern = text_without(alert["text"], self._typed)
            found["errors" if alert["tone"] == "error" else "alerts"].append(pattern)
        distinct = {key: list(dict.fromkeys(texts)) for key, texts in found.items()}
        return {key: texts if len(texts) <= _LISTED_ALERTS else ["*"] for key, texts in distinct.items()}
