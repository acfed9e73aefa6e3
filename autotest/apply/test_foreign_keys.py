"""Foreign keys between the tables of a dataset hold, and take no row that the delivery still has."""

import os
import random
import sqlite3
from contextlib import closing

import pytest
from apply.targets import on

from support.project import assert_mentions

# An owner has a boss among the owners, and a home among the parcels. Each `code` is unique.
COLUMNS = {"parcels": "id code owner", "owners": "id code boss home"}
WEEK = {
    "owners": [(1, "a", None, None), (2, "b", 1, None)],
    "parcels": [(1, "a", 1), (2, "b", 2), (3, "c", 2)],
}


def make_tables(target, rule="", linked="owner boss", primary=True, null="", **apply):
    """`linked` has the columns that get a foreign key, and `rule` is what follows its REFERENCES."""
    target.project.policy(
        layer=None,
        source="town.sqlite",
        hash={"geometry": {"method": "none", "grid_size": None}, "attributes": None},
        apply=apply,
        layers={name: {"hash": {"attributes": names.split()[1:]}} for name, names in COLUMNS.items()},
    )
    parents = {"owner": "owners", "boss": "owners", "home": "parcels"}
    keys = {name: f"REFERENCES {parents[name]} (id) {rule}" for name in linked.split()}
    if not target.database:
        target.load([], layer="other")
    for table, names in COLUMNS.items():
        links = [
            f"{name} int {null if name != 'boss' else ''} {'' if target.database else keys.get(name, '')}"
            for name in names.split()[2:]
        ]
        key = "integer PRIMARY KEY" if primary else "int NOT NULL UNIQUE"
        target.edit(f"CREATE TABLE {table} (id {key}, code text UNIQUE, {', '.join(links)})")
    for name, key in keys.items() if target.database else ():
        target.edit(
            f"ALTER TABLE {'parcels' if name == 'owner' else 'owners'} ADD FOREIGN KEY ({name}) {key}"
        )


def deliver(target, week):
    path = target.project.folder / "town.sqlite"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as source, source:
        source.execute("PRAGMA synchronous = OFF")
        for table, names in COLUMNS.items():
            columns = [f"{name} {'text' if name == 'code' else 'integer'}" for name in names.split()]
            source.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            source.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", week[table])


def take(target, week, live=""):
    deliver(target, week)
    target.apply()
    for table, names in COLUMNS.items():
        found = target.sql(f"SELECT {names.replace(' ', ', ')} FROM {table} {live} ORDER BY id")
        assert found == sorted(week[table])


def random_week(draw, last):
    """Rows come and go, codes change hands, and each reference is to a row of the same week."""
    ids = {table: draw.sample(range(1, 10), draw.randint(3, 7)) for table in COLUMNS}
    parents = {"owners": ["owners", "parcels"], "parcels": ["owners"]}
    week = {}
    for table in COLUMNS:
        old = {row[0]: row[2:] for row in last.get(table, ())}
        week[table] = []
        for key, code in zip(ids[table], draw.sample("abcdefgh", 8), strict=False):
            links = [
                old[key][i]
                if key in old and old[key][i] in ids[parent] and draw.random() < 0.7
                else draw.choice(ids[parent])
                for i, parent in enumerate(parents[table])
            ]
            week[table].append((key, code if draw.random() < 0.5 else f"own {key}", *links))
    return week


@pytest.mark.parametrize(
    ("rule", "linked"),
    [
        ("", "owner boss home"),
        ("DEFERRABLE", "owner"),
        ("ON DELETE RESTRICT", "owner boss"),
        ("ON DELETE CASCADE", "owner boss home"),
        ("ON DELETE SET NULL", "owner boss home"),
    ],
)
@pytest.mark.parametrize("seed", range(int(os.environ.get("APPLY_SEEDS", "1"))))
def test_random_weeks_that_are_whole_in_themselves_pass(target, rule, linked, seed):
    draw, week = random.Random(f"{rule}{linked}{seed}"), {}
    make_tables(target, rule, linked, primary=draw.random() < 0.5, null="" if "NULL" in rule else "NOT NULL")
    for _ in range(4):
        week = random_week(draw, week)
        take(target, week)
    target.verify()


