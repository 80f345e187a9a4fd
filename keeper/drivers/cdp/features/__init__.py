"""What the CDP driver can do beyond the common primitives. A module here registers its class by being here."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

from cloakctl.contract.browser.page import Feature, TabFeature

Made = TypeVar("Made", bound=Callable[[Any], Feature])

BROWSER_FEATURES: dict[type[Feature], Callable[[Any], Feature]] = {}
PAGE_FEATURES: dict[type[Feature], Callable[[Any], Feature]] = {}
EAGER_PAGE_FEATURES: list[type[Feature]] = []


def provides(kind: type[Feature], *, eager: bool = False) -> Callable[[Made], Made]:
    """The class is made from the `CdpPage` if `kind` is a `TabFeature`, and else from the `CdpBrowser`.

    That happens when a verb first asks for it or, with `eager`, before the page's first moment.
    """

    def register(made: Made) -> Made:
        (PAGE_FEATURES if issubclass(kind, TabFeature) else BROWSER_FEATURES)[kind] = made
        if eager:
            EAGER_PAGE_FEATURES.append(kind)
        return made

    return register


@functools.cache
def load_features() -> None:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
