"""Key names, as people write them and as a US keyboard sends them."""

import re
import sys
from dataclasses import dataclass

from registry.errors import Usage

_NAMED = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Shift": 16, "Control": 17, "Alt": 18, "Pause": 19, "CapsLock": 20,
    "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38,
    "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46, "Meta": 91, "ContextMenu": 93,
    **{f"F{number}": 111 + number for number in range(1, 13)},
}  # fmt: skip
_SPELLINGS = {
    **{name.lower(): name for name in _NAMED},
    **{name[5:].lower(): name for name in _NAMED if name.startswith("Arrow")},
    "ctrl": "Control", "cmd": "Meta", "command": "Meta", "option": "Alt", "esc": "Escape", "return": "Enter",
    "del": "Delete", "space": " ", "plus": "+", "\n": "Enter", "\t": "Tab",
    "controlormeta": "Meta" if sys.platform == "darwin" else "Control",
}  # fmt: skip
MODIFIERS = ("Shift", "Control", "Alt", "Meta")
# Each physical key: what it types alone and with Shift, and its key code.
_PRINTING = {
    "Space": ("  ", 32), "Semicolon": (";:", 186), "Equal": ("=+", 187), "Comma": (",<", 188), "Minus": ("-_", 189),
    "Period": (".>", 190), "Slash": ("/?", 191), "Backquote": ("`~", 192), "BracketLeft": ("[{", 219),
    "Backslash": ("\\|", 220), "BracketRight": ("]}", 221), "Quote": ("'\"", 222),
    **{f"Digit{digit}": (f"{digit}{shifted}", 48 + digit) for digit, shifted in enumerate(")!@#$%^&*(")},
    **{f"Key{chr(code)}": (chr(code).lower() + chr(code), code) for code in range(65, 91)},
}  # fmt: skip
_CODE_OF = {char: code for code, (chars, _) in _PRINTING.items() for char in chars}


@dataclass(frozen=True)
class Key:
    key: str
    code: str
    key_code: int
    text: str = ""
    needs_shift: bool = False


def key_name(written: str) -> str:
    if name := _SPELLINGS.get(written.lower()):
        return name
    if written in _PRINTING:
        return _PRINTING[written][0][0]
    if len(written) == 1:
        return written
    raise Usage(
        f"{written[:40]!r} is not a key.",
        "Use one character or a name such as Enter, Tab, Escape, ArrowDown or Control+a. For text, use `act type`.",
        field="key",
    )


def parse_chord(chord: str) -> list[str]:
    *held, last = (key_name(part) for part in re.split(r"(?<=[^+])\+", chord))
    if not set(held).issubset(MODIFIERS):
        raise Usage(f"{chord!r} is not one key with modifiers.", "Write it like Control+Shift+a.", field="key")
    # People write Control+A for the shortcut without Shift.
    return [*held, last.lower() if held and len(last) == 1 else last]


def describe_key(name: str, shifted: bool) -> Key:
    if name in _NAMED:
        return Key(name, name + "Left" * (name in MODIFIERS), _NAMED[name], "\r" * (name == "Enter"))
    if name not in _CODE_OF:
        return Key(name, "", 0, name)
    chars, key_code = _PRINTING[_CODE_OF[name]]
    typed = chars[1] if shifted else name
    return Key(typed, _CODE_OF[name], key_code, typed, needs_shift=typed != chars[0])
