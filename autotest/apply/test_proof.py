"""An apply commits only what the database really did, and says which row is at fault when it cannot."""

import random
import sqlite3
import uuid
from contextlib import closing

import pytest
from apply.targets import on

from support.project import assert_mentions

OLD = [(1, "a"), (2, "b"), (3, "c")]
UPDATED, DELETED, INSERTED = [(1, "a"), (2, "new"), (3, "c")], OLD[:2], [*OLD, (4, "d")]


def trigger(target, when, body):
    target.edit(
        f"CREATE OR REPLACE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; END$$",
        f"CREATE {when} FOR EACH ROW EXECUTE FUNCTION act()",
    )


@pytest.fixture
def as_app(target):
    """Connects as a role that has only what the test grants it, and may not make temporary tables."""
    role = f"app_{uuid.uuid4().hex}"
    target.edit(
        f"CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA public TO {role}",
        f"REVOKE TEMP ON DATABASE {target.database.name} FROM PUBLIC",
    )
    target.project.policy(apply={"target": target.name.replace("user=postgres", f"user={role}")})
    return role


@on("pg")
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
@pytest.mark.parametrize("by", ["trigger", "rule"])
def test_a_write_that_postgresql_swallows_fails(target, project, by, key):
    target.edit(f"CREATE TABLE things (id int {key}, v text)")
    target.take(OLD, "id v")
    if by == "trigger":
        trigger(target, "TRIGGER t BEFORE INSERT OR UPDATE OR DELETE ON things", "RETURN NULL")
    else:
        target.edit(
            *(
                f"CREATE RULE no_{verb} AS ON {verb} TO things DO INSTEAD NOTHING"
                for verb in ("insert", "update", "delete")
            )
        )
    for rows, culprit in ((UPDATED, 2), (DELETED, 3), (INSERTED, 4)):
        project.deliver(rows, "id v")
        assert_mentions(target.refusal(), f'key "{culprit}"', by)


@on("gpkg", "sqlite")
def test_a_write_that_sqlite_swallows_fails(target, project):
    target.take(OLD, "id v")
    for verb, rows, culprit in (("UPDATE", UPDATED, 2), ("DELETE", DELETED, 3), ("INSERT", INSERTED, 4)):
        target.sql(f"CREATE TRIGGER no_{verb} BEFORE {verb} ON things BEGIN SELECT RAISE(IGNORE); END")
        project.deliver(rows, "id v")
        assert_mentions(target.refusal(), f'key "{culprit}"', "trigger")
    project.policy(apply={"deletes": "soft"})
    project.deliver(DELETED, "id v")
    assert_mentions(target.refusal(), 'key "3"', "still there")


@pytest.mark.parametrize("column", ["v", "note"])
def test_a_trigger_may_alter_only_what_the_policy_does_not_hash(target, project, column):
    project.policy(hash={"attributes": ["v"], "exclude": ["note"]})
    target.take([(1, "a", "a")], "id v note")
    change = f"UPDATE things SET {column} = 'other' WHERE id = NEW.id AND {column} <> 'other'"
    if target.database:
        when = "CONSTRAINT TRIGGER t AFTER UPDATE ON things DEFERRABLE INITIALLY DEFERRED"
        trigger(target, when, f"{change}; RETURN NULL")
    else:
        target.sql(f"CREATE TRIGGER t AFTER UPDATE ON things BEGIN {change}; END")
    project.deliver([(1, "b", "b")], "id v note")
    if column == "v":
        assert_mentions(target.refusal(), 'key "1"', "column v", '"other"', "trigger")
    else:
        assert_mentions(target.apply()["warning"], "column note")


def test_a_write_that_deletes_another_row_fails(target, project):
    if target.database:
        target.edit("CREATE TABLE things (id int PRIMARY KEY, v int REFERENCES things ON DELETE CASCADE)")
    else:
        target.load([], "id:int", layer="other")
        target.sql("CREATE TABLE things (id INTEGER, v INTEGER UNIQUE ON CONFLICT REPLACE)")
    target.take([(1, None), (2, 1), (3, 3)], "id v")
    project.deliver([(2, 1), (3, 3)] if target.database else [(1, 3), (2, 1), (3, 3)], "id v")
    assert_mentions(target.refusal(), "would lose rows")


