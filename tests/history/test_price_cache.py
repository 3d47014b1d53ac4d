"""The price list is loaded once, and then read from the state folder."""

import os
import sys
from contextlib import closing

import pytest

from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.monitor.engine import Engine
from panewatch.prices import cache
from panewatch.prices.table import load_list_prices


@pytest.fixture(scope="module")
def listed():
    return load_list_prices()


@pytest.fixture
def loads(listed, monkeypatch):
    calls = []
    monkeypatch.setattr(cache, "load_list_prices", lambda: calls.append(1) or listed)
    return calls


def test_the_second_reading_is_the_same_and_loads_nothing(tmp_path, listed, loads):
    assert [cache.cached_list_prices(tmp_path / "prices") for _ in range(2)] == [listed, listed]
    assert (len(loads), [file.name for file in tmp_path.iterdir()]) == (1, ["prices"])


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda data: data.replace(b"15.0", b"75.0")])
def test_a_damaged_cache_is_rebuilt(tmp_path, listed, loads, damage):
    file = tmp_path / "prices"
    cache.cached_list_prices(file)
    file.write_bytes(damage(file.read_bytes()))
    assert [cache.cached_list_prices(file) for _ in range(2)] == [listed, listed]
    assert len(loads) == 2


def test_another_version_of_the_library_rebuilds_it(tmp_path, loads, monkeypatch):
    (library := tmp_path / "genai_prices").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "genai_prices", raising=False)
    for version in (1, 1, 2):
        (library / "__init__.py").write_text(f"version = {version}")
        cache.cached_list_prices(tmp_path / "prices")
    assert len(loads) == 2


def test_a_folder_that_cannot_be_written_costs_only_time(tmp_path, listed, loads):
    assert cache.cached_list_prices(tmp_path / "missing" / "prices") == listed


def test_the_exporter_makes_the_list_once_and_finds_it_after_a_restart(home, loads):
    for _ in range(2):
        with closing(Engine(Settings(), os.environ, Hub(), home / "agent-state.db")) as engine:
            assert engine.prices.cost("claude-haiku-4-5", output=10**6) == 5
    assert len(loads) == 1
