"""The caller's files, on their way to a server and back.

The server chooses neither what is read here nor what is replaced: only the call's own arguments do.
"""

import base64
import contextlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cloakctl.client.remote.named import named_files, named_variables
from cloakctl.client.remote.protocol import Envelope, map_text
from cloakctl.contract.call import Call
from cloakctl.contract.files import files_in
from cloakctl.contract.params import FileUse
from cloakctl.contract.traits import NamedFile
from registry.errors import TooLarge, Usage, explain
from registry.files import atomic_file

MAX_SENT_BYTES = 96 << 20


class CallerFiles:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._cwd = Path(call.caller.cwd)
        self._named = [pair for named in named_files(call.verb, call.args) for pair in self._paths_of(named)]
        # `download --overwrite` names no file, and means one in this folder.
        writes_named = any(named.use is not FileUse.READ for _, named in self._named)
        self._replaces_here = bool(call.args.get("overwrite")) and not writes_named
        self._may_repeat = "request_id" in call.args or call.can_resume
        self._moved: dict[str, str] = {}

    def _absolute(self, given: str) -> Path:
        return Path(os.path.normpath(self._call.caller.resolve(given)))

    def _paths_of(self, named: NamedFile) -> list[tuple[Path, NamedFile]]:
        path = self._absolute(named.given)
        if named.use is not FileUse.READ_TREE:
            return [(path, named)]
        inside = files_in(path) if os.path.isdir(path) else []
        return [(each, NamedFile(str(each), FileUse.READ)) for each in (path, *inside)]

    def envelope(self, streams: bool) -> Envelope:
        """It tells enough of what is here for the server to fail as a call on this machine would."""
        call, caller = self._call, self._call.caller
        variables = {name: call.variable(name) for name in named_variables(call.verb, call.args)}
        variables.setdefault("HOME", os.path.expanduser("~"))
        files: dict[str, str] = {}
        taken, folders = [], []
        room = MAX_SENT_BYTES
        for path, named in self._named:
            folders += [str(place) for place in (path.parent, path) if os.path.isdir(place)]
            if os.path.isdir(path) or not os.path.exists(path):
                continue
            if named.use is not FileUse.READ and not named.continued:
                taken.append(str(path))
                continue
            data = _read(path, room)
            room -= len(data)
            files[str(path)] = base64.b64encode(data).decode()
        who = (os.uname().nodename, caller.cwd, caller.owner, caller.tab)
        return Envelope(call.verb.name, call.args, *who, streams, variables, files, taken, folders)

    def save(self, sent: str, parts: Iterable[bytes]) -> None:
        wanted, overwrite = self._place(self._absolute(sent))
        copies = (wanted.with_stem(f"{wanted.stem} ({number})") for number in itertools.count(1))
        path = next(path for path in itertools.chain([wanted], copies) if overwrite or not os.path.lexists(path))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(path, overwrite=overwrite) as file:
                file.writelines(parts)
            if path != wanted and self._may_repeat and _same(path, wanted):
                path.unlink()  # An earlier call brought it.
                path = wanted
        except OSError as error:
            raise explain(error) from None
        if str(path) != sent:
            self._moved[sent] = str(path)

    def _place(self, path: Path) -> tuple[Path, bool]:
        """Where a file may go, and whether it may replace one there."""
        for place, named in self._named:
            if named.use is FileUse.WRITE and path == place:
                return path, named.overwrite or named.continued
            if named.use is FileUse.FOLDER and _is_visible_in(path, place):
                return path, named.overwrite and path.parent == place
        if not _is_visible_in(path, self._cwd):
            return self._cwd / (path.name.lstrip(".") or "file"), False
        return path, path.parent == self._cwd and self._replaces_here

    def as_saved(self, line: Any) -> Any:
        """A line of the answer, with the names that its files have here."""
        if not self._moved or line.keys() & {"file", "data"}:
            return line
        line = map_text(line, lambda text: self._moved.get(os.path.normpath(text), text))
        for document in line.values():
            if "name" in document and document.get("path") in self._moved.values():
                document["name"] = Path(document["path"]).name
        return line


def _is_visible_in(path: Path, folder: Path) -> bool:
    return folder in path.parents and not any(part.startswith(".") for part in path.relative_to(folder).parts)


def _same(one: Path, other: Path) -> bool:
    import filecmp

    with contextlib.suppress(OSError):
        return filecmp.cmp(one, other, shallow=False)
    return False


def _read(path: Path, room: int) -> bytes:
    try:
        str(path).encode()
        with path.open("rb") as file:
            data = file.read(room + 1)
    except UnicodeEncodeError:
        raise Usage(f"The name {path!r} is not UTF-8.", "Rename the file.") from None
    except OSError as error:
        raise explain(error) from None
    if len(data) > room:
        raise TooLarge(f"A call may send {MAX_SENT_BYTES >> 20} MiB of files.", "Send fewer or smaller files.")
    return data
