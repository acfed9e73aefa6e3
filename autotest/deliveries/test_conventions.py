"""The store remembers each column's decimal mark and date order, so an untouched cell cannot flip."""

import pytest

from support.project import assert_mentions


def deliver(project, *cells, separator=","):
    rows = [("id", "v"), *enumerate(cells, 1)]
    project.deliver_text("".join(f'{key}{separator}"{cell}"\n' for key, cell in rows))


def use(project, type, **source):
    project.policy(hash={"columns": {"v": {"type": type}}}, source=source)


@pytest.mark.parametrize(
    ("type", "cell", "shows", "silent"),
    [
        ("number", "1.234", "999,5", "999"),
        ("number", "1,234", "999.5", "999"),
        ("datetime", "03.04.2026", "12.25.2026", "2026-01-01"),
        ("datetime", "03/04/2026", "25/12/2026", "2026-01-01"),
    ],
)
def test_the_row_that_showed_it_may_go(project, type, cell, shows, silent):
    use(project, type)
    deliver(project, cell, shows)
    read = project.commit()["1"]["v"]
    deliver(project, cell, silent)
    assert project.commit().changes == {"updated": ["2"]}
    deliver(project, cell, cell)
    assert [(row["id"], row["v"]) for row in project.look().rows] == [("2", read)]


def test_a_new_cell_is_read_as_its_column_was(project):
    use(project, "datetime")
    deliver(project, "12/25/2026")
    project.commit()
    deliver(project, "03/04/2026")
    assert project.look()["1"]["v"] == "2026-03-04"
    deliver(project, "03/04/2026", separator=";")
    assert_mentions(project.refusal(), "ambiguous", "date_order")


def test_a_row_that_would_flip_another_is_refused(project):
    use(project, "number")
    deliver(project, "1.234", "999")
    project.commit()
    deliver(project, "1.234", "999,5")
    assert_mentions(project.refusal(), "row 2, column v", "last run", "999,5", "decimal_separator")
    use(project, "number", decimal_separator=",")
    assert project.commit().changes == {"updated": ["1", "2"]}
    project.policy(source=None)
    assert project.look().changes == {}


@pytest.mark.parametrize(
    ("type", "before", "after"),
    [
        ("number", ["1.234", "999,5"], ["1,234", "999.5"]),
        ("datetime", ["03/04/2026", "25/12/2026"], ["04/03/2026", "12/25/2026"]),
    ],
)
def test_a_supplier_may_change_the_whole_column(project, type, before, after):
    use(project, type)
    deliver(project, *before)
    project.commit()
    deliver(project, *after)
    assert project.look().changes == {}


def test_coordinates_are_remembered_too(project):
    project.policy(source={"open_options": {"X_POSSIBLE_NAMES": "x", "Y_POSSIBLE_NAMES": "y"}})
    project.deliver_text('id,v,x,y\n1,a,1.234,1\n2,a,"9,5",1\n')
    project.commit()
    project.deliver_text("id,v,x,y\n1,a,1.234,1\n2,a,9,1\n")
    assert project.look().changes == {"updated": ["2"]}
