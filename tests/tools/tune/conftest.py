import pytest

from cllab.tools.tune import station


@pytest.fixture(autouse=True)
def brief_finals(monkeypatch):
    monkeypatch.setattr(station, "_FINAL_SECONDS", 0)
