"""What the page tells the person who must approve a delivery, so that it does not mislead."""

import pytest
from report.page import AFTER, AMBER, BEFORE, BLUE, RED, change
from selenium.webdriver import Keys

from support import layers
from support.layers import points, square
from support.project import assert_mentions

pytestmark = pytest.mark.chromium

DIFF = ("diff", "old.fgb", "new.fgb", "-report", "out.html")


def test_every_changed_column_is_in_sight(project, report, phone):
    names = [f"column_{i}" for i in range(20)]
    project.policy(hash={"attributes": names})
    change(project, [(1, *"a" * 20, square())], [(1, *"b" * 20, square())], ["id", *names, "geometry"])
    page = report()
    assert "20 columns" in page.text("#causes h2")
    assert page.in_view("#causes button") == [True] * 20
    phone()
    seen = [False] * 20
    for top in (300, 600, 900, 1200):
        page.browser.execute_script(f"scrollTo(0, {top})")
        seen = [a or b for a, b in zip(seen, page.in_view("#causes button"), strict=True)]
    assert seen == [True] * 20
    assert page.browser.execute_script("return document.documentElement.scrollWidth") == 390


def test_a_comparison_names_the_columns_that_it_does_not_cover_and_a_guessed_crs(project, report):
    def rows(stamp):
        return [(i, "a", f"x{i}", f"2024-0{stamp}-01T10:00:00", square(20 * i)) for i in range(30)]

    layers.write("old.fgb", rows(1), "id v owner exported_at geometry")
    layers.write("new.fgb", rows(2), "id v colour exported_at geometry", crs=None)
    page = report("-key", "id", command=DIFF)
    assert page.text("#state") == "Comparison: the columns differ"
    assert_mentions(
        page.text("#columns"), "went: owner", "came: colour", "left out: exported_at", "new.fgb has no CRS"
    )
    assert_mentions(page.text("#detail"), "columns differ")
    assert not page.text("#approve")
    page = report("-policy", "policy.yaml", command=("diff", "old.fgb", "old.fgb", "-report", "out.html"))
    assert page.text("#state") == "Comparison"
    assert_mentions(page.text("#columns"), "left out: owner, exported_at")


def test_a_delivery_that_lost_a_column_is_not_called_unchanged(project, report):
    project.policy(hash={"exclude": ["note"]})
    project.deliver([(1, "a", "b", square())], "id v note geometry")
    project.commit()
    project.deliver([(1, "a", square())])
    page = report()
    assert page.text("#state") == "The columns differ"
    assert_mentions(page.text("#columns"), "went: note")


def test_a_guard_that_is_overridden_is_shown(project, report):
    project.policy(apply={"require_delete_ratio_below": 0.1})
    change(project, BEFORE, AFTER)
    page = report("-accept")
    assert "overridden" in page.text("#state")
    assert_mentions(page.text("#accepted"), "require_delete_ratio_below", "ceiling of 0.1")
    assert page.text("#hand-on code").count(" -accept ") == 1
    project.commit(ACCEPT="YES")
    assert report("-run", "2").texts("#accepted li") == ["apply.require_delete_ratio_below"]
    project.deliver([*AFTER, (9, "more", None)])
    page = report("-accept")
    assert (page.text("#state"), page.text("#accepted")) == ("Pending", "")


def test_a_rollback_and_a_reset_are_told(project, report):
    change(project, BEFORE, AFTER)
    project.commit()
    project.ogrdelta("rollback", "policy.yaml")
    page = report("-run", "2")
    assert page.text("#state") == "Run 2, rolled back"
    assert "committed" not in page.text("body")
    assert_mentions(page.text("#events"), "rolled back by run 3")
    assert report("-run", "LAST").text("#state") == "Run 3, rollback of run 2"
    project.ogrdelta("reset", "policy.yaml")
    page = report()
    assert_mentions(page.text("#subtitle"), "first run after a reset")
    assert_mentions(page.text("#events"), "reset after run 3")
    assert_mentions(page.text("#history .note"), "Rolled back: run 2", "reset after run 3")
    assert report("-run", "2").text("#state") == "Run 2, rolled back, before a reset"


