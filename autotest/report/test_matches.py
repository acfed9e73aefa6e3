"""Matches, splits and merges on the page."""

import pytest
from report.page import AMBER, GREEN, OLD

from support.project import assert_mentions

pytestmark = pytest.mark.chromium


def box(x, width=20):
    return f"POLYGON (({x} 0,{x + width} 0,{x + width} 20,{x} 20,{x} 0))"


def rematch(project, before, after, **match):
    """Commit one delivery and leave the next pending. Returns the delta's rows."""
    project.policy(identity_column="stable_id", match=match)
    project.deliver(before, "v geometry")
    project.commit()
    project.deliver(after, "v geometry")
    return project.look().rows


def test_doubtful_matches_come_first_and_a_link_leads_from_old_to_new(project, report):
    stay = [(f"tree {i}", f"POINT ({1000 * i} 500)") for i in range(1, 9)]
    before = [
        ("oak", "POINT (0 0)"),
        ("elm", "POINT (900 0)"),
        ("elm", "POINT (900 2)"),
        ("ash", "POINT (2000 0)"),
        ("x", "POINT (7000 0)"),
    ]
    after = [("oak", "POINT (40 30)"), ("elm", "POINT (903 1)"), ("ash", "POINT (2000.1 0)")]
    rows = rematch(project, stay + before, stay + after, distance="100 m")
    matched = sorted(
        (row for row in rows if row["delta_confidence"]), key=lambda row: row["delta_confidence"]
    )
    doubtful = [row["stable_id"] for row in matched if row["delta_confidence"] < 0.9]
    assert 0 < len(doubtful) < len(matched) < len(rows)
    page = report()
    assert page.keys()[: len(doubtful)] == doubtful
    assert_mentions(page.pick(doubtful[0]), "A doubtful match")
    assert list(page.values()) == ["v", "stable_id"]
    page.pick(next(row["stable_id"] for row in rows if row["v"] == "oak"))
    left, top, right, bottom = page.drawn(GREEN)
    old, new = page.drawn(OLD), page.drawn(AMBER)
    assert (left, bottom) == pytest.approx((old[0], old[3]), abs=12)
    assert (right, top) == pytest.approx((new[2], new[1]), abs=12)
    page.click("[data-kind=doubtful]")
    assert page.keys() == doubtful


def test_splits_and_merges_are_linked(project, report):
    before = [("whole", box(0, 60)), ("left", box(100)), ("middle", box(120)), ("right", box(140))]
    after = [("a", box(0)), ("b", box(20)), ("c", box(40)), ("joined", box(100, 60)), ("new", box(900))]
    stay = [(f"plot {i}", box(200 + 20 * i)) for i in range(9)]
    ids = {row["v"]: row["stable_id"] for row in rematch(project, stay + before, stay + after)}
    page = report()
    assert_mentions(page.text("[data-kind=related]"), "8 linked", "1 split, 1 merge")
    page.pick(ids["joined"])
    assert_mentions(page.text("#detail"), "Merged from")
    assert set(page.texts("#detail button")) == {ids["left"], ids["middle"], ids["right"]}
    left, _, right, _ = page.drawn(GREEN)
    assert right - left > 300, "two thirds of the shape, which fills the map"
    page.pick(ids["a"])
    assert_mentions(page.text("#detail"), "Split from")
    page.click("#detail button")
    assert page.text("#detail h2") == f"{ids['whole']}: deleted"
    assert set(page.texts("#detail button")) == {ids["a"], ids["b"], ids["c"]}
