"""Telling a workbook from a text file by its content, and naming the kinds of file that cannot be read."""

import mmap
from pathlib import Path
from zipfile import ZipInfo

from registry.errors import BadFormat, TooLarge

SAVE_AS_XLSX = "Open it in a spreadsheet program, and save it as .xlsx or CSV."
MAX_UNPACKED_BYTES = 1 << 30
_MAX_RATIO = 200  # Real sheets shrink to between a fifth and a fiftieth.
_ANY_RATIO_BYTES = 16 << 20
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OLE = bytes.fromhex("d0cf11e0a1b11ae1")  # The container of .xls files, and of any Office file with a password.
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")


def is_zip(path: Path) -> bool:
    """False for a file that should be read as text."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(512)
        if start.startswith(_OLE):
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if data.find("EncryptedPackage".encode("utf-16-le")) >= 0:
                    raise BadFormat(f"{path} is protected by a password.", "Save a copy without the password.")
            raise BadFormat(f"{path} is in the old .xls format of Excel 97-2003.", SAVE_AS_XLSX)
    if start.startswith(_ZIP):
        return True
    if suffix in (*_WORKBOOK_SUFFIXES, ".xls") and start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise BadFormat(f"{path} is HTML or XML, although its name ends in {suffix}.", SAVE_AS_XLSX)
    if suffix in _WORKBOOK_SUFFIXES and start:
        hint = "If it is CSV, change its extension to .csv. Otherwise export it again."
        raise BadFormat(f"{path} is not an Excel workbook, although its name ends in {suffix}.", hint)
    return False


def require_xlsx(path: Path, members: list[ZipInfo]) -> None:
    parts = [member.filename.lower() for member in members]
    if "mimetype" in parts and "content.xml" in parts:
        raise BadFormat(f"{path} is an OpenDocument (.ods) file.", SAVE_AS_XLSX)
    if any(part.endswith(".iwa") for part in parts):
        raise BadFormat(f"{path} is a Numbers document.", "In Numbers, choose File > Export To > Excel.")
    if "xl/workbook.bin" in parts:
        raise BadFormat(f"{path} is a binary (.xlsb) workbook.", SAVE_AS_XLSX)
    if "_rels/.rels" not in parts or "word/document.xml" in parts or "ppt/presentation.xml" in parts:
        raise BadFormat(f"{path} is a zip archive that holds no workbook.", "Name an .xlsx, CSV or JSON Lines file.")
    if path.suffix.lower() in _TEXT_SUFFIXES:
        message = f"{path} is an Excel workbook, although its name ends in {path.suffix}."
        raise BadFormat(message, "Change its extension to .xlsx.")
    unpacked = sum(member.file_size for member in members)
    if unpacked > min(MAX_UNPACKED_BYTES, max(_ANY_RATIO_BYTES, _MAX_RATIO * path.stat().st_size)):
        raise TooLarge(
            f"{path} unpacks to {unpacked >> 20:,} MiB, which is over 1 GiB or {_MAX_RATIO} times its size.",
            "It may be a zip bomb. If you trust it, save the sheet as CSV.",
        )
