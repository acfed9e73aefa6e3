"""The jobs with a PostgreSQL server. Their peak memory is the client's alone."""

from collections.abc import Iterator

import numpy as np

from benchmark.file_jobs import USUAL_WEEK, status_and_weekly
from benchmark.parcels import Export
from benchmark.table import Row, timed
from benchmark.timing import Command, Task, race, run, warm
from benchmark.truth import Truth, expect, expect_rows
from benchmark.workspace import Bench, Workspace
from support import postgres

LOAD: Command = ["ogr2ogr", "--config", "PG_USE_COPY", "YES", "-f", "PostgreSQL", "-nln", "parcels"]


def _copy(pg: postgres.Server, original: postgres.Database, copy: postgres.Database) -> None:
    pg.admin.sql(f"DROP DATABASE {copy.name}")
    pg.admin.sql(f"CREATE DATABASE {copy.name} TEMPLATE {original.name} STRATEGY FILE_COPY")


def _check_applied(target: postgres.Database, last_write: int, truth: Truth) -> None:
    """The rows that were written after `last_write`, a transaction's number, must be the delta's."""
    written = target.sql(
        f"SELECT stable_id, retired_at IS NOT NULL FROM parcels WHERE xmin::text::bigint > {last_write}"
    )
    true = ((key, kind == "deleted") for key, kind in truth.changes())
    expect_rows("rows written, and whether retired", sorted(written), true)
    expect("live rows", target.sql("SELECT count(*) FROM parcels WHERE retired_at IS NULL"), [(truth.rows,)])


def apply(bench: Bench) -> Iterator[Row]:
    data = bench.data()
    delivery, truth = data.delivery(Export(2)), data.truth(2)
    space = Workspace(bench, apply={"mode": "upsert", "deletes": "soft"})
    command: Command = ["ogrdelta", "apply", space.policy, "-json"]
    with postgres.server(durable=True) as pg:
        first_week, target, reloaded = (pg.create_database() for _ in range(3))
        run([*command, "-source", data.delivery(Export(1)), "-target", first_week.ogr])
        space.save()
        first_week.sql("VACUUM ANALYZE")
        [(last_write,)] = first_week.sql("SELECT txid_current()")

        def prepare_apply() -> None:
            _copy(pg, first_week, target)
            space.restore()
            warm(delivery)

        def check_apply(printed: str) -> None:
            truth.check_counts(printed)
            _check_applied(target, last_write, truth)
            space.check_committed()

        def prepare_reload() -> None:
            pg.admin.sql("CHECKPOINT")
            warm(delivery)

        def check_reload(_: str) -> None:
            expect("rows loaded", reloaded.sql("SELECT count(*) FROM parcels"), [(truth.rows,)])
            reloaded.sql("DROP TABLE parcels")  # or autovacuum would work on it while apply is timed

        tasks = [
            Task([*LOAD, reloaded.ogr, delivery], check_reload, prepare_reload),
            Task([*command, "-source", delivery, "-target", target.ogr], check_apply, prepare_apply),
        ]
        reload, cost = race(tasks, bench.repeats)
    unit = "times faster than an ogr2ogr reload"
    yield timed("`ogrdelta apply` to PostGIS", cost, reload, unit, at_least=10, features=truth.rows)


def from_table(bench: Bench) -> Iterator[Row]:
    data, space = bench.data(), Workspace(bench)
    with postgres.server() as pg:
        first_week, second_week = pg.create_database(), pg.create_database()
        for database, export in (first_week, Export(1)), (second_week, USUAL_WEEK):
            run([*LOAD, database.ogr, data.delivery(export), "-lco", "SPATIAL_INDEX=NONE"])
            database.sql("VACUUM ANALYZE")
        pg.admin.sql("CHECKPOINT")
        space.commit(first_week.ogr)
        yield from status_and_weekly(bench, "a PostGIS table", space, second_week.ogr, data.truth(2), 0.3)


def _load_source(bench: Bench, database: postgres.Database, rows: int) -> None:
    """Each row has a time of its own, as all rows at the mark are read again."""
    time = "strftime('%Y-%m-%dT%H:%M:%SZ', 1600000000 + fid, 'unixepoch')"
    select = f"SELECT *, {time} AS changed_at FROM parcels ORDER BY fid LIMIT {rows}"
    delivery = bench.data().delivery(Export(1))
    types = "COLUMN_TYPES=changed_at=timestamptz"
    run([*LOAD, database.ogr, delivery, "-sql", select, "-lco", types, "-lco", "SPATIAL_INDEX=NONE"])
    database.sql("CREATE INDEX ON parcels (changed_at)")


def _edit_and_export(bench: Bench, pg: postgres.Server, rows: int, modes: list[dict[str, str]]) -> list[Task]:
    """For each mode, the export of an edit to a table of that many rows. The edit's size is fixed."""
    database = pg.create_database()
    _load_source(bench, database, rows)
    exclude = {"exclude": ["last_exported_at", "internal_row_version", "changed_at"]}
    spaces = [Workspace(bench, source={"complete": False}, incremental=mode, hash=exclude) for mode in modes]
    for space in spaces:
        space.commit(database.ogr)
    indices = bench.data().truth(1).inserted[:rows]
    edited = indices[np.linspace(0, rows - 1, max(1, bench.count // 100)).astype(np.int64)]
    truth = Truth(edited[:0], edited, edited[:0], rows)
    database.sql(
        "UPDATE parcels SET ownership_status = 'sold', changed_at = '2025-01-01Z' WHERE stable_id = ANY(%s)",
        [[key for key, _ in truth.changes()]],
    )
    database.sql("VACUUM ANALYZE")
    return [space.export(database.ogr, truth) for space in spaces]


def stateful(bench: Bench) -> Iterator[Row]:
    rows, by_mark = bench.data().truth(1).rows, {"mode": "stateful", "column": "changed_at"}
    with postgres.server(durable=True) as pg:
        tasks = _edit_and_export(bench, pg, rows, [{"mode": "full"}, by_mark])
        tasks += _edit_and_export(bench, pg, rows // 10, [by_mark])
        pg.admin.sql("CHECKPOINT")
        full, large, small = race(tasks, bench.repeats)
    work = f"`stateful` from PostGIS, {max(1, bench.count // 100):,} rows changed"
    yield timed(work, large, full, "times faster than a full scan", at_least=10, features=rows)
    yield timed(work, large, small, "times that with a tenth of the store", features=rows)
