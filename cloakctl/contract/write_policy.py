"""A profile's write policy: which requests go out, which wait for a person, and which are refused."""

import fnmatch
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import unquote, urlsplit

from registry.errors import BadFormat, Usage
from registry.files import NewerFormat, read_json, write_json
from registry.hints import Hint, command
from registry.profiles import Profile

FORMAT = 1
ABILITY = "policy"
WEBSOCKET = "WEBSOCKET"  # Stands for the method where a WebSocket is opened.
READING_METHODS = ("GET", "HEAD", "OPTIONS")
MAX_RULES = 200
DEFAULT_EXPIRY_SECONDS, MAX_EXPIRY_SECONDS = 600, 86400

Action = Literal["allow", "ask", "deny"]
ACTIONS: tuple[Action, ...] = get_args(Action)  # The strictest comes last.

_MAX_PATTERN_CHARS = 1000
_METHODS = (*READING_METHODS, "POST", "PUT", "PATCH", "DELETE", WEBSOCKET, "*")
_WEBDAV_METHODS = ("PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH", "QUERY")
_GLOB = re.compile(r"(?:(?P<scheme>https?|wss?|\*)://)?(?P<host>[a-z0-9_.:*\[\]-]*)(?P<path>(?<!:)/.*)?")
_AS_HTTP = {"ws": "http", "wss": "https"}
_DEFAULT_PORTS = {"http": 80, "https": 443}


def _fits(text: str, glob: str) -> bool:
    return fnmatch.fnmatchcase(text.lower(), glob.lower().replace("[", "[[]").replace("?", "[?]"))


def _is_for_whole_url(glob: str) -> bool:
    return glob.startswith("*") and not glob.startswith(("*.", "*://"))


@dataclass(frozen=True)
class Rule:
    action: Action
    method: str
    url: str

    @classmethod
    def parse(cls, action: Action, text: str) -> "Rule":
        def refuse(problem: str, hint: str = "") -> Usage:
            example = f"Write it like --{action} 'POST https://example.com/api/*', with * for any method."
            return Usage(f"--{action} {text[:100]!r} {problem}.", hint or example, field=action)

        if len(text) > _MAX_PATTERN_CHARS or len(words := text.split()) != 2 or not "".join(words).isprintable():
            raise refuse("is not a method and a URL pattern")
        method, glob = words[0].upper(), words[1].lower()
        if method not in (*_METHODS, *_WEBDAV_METHODS):
            raise refuse("does not begin with a method", f"Begin it with one of: {', '.join(_METHODS)}.")
        if "#" in glob:
            raise refuse("has a fragment, which no request carries", "Leave out the # and what follows it.")
        parts = None if _is_for_whole_url(glob) else _GLOB.fullmatch(glob.partition("?")[0])
        if not _is_for_whole_url(glob) and (not parts or (parts["scheme"] and not parts["host"])):
            raise refuse("has no URL pattern that could match (a host is written in punycode)")
        is_socket = method == WEBSOCKET or glob.startswith(("ws://", "wss://"))
        if is_socket and method not in (WEBSOCKET, "*"):
            raise refuse("is for a WebSocket", f"Begin it with {WEBSOCKET}.")
        if is_socket and glob.partition("://")[2 if "://" in glob else 0].partition("/")[2].strip("*"):
            raise refuse("has a path, and a WebSocket is known only by its host", "Leave out the path.")
        return cls(action, method, words[1])

    def __str__(self) -> str:
        return f"{self.method} {self.url}"

    def matches(self, method: str, url: str) -> bool:
        """A server may read a path in more than one way. To allow it, each must match; to hold it back, any."""
        glob, parts = self.url.lower(), urlsplit(url.lower())
        if self.method not in ("*", method) or (glob.startswith(("ws://", "wss://")) and method != WEBSOCKET):
            return False
        scheme, host = _AS_HTTP.get(parts.scheme, parts.scheme), (parts.hostname or "").rstrip(".")
        host = f"[{host}]" if ":" in host else host
        path_glob, has_query, query_glob = unquote(glob).partition("?")
        if has_query and not _fits(unquote(parts.query), query_glob):
            return False
        if _is_for_whole_url(glob):
            before = f"{scheme}://{host}" + (f":{parts.port}" if parts.port else "")
        else:
            wanted = _GLOB.fullmatch(glob.partition("?")[0])
            assert wanted
            hosts = host, f"{host}:{parts.port or _DEFAULT_PORTS.get(scheme)}"
            if _AS_HTTP.get(wanted["scheme"], wanted["scheme"]) not in (None, "*", scheme):
                return False
            if not any(_fits(each, wanted["host"] or "*") for each in hosts):
                return False
            before, path_glob = "", unquote(wanted["path"] or "*")
        decoded = unquote(parts.path) or "/"
        resolved = posixpath.normpath("/" + re.sub(r";[^/]*", "", decoded).replace("\\", "/").lstrip("/")).rstrip("/")
        as_sent = _fits(before + decoded, path_glob)
        as_resolved = _fits(before + resolved, path_glob) or _fits(f"{before}{resolved}/", path_glob)
        if self.action == "allow":
            return as_sent and as_resolved
        # `/delete` holds `/delete?id=1` back too, and `*action=delete*` looks at the query.
        return as_sent or as_resolved or _fits(f"{before}{decoded}?{unquote(parts.query)}", path_glob)


