import pytest

from support import build
from support.datasets import Supplier, Town

build.enter_package()


@pytest.fixture
def town(tmp_path, monkeypatch):
    """A scratch project of several layers, whose folder is the working directory."""
    scratch = Town(tmp_path / "town")
    monkeypatch.chdir(scratch.folder)
    return scratch


@pytest.fixture
def supplier(tmp_path, monkeypatch):
    """The same, with a zipped FileGDB that has domains and a relationship as its first delivery."""
    scratch = Supplier(tmp_path / "city")
    monkeypatch.chdir(scratch.folder)
    return scratch
