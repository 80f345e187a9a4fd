"""The devices that `emulate --device` knows. Sizes are the viewport that a page gets there."""

from cloakctl.contract.browser.instruments import Device
from registry.errors import Usage

_SAFARI = "like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
_IPHONE = f"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 {_SAFARI}"
_IPAD = f"Mozilla/5.0 (iPad; CPU OS 17_5 {_SAFARI}"
_CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 Mobile Safari/537.36"
_ANDROID = f"Mozilla/5.0 (Linux; Android 10; K) {_CHROME}"

DEVICES = {
    "iPhone SE": Device(375, 667, 2, _IPHONE, "iPhone"),
    "iPhone 13": Device(390, 664, 3, _IPHONE, "iPhone"),
    "iPhone 14": Device(390, 664, 3, _IPHONE, "iPhone"),
    "iPhone 15": Device(393, 659, 3, _IPHONE, "iPhone"),
    "iPhone 15 Pro Max": Device(430, 739, 3, _IPHONE, "iPhone"),
    "iPad Mini": Device(768, 1024, 2, _IPAD, "iPad"),
    "iPad Pro 11": Device(834, 1194, 2, _IPAD, "iPad"),
    "Pixel 5": Device(393, 727, 2.75, _ANDROID, "Linux armv81", "Pixel 5"),
    "Pixel 7": Device(412, 839, 2.625, _ANDROID, "Linux armv81", "Pixel 7"),
    "Galaxy S24": Device(360, 780, 3, _ANDROID, "Linux armv81", "SM-S921B"),
}


def device_name(written: str) -> str:
    """Case, spaces and dashes do not matter."""
    for name in DEVICES:
        if _squeezed(name) == _squeezed(written):
            return name
    hint = f"Choose one of: {', '.join(DEVICES)}. Or use --viewport."
    raise Usage(f"There is no device {written[:80]!r}.", hint, field="device")


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