@on("pg")
@pytest.mark.parametrize("rule", ["ON DELETE RESTRICT", "ON DELETE CASCADE"])
def test_children_move_to_a_new_parent_that_takes_the_old_one_s_unique_value(target, rule):
    make_tables(target, rule)
    take(target, WEEK)
    take(target, {"owners": [WEEK["owners"][0], (7, "b", 1, None)], "parcels": [(1, "a", 1), (2, "b", 7)]})


@pytest.mark.parametrize("rule", ["", "ON DELETE CASCADE", "ON DELETE SET NULL"])
def test_a_parent_cannot_go_while_a_child_stays(target, rule):
    make_tables(target, rule)
    take(target, WEEK)
    for code, options in [("b", {"DRY_RUN": "YES"}), ("b", {}), ("edited", {})]:
        deliver(target, {"owners": WEEK["owners"][:1], "parcels": [(1, "a", 1), (2, code, 2)]})
        assert_mentions(target.refusal(**options), "parcels", "2", "mend the delivery")


def test_a_child_cannot_come_without_its_parent(target):
    make_tables(target, "DEFERRABLE")
    take(target, WEEK)
    deliver(target, {**WEEK, "parcels": [*WEEK["parcels"], (4, "d", 77)]})
    for options in ({"DRY_RUN": "YES"}, {}):
        assert_mentions(target.refusal(**options), "foreign key", "77", "mend the delivery")


def test_a_retired_parent_stays_for_its_retired_children(target):
    make_tables(target, "ON DELETE CASCADE", deletes="soft")
    take(target, WEEK)
    take(target, {table: rows[:1] for table, rows in WEEK.items()}, "WHERE retired_at IS NULL")
    assert target.sql("SELECT count(*), count(retired_at) FROM parcels") == [(3, 2)]
    take(target, WEEK)


def test_a_rollback_and_a_repair_keep_the_order_too(target):
    make_tables(target, linked="owner boss home")
    take(target, WEEK)
    take(target, {"owners": [(5, "a", 5, 6)], "parcels": [(6, "a", 5)]})
    target.apply(ROLLBACK="YES")
    target.edit("DELETE FROM parcels", "DELETE FROM owners")
    assert target.verify(REPAIR="YES")["rows_inserted"] == 5
    target.verify()


@on("pg")
def test_a_cycle_leaves_the_keys_as_they_were_declared_and_a_dry_run_leaves_no_trace(target):
    make_tables(target, linked="owner home", null="NOT NULL")
    target.edit("ALTER TABLE owners ADD n serial")
    week = {"owners": [(1, "a", None, 1)], "parcels": [(1, "a", 1)]}
    deliver(target, week)
    before = target.dump()
    assert target.apply(DRY_RUN="YES")["rows_inserted"] == 2
    assert target.dump() == before and target.sql("SELECT is_called FROM owners_n_seq") == [(False,)]
    take(target, week)
    assert target.sql("SELECT condeferrable FROM pg_constraint WHERE contype = 'f'") == [(False,)] * 2


@on("pg")
def test_very_many_rows_swap_their_values_and_move_to_a_new_boss(target):
    make_tables(target, primary=False, batch_size=100)
    take(target, {**WEEK, "owners": [(i, f"c{i}", None, None) for i in range(1100)]})
    swapped = [(i, f"c{i ^ 1}", None, None) for i in range(1100)]
    take(target, {**WEEK, "owners": swapped})
    take(target, {**WEEK, "owners": [*((*row[:2], -1, None) for row in swapped), (-1, "boss", None, None)]})
