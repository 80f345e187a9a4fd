"""What the generated methods stand on."""

import os
from typing import Any, Self

from cloakctl.core.dispatch import dispatch
from cloakctl.core.request import Caller, Request
from registry.home import Home


class Door:
    """Holds who is calling. It keeps no connection, so one may be shared between threads."""

    def __init__(
        self, *, home: str | os.PathLike[str] | None = None, owner: str | None = None, tab: str | None = None
    ) -> None:
        self._home = Home(home)
        usual = Caller.from_environment()
        self._owner = owner or usual.owner
        self._tab = tab or usual.tab
        self._bound: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """The browser stays up; only `close` ends it."""

    def _call(self, verb: str, args: dict[str, Any]) -> Any:
        given = {name.removesuffix("_"): value for name, value in args.items() if name != "self"}
        caller = Caller(owner=self._owner, tab=self._tab)
        return dispatch(Request(verb, {**self._bound, **given}, caller), self._home)
