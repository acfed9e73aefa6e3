import pytest

from support.datasets import Town


@pytest.fixture
def town(tmp_path, monkeypatch):
    """A scratch project of several layers, whose folder is the working directory."""
    scratch = Town(tmp_path / "town")
    monkeypatch.chdir(scratch.folder)
    return scratch
