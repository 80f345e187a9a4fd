"""An admitted call: checked, gated and on the clock. Both halves of the dispatcher start and end here."""

import json
import os
import shlex
import time
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from cloakctl.contract import catalog
from cloakctl.contract.declare import Result, Scope, Verb
from cloakctl.contract.gates import UNGATED, Gate
from cloakctl.contract.params import FileUse, Json, Param
from cloakctl.contract.request import Request
from cloakctl.contract.secrets import Secrets, scrub_url
from registry import audit
from registry.errors import (
    CloakError,
    Exists,
    FileError,
    Interrupted,
    NotFound,
    OutcomeUnknown,
    Timeout,
    Usage,
    explain,
)
from registry.files import is_present, refuse_existing
from registry.hints import Hint, did_you_mean
from registry.home import NAME, Home
from registry.profiles import Profile
from registry.requests import RequestRecord

AUTO_WAIT_SECONDS = 5.0
_OPTIONAL_SECONDS = 2.0
_REPORT_SECONDS = 0.25
_AUDIT_VALUE_CHARS = 200


class Call:
    def __init__(
        self,
        request: Request,
        home: Home,
        secrets: Secrets | None = None,
        was_cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self.was_cancelled = was_cancelled
        self.home = home
        self.caller = request.caller
        self.step = request.step
        self.gates = request.caller.gates
        self.secrets = secrets or Secrets()
        for secret in request.caller.secrets:
            self.secrets.add(secret)
        self.verb: Verb = catalog.require(request.verb)
        self.args = checked_arguments(self.verb, request.args)
        self.timeout: float = self.args.get("timeout", self.verb.timeout)
        self.started = time.monotonic()
        self.began_acting = False
        self.is_sending_input = False
        self.obstacle: CloakError | None = None  # What it is waiting out, which says more than a timeout would.
        self.batch: Call | None = None  # The batch that it is a command of.
        self.holds_tab = False  # Whether that batch keeps the tab until it ends.
        self.checkpoint_later = False  # A batch makes one for a whole run of scripts, before any of them is answered.
        # A verb that streams hands over each document as it has it. Interfaces that cannot stream leave this unset.
        self.emit: Callable[[Result], None] | None = None
        # Given a URL and its `HttpResponse`, it returns the response, or raises for one that must not be saved.
        self.screen_response: Callable[[str, Any], Awaitable[Any]] | None = None

    @property
    def profile(self) -> Profile:
        """Gated here too, or a call that the keeper is going to refuse would first wake the profile."""
        self.gates.require_profile(self.args["profile"])
        return Profile(self.home, self.args["profile"])

    @property
    def mutates(self) -> bool:
        return self.verb.mutates(self.args)

    @property
    def may_have_acted(self) -> bool:
        return self.began_acting and self.mutates

    @property
    def can_resume(self) -> bool:
        return "resume" in self.verb.params

    @property
    def request(self) -> Request:
        return Request(self.verb.name, self.args, self.caller, self.step)

    def note_use(self) -> None:
        """A profile that a scheduled run opened stays open once anyone else has used it."""
        if not self.caller.is_scheduled and is_present(marker := self.profile.opened_by_schedule):
            marker.unlink(missing_ok=True)

    def remaining(self) -> float:
        return self.started + self.timeout - time.monotonic()

    def time_left(self) -> float:
        """How long to wait for an element, while leaving the time to say what was wrong with it."""
        left = self.remaining() - min(_REPORT_SECONDS, self.timeout / 4)
        usual = _OPTIONAL_SECONDS if self.step and self.step.optional else AUTO_WAIT_SECONDS
        return left if "timeout" in self.args else min(left, usual)

    def admit(self) -> None:
        self._apply_gates()
        for key, value in self.args.items():
            param = self.verb.params[key]
            if use := param.arg.file:
                self.args[key] = [str(self.path(v, use)) for v in value] if param.many else str(self.path(value, use))

    def _apply_gates(self) -> None:
        name = self.verb.name
        if self.verb.is_for_operator(self.args):
            action = f" {self.args['action']}" if self.verb.operator_actions else ""
            self.gates.require(Gate.OPERATOR, f"`{name}{action}`")
        if self.verb.gate:
            self.gates.require(self.verb.gate, f"`{name}`")
        for key, value in self.args.items():
            param = self.verb.params[key]
            if param.arg.gate and value is not False:
                self.gates.require(param.arg.gate, f"`{name} {param.label}`")
            if param.arg.env_for:
                self._require_variable(value)
                read = self.args.get(param.arg.env_for, "")
                for secret in read if isinstance(read, list) else [read]:
                    self.secrets.add(secret)
            if key == "profile":
                for profile in value if param.many else [value]:
                    self.gates.require_profile(profile)

    def _require_variable(self, name: str) -> None:
        if name not in self.caller.variables:
            self.gates.require_env(name)

    def variable(self, name: str) -> str:
        """The value of an environment variable that the caller named. Only the calling process can read one."""
        self._require_variable(name)
        if (value := self.caller.variables.get(name, os.environ.get(name))) is None:
            raise Usage(f"${name} is not set.", f"Run `export {name}=…` first.")
        return value

    def read_variables(self) -> None:
        """Replace each argument that names an environment variable, such as --text-env, with its value."""
        for param in self.verb.params.values():
            if (target := param.arg.env_for) and (name := self.args.get(param.name)) is not None:
                if target in self.args:
                    raise Usage(f"Both {param.flag} and --{target} were given.", "Pass only one of them.")
                value = self.variable(name)
                self.args[target] = value.splitlines() if self.verb.params[target].many else value

    def path(self, given: str, use: FileUse) -> Path:
        """Resolve a path as the caller meant it, and refuse it now if using it would fail later."""
        if given.startswith("~/") and (user_home := self.caller.variables.get("HOME")):
            given = user_home + given[1:]
        path = self.caller.resolve(given)
        if (root := self.caller.root) and not path.is_relative_to(root):
            path = Path(root, *path.parts[1:])
        self.gates.require_path(str(path), self.home)
        on_server = self.gates.files_dir and not self.caller.root  # Then the caller cannot make a folder.
        if use in (FileUse.READ, FileUse.READ_TREE) and not path.exists():
            start = f"the server's files folder, {self.caller.cwd}" if on_server else "your working folder"
            raise NotFound(f"There is no file {path}.", f"Check the path; it resolves from {start}.")
        if use in (FileUse.READ, FileUse.WRITE) and path.is_dir():
            raise FileError(f"{path} is a folder.", "Name a file.")
        if use is FileUse.WRITE and not path.parent.is_dir():
            hint = f"Run `mkdir -p {shlex.quote(str(path.parent))}`."
            hint = f"Name a file in a folder that exists, such as {self.caller.cwd}." if on_server else hint
            raise NotFound(f"There is no folder {path.parent}.", hint)
        if (
            use is FileUse.WRITE
            and os.path.lexists(path)
            and not any(map(self.args.get, ("overwrite", "resume", "dry_run")))
        ):
            raise self._taken(path)
        return path

    def _taken(self, path: Path) -> CloakError:
        if not self.can_resume:
            return refuse_existing(path)
        where = ", here or among the unfinished maps that the server keeps" if self.caller.root else ""
        return Exists(
            f"{path} already exists{where}.",
            "Add --resume to continue it. With --overwrite or another path, every row runs again.",
        )

    def request_record(self) -> RequestRecord | None:
        if "request_id" not in self.args:
            return None
        if not (request_id := self.args["request_id"]):
            raise Usage("The request id is empty.", "Check the variable that you passed for it.", field="request_id")
        if self.gates != UNGATED:  # Or a guessed id would fetch the reply to a call that had wider gates.
            request_id += f"@{zlib.crc32(repr(replace(self.gates, files_dir=None)).encode()):08x}"
        return RequestRecord(self.home, self._named_profile(), request_id, self.verb.name, self._checksum())

    def _checksum(self) -> int:
        """Of the arguments. It is stored, so it is short, and leaves out what was read from the environment."""
        params = self.verb.params
        left_out = {"timeout", *(params[name].arg.env_for for name in self.args)}
        given = {k: v for k, v in self.args.items() if k not in left_out and v != params[k].default and v != []}
        numbers = {k: float(v) for k, v in given.items() if params[k].kind is float and not params[k].many}
        return zlib.crc32(json.dumps(given | numbers, sort_keys=True, default=str).encode()) & 0xFFFF

    def replay(self, first_reply: Result) -> Result:
        """An earlier call's reply, as far as this caller's gates would have let it see one."""
        self._apply_gates()
        reply: Result = self.gates.withhold(first_reply)
        return reply

    def cut_off(self, cause: str, hint: str, harmless: type[CloakError] = Timeout) -> CloakError:
        """The error for a call that did not finish, which depends on whether it may have acted."""
        if self.was_cancelled():  # Our own hanging up looks like the other side's death.
            cause, hint, harmless = "The call was cancelled.", "Run it again if it is still wanted.", Interrupted
        if self.may_have_acted:
            then = "Add --resume when you repeat" if self.can_resume else "Check the result before you repeat"
            return OutcomeUnknown(
                f"{cause} `{self.verb.name}` may or may not have taken effect, and was not sent again.",
                Hint(hint, f" {then} the command."),
            )
        return harmless(cause, hint)

    def conclude(self, outcome: Result | BaseException) -> Result:
        """Redact and audit the outcome. Returns `{"result": …}` or `{"failure": …}`."""
        if isinstance(outcome, BaseException):
            error = explain(outcome)
            self._audit(error.exit_code, error.code)
            return {"failure": self.gates.withhold(self.secrets.redact(error.document()))}
        self._audit(self.verb.exit_code_of(outcome), None)
        return {"result": self.gates.withhold(self.secrets.redact(outcome))}

    def _named_profile(self) -> Profile | None:
        name = self.args.get("profile")
        return Profile(self.home, name) if isinstance(name, str) and NAME.fullmatch(name) else None

    def command_line(self) -> str:
        """The call as it would be typed, with its secrets masked."""
        words = [self.verb.name]
        for name, param in self.verb.params.items():
            if name in self.args:
                words += _audit_words(param, self.secrets.redact(self.args[name]))
        return " ".join(words)

    def _audit(self, exit_code: int, code: str | None) -> None:
        if self.was_cancelled() and self.verb.scope is not Scope.CALLER:
            return  # The keeper writes the line.
        if not self.verb.hidden and (profile := self._named_profile()):
            seconds = time.monotonic() - self.started
            audit.record_command(profile, self.command_line(), exit_code, seconds, code=code, owner=self.caller.owner)


def _audit_words(param: Param, value: Any) -> list[str]:
    if param.kind is bool:
        return [param.flag if value else f"{param.flag}=false"]
    words = []
    for item in value if param.many else [value]:
        text = orjson.dumps(item, str).decode() if param.kind is Json and not param.arg.secret else str(item)
        shown = "***" if param.arg.secret else shlex.quote(scrub_url(text)[:_AUDIT_VALUE_CHARS])
        words += [shown] if param.positional else [param.flag, shown]
    return words


def checked_arguments(verb: Verb, given: dict[str, Any]) -> dict[str, Any]:
    for name in given.keys() - verb.params.keys():
        hint = did_you_mean(name, verb.params) or f"It takes: {', '.join(verb.params)}."
        raise Usage(f"`{verb.name}` has no argument {name!r}.", hint, field=name)
    args = {name: verb.params[name].check(value) for name, value in given.items() if value is not None}
    for name, param in verb.params.items():
        if param.required and name not in args:
            hint = f"Add {param.label}: {param.arg.help} See `cloakctl {verb.name} --help`."
            raise Usage(f"`{verb.name}` needs {name}.", hint, field=name)
    return args