def pasted(page):
    page.click("#hand-on button")
    assert page.text("#hand-on button") == "Copied"
    page.all("#search")[0].send_keys(Keys.CONTROL, "v")
    return page.all("#search")[0].get_property("value")


def test_the_command_hands_the_delta_on_from_any_folder(project, report):
    change(project, BEFORE, AFTER)
    delivery = project.folder.joinpath("things.gpkg").rename("it's $week 2.gpkg")
    page = report("-source", delivery.name)
    assert_mentions(page.texts("#commit-only")[0], "hands nothing on")
    command = pasted(page)
    layers.write(delivery, AFTER[:2])
    assert "delta" in project.run("sh", "-c", command, cwd="/", status=1).stderr
    layers.write(delivery, AFTER)
    assert "run 2 committed" in project.run("sh", "-c", command, cwd="/").stdout
    assert sorted(row["id"] for row in layers.read(project.folder / "changes-things-run2.gpkg")) == [2, 3, 4]


@pytest.mark.parametrize("in_policy", [True, False])
def test_the_command_applies_the_delta_where_there_is_a_target(project, report, in_policy):
    project.policy(apply={"mode": "upsert", "deletes": "hard", "target": "live.gpkg" if in_policy else None})
    change(project, BEFORE, AFTER)
    page = report(*([] if in_policy else ["-target", "live.gpkg"]))
    assert_mentions(page.text("#hand-on"), "applies the changes to", "live.gpkg", " -id ")
    assert "run 2 committed" in project.run("sh", "-c", pasted(page), cwd="/").stdout
    assert sorted(row["id"] for row in layers.read(project.folder / "live.gpkg", "things")) == [1, 2, 4]


def test_the_command_keeps_a_password_to_itself(project, report):
    project.deliver(BEFORE)
    page = report("-target", "PG:dbname=gis password=hunter2")
    assert "hunter2" not in page.browser.page_source
    assert_mentions(page.text("#hand-on"), "Put the password")


def test_narrowing_after_a_selection_shows_the_rows_and_names_the_filters(project, report):
    change(project, [*BEFORE, (5, "shapeless", None)], AFTER)
    page = report()
    assert not page.text("#filters")
    page.pick("4")
    assert page.drawn(RED) is None
    page.click("[data-kind=deleted]")
    assert page.drawn(RED)
    assert page.search("shapeless") == ["5"]
    assert page.text("#no-shapes")
    assert_mentions(page.text("#filters"), "1 of 4 rows", "deleted", "shapeless")
    page.click("#filters button")
    page.click("#filters button")
    assert (page.keys(), page.text("#filters"), page.text("#no-shapes")) == (["3", "5", "2", "4"], "", "")
    page.pick("3")
    assert page.search("fresh") == ["4"]
    assert page.drawn(BLUE)


def test_search_finds_a_composite_key_as_it_is_shown(project, report):
    project.policy(identity_column=["town", "id"])
    project.deliver([("Ely", 12, "a"), ("Ely", 34, "a"), ("Rye", 12, "a")], "town id v")
    page = report()
    assert page.keys() == ["Ely, 12", "Ely, 34", "Rye, 12"]
    assert page.search("Ely, 12") == page.search("ely|12") == ["Ely, 12"]


def test_invisible_characters_get_words(project, report):
    cases = [
        ("Main St", "Main\u00a0St", "Removed: space (U+0020). Added: no-break space (U+00A0)", ["␣", "NBSP"]),
        ("Main St", "Main St ", "Added: space", ["␣"]),
        ("Main St", "Main  St", "Added: space", ["␣", "␣"]),
        ("Main", "Ma\u200bin", "Added: zero-width space", ["ZWSP"]),
        ("a\nb", "a\r\nb", "Added: carriage return", ["CR"]),
        ("ab", "a\u202eb", "Added: invisible character (U+202E)", ["U+202E"]),
        ("1-3", "1\u20133", "(U+2013)", []),
        ("Park", "P\u0430rk", "Cyrillic", []),
        ("Main St", "High St\t", "", ["tab"]),
        ("Main St", "High Rd", "", []),
    ]
    change(project, *([(i, case[side]) for i, case in enumerate(cases)] for side in (0, 1)), "id v")
    page = report()
    labels = """return [...document.querySelectorAll("#detail .unseen")]
        .map((label) => getComputedStyle(label, "::before").content.slice(1, -1))"""
    for i, (old, new, words, marks) in enumerate(cases):
        said = page.pick(str(i))
        assert words in said if words else not said
        assert (page.browser.execute_script(labels), page.values()["v"]) == (marks, [old, new])
    assert_mentions(page.text("#causes"), "no-break space")


