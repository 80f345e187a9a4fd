"""Which copy of a login wins: the journal's, or the browser's own store. The journal here is never written."""

import time

import pytest

from registry.journal import Journal, cookie_key
from registry.merge import StoreState, merge_items, merge_jar, storage_due, trust_last_flush

SITE, OTHER_SITE = "https://example.test", "https://other.test"
NOW = time.time()
EARLIER, LATER, TOMORROW = NOW - 86400, NOW + 43200, NOW + 86400  # Far from whenever a test notes a change.
# The browser last wrote its files after the journal's changes, or before them.
FLUSHED, BEHIND = StoreState("chromium", LATER, LATER), StoreState("chromium", EARLIER, EARLIER)
FOREIGN = [StoreState("camoufox", LATER, LATER), StoreState()]


@pytest.fixture
def journal(tmp_path):
    made = Journal(tmp_path / "logins.jsonl")
    made.store = "chromium"
    return made


def cookie(value, name="sid", **fields):
    return {"name": name, "value": value, "domain": "example.test", "path": "/", "expires": TOMORROW, **fields}


def merged(journal, store, *in_browser):
    return list(merge_jar(journal, store, {cookie_key(each): each for each in in_browser}).values())


def test_a_cookie_that_only_one_side_holds_is_kept(journal):
    ours, theirs = cookie("1", "ours", expires=-1), cookie("2", "theirs")
    journal.note_jar([ours])
    assert merged(journal, FLUSHED, theirs) == [ours, theirs]


def test_a_cookie_value_that_the_journal_never_saw_is_newer(journal):
    journal.note_jar([cookie("old")])
    assert merged(journal, FLUSHED, cookie("new")) == [cookie("new")]


def test_a_cookie_value_that_the_journal_saw_replaced_does_not_come_back(journal):
    journal.note_jar([cookie("old")])
    journal.note_jar([cookie("new")])
    assert merged(journal, FLUSHED, cookie("old")) == [cookie("new")]


def test_a_logout_is_not_undone(journal):
    journal.note_jar([cookie("old")])
    journal.note_jar([])
    assert merged(journal, FLUSHED, cookie("old")) == []


@pytest.mark.parametrize("store", [BEHIND, *FOREIGN])
def test_an_outdated_store_gives_no_cookie(journal, store):
    journal.note_jar([cookie("ours")])
    assert merged(journal, store, cookie("theirs"), cookie("1", "extra")) == [cookie("ours")]


def test_a_journal_that_names_no_store_takes_the_browsers_cookies(journal):
    journal.store = None
    assert merged(journal, FLUSHED, cookie("theirs")) == [cookie("theirs")]


def test_an_expired_cookie_is_not_restored(journal):
    journal.note_jar([cookie("old", expires=EARLIER)])
    assert merged(journal, FLUSHED) == []


@pytest.mark.parametrize(
    ("ours", "theirs", "kept"),
    [(TOMORROW, TOMORROW + 60, TOMORROW + 60), (TOMORROW + 60, TOMORROW, TOMORROW + 60), (-1, TOMORROW, -1)],
    ids=["theirs", "ours", "session"],
)
def test_of_equal_values_the_later_expiry_wins_and_a_session_cookie_stays_one(journal, ours, theirs, kept):
    journal.note_jar([cookie("same", expires=ours)])
    assert merged(journal, FLUSHED, cookie("same", expires=theirs)) == [cookie("same", expires=kept)]


def test_a_cookie_that_the_browser_refused_is_offered_again(journal):
    journal.note_refused([cookie("refused")])
    assert merged(journal, FLUSHED, cookie("older")) == [cookie("refused")]


def test_a_partitioned_cookie_does_not_replace_its_namesake(journal):
    partitioned = cookie("2", partitionKey={"topLevelSite": OTHER_SITE, "hasCrossSiteAncestor": True})
    journal.note_jar([cookie("1")])
    assert merged(journal, FLUSHED, partitioned) == [cookie("1"), partitioned]


@pytest.mark.parametrize(
    ("store", "how"), [(FLUSHED, "merge"), (BEHIND, "prefer"), *((store, "replace") for store in FOREIGN)]
)
def test_the_state_of_the_store_decides_how_an_origin_is_restored(journal, store, how):
    journal.note_items(SITE, {"token": "1"})
    assert storage_due(journal, store) == {SITE: how}


@pytest.mark.parametrize(("checksum", "due"), [(7, {}), (8, {SITE: "merge"}), (None, {SITE: "merge"})])
def test_only_files_that_are_unchanged_since_a_clean_exit_need_no_restore(journal, checksum, due):
    journal.note_items(SITE, {"token": "1"})
    journal.storage_checksum = 7
    assert storage_due(journal, StoreState("chromium", LATER, LATER, checksum)) == due


def test_an_origin_that_the_last_run_never_restored_keeps_its_stricter_rule(journal):
    for key, how in ((SITE, "replace"), (OTHER_SITE, "merge")):
        journal.note_items(key, {"token": "1"})
        journal.note_due(key, how)
    assert storage_due(journal, BEHIND) == {SITE: "replace", OTHER_SITE: "prefer"}


@pytest.mark.parametrize(
    ("how", "from_browser"),
    [
        ("merge", {"differs": "theirs", "theirs": "1", "set again": "new"}),
        ("prefer", {"theirs": "1"}),
        ("replace", {}),
    ],
)
def test_what_each_rule_takes_from_the_browsers_items(journal, how, from_browser):
    journal.note_items(SITE, {"ours": "1", "differs": "ours", "rotated": "old", "deleted": "old", "set again": "old"})
    journal.note_items(SITE, {"rotated": "new", "deleted": None, "set again": None})
    journal.note_due(SITE, how)
    in_browser = {"theirs": "1", "differs": "theirs", "rotated": "old", "deleted": "old", "set again": "new"}
    assert merge_items(journal, SITE, in_browser) == {"ours": "1", "differs": "ours", "rotated": "new", **from_browser}


def test_an_item_that_changed_too_often_to_remember_is_never_rolled_back(journal):
    for number in range(1500):
        journal.note_items(SITE, {"counter": str(number)})
    journal.note_due(SITE, "merge")
    assert merge_items(journal, SITE, {"counter": "0"}) == {"counter": "1499"}


@pytest.mark.parametrize(
    ("keeper_died", "still_due", "kept_cookie", "kept_item"),
    [(NOW, False, "a", "a"), (NOW, True, "a", "b"), (LATER + 1, False, "b", "b"), (None, False, "b", "b")],
    ids=["not flushed", "flushed", "newer", "never used"],
)
def test_a_value_used_before_wins_only_if_it_was_flushed_after_the_keeper_died(
    journal, keeper_died, still_due, kept_cookie, kept_item
):
    for value in "ab":
        journal.note_jar([cookie(value)])
        journal.note_items(SITE, {"token": value})
    if still_due:  # The browser never got the journal's items, so its flush says nothing of them.
        journal.note_due(SITE, "merge")
    store = StoreState("chromium", LATER, LATER, keeper_died=keeper_died)

    trust_last_flush(journal, store)
    journal.due = storage_due(journal, store)

    assert merged(journal, store, cookie("a")) == [cookie(kept_cookie)]
    assert merge_items(journal, SITE, {"token": "a"}) == {"token": kept_item}
