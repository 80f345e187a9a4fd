"""The SDK for asyncio. Cancelling a task cancels its call.

async with cloakctl.aio.open("work", create=True) as profile:
    await profile.navigate("https://example.com")
"""

import os
from collections.abc import Coroutine, Generator
from typing import TYPE_CHECKING, Any, Unpack

from cloakctl.sdk import public
from cloakctl.sdk.base import Connection
from cloakctl.sdk.generated import OpenArguments
from cloakctl.sdk.generated_async import AsyncClientVerbs, AsyncProfileVerbs
from registry.errors import *  # noqa: F403
from registry.hints import Command as Command

if not TYPE_CHECKING:  # A type checker cannot follow this, and exports the errors without it.
    __all__ = public.__all__


class Profile(AsyncProfileVerbs):
    """One profile's verbs, as coroutines. Each returns what `--json` prints, or raises a `CloakError`."""

    def __init__(self, name: str, **connection: Unpack[Connection]) -> None:
        super().__init__(**connection)
        self.name = name
        self._bound: dict[str, Any] = {"profile": name}

    def __repr__(self) -> str:
        return f"cloakctl.aio.Profile({self.name!r})"


class Client(AsyncClientVerbs):
    """The verbs that are about no one profile, as coroutines."""


class _Opening(Coroutine[Any, Any, Profile]):
    """A coroutine, so that `create_task` and `asyncio.run` take it, which `async with` takes too."""

    def __init__(self, opening: Coroutine[Any, Any, Profile]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, Any, Profile]:
        return self._opening.__await__()

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    async def __aenter__(self) -> Profile:
        return await self._opening

    async def __aexit__(self, *_: object) -> None:
        """The browser stays up; only `close` ends it."""


def open(
    name: str,
    *,
    home: str | os.PathLike[str] | None = None,
    owner: str | None = None,
    tab: str | None = None,
    server: str | None = None,
    token: str | None = None,
    **options: Unpack[OpenArguments],
) -> _Opening:
    """Start the profile's browser, or attach to it. Leaving an `async with` block leaves it running."""

    async def opening() -> Profile:
        profile = Profile(name, home=home, owner=owner, tab=tab, server=server, token=token)
        await profile.open(**options)
        return profile

    return _Opening(opening())
