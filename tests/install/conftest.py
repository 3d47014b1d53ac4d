import os

import pytest

from tests.install.support import AptSource, Mirror


@pytest.fixture
def mirror(home, monkeypatch):
    """It stands in for the makers and for apt's sources, so nothing else is contacted."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Mirror() as server:
        server.apt = AptSource(server, home / "apt")
        monkeypatch.setenv("PANEWATCH_DOWNLOAD_MIRROR", server.url)
        monkeypatch.setenv("APT_CONFIG", str(server.apt.config))
        yield server
