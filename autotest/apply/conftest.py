"""`target` is PostGIS and then a GeoPackage, unless a test names its kinds with `@on(...)`."""

from collections.abc import Iterator

import pytest
from apply.targets import Target

from support import postgres
from support.project import Project

_EMPTY = """DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
        WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND tablename <> 'spatial_ref_sys'
    LOOP EXECUTE 'DROP TABLE IF EXISTS ' || name || ' CASCADE'; END LOOP; END $$"""


@pytest.fixture(scope="session")
def shared_database(pg: postgres.Server) -> postgres.Database:
    return pg.create_database()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    named = any(mark.args[0] == "target" for mark in metafunc.definition.iter_markers("parametrize"))
    if "target" in metafunc.fixturenames and not named:
        metafunc.parametrize("target", ["pg", "gpkg"], indirect=True)


@pytest.fixture
def target(request: pytest.FixtureRequest, project: Project) -> Iterator[Target]:
    database = request.getfixturevalue("shared_database") if request.param == "pg" else None
    yield Target(project, request.param, database)
    if database:
        database.sql(_EMPTY)
