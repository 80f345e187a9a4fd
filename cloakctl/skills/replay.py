"""Running a skill's steps, each as a call of its own under the caller's gates."""

import time
from dataclasses import replace
from typing import Any

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Scope
from cloakctl.skills.inputs import SkillInputs, filled, names_in
from cloakctl.skills.steps import Step, checks_of
from cloakctl.workflows.inputs import from_flags, from_text
from cloakctl.workflows.step_sender import StepSender, may_start_over
from registry.errors import CloakError, NotFound, Timeout, Usage, from_document

_LEASE_MARGIN_SECONDS = 86400
_REASON = ("error", "code", "hint", "remedy", "candidates", "expected", "got", "acted", "signedInAgain", "approval")
_UNCHECKED = "Nothing was checked: the skill has no outcomes, so `ok` says only that its steps ran. Record it again."


class Replay:
    def __init__(self, call: Call, name: str, steps: list[Step], tab: str | None, pairs: list[str] | None) -> None:
        self._call = call
        self._steps = steps
        self._name = name
        self._tab = tab or call.caller.tab
        self._tabs: dict[int, str] = {}
        self._inputs = SkillInputs(steps)
        specs = self._inputs.specs
        self._given = from_flags(specs, None, pairs, "skill")
        self._values = {name: spec.get("default") for name, spec in specs.items()} | self._given
        self._secrets = []
        # Read now, so that a missing one does not leave a form half filled.
        for name, spec in ((name, spec) for name, spec in specs.items() if spec.get("secret")):
            text = str(self._given[name]) if name in self._given else call.variable(spec["env"])
            self._secrets.append(text)
            call.secrets.add(text)
            try:
                self._values[name] = self._given[name] if name in self._given else from_text(name, spec, text)
            except Usage:
                raise Usage(f"${spec['env']} is not JSON.", "Set it to what that step takes.") from None

    def run(self) -> Result:
        began = time.monotonic()
        first_tab, outcome = self._tab, self._run_once()
        if may_start_over(outcome):
            self._tab, self._tabs = self._tabs.get(1, first_tab), {}
            outcome = {**self._run_once(), "signedInAgain": True}
        outcome = {
            "ok": outcome["failedStep"] is None,
            "durationMs": round((time.monotonic() - began) * 1000),
            **outcome,
        }
        outcome["checked"] = any(step.stored.keys() & {"on", "expect"} for step in self._steps)
        outcome |= {} if outcome["checked"] else {"notice": _UNCHECKED}
        recorded = [name for name, spec in self._inputs.specs.items() if spec.get("recorded")]
        outcome["usedRecorded"] = [name for name in recorded if name not in self._given]
        return self._call.secrets.redact(outcome)

    def _run_once(self) -> Result:
        call = self._call
        self._sender = StepSender(call.home, call.caller, call.profile.name, self._name, call.remaining())
        try:
            outcome = self._run_steps()
        finally:
            sent = self._sender.release()
        outcome |= {"signedInAgain": True} if self._sender.signed_in_again else {}
        return outcome if outcome["failedStep"] is None else {**outcome, "sent": sent}

    def _run_steps(self) -> Result:
        results: list[Result] = []
        healed: list[Result] = []
        for number, (step, checks) in enumerate(zip(self._steps, checks_of(self._steps), strict=True), 1):
            try:
                output = self._send(number, step, checks)
                code = 0 if output.get("skipped") is True else step.verb.exit_code_of(output)
                healed += ({"step": number, **healing} for healing in output.pop("healed", ()))
            except CloakError as error:
                output, code = error.document(), error.exit_code
            results.append({"step": number, "cmd": step.stored["cmd"], "rc": code, "output": output})
            used = (name for template in self._inputs.arguments(number).values() for name in names_in(template))
            if replaced := sorted(self._given.keys() & used):
                results[-1]["set"] = replaced  # `cmd` still has the recorded values.
            if code == 130:
                raise from_document(output)
            if code:
                reason = {key: output[key] for key in _REASON if key in output}
                return {"results": results, "healed": healed, "failedStep": number, **reason}
        return {"results": results, "healed": healed, "failedStep": None}

    def _send(self, number: int, step: Step, checks: Result) -> Result:
        call, verb = self._call, step.verb
        if (left := call.remaining()) <= 0:
            raise Timeout(f"The skill was stopped after {call.timeout:g} s.", "Allow more time with --timeout.")
        if tab := step.stored.get("tab"):
            if tab not in self._tabs:
                raise NotFound(f"The skill's tab {tab} did not open.", "Check the step that should open it.")
            self._tab = self._tabs[tab]
        args = self._arguments(number, step)
        if left < args.get("timeout", verb.timeout):
            args["timeout"] = max(left, 0.001)
        if verb.opens_tab(args) and call.caller.is_scheduled:  # Owned, so that it never becomes anyone's default tab.
            args["ttl"] = max(left, args.get("ttl", 0)) + _LEASE_MARGIN_SECONDS
        if expect := checks.get("expect"):
            checks = {**checks, "expect": filled(self._inputs.expectation(expect), self._values)}
        caller = replace(call.caller, tab=self._tab, secrets=[*call.caller.secrets, *self._secrets])
        output = self._sender.send(verb, args, caller, **checks)
        self._follow(step, output)
        return output

    def _arguments(self, number: int, step: Step) -> dict[str, Any]:
        """As recorded, anchors and all, except where an input is replaced or secret."""
        args = dict(step.args)
        for key, template in self._inputs.arguments(number).items():
            if key in step.env or not names_in(template).isdisjoint(self._given):
                value = filled(template, self._values)
                args[key] = [value] if step.verb.params[key].many and isinstance(value, str) else value
                args = {name: item for name, item in args.items() if step.verb.params[name].arg.env_for != key}
        return args

    def _follow(self, step: Step, output: Result) -> None:
        self._tab = step.verb.next_tab(step.args, output, self._tab)
        if step.verb.scope is Scope.TAB and "tab" not in step.args:
            self._tabs.setdefault(1, output["tab"])
        if "opens" in step.stored and (opened := output.get("newTab", output).get("id")):
            self._tabs[step.stored["opens"]] = opened
