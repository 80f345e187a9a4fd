"""`login` on sign-in code that others wrote. Each app's database says whether it worked."""

import contextlib
import re
import sqlite3
import time

import pyotp
import pytest

import cloakctl
from tests.support.marks import needs_apps
from tests.support.waiting import until


@pytest.fixture
def store(work, monkeypatch):
    def add(app, password=None, seed=None):
        monkeypatch.setenv("APP_PASSWORD", password or app.password)
        monkeypatch.setenv("APP_SEED", seed or "")
        flags = {"origin": [app.origin], "username": app.user, "totp_env": seed and "APP_SEED"}
        work.vault("set", "app", password_env="APP_PASSWORD", **flags)

    return add


def steps(result):
    return [step["step"] for step in result["steps"]]


def posts(app, path):
    return (app.folder / "server.log").read_text().count(f'"POST {path}')


def test_djangos_admin(work, store, django_admin):
    store(django_admin, "not the password")
    for _ in range(2):
        with pytest.raises(cloakctl.LoginRejected):
            work.login(url=django_admin.url)
    assert posts(django_admin, "/admin/login/") == 1
    assert django_admin.rows("select * from django_session") == []

    store(django_admin)
    assert steps(work.login(url=f"{django_admin.url}bookshop/book/")) == ["username", "password"]
    assert len(django_admin.rows("select * from django_session")) == 1
    assert not work.login(url=f"{django_admin.url}password_change/")["signedIn"]
    assert posts(django_admin, "/admin/") == 2


def test_allauth_with_a_time_based_code(work, store, allauth, request):
    store(allauth, seed=allauth.add_totp())
    # allauth refuses a code that it has seen, so the second sign-in has to wait for the next.
    for count in (1, 2) if request.config.getoption("--apps") else (1,):
        allauth.end_sessions()
        result = work.login(url=allauth.url, expect_text="Signed in as ada")
        assert (result["verdict"], steps(result)) == ("logged_in", ["username", "password", "code"])
        assert posts(allauth, "/accounts/2fa/authenticate/") == count
    assert allauth.rows("select last_used_at from mfa_authenticator")[0]["last_used_at"]
    (cookie,) = [each for each in work.cookies()["cookies"] if each["name"] == "sessionid"]
    assert cookie["expires"] > time.time() + 86400  # "Remember me" was ticked.


@pytest.mark.parametrize(
    "passwordless", [True, pytest.param(False, marks=needs_apps)], ids=["passwordless", "second factor"]
)
def test_allauth_with_a_passkey(work, store, allauth, passwordless):
    store(allauth)
    work.passkeys("enable")
    work.login(url=allauth.url)
    work.navigate(f"{allauth.origin}/accounts/2fa/webauthn/add/")
    work.act("fill", selector="[name=password]", secret="app.password")
    work.act("click", role="button", name="Confirm")
    work.act("check" if passwordless else "uncheck", selector="[name=passwordless]")
    work.act("click", role="button", name="Add")
    work.wait(text="Security key added")

    allauth.end_sessions()
    assert steps(work.login()) == (["passkey"] if passwordless else ["username", "password", "passkey"])
    assert allauth.rows("select last_used_at from mfa_authenticator")[0]["last_used_at"]


def test_gitea_with_a_time_based_code(work, store, gitea):
    def rows(sql):
        with contextlib.closing(sqlite3.connect(gitea.folder / "gitea.db")) as database:
            return database.execute(sql).fetchall()

    store(gitea)
    assert steps(work.login(url=gitea.origin)) == ["link", "username", "password"]
    work.navigate(f"{gitea.origin}/user/settings/security/two_factor/enroll")
    seed = re.search(r"\b[A-Z2-7]{32,}\b", work.exec("document.body.innerText")["value"])[0]
    work.act("fill", selector="[name=passcode]", text=pyotp.TOTP(seed).at(time.time() + 30))
    work.act("click", role="button", name="Verify")
    until(lambda: rows("select * from two_factor"))

    work.cookies("clear", domain="127.0.0.1")
    with pytest.raises(cloakctl.NeedsPerson, match="asks for a code"):
        work.login(url=f"{gitea.origin}/user/settings")
    store(gitea, seed=seed)
    remembered = rows("select id from auth_token")
    assert steps(work.login(url=f"{gitea.origin}/user/settings")) == ["username", "password", "code"]
    assert pyotp.TOTP(seed).verify(rows("select last_used_passcode from two_factor")[0][0], valid_window=1)
    assert len(rows("select id from auth_token")) == len(remembered) + 1


def test_jupyterlab(work, store, jupyterlab):
    store(jupyterlab)
    assert steps(work.login(url=jupyterlab.url)) == ["password"]
    assert work.fetch(f"{jupyterlab.origin}/api/contents")["status"] == 200


def test_node_red(work, store, node_red):
    store(node_red)
    assert steps(work.login(url=node_red.url)) == ["username", "password"]
    work.navigate(node_red.url)
    work.wait(text="Flow 1", timeout=120)
