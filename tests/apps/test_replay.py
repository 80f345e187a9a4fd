"""Recorded tasks in the real apps, replayed with other values. `benchmarks.replay` tries many more changes."""

import contextlib

import pytest

import cloakctl
from tests.support.apps.changes import BREAKING, HARMLESS, Trial
from tests.support.apps.front import Front
from tests.support.apps.tasks import AddBook, CreateRepository, NewFolder, RenameFlow


@pytest.fixture
def check(home):
    def replay(app, task, breaking):
        profile = cloakctl.open("work", home=home, create=True, allow_localhost=True, browser="chromium-headless-shell")
        with contextlib.closing(Front(app)) as front:
            trial = Trial(cloakctl.Client(home=home), profile, front, task)
            run, is_done = trial.replay(HARMLESS["a redesign"])
            assert run["ok"] and is_done, run
            run, is_done = trial.replay(BREAKING[breaking])
            assert (run["code"], run["acted"], is_done) == ("unexpected_outcome", True, False), run

    return replay


def test_adding_a_book(check, django_admin):
    check(django_admin, AddBook, "the app refuses the values")


def test_creating_a_repository(check, gitea):
    check(gitea, CreateRepository, "the app refuses the values")


def test_making_a_folder(check, jupyterlab):
    check(jupyterlab, NewFolder, "403")


def test_renaming_a_flow(check, node_red):
    check(node_red, RenameFlow, "the press does nothing")
