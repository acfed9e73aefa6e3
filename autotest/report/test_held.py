"""Bad and held rows on the page."""

import pytest
from report.page import AFTER, BEFORE, PURPLE, RED, change

from support import layers
from support.layers import square
from support.project import assert_mentions

pytestmark = pytest.mark.chromium

BAD = [*AFTER, (None, "nameless", square(120)), (7, "one", square(140)), (7, "other", square(160))]


@pytest.mark.parametrize("bad_rows", [None, {"mode": "hold", "at_most": 2}])
def test_bad_rows_that_stop_the_delta_are_shown_and_nothing_is_offered(project, report, bad_rows):
    project.policy(bad_rows=bad_rows, apply={"require_delete_ratio_below": 0.1})
    change(project, BEFORE, BAD)
    page = report()
    assert (page.text("#state"), page.text("#refusal h2")) == ("Refused", "Bad rows stop this delta")
    assert page.text("[data-kind=held]").startswith("3 bad")
    assert page.keys() == ["7", "7", "null", "3", "2", "4"]
    assert_mentions(page.pick("null"), "A bad row", "null")
    assert page.values()["v"] == ["nameless"]
    assert page.drawn(PURPLE)
    assert_mentions(page.text("#accepted"), "objects too", "require_delete_ratio_below")
    assert not page.text("#approve")


def test_held_rows_are_shown_and_the_command_holds_the_same(project, report):
    project.policy(bad_rows={"mode": "hold"})
    change(project, BEFORE, BAD)
    page = report("-hold", "delta_kind = 'deleted'")
    assert (page.text("#state"), page.texts("#counts b")) == ("Pending", ["1", "1", "0", "1", "4"])
    assert page.drawn(RED) is None
    page.click("[data-kind=held]")
    assert page.keys() == ["3", "7", "7", "null"]
    assert page.texts("#list .note")[::3] == ["held, else deleted", "its key is null"]
    assert_mentions(page.pick("3"), "would be deleted, and is held")
    assert page.values() == {"id": ["3"], "v": ["gone"]}
    project.run("sh", "-c", page.text("#hand-on code"))
    assert sorted(row["id"] for row in layers.read(project.folder / "changes-things-run2.gpkg")) == [2, 4]
    page = report("-hold", "delta_kind = 'deleted'")
    assert (page.text("#state"), page.text("#approve")) == ("Only held rows", "")


def test_a_value_that_is_not_of_its_type_and_a_malformed_shape_are_shown_as_delivered(project, report):
    project.policy(hash={"columns": {"v": {"type": "number"}}})
    project.deliver_text('id,v,WKT\n1,1.5,POINT (0 0)\n2,n/a,POINT (9 0)\n3,2.5,"POINT (9"\n')
    page = report()
    assert_mentions(page.pick("2"), "A bad row", "n/a")
    assert page.values()["v"] == ["n/a"]
    assert_mentions(page.pick("3"), "A bad row")
    assert page.values()["v"] == ["2.5"]
