"""A target of a policy with `match`: its ids last, and the links lie beside the events."""

import pytest
from apply.targets import on


def box(left, right):
    return f"POLYGON (({left} 0,{right} 0,{right} 20,{left} 20,{left} 0))"


FAR = [(f"far {i}", box(1000 * i, 1000 * i + 20)) for i in (1, 2, 3)]
WEEK1 = [("whole", box(0, 60)), ("moves", box(500, 520)), *FAR]
WEEK2 = [*((f"part {x}", box(x, x + 20)) for x in (0, 20, 40)), ("moves", box(500.5, 520.5)), *FAR]
LINKS = "SELECT entry, run_id, parent_id, child_id, relation, round(share * 100) FROM ogrdelta_links"


@on("pg", "gpkg", "sqlite")
@pytest.mark.parametrize(("mode", "behind"), [("upsert", False), ("history", True)])
def test_a_split_is_recorded_with_the_ids_of_the_table(target, project, mode, behind):
    def ids():
        return {row["v"]: row["stable_id"] for row in target.features() if not row.get("valid_to")}

    project.policy(identity_column="stable_id", match={}, apply={"mode": mode})
    target.take(WEEK1, "v geometry")
    old = ids()
    project.deliver(WEEK2, "v geometry")
    if behind:
        project.commit()
    target.apply()
    new = ids()
    assert new.keys() == dict(WEEK2).keys() and new["moves"] == old["moves"]
    links = sorted((2, 2, old["whole"], new[f"part {x}"], "split", 33) for x in (0, 20, 40))
    assert sorted(target.sql(LINKS)) == links
    target.verify()
    target.apply(ROLLBACK="YES")
    assert (ids(), sorted(target.sql(LINKS))) == (old, links)
