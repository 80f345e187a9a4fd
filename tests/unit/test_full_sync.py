"""On macOS only F_FULLFSYNC reaches the disk. These tests give this system that command."""

import errno
import fcntl
import os

import pytest

from registry.files import write_bytes
from registry.journal import Journal

F_FULLFSYNC = 51


@pytest.fixture
def flushed(monkeypatch):
    """The inodes that were synced that way."""
    inodes = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, command: inodes.append((os.fstat(file).st_ino, command)))
    return inodes


def test_a_file_its_folder_and_the_journal_are_flushed_from_the_drives_cache(tmp_path, flushed):
    journal = Journal(path := tmp_path / "journal")
    write_bytes(path, b"")
    journal.sync()
    assert flushed == [(each.stat().st_ino, F_FULLFSYNC) for each in (path, tmp_path, path)]


def test_a_file_system_that_refuses_it_gets_fsync(tmp_path, flushed, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    synced = []
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    write_bytes(path := tmp_path / "file", b"kept")
    assert synced == [path.stat().st_ino, tmp_path.stat().st_ino]
