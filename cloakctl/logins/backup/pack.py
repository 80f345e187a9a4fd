"""A profile's folder as an archive."""

import time
from collections.abc import Callable
from dataclasses import asdict

import orjson

from cloakctl.logins.backup import layout
from cloakctl.logins.backup.archive import ArchiveWriter
from cloakctl.logins.backup.site_data import add_site_data
from cloakctl.logins.vault import store
from cloakctl.version import __version__
from registry import profiles
from registry.errors import BadFormat, TooLarge
from registry.hints import Hint, command
from registry.journal import Journal
from registry.profiles import Profile, SavedTab, SessionState, timestamp


def pack(profile: Profile, vault: store.Vault, time_left: Callable[[], float], *, site_data: bool) -> bytes:
    archive = ArchiveWriter()
    with archive.group():
        for name, data in _own_files(profile, vault).items():
            if len(data) > (limit := layout.size_limit(name)):
                hint = "Remove from the profile what it no longer needs."
                raise TooLarge(f"A backup's {name} may be {limit >> 20} MiB.", hint)
            archive.add(name, len(data), [data], time.time())
    if site_data:
        add_site_data(archive, profile, time_left)
    return archive.finish()


def _own_files(profile: Profile, vault: store.Vault) -> dict[str, bytes]:
    profile.record()  # A backup that cannot be restored is worse than an error.
    journal = Journal(profile.path / layout.JOURNAL)
    if journal.damaged:
        reopen = command("close", profile=profile.name), command("open", profile=profile.name)
        raise BadFormat(f"{journal.path} is damaged.", Hint("Run ", *reopen, ", which mends it."))
    state = _state_to_carry(profile.state(), journal)
    stored = {path.name: path.read_bytes() for path in sorted(profile.path.glob("*.json")) if _is_carried(path.name)}
    manifest = {"format": layout.FORMAT, "profile": profile.name, "created": timestamp(), "version": __version__}
    return {
        layout.MANIFEST: orjson.dumps(manifest),
        **stored,
        **({store.FILE: orjson.dumps({"format": store.FORMAT, **vault.read().document()})} if vault.exists else {}),
        "state.json": orjson.dumps({"format": profiles.FORMAT, **asdict(state)}),
        layout.JOURNAL: journal.portable_copy([tab.id for tab in state.tabs]),
    }


def _is_carried(name: str) -> bool:
    return layout.is_document(name) and name not in (layout.MANIFEST, store.FILE, "state.json")


def _state_to_carry(state: SessionState, journal: Journal) -> SessionState:
    """Closed, with only the tabs that have sessionStorage, since some sites keep their token there."""
    tabs = [SavedTab(tab.id, tab.url, tab.title) for tab in state.tabs if journal.session.get(tab.id)]
    ids = [tab.id for tab in tabs]
    active = state.active if state.active in ids else next(iter(ids), None)
    return SessionState(next_ref=state.next_ref, tabs=tabs, active=active)
