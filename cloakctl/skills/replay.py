"""Running a skill's steps, each as a call of its own under the caller's gates."""

import time
from dataclasses import replace

import orjson

from cloakctl.core.call import Call
from cloakctl.core.declare import Result, Scope
from cloakctl.core.dispatch import dispatch
from cloakctl.core.params import Json
from cloakctl.core.request import Request
from cloakctl.skills.steps import Step
from registry.errors import CloakError, NotFound, Timeout, Usage, from_document


class Replay:
    def __init__(self, call: Call, steps: list[Step], tab: str | None) -> None:
        self._call = call
        self._steps = steps
        self._tab = tab or call.caller.tab
        self._tabs: dict[int, str] = {}
        # Read now, so that a missing one does not leave a form half filled.
        self._values = {name: call.variable(name) for step in steps for name in step.variables}
        for value in self._values.values():
            call.secrets.add(value)

    def run(self) -> Result:
        began = time.monotonic()
        results: list[Result] = []
        healed: list[Result] = []
        failure: Result = {}
        for number, step in enumerate(self._steps, 1):
            try:
                output = self._send(step)
                code = step.verb.exit_code_of(output)
                healed += ({"step": number, **healing} for healing in output.pop("healed", ()))
            except CloakError as error:
                output, code = error.document(), error.exit_code
            results.append({"step": number, "cmd": step.stored["cmd"], "rc": code, "output": output})
            if code == 130:
                raise from_document(output)
            if code:
                reason: Result = {key: output[key] for key in ("error", "code", "hint", "candidates") if key in output}
                failure = {"failedStep": number, **reason}
                break
        took = round((time.monotonic() - began) * 1000)
        outcome = {"ok": not failure, "durationMs": took, "results": results, "healed": healed, "failedStep": None}
        return self._call.secrets.redact(outcome | failure)

    def _send(self, step: Step) -> Result:
        call, verb = self._call, step.verb
        if (left := call.remaining()) <= 0:
            raise Timeout(f"The skill was stopped after {call.timeout:g} s.", "Allow more time with --timeout.")
        if number := step.stored.get("tab"):
            if number not in self._tabs:
                raise NotFound(f"The skill's tab {number} did not open.", "Check the step that should open it.")
            self._tab = self._tabs[number]
        args = {**step.args, **{key: self._value(step, key) for key in step.env}, "profile": call.profile.name}
        if left < args.get("timeout", verb.timeout):
            args["timeout"] = max(left, 0.001)
        caller = replace(call.caller, tab=self._tab, secrets=[*call.caller.secrets, *self._values.values()])
        output = dispatch(Request(verb.name, args, caller), call.home)
        self._follow(step, output)
        return output

    def _value(self, step: Step, key: str) -> object:
        param, text = step.verb.params[key], self._values[step.env[key]]
        try:
            return text.split("\n") if param.many else orjson.loads(text) if param.kind is Json else text
        except orjson.JSONDecodeError:
            raise Usage(f"${step.env[key]} is not JSON.", f"Set it to what {param.label} takes.") from None

    def _follow(self, step: Step, output: Result) -> None:
        """Stay in one tab, whichever others make the active one, until a step says otherwise."""
        if step.verb.scope is Scope.TAB and "tab" not in step.args:
            self._tab = output["tab"]
            self._tabs.setdefault(1, output["tab"])
        elif step.verb.name == "tabs" and "id" in output and not step.args.get("background"):
            self._tab = output["id"]
        elif step.verb.name == "tabs" and output.get("closed", "") == self._tab:
            self._tab = None
        if "opens" in step.stored and (opened := output.get("newTab", output).get("id")):
            self._tabs[step.stored["opens"]] = opened
