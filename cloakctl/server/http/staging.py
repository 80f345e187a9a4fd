"""A remote caller's files while its call runs: a folder that stands for the caller's `/`."""

import base64
import binascii
import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cloakctl.client.cancel import was_cancelled
from cloakctl.client.remote.protocol import Envelope, map_text
from cloakctl.contract.declare import Result, Verb
from cloakctl.contract.gates import Gates
from cloakctl.contract.request import Caller, Request
from cloakctl.server.hints import served
from cloakctl.server.schema import public_verb
from cloakctl.workflows.results_file import beside_sheet, journal_of
from registry.errors import Usage, explain
from registry.files import write_bytes
from registry.home import Home

KEPT_SECONDS = 3600
_ABANDONED_SECONDS = 31 * 86400  # Longer than any call's timeout. An unfinished `wf map` waits this long.
_PART_BYTES = 1 << 20
_SENT_IN = 1  # The modification time that marks a file as the caller's own.


def run_remote_call(envelope: Envelope, home: Home, gates: Gates, write: Callable[[Result], None]) -> None:
    """Write every line of the answer."""
    staged = None
    try:
        verb = public_verb(envelope.verb)
        staged = _StagedFiles(verb, envelope, home)
        caller = staged.lay_out(gates)

        def emit(document: Result) -> None:
            write({"emit": staged.as_the_caller_sees(document)})

        last = {"result": served(Request(verb.name, envelope.args, caller), home, emit if envelope.streams else None)}
    except Exception as error:
        last = {"failure": explain(error).document()}
    if staged:
        with contextlib.closing(staged):
            for line in staged.written_files():
                write(line)
        last = staged.as_the_caller_sees(last)
    write(last)


class _StagedFiles:
    def __init__(self, verb: Verb, envelope: Envelope, home: Home) -> None:
        self._verb = verb
        self._envelope = envelope
        parent = home.folder("runtime", "transit")
        _remove_old(parent)
        self._repeatable = "request_id" in envelope.args
        # A repeat of a request id, and `wf map --resume`, must find the files that the first call left.
        if verb.progress_file:
            key = [envelope.machine, os.path.normpath(Path(envelope.cwd, str(envelope.args.get(verb.progress_file))))]
        elif self._repeatable:
            key = [repr(envelope.args["request_id"]), repr(envelope.args.get("profile"))]
        else:
            key = [os.urandom(16).hex()]
        self._folder = parent / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        self._root = self._folder / "root"
        out = self._inside(key[1]) if verb.progress_file else None
        self._map_files = [path for path in (out, out and beside_sheet(out)) if path]
        self._map_journals = list(map(journal_of, self._map_files))
        self._placed: dict[Path, tuple[int, ...]] = {}
        self._placeholders: list[Path] = []

    def _inside(self, path: str) -> Path:
        if not path.startswith("/") or "\0" in path:
            raise Usage(f"{path[:200]!r} is not an absolute path.", "Call the server with `cloakctl --server`.")
        return self._root.joinpath(*Path(os.path.normpath(path)).parts[1:])

    def lay_out(self, gates: Gates) -> Caller:
        envelope = self._envelope
        (self._folder / "ended").unlink(missing_ok=True)
        for folder in (envelope.cwd, *envelope.folders):
            self._inside(folder).mkdir(parents=True, exist_ok=True)
        for path, data in envelope.files.items():
            if self._inside(path) in self._map_files and self._inside(path).exists():
                continue  # This copy holds the rows that finished after the caller had gone.
            try:
                self._place(self._inside(path), base64.b64decode(data, validate=True))
            except (binascii.Error, ValueError):
                raise Usage(f"{path[:200]} is not in base64.", "Call the server with `cloakctl --server`.") from None
        for placeholder in map(self._inside, envelope.taken):
            if not placeholder.exists():
                self._place(placeholder, b"")
                self._placeholders.append(placeholder)
        root = str(self._root)
        cwd = str(self._inside(envelope.cwd))
        gates = replace(gates, files_dir=root)
        return Caller(cwd, envelope.owner, envelope.tab, gates, root=root, variables=envelope.variables)

    def _place(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, data, durable=False)
        if self._map_files:  # The folder may outlast this call, and a later one must not take the file for a result.
            os.utime(path, (_SENT_IN, _SENT_IN))
        self._placed[path] = _stamp(path)

    def as_the_caller_sees(self, document: Result) -> Any:
        root = str(self._root)
        return map_text(document, lambda text: text.replace(root + "/", "/").replace(root, "/"))

    def written_files(self) -> Iterator[Result]:
        for path in sorted(self._root.rglob("*")):
            if path in self._map_journals:
                continue
            is_file = path.is_file() and not path.is_symlink()
            if is_file and self._placed.get(path) != _stamp(path) and path.stat().st_mtime != _SENT_IN:
                yield {"file": f"/{path.relative_to(self._root)}"}
                with path.open("rb") as file:
                    while part := file.read(_PART_BYTES):
                        yield {"data": base64.b64encode(part).decode()}
                yield {"data": ""}

    def close(self) -> None:
        if self._map_journals and (any(map(Path.exists, self._map_journals)) or was_cancelled()):
            return
        # A browser reads an attached file only when the form is sent, in some later call.
        attached = self._envelope.files and (self._verb.acts or self._verb.commands)
        if not (attached or self._repeatable):
            shutil.rmtree(self._folder, ignore_errors=True)
            return
        with contextlib.suppress(OSError):
            for path in self._placeholders if attached else self._placed:
                if self._placed[path] == _stamp(path):
                    path.unlink()
            (self._folder / "ended").touch()


def _stamp(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_ino, found.st_mtime_ns, found.st_size


def _remove_old(parent: Path) -> None:
    for folder in parent.iterdir():
        with contextlib.suppress(OSError):  # Another call may be removing it too.
            ended = folder / "ended"
            dated, limit = (ended, KEPT_SECONDS) if ended.exists() else (folder, _ABANDONED_SECONDS)
            if time.time() - dated.stat().st_mtime > limit:
                shutil.rmtree(folder)
