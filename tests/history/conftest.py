import contextlib

import pytest

from panewatch.config.settings import Settings
from panewatch.history.index import open_index
from tests.history.made_index import MadeIndex


@pytest.fixture
def index(tmp_path):
    """An index with two conversations, in two repositories, to which a test adds rows."""
    with contextlib.closing(open_index(Settings(state_dir=str(tmp_path)))) as database:
        made = MadeIndex(database)
        made.conversation(1, title="Checkout")
        made.conversation(2, repository="blog")
        yield made
