"""Fixtures for all suites, and the choice of the tests that belong to this build.

Run one suite by hand with the Python that has GDAL's bindings:

    OGRDELTA_BUILD=build /usr/bin/python3 -m pytest autotest/driver

A test with a marker of pytest.ini runs only if the build has it on (OGRDELTA_TEST_<MARKER>). A file with
a line `pytestmark = pytest.mark.<marker>` is not even imported otherwise. The run ends by naming the markers
that are off.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from support import build, postgres
from support.project import Project


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Project:
    """A scratch project, whose folder is the working directory."""
    scratch = Project(tmp_path / "project")
    monkeypatch.chdir(scratch.folder)
    return scratch


@pytest.fixture(scope="session")
def pg() -> Iterator[postgres.Server]:
    """A PostgreSQL server, started when it is first needed."""
    with postgres.server() as server:
        yield server


@pytest.fixture
def database(pg: postgres.Server) -> Iterator[postgres.Database]:
    """An empty database with PostGIS."""
    fresh = pg.create_database()
    yield fresh
    pg.admin.sql(f"DROP DATABASE {fresh.name} WITH (FORCE)")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    if collection_path.match("test_*.py"):
        for line in re.findall(r"^pytestmark = .*", collection_path.read_text("utf-8"), re.MULTILINE):
            if build.MARKERS_OFF.intersection(re.findall(r"mark\.(\w+)", line)):
                return True
    return None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def is_off(item: pytest.Item) -> bool:
        return any(marker.name in build.MARKERS_OFF for marker in item.iter_markers())

    config.hook.pytest_deselected(items=[item for item in items if is_off(item)])
    items[:] = [item for item in items if not is_off(item)]


def pytest_terminal_summary(terminalreporter: Any) -> None:
    if build.MARKERS_OFF:
        terminalreporter.line(f"switched off in this build: {', '.join(sorted(build.MARKERS_OFF))}")
