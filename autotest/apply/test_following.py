"""A target that follows its source: schemas, names, wider columns and new ones."""

import pytest
from apply.targets import on
from osgeo import gdal

from support.layers import points, square
from support.project import assert_mentions

ALL = "pg", "gpkg", "sqlite"
TWO_PARTS = f"MULTIPOLYGON ({square()[8:]},{square(20)[8:]})"


def types(target, table="things"):
    if target.database:
        columns = f"pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
        return dict(target.sql(f"SELECT attname, format_type(atttypid, atttypmod) FROM {columns}"))
    return dict(target.sql(f"SELECT name, type FROM pragma_table_info('{table}')"))


@on("pg")
def test_the_schema_is_for_a_table_that_names_none(target, project):
    target.load(points(9))
    project.policy(apply={"schema": "city"})
    assert target.take(points(2))["table"] == "city.things"
    project.policy(apply={"table": "other.things"})
    target.take(points(3))
    counts = [target.sql(f"SELECT count(*) FROM {name}.things")[0][0] for name in ("public", "city", "other")]
    assert counts == [9, 2, 3]
    assert target.sql("SELECT count(*) FROM city.ogrdelta_ledger") == [(1,)]
    project.policy(source={"path": target.name}, apply={"table": None, "schema": "public"})
    assert_mentions(target.refusal(), "is the source itself")


@on(*ALL)
def test_lower_names_need_no_quotes(target, project):
    columns = ["Parcel ID", "Order", "2nd Owner", "XMIN", "Größe", "a.b", "a-b", "geometry"]
    project.policy(
        identity_column="Parcel ID",
        hash={"attributes": columns[1:-1]},
        apply={"names": "lower", "table": "Land Use"},
    )
    rows = [(i, "o", "w", 1, 2, "x", "y", "POINT (1 1)") for i in (1, 2)]
    outcome = target.take(rows, columns, format="geojson")
    assert outcome["table"] == "land_use"
    assert_mentions(outcome["warning"], "a-b keeps its name", "source.rename")
    outcome = target.take([(1, "p", "v", 3, 4, "X", "Y", "POINT (1 1)")], columns, format="geojson")
    assert (outcome["rows_updated"], outcome.get("added_columns")) == (1, None)
    query = 'SELECT parcel_id, order_, _2nd_owner, xmin_, grösse, a_b, "a-b" FROM land_use'
    assert target.sql(query) == [(1, "p", "v", 3, 4, "X", "Y")]
    target.verify()


def test_lower_names_leave_what_is_there(target, project):
    project.policy(apply={"table": "My Things"})
    target.take([(1, "a", "b")], ["id", "v", "Old One"])
    project.policy(apply={"names": "lower"})
    assert target.take([(1, "b", "c", "d")], ["id", "v", "Old One", "New One"])["added_columns"] == "new_one"
    assert target.sql('SELECT "Old One", new_one FROM "My Things"') == [("c", "d")]


@on(*ALL)
def test_our_table_is_widened_without_loss(target, project):
    project.policy(hash={"attributes": ["n", "r", "f", "d", "same"]})
    old = (1, 7, 7, 0.1, "2026/03/01", 1, square())
    target.take([old], "id n:int16 r:int f:float32 d:date same:int16 geometry")
    before = types(target)
    new = (2, 2**40, 2.5, 0.123456789012, "2026/03/01 10:00:00+00", 2, TWO_PARTS)
    project.deliver([old, new], "id n:int r:float f:float d:datetime same:int geometry")
    untouched = target.dump()
    widened = {"n", "r", "f", "d", "geom"}
    assert set(target.apply(DRY_RUN="YES")["widened_columns"].split(",")) == widened
    assert target.dump() == untouched
    outcome = target.apply()
    assert (outcome["rows_inserted"], outcome["rows_updated"]) == (1, 0)
    assert {name for name, kind in types(target).items() if kind != before[name]} == widened
    assert list(types(target)) == list(before)
    multi = f"MULTIPOLYGON ({square()[8:]})"
    assert target.rows("id n r f d same geometry") == [
        (1, 7, 7, 0.1, "2026/03/01 00:00:00+00", 1, multi),
        new,
    ]
    target.verify()
    dataset = gdal.OpenEx(target.name, gdal.OF_VECTOR)
    layer = dataset.GetLayerByName("things")
    layer.SetSpatialFilterRect(19, 0, 30, 10)
    assert (layer.GetGeomType(), [row["id"] for row in layer]) == (6, [2])
    if not target.database:
        assert target.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_column_whose_source_changes_its_type_becomes_text(target, project):
    names = ["d", "t", "r", "b", "n"]
    project.policy(hash={"attributes": names, "columns": {name: {"type": "text"} for name in names}})
    project.policy(source={"complete": False})
    old = (1, "2026/03/01", "2026/03/01 10:00:00.25+00", 1e21, True, 7, "2026/03/02")
    target.take([old, (3, *[None] * 6)], "id d:date t:datetime r:float b:bool n:int unhashed:date")
    outcome = target.take([(2, 1146614400000, "soon", "n/a", "maybe", "7a", 5)], "id d t r b n unhashed")
    assert outcome["widened_columns"] == "d,t,r,b,n,unhashed"
    assert_mentions(outcome["warning"], "the column d of things turns from date into text")
    assert target.sql("SELECT d, n, unhashed FROM things ORDER BY id") == [
        ("2026-03-01", "7", "2026-03-02"),
        ("1146614400000", "7a", "5"),
        (None, None, None),
    ]
    target.verify()