@on("pg")
def test_row_level_security(target, project, as_app):
    target.edit(
        f"CREATE TABLE things (id int PRIMARY KEY, v text); GRANT ALL ON things TO {as_app}",
        "ALTER TABLE things ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON things USING (true)",
    )
    target.take(OLD, "id v")
    for rule in ("FOR SELECT USING (true)", "USING (id = 1)"):
        target.edit(f"DROP POLICY p ON things; CREATE POLICY p ON things {rule}")
        for rows, culprit in ((UPDATED, 2), (DELETED, 3), (INSERTED, 4)):
            project.deliver(rows, "id v")
            assert_mentions(target.refusal(), f'key "{culprit}"', "row-level security")


@on("pg")
def test_a_missing_privilege_is_named_at_the_first_run(target, project, as_app):
    target.edit(
        f"CREATE TABLE things (id serial, v text); GRANT SELECT, INSERT, UPDATE ON things TO {as_app}"
    )
    project.deliver(OLD, "id v")
    assert_mentions(target.refusal(), f"GRANT DELETE ON things TO {as_app}")
    target.edit(f"GRANT DELETE ON things TO {as_app}")
    assert_mentions(target.apply()["warning"], "things_id_seq", "UPDATE")
    target.take([(2, "new"), (4, "d")], "id v")
    assert target.rows("id v") == [(2, "new"), (4, "d")]
    target.edit(f"REVOKE DELETE ON things FROM {as_app}")
    project.deliver([(2, "new")], "id v")
    assert_mentions(target.refusal(), 'key "4"', "permission denied", f"Grant the role {as_app}")


@on("pg")
@pytest.mark.parametrize("hashed", [True, False])
@pytest.mark.parametrize(
    ("column", "fits", "does_not"),
    [
        ("numeric(5,-2)", "100", "1234"),
        ("area", "1.25", "1.239"),
        ("money", "10.5", "1.239"),
        ("int GENERATED ALWAYS AS IDENTITY", "5", "6"),
        ("interval(0)", "1 hour", "1.5 seconds"),
        ("name", "n", "n" * 64),
        ('"char"', "c", "cc"),
        ("timestamptz(3)", "2026-03-01T10:00:00.125Z", "2026-03-01T10:00:00.125001Z"),
        ("numeric(30,20)", "0.12345678901234567891", "0.123456789012345678912"),
        ("float8", "18446744073709551616", "18446744073709551617"),
    ],
)
def test_a_value_that_postgresql_would_alter_is_an_error(target, project, column, fits, does_not, hashed):
    project.policy(hash={"attributes": ["w", "v"] if hashed else ["w"], "exclude": [] if hashed else ["v"]})
    target.edit(
        "DROP DOMAIN IF EXISTS two CASCADE; CREATE DOMAIN two AS numeric(6,2); CREATE DOMAIN area AS two",
        f"CREATE TABLE things (id text, w text, v {column})",
    )
    project.deliver_text(f"id,w,v\n1,a,{fits}\n")
    target.apply()
    project.deliver_text(f"id,w,v\n1,b,{does_not}\n")
    assert_mentions(target.refusal(), 'key "1"', "column v")


@on("pg")
def test_a_column_may_spell_a_value_in_its_own_way(target, project):
    project.policy(hash={"attributes": ["c", "j", "i", "m"]})
    target.edit("CREATE TABLE things (id int, c char(3), j jsonb, i inet, m money)")
    target.take([(1, "a ", '{"b":1,"a":2}', "10.0.0.1/32", "$1,000.50")], "id c j i m")
    assert target.sql("SELECT c, j::text, host(i), m::text FROM things") == [
        ("a  ", '{"a": 2, "b": 1}', "10.0.0.1", "$1,000.50")
    ]


@on("pg")
def test_verify_knows_a_columns_own_spelling_from_an_edit(target):
    target.edit("CREATE TABLE things (id int, v money)")
    target.take([(1, 1000.5), (2, 2.0)], "id v")
    target.verify()
    target.edit("UPDATE things SET v = 2.01 WHERE id = 2")
    assert_mentions(target.refusal(target.verify), '1 edited (key "2")')


@on("pg")
def test_a_postgresql_source_is_copied_exactly(target, project):
    target.edit(
        "CREATE TABLE origin (id int, n numeric, wide numeric(30,20), day date, at timestamptz, list int[])",
        f"INSERT INTO origin VALUES (1, {10**30 + 1}, 0.5, 'infinity', "
        "'2026-03-01 10:00:00.000501Z', '{1,NULL}')",
    )
    project.policy(
        hash={
            "attributes": ["n", "wide", "day", "at", "list"],
            "geometry": {"method": "none", "grid_size": None},
        }
    )
    read = "SELECT n::text, wide::numeric(30,20)::text, day::text, at::text, list FROM {} ORDER BY id"
    for _ in range(2):
        target.apply(SOURCE=target.name, SOURCE_LAYER="origin")
        assert target.sql(read.format("things")) == target.sql(read.format("origin"))
        target.verify()
        target.edit(
            "UPDATE origin SET n = 0.1234567890123456789, wide = 0.12345678901234567891, "
            "day = '0044-03-15 BC', at = '0001-01-01 00:00:59.999999Z BC', list = '{NULL}'"
        )