class Verdict(NamedTuple):
    action: Action
    rule: Rule | None  # None where `writes` decided.

    @property
    def reason(self) -> str:
        return f"--{self.action} '{self.rule}'" if self.rule else f"--writes {self.action}"


@dataclass(frozen=True)
class WritePolicy:
    writes: Action = "allow"
    rules: tuple[Rule, ...] = ()
    expiry_seconds: float = DEFAULT_EXPIRY_SECONDS

    @property
    def is_set(self) -> bool:
        return self.writes != "allow" or any(rule.action != "allow" for rule in self.rules)

    @property
    def asks(self) -> bool:
        return "ask" in (self.writes, *(rule.action for rule in self.rules))

    def judge(self, method: str, url: str) -> Verdict:
        method = method.upper()
        if matching := [rule for rule in self.rules if rule.matches(method, url)]:
            strictest = max(matching, key=lambda rule: ACTIONS.index(rule.action))
            return Verdict(strictest.action, strictest)
        return Verdict("allow" if method in READING_METHODS else self.writes, None)

    def document(self) -> dict[str, Any]:
        rules = [{"action": rule.action, "method": rule.method, "url": rule.url} for rule in self.rules]
        return {"writes": self.writes, "rules": rules, "expireAfter": self.expiry_seconds}

    def save(self, profile: Profile) -> None:
        write_json(_path(profile), {"format": FORMAT, **self.document()})

    @classmethod
    def load(cls, profile: Profile) -> "WritePolicy":
        """A damaged file is an error, and never the lack of a policy."""
        try:
            saved = read_json(_path(profile), FORMAT)
            rules = tuple(Rule.parse(each["action"], f"{each['method']} {each['url']}") for each in saved["rules"])
            policy = cls(saved["writes"], rules, saved["expireAfter"])
            actions = {policy.writes, *(rule.action for rule in rules)}
            if actions <= set(ACTIONS) and 0 < policy.expiry_seconds <= MAX_EXPIRY_SECONDS:
                return policy
        except FileNotFoundError:
            return cls()
        except NewerFormat:
            raise
        except (BadFormat, Usage, KeyError, TypeError):
            pass
        again = command("policy", profile=profile.name, action="set").with_flags(clear=True, writes="ask")
        raise BadFormat(
            f"{_path(profile)} is damaged, and the profile does not open without its write policy.",
            Hint("Set the policy anew, as with ", again, "."),
        )


def _path(profile: Profile) -> Path:
    return profile.path / "policy.json"
