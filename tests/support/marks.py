import pytest

# For a proof that takes too long for every run.
needs_apps = pytest.mark.skipif("not config.getoption('--apps')", reason="needs --apps")