def test_a_generated_column_must_agree_with_the_delivery_if_it_is_hashed(target, project):
    target.load([], "id:int")
    target.edit(
        f"ALTER TABLE things ADD v int GENERATED ALWAYS AS (id * 2) {'STORED' if target.database else ''}"
    )
    target.take([(1, 2)], "id v")
    project.deliver([(1, 2), (2, 5)], "id v")
    assert_mentions(target.refusal(), 'key "2"', "column v", "fills that column itself")


@on("sqlite")
def test_a_collection_that_spatialite_garbles_is_an_error(target, project):
    project.deliver([(1, "a", "GEOMETRYCOLLECTION (MULTIPOINT (1 1,2 2),LINESTRING (0 0,1 1))")])
    assert_mentions(target.refusal(), 'key "1"', "another geometry")
    target.take([(1, "a", "GEOMETRYCOLLECTION Z (LINESTRING Z (0 0 0,1 1 1),POINT Z (1 1 1))")])
    target.verify()


def test_the_row_that_a_constraint_rejects_is_named(target, project):
    project.policy(apply={"batch_size": 7})
    target.load([], "id:int")
    target.edit("ALTER TABLE things ADD v int CHECK (v <> 23)")
    project.deliver([(i + 100, i) for i in range(40)], "id v")
    assert_mentions(target.refusal(), 'key "123"', "check", "Mend the delivery")


UNIQUE = {
    "code": ("varchar(3) NOT NULL UNIQUE CHECK (length(v) = 3)", lambda i: f"A{i:02}"),
    "rank": ("smallint NOT NULL UNIQUE CHECK (v BETWEEN 0 AND 99)", lambda i: i),
    "full": ("int UNIQUE CHECK (v BETWEEN 0 AND 11)", lambda i: i),
    "day": ("date NOT NULL UNIQUE", lambda i: f"2026-03-{i + 1:02}"),
}


@pytest.mark.parametrize("column", UNIQUE)
def test_rows_may_hand_on_and_swap_unique_values(target, project, column):
    declared, value = UNIQUE[column]
    if not target.database:
        target.load([], "id:int", layer="other")
    target.edit(f"CREATE TABLE things (id int, v {declared}, own text)")
    shuffled = random.Random(1).sample(range(12), 12)
    for order in (range(11), range(1, 12), [2, 1, *range(3, 12)], shuffled, shuffled[1:] + shuffled[:1]):
        target.take([(i, value(n)) for i, n in enumerate(order)], "id v")
        found = target.sql("SELECT id, v FROM things ORDER BY id")
        assert [(i, str(v)) for i, v in found] == [(i, str(value(n))) for i, n in enumerate(order)]
        target.edit(
            "UPDATE things SET own = 'kept' WHERE own IS NULL AND (SELECT count(own) FROM things) = 0"
        )
    assert target.sql("SELECT count(own) FROM things") == [(11,)]
    project.deliver([(i, value(n)) for i, n in enumerate([shuffled[2], *shuffled[2:], shuffled[0]])], "id v")
    assert_mentions(target.refusal(), 'key "0"', "unique")


@on("pg")
def test_rows_that_refer_to_a_swapped_value_follow_it(target):
    target.edit(
        "CREATE TABLE things (id int PRIMARY KEY, v text UNIQUE); CREATE UNIQUE INDEX ON things (lower(v))",
        "CREATE TABLE notes (id int, v text REFERENCES things (v) ON UPDATE CASCADE)",
    )
    target.take(OLD, "id v")
    target.edit("INSERT INTO notes TABLE things")
    target.take([(1, "b"), (2, "a"), (3, "c")], "id v")
    assert target.sql("TABLE notes ORDER BY id") == [(1, "b"), (2, "a"), (3, "c")]


@on("pg")
def test_a_row_may_move_from_a_parent_that_goes_to_one_that_comes(target):
    target.edit("CREATE TABLE things (id int PRIMARY KEY, v int REFERENCES things)")
    target.take([(1, None), (2, 1)], "id v")
    target.take([(2, 3), (3, None)], "id v")
    assert target.sql("TABLE things ORDER BY id") == [(2, 3), (3, None)]


