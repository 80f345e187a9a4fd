"""What the generated methods stand on."""

import os
from typing import Any, Self, TypedDict

from cloakctl.client.dispatch import dispatch
from cloakctl.client.remote.protocol import SERVER_VARIABLE
from cloakctl.contract import catalog
from cloakctl.contract.declare import python_name
from cloakctl.contract.request import Caller, Request
from registry.compat import keep_released_names
from registry.errors import CloakError, Usage
from registry.hints import Command
from registry.home import Home


class Connection(TypedDict, total=False):
    home: str | os.PathLike[str] | None
    owner: str | None
    tab: str | None
    server: str | None
    token: str | None


class Dispatcher:
    """Holds who is calling. It keeps no connection, so one may be shared between threads.

    With `server`, the URL of a `cloakctl serve`, the verbs run there.
    """

    _call_prefix = "cloakctl"

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        owner: str | None = None,
        tab: str | None = None,
        server: str | None = None,
        token: str | None = None,
    ) -> None:
        if home is not None and server is not None:
            raise Usage("A server has a home of its own.", "Pass `home` or `server`, not both.")
        self._home = Home(home)
        usual = Caller.from_environment()
        self._owner = owner or usual.owner
        self._tab = tab or usual.tab
        self._bound: dict[str, Any] = {}
        self._server = None
        if home is None and (url := os.environ.get(SERVER_VARIABLE) if server is None else server) is not None:
            from cloakctl.client.remote.client import Server

            self._server = Server(url, token)

    def _request(self, verb: str, args: dict[str, Any]) -> Request:
        given = {name.removesuffix("_"): value for name, value in args.items() if name != "self"}
        return Request(verb, {**self._bound, **given}, Caller(owner=self._owner, tab=self._tab))

    def _dispatch(self, request: Request) -> Any:
        try:
            return self._server.dispatch(request) if self._server else dispatch(request, self._home)
        except CloakError as error:
            for each in error.remedy:
                error.add_note(f"Try: {python_call(each, self._call_prefix)}")
            raise


class SdkBase(Dispatcher):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """The browser stays up; only `close` ends it."""

    def _call(self, verb: str, args: dict[str, Any]) -> Any:
        return self._dispatch(self._request(verb, args))


def python_call(remedy: Command, prefix: str = "cloakctl") -> str:
    """A command as a call of the SDK."""
    args, verb = dict(remedy.args), catalog.lookup(remedy.verb)
    on_profile = verb and verb.is_profile_method and "profile" in args
    owner = f"Profile({args.pop('profile')!r})" if on_profile else "Client()"
    listed = ", ".join(f"{python_name(name)}={value!r}" for name, value in args.items())
    return f"{prefix}.{owner}.{python_name(remedy.verb)}({listed})"


keep_released_names(__name__)
