"""Refs: one counter for the whole profile, so that none is ever issued twice, and a table for each tab."""

from collections.abc import Callable

from keeper.drivers.base import World
from registry.compat import keep_released_names

_RESERVED = 1000
_KEPT = 200_000


class RefCounter:
    """The stored value runs ahead of the true one, so a crash skips some numbers instead of repeating them."""

    def __init__(self, stored: int) -> None:
        self.next = self.ceiling = stored

    def take(self) -> str:
        self.next += 1
        if self.next > self.ceiling:
            self.ceiling = self.next + _RESERVED
        return f"e{self.next - 1}"


class RefTable:
    def __init__(self, take: Callable[[], str]) -> None:
        self._take = take
        self._places: dict[str, tuple[World, int]] = {}
        self._by_world: dict[World, dict[int, str]] = {}

    def ref_for(self, world: World, local_id: int) -> str:
        if world not in self._by_world:
            self._forget_gone()
            self._by_world[world] = {}
        refs = self._by_world[world]
        if local_id not in refs:
            refs[local_id] = self._take()
            self._places[refs[local_id]] = world, local_id
            if len(self._places) > _KEPT:
                oldest_world, oldest_id = self._places.pop(next(iter(self._places)))
                del self._by_world[oldest_world][oldest_id]
        return refs[local_id]

    def lookup(self, ref: str) -> tuple[World, int] | None:
        place = self._places.get(ref)
        return place if place and not place[0].gone else None

    def by_world(self) -> dict[World, dict[int, str]]:
        self._forget_gone()
        return dict(self._by_world)

    def _forget_gone(self) -> None:
        for world in [world for world in self._by_world if world.gone]:
            for ref in self._by_world.pop(world).values():
                del self._places[ref]


keep_released_names(__name__)