@on(*ALL)
def test_the_table_of_another_is_widened_only_on_request(target, project):
    target.load([], "id:int")
    target.edit("ALTER TABLE things ADD COLUMN v varchar(3) DEFAULT 'v x' CHECK (v <> 'bad')")
    target.take([(1, "a")], "id v")
    project.deliver([(1, "a"), (2, "longer")], "id v")
    assert_mentions(target.refusal(), "does not fit", "apply.widen: true")
    project.policy(apply={"widen": True})
    assert target.apply()["widened_columns"] == "v"
    assert target.rows("id v") == [(1, "a"), (2, "longer")]
    project.deliver([(1, "bad"), (2, "longer")], "id v")
    assert_mentions(target.refusal().lower(), "check constraint")


def test_widening_can_be_forbidden_and_never_rounds(target, project):
    project.policy(source={"complete": False}, apply={"widen": False})
    target.take([(1, 2**53 + 1)], "id v:int")
    project.deliver([(2, 0.5)], "id v:float")
    assert_mentions(target.refusal(), "does not fit")
    project.policy(apply={"widen": None})
    if not target.database:
        assert_mentions(target.refusal(), "does not fit")
        return
    target.apply()
    assert target.sql("SELECT v::text FROM things ORDER BY id") == [(str(2**53 + 1),), ("0.5",)]


@on("pg")
@pytest.mark.parametrize(
    ("declared", "first", "second", "becomes"),
    [
        ("numeric(4,2)", 1.25, 100.0, "numeric"),
        ("numeric(4,2)", 1.25, 1.255, "numeric"),
        ("timestamp(0)", "2026-03-01T10:00:00", "2026-03-01T10:00:00.5", "timestamp without time zone"),
        ("int2[]", [1], [70000], "bigint[]"),
    ],
)
def test_postgres_types_lose_their_limits(target, project, declared, first, second, becomes):
    project.policy(apply={"widen": True})
    target.edit(f"CREATE TABLE things (id int, v {declared})")
    columns = "id v:ints" if "[]" in declared else "id v"
    target.take([(1, first), (2, first)], columns, format="sqlite")
    target.take([(1, first), (2, second)], columns, format="sqlite")
    assert types(target)["v"] == becomes
    target.verify()


@on("pg")
def test_a_view_or_a_domain_keeps_a_column_as_it_is(target, project):
    target.take([(1, 1)], "id v:int16")
    target.edit("CREATE VIEW narrow AS SELECT v FROM things")
    project.deliver([(1, 70000)], "id v:int")
    assert_mentions(target.refusal(), "cannot widen the column v", "view")
    target.edit("DROP VIEW narrow", "CREATE DOMAIN small AS int2", "ALTER TABLE things ALTER v TYPE small")
    assert_mentions(target.refusal(), "does not fit")


@on(*ALL)
def test_the_warning_of_a_new_column_says_how_to_fill_it(target, project):
    target.take([(1, "a"), (2, "a")], "id v")
    outcome = target.take([(1, "b", 10), (2, "a", 20)], "id v extra")
    assert_mentions(outcome["warning"], "only on the rows that changed: extra", "hash.attributes")
    assert target.rows("id extra") == [(1, 10), (2, None)]
    project.policy(policy_version="2", hash={"attributes": ["v", "extra"]})
    assert "filled only" not in target.apply()["warning"]
    assert target.rows("id extra") == [(1, 10), (2, 20)]

    target.edit("ALTER TABLE things DROP COLUMN extra")
    outcome = target.take([(1, "c", 10), (2, "a", 20)], "id v extra")
    assert_mentions(outcome["warning"], "only on the rows that changed: extra", "-repair")
    target.verify(REPAIR="YES")
    assert target.rows("id extra") == [(1, 10), (2, 20)]
    outcome = target.take([(1, "d", 10, 1), (2, "d", 20, 1)], "id v extra more")
    assert "filled only" not in outcome["warning"]


@on(*ALL)
def test_catching_up_reads_no_delivery(target, project):
    delivery = project.deliver(points(2))
    assert_mentions(target.refusal(CATCH_UP_ONLY="YES"), "no runs")
    project.commit()
    assert target.apply(CATCH_UP_ONLY="YES")["rows_inserted"] == 2
    project.deliver(points(3))
    project.commit()
    delivery.unlink()
    stored = project.stored()
    said = project.ogrdelta("apply", "policy.yaml", "-catch-up").stdout
    assert_mentions(said, "the store is at run 2", "caught up with 1 run", "inserted 1 row")
    project.deliver(points(4))
    assert target.apply(CATCH_UP_ONLY="YES")["rows_inserted"] == 0
    assert (target.rows(), project.stored()) == (points(3), stored)
    assert_mentions(target.refusal(CATCH_UP_ONLY="YES", SOURCE=delivery), "does not go with SOURCE")