@on("pg")
@pytest.mark.parametrize("column", ["serial PRIMARY KEY", "int GENERATED ALWAYS AS IDENTITY"])
def test_a_sequence_is_moved_past_the_keys_and_never_back(target, column):
    by_hand = "INSERT INTO things (v) VALUES ('by hand') RETURNING id"
    target.edit(f"CREATE TABLE things (id {column}, v text)")
    target.take(OLD, "id v")
    assert target.sql(by_hand) == [(4,)]
    target.edit("ALTER SEQUENCE things_id_seq RESTART 50")
    target.take([*OLD, (9, "z")], "id v")
    assert target.sql(by_hand) == [(50,)]


@on("pg")
@pytest.mark.parametrize("keep", ["features", "hashes"])
def test_global_ids_fit_uuid_columns(target, project, keep):
    project.policy(store={"keep": keep})
    ids = [uuid.UUID(int=0xABCDEF << 100 | i) for i in range(4)]
    keys = ["{" + str(one).upper() + "}" for one in ids]
    target.edit("CREATE TABLE things (id uuid PRIMARY KEY, v uuid)")
    target.take([(key, keys[0]) for key in keys[:3]], "id v")
    outcome = target.take([(keys[0], keys[0]), (keys[1], ids[3].hex), (keys[3], None)], "id v")
    assert [outcome[f"rows_{what}"] for what in ("inserted", "updated", "deleted")] == [1, 1, 1]
    target.verify()
    target.edit(f"UPDATE things SET v = '{ids[1]}' WHERE id = '{ids[0]}'")
    assert_mentions(target.refusal(target.verify), "1 edited", keys[0])


def test_a_reserved_name_is_refused_with_the_remedy(target, project):
    name = "xmin" if target.database else "_rowid_"
    project.deliver_text(f"id,v,{name}\n1,a,5\n")
    assert_mentions(target.refusal(DRY_RUN="YES"), name, "source.rename")
    project.policy(source={"rename": {name: "other"}})
    target.apply()


def test_text_that_is_not_utf8_is_refused_with_its_key(target, project):
    project.deliver(OLD, "id v")
    [path] = set(project.folder.glob("*.gpkg")) - {target.path}
    with closing(sqlite3.connect(path)) as source, source:
        source.execute("UPDATE things SET v = CAST(? AS text) WHERE id = 2", [b"M\xfcller"])
    assert_mentions(target.refusal(), 'key "2"', "column v", "source.encoding")


def test_long_numbers_and_microseconds_arrive_whole(target, project):
    types = {"n": {"type": "number"}, "at": {"type": "datetime"}}
    project.policy(hash={"attributes": ["n", "at"], "columns": types})
    project.deliver_text(f"id,n,at\n1,{10**30 + 1},2026-03-01T10:00:59.999999+01:00\n")
    target.apply()
    [(n, at)] = target.sql('SELECT n, CAST("at" AS text) FROM things')
    assert (int(n), at[11:26]) == (10**30 + 1, "09:00:59.999999")
    target.verify()


@pytest.mark.parametrize(("day", "held"), [("infinity", "infinity"), ("-0043-03-15", "0044-03-15 BC")])
def test_infinite_and_bc_dates_reach_postgresql_but_no_geopackage(target, project, day, held):
    project.policy(hash={"columns": {"v": {"type": "datetime"}}})
    target.load([], "id:int v:date")
    project.deliver_text(f"id,v\n1,{day}\n")
    if not target.database:
        assert_mentions(target.refusal(), 'key "1"', "does not fit")
        return
    target.apply()
    assert target.sql("SELECT v::text FROM things") == [(held,)]
    target.verify()


@pytest.mark.parametrize("layer", ["things", "others"])
def test_the_table_of_another_policy_is_called_that(target, project, layer):
    target.take(OLD, "id v")
    project.policy(layer=layer, apply={"table": "things"}, store={"path": "other.store"})
    project.deliver_text("id,v\n9,z\n")
    for message in (
        target.refusal(),
        target.refusal(target.verify),
        target.refusal(target.verify, REPAIR="YES"),
    ):
        assert_mentions(message, "another policy", "apply.table")
        assert "repair" not in message.replace(str(project.folder), "")
    target.verify(REPAIR="YES", ACCEPT="YES")
    assert target.rows("id v") == [(9, "z")]


def test_a_ledger_of_the_first_release_still_works(target):
    target.take(OLD, "id v")
    target.edit(*(f"ALTER TABLE ogrdelta_ledger DROP COLUMN {name}" for name in ("store_path", "layer")))
    target.take(UPDATED, "id v")
    assert target.ledger() == [(1, "apply", "applied"), (2, "apply", "applied")]