def test_a_change_of_shape_that_the_map_does_not_show_gets_words(project, report):
    cases = [
        (
            "POINT Z (0 0 1)",
            "POINT Z (0 0 3.5)",
            "height (Z) changed by up to 2.5. On the map it did not move",
        ),
        ("LINESTRING (0 0,5 1,9 0)", "LINESTRING (9 0,5 1,0 0)", "The line is reversed"),
        ("LINESTRING (0 0,5 0,5 5,0 0)", "LINESTRING (0 0,5 5,5 0,0 0)", "The line is reversed"),
        ("LINESTRING Z (0 0 1,9 0 7)", "LINESTRING Z (9 0 7,0 0 1)", "The line is reversed"),
        (
            "MULTILINESTRING ((0 0,1 0),(5 5,9 5))",
            "MULTILINESTRING ((9 5,5 5),(0 0,1 0))",
            "The line is reversed",
        ),
        (
            "POLYGON Z ((0 0 1,9 0 2,9 9 30,0 0 1))",
            "POLYGON Z ((9 0 2,0 0 1,9 9 34,9 0 2))",
            "(Z) changed by up to 4.",
        ),
        ("LINESTRING M (0 0 1,9 0 2)", "LINESTRING M (0 0 1,9 0 8)", "(M) changed by up to 6."),
        ("POINT (0 0)", "POINT Z (0 0 5)", "from POINT to POINT Z"),
        ("POINT (0 0)", "MULTIPOINT (0 2)", "moved by up to 2 m"),
        ("LINESTRING (0 0,9 0)", "LINESTRING (0 0,4 0,9 0)", "1 more vertex"),
        ("LINESTRING Z (0 0 1,9 0 2)", "LINESTRING Z (0 3 1,9 3 2)", "moved by up to 3 m"),
    ]
    change(project, *([(i, "a", case[side]) for i, case in enumerate(cases)] for side in (0, 1)))
    page = report()
    for i, (*_, words) in enumerate(cases):
        said = page.pick(str(i))
        assert words in said
        assert [word in said for word in ("reversed", "(Z)", "POINT")] == [
            word in words for word in ("reversed", "(Z)", "POINT")
        ]
    assert page.texts("#list .note")[:2] == ["geometry (Z)", "geometry (reversed)"]
    assert_mentions(page.text("#causes"), "Z changed", "reversed")


def test_the_arrow_keys_step_through_the_list(project, report):
    project.deliver(points(105))
    page = report()
    page.click("#search")
    for keys, key in [
        ([Keys.DOWN], 1),
        ([Keys.DOWN, Keys.DOWN, Keys.UP], 2),
        ([Keys.END, Keys.DOWN], 105),
        ([Keys.UP] * 5, 100),
        ([Keys.HOME, Keys.PAGE_DOWN], 11),
    ]:
        page.press(*keys)
        assert page.text("#detail h2") == f"{key}: inserted"
        assert page.in_view("#list :focus[aria-current=true]") == [True]


def test_on_a_phone_a_tap_brings_the_map_the_values_and_the_filters_into_view(project, report, phone):
    change(project, BEFORE, AFTER)
    phone()
    page = report()
    page.click("[data-column=v]")
    assert page.in_view("#filters, #list button") == [True, True]
    page.pick("2")
    assert page.in_view("#filters, #map, #detail h2, #detail .changed") == [True] * 4
    assert page.drawn(AMBER)
    page.click("#filters button")
    page.pick("2")
    page.click("#forward")
    assert (page.text("#detail h2"), page.in_view("#map, #detail tbody")) == ("4: inserted", [True, True])
    page.click("#to-list")
    assert page.in_view("#list button") == [True] * 3
