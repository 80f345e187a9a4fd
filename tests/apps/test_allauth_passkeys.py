"""django-allauth checks each signature, and its database says which passkey signed in."""

import json

import pytest

import cloakctl
from tests.conftest import checked_home
from tests.support.processes import kill


@pytest.mark.parametrize("passwordless", [True, False], ids=["passwordless", "second factor"])
def test_a_passkey_signs_in_after_a_kill_and_on_another_machine(passwordless, allauth, work, tmp_path, monkeypatch):
    def send_password(profile):
        profile.act("fill", selector="[name=login]", text=allauth.user)
        profile.act("fill", selector="[name=password]", text=allauth.password)
        profile.act("key", selector="[name=password]", key="Enter")

    def sign_in_again(profile):
        allauth.end_sessions()
        allauth.rows("update mfa_authenticator set last_used_at = null")
        profile.navigate(allauth.url)
        if not passwordless:
            send_password(profile)
        profile.act("click", selector="#passkey_login" if passwordless else "#mfa_webauthn_authenticate")
        profile.wait(text="Signed in as ada")
        assert allauth.rows("select last_used_at from mfa_authenticator")[0]["last_used_at"]

    work.passkeys("enable")
    work.navigate(allauth.url)
    send_password(work)
    work.wait(text="Signed in as ada")
    work.navigate(f"{allauth.origin}/accounts/2fa/webauthn/add/")
    work.act("fill", selector="[name=password]", text=allauth.password)
    work.act("click", role="button", name="Confirm")
    work.act("check" if passwordless else "uncheck", selector="[name=passwordless]")
    work.act("click", role="button", name="Add")
    work.wait(text="Security key added")
    (row,) = allauth.rows("select data from mfa_authenticator")
    (listed,) = work.passkeys()["passkeys"]
    assert (listed["site"], listed["user"]) == ("localhost", "ada")
    assert listed["id"] == json.loads(row["data"])["credential"]["id"]

    status = work.status()
    kill(status["pid"], status["browserPid"])
    sign_in_again(work)
    if passwordless:
        monkeypatch.setenv("PHRASE", "several random words")
        cloakctl.Client(home=tmp_path / "home").profiles_backup("work", out=tmp_path / "w.age", passphrase_env="PHRASE")
        monkeypatch.setenv("CLOAKCTL_KEY_FILE", str(tmp_path / "other-key"))
        with checked_home(tmp_path / "other") as other:
            cloakctl.Client(home=other).profiles_restore(tmp_path / "w.age", passphrase_env="PHRASE")
            sign_in_again(cloakctl.open("work", home=other))
