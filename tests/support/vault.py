"""A login for the vault's tests, and the search for it."""

import base64
import contextlib
import zipfile

import psutil

from tests.support.processes import started_under

USERNAME = "ada@example.com"
MARKER = "Xq7MARKERz9"  # No encoding but Base64 changes it.
PASSWORD = f"a_b*c <&>'\"\\ é~+{MARKER}"
SEED = "MFRGGZDFMZTWQ2LKNNWG23TPOBYXE43U"


def spellings(secret):
    """As bytes: in UTF-8 and UTF-16, and at each offset inside Base64."""
    data = secret.encode()
    shifted = (base64.b64encode(bytes(shift) + data)[4:-4] for shift in range(3))
    return [data, secret.encode("utf-16-le"), *(form for form in shifted if len(form) >= 8)]


def contents_of(path):
    data = path.read_bytes()
    yield str(path), data
    if data.startswith(b"PK\3\4") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from ((f"{path}!{name}", archive.read(name)) for name in archive.namelist())


def places_with(secrets, folder, home, said=()):
    """Which files under the folder, processes of the home and replies hold one of the secrets."""
    places = [(f"reply {text[:200]}", text.encode()) for text in said]
    for path in folder.rglob("*"):
        with contextlib.suppress(OSError):  # A running browser's files come and go.
            places += contents_of(path) if path.is_file() else ()
    for process in started_under(home):
        with contextlib.suppress(psutil.Error):
            places.append((f"process {process.name()}", str([process.cmdline(), process.environ()]).encode()))
    forms = [form for secret in secrets for form in spellings(secret)]
    return [name for name, data in places if any(form in data for form in forms)]
