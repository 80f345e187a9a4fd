"""The hermes plugin, as `setup` installs it. hermes itself is not a dependency: two small modules stand in for it."""

import abc
import importlib.util
import sys
import types

import pytest
import yaml
from playwright.sync_api import sync_playwright

ABSTRACT = ("name", "is_available", "create_session", "close_session", "emergency_cleanup")


@pytest.fixture
def hermes(cli, tmp_path, monkeypatch):
    """Loads the plugin as hermes does, and returns its provider and the `browser` section of the config."""
    folder = tmp_path / "hermes"
    monkeypatch.setenv("CLOAKCTL_HOME", str(cli.home))
    cli.ok("setup", "--target", "hermes", "--yes", env={"HERMES_HOME": str(folder)})
    config = yaml.safe_load((folder / "config.yaml").read_text())
    base = abc.ABCMeta("BrowserProvider", (), {name: abc.abstractmethod(lambda: None) for name in ABSTRACT})
    monkeypatch.setitem(sys.modules, "agent.browser_provider", types.SimpleNamespace(BrowserProvider=base))
    monkeypatch.setitem(sys.modules, "hermes_cli.config", types.SimpleNamespace(read_raw_config=lambda: config))
    plugin = folder / "plugins" / config["plugins"]["enabled"][0]
    manifest = yaml.safe_load((plugin / "plugin.yaml").read_text())
    spec = importlib.util.spec_from_file_location(f"plugin_{tmp_path.name}", plugin / "__init__.py")
    monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    providers = []
    module.register(types.SimpleNamespace(register_browser_provider=providers.append))
    (provider,) = providers
    assert (manifest["kind"], manifest["provides_browser_providers"]) == ("backend", [provider.name])
    assert config["browser"]["cloud_provider"] == provider.name and isinstance(provider, base)
    return provider, config["browser"]


def test_a_cdp_client_drives_the_session_and_the_login_outlives_it(hermes, work, site):
    provider, settings = hermes
    settings["cloakctl_profile"] = "work"
    before = work.status()["browserPid"]

    session = provider.create_session("task/1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(session["cdp_url"])
        browser.contexts[0].new_page().goto(f"{site.origin}/login?user=hermes")
        browser.close()

    assert session.keys() == {"session_name", "bb_session_id", "cdp_url", "features"}
    assert provider.is_available() and provider.close_session(session["bb_session_id"]) is True
    provider.emergency_cleanup(session["bb_session_id"])
    work.navigate(f"{site.origin}/whoami")
    assert "user=hermes" in work.snapshot()["snapshot"] and work.status()["browserPid"] == before


def test_a_failure_reaches_hermes_with_its_hint(hermes):
    provider, settings = hermes
    settings["cloakctl_profile"] = "--not a name"
    with pytest.raises(RuntimeError, match=r"not a valid profile name.*letters"):
        provider.create_session("task")

    settings["cloakctl_bin"] = "/no/such/cloakctl"
    assert not provider.is_available()
    with pytest.raises(ValueError, match="cloakctl_bin"):
        provider.create_session("task")
