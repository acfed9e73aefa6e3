"""The report in a browser, used with the mouse and the keyboard."""

import pytest
from report.page import AFTER, AMBER, BEFORE, BLUE, OLD, RED, Page, change

from support import layers
from support.layers import square
from support.project import assert_mentions

pytestmark = pytest.mark.chromium


@pytest.mark.parametrize("crs", ["EPSG:25832", "EPSG:4326", None])
def test_a_click_on_the_map_shows_old_and_new_values(project, report, crs):
    project.policy(hash={"geometry": {"grid_size": 1e-7}})
    change(project, BEFORE, AFTER, crs=crs, format="fgb")
    page = report()
    assert page.texts("#counts b") == ["1", "1", "1", "1"]
    assert page.texts("#causes button") == ["geometry", "v"]
    assert page.drawn(AMBER)[2] < page.drawn(RED)[0] < page.drawn(BLUE)[0]
    assert page.drawn(AMBER)[3] < page.drawn(OLD)[1], "the shape moved north"
    page.click_on(OLD)
    assert page.values() == {"v": ["old", "new"], "id": ["2", "same"]}
    page.click_on(RED)
    assert (page.text("#detail h2"), page.values()["v"]) == ("3: deleted", ["gone"])
    assert not page.text("#left-out")


def test_the_map_pans_and_zooms(project, report):
    change(project, BEFORE, AFTER)
    page = report()
    left, top, right, _ = page.drawn(RED)
    mouse = page.mouse_at(left, top - 100).click_and_hold().move_by_offset(-20, 0).move_by_offset(-60, 0)
    mouse.pause(0.2).release().perform()
    assert page.drawn(RED)[0] < left - 50
    page.click(".leaflet-control-zoom-out")
    box = page.drawn(RED)
    assert box[2] - box[0] == pytest.approx((right - left) / 2, abs=3)
    page.click("#fit")
    assert page.drawn(RED)[0] == pytest.approx(left, abs=2)


def test_filters_narrow_the_list_and_the_map(project, report):
    change(project, BEFORE, AFTER)
    page = report()
    assert page.keys() == ["3", "2", "4"]
    page.click("[data-kind=deleted]")
    assert (page.keys(), page.drawn(BLUE)) == (["3"], None)
    page.click("[data-column=v]")
    assert page.keys() == ["2"]
    page.click("[data-column=v]")
    page.all("#search")[0].send_keys("FRE")
    assert (page.keys(), page.drawn(RED)) == (["4"], None)
    assert page.drawn(BLUE)


def test_noise_has_no_old_shape_and_no_highlight(project, report):
    project.policy(hash={"exclude": ["stamp"]})
    change(project, [(1, "a", 1, square())], [(1, "b", 2, square(0.0004))], "id v stamp geometry")
    page = report()
    assert page.drawn(OLD) is None
    page.click_on(AMBER)
    assert (page.texts("#detail .changed th"), page.values()["stamp"]) == (["v"], ["1", "2"])


def test_a_new_column_is_pointed_out(project, report):
    change(project, BEFORE, AFTER)
    assert not report().text("#warnings")
    project.deliver([(*row, "red") for row in AFTER], "id v geometry colour")
    assert_mentions(report().text("#warnings"), "undeclared", "colour")


def test_force_puts_the_unchanged_rows_behind_the_changes(project, report):
    change(project, BEFORE, AFTER)
    page = report("-force")
    assert page.keys() == ["3", "2", "4", "1"]
    page = report("-kinds", "deleted")
    assert page.keys() == ["3"]
    assert_mentions(page.text("#left-out"), "none of the 1 updated", "-kinds")


def test_a_refused_delta_says_why_and_how_to_commit_it(project, report):
    project.policy(apply={"require_delete_ratio_below": 0.1})
    change(project, BEFORE, AFTER)
    project.folder.joinpath("things.gpkg").rename("week 2.gpkg")
    page = report("-source", "week 2.gpkg")
    assert page.text("#state") == "Refused"
    assert_mentions(page.text("#refusal"), "require_delete_ratio_below")
    assert page.keys() == ["3", "2", "4"]
    assert "run 2 committed" in project.run("sh", "-c", page.texts("#commit-only code")[0]).stdout


def test_a_run_is_shown_with_the_runs_before_it(project, report):
    change(project, BEFORE, AFTER)
    project.commit()
    project.deliver(AFTER[:2])
    project.commit()
    page = report("-run", "2")
    assert (page.text("#state"), page.texts(".run span")) == ("Run 2", ["3", "1", "3", "2"])
    page.click_on(AMBER)
    assert page.values()["v"] == ["old", "new"]
    page = report("-since", "1")
    assert (page.text("#state"), page.keys()) == ("Since run 1", ["3", "2"])
    page = report()
    assert (page.text("#state"), page.texts(".run.current span")) == ("No changes", ["0", "now"])


def test_a_span_of_runs_and_a_consumer_are_named(project, report):
    for day, rows in enumerate([BEFORE, AFTER, AFTER[:2]], 1):
        project.deliver(rows)
        project.commit(EFFECTIVE=f"2024-03-0{day}")
    page = report("-since", "2024-03-01", "-until", "2")
    assert page.texts("#state, #subtitle") == ["Since 2024-03-01", "The net change after run 1, up to run 2"]
    assert (page.keys(), page.texts(".run.current span")) == (["3", "2", "4"], ["3", "2"])
    page = report("-as-of", "1")
    assert page.texts("#state, #subtitle") == ["As of run 1", "All rows that were live after run 1"]
    assert not page.text("#approve")
    page = report("-consumer", "web map")
    assert (page.text("#state"), page.keys()) == ("For web map", ["1", "2"])
    project.run("sh", "-c", page.text("#hand-on code"))
    assert len(layers.read(project.folder / "changes-things_web_map-run3.gpkg")) == 2
    assert project.look(CONSUMER="web map").rows == []


def test_a_comparison_has_no_runs(project, browser):
    layers.write(project.folder / "old.gpkg", BEFORE)
    layers.write(project.folder / "new.gpkg", AFTER)
    project.ogrdelta("diff", "old.gpkg", "new.gpkg", "-key", "id", "-report", "out.html")
    page = Page(browser, project.folder / "out.html")
    assert (page.text("#subtitle"), page.text("#history")) == ("new.gpkg against old.gpkg", "")
    page.click_on(AMBER)
    assert page.values()["v"] == ["old", "new"]


def test_values_stay_text(project, report):
    markup, name = '</script><!--<script><b id="bold">"\\ &amp; {{data}} \u2028\t😀', "<i>a,b</i>"
    project.policy(layer="things", hash={"attributes": [name, "big", "real", "blank"]})
    before = [(2**63 - 1, "plain", 2**53 + 1, 0.1 + 0.2, None, square())]
    after = [(2**63 - 1, markup, 2**53 + 2, 1e-300, "", square())]
    change(project, before, after, ["id", name, "big", "real", "blank:str", "geometry"])
    page = report()
    page.click("#list button")
    assert page.values() == {
        "id": ["9223372036854775807", "same"],
        name: ["plain", markup],
        "big": ["9007199254740993", "9007199254740994"],
        "real": ["0.30000000000000004", "1e-300"],
        "blank": ["null", "empty"],
    }
    assert page.texts("#detail .changed th") == [name, "big", "real", "blank"]
    assert not page.all("#bold")


def test_a_long_value_is_shown_where_it_differs(project, report):
    change(project, [(1, "é" * 50_000 + "old")], [(1, "é" * 50_000 + "new")], "id v")
    page = report()
    page.click("#list button")
    assert page.texts("#detail mark") == ["old", "new"]
    assert "\ufffd" not in page.text("#detail")
    assert_mentions(page.text("#left-out"), "1 row", "shortened")
    assert not page.all("#map")[0].is_displayed(), "the layer has no geometry"


def test_the_page_forbids_requests_and_carries_leaflets_licence(project, report):
    project.deliver(BEFORE)
    page = report()
    assert_mentions(page.texts("#licence")[0], "Agafonkin", "Redistribution and use", "SUCH DAMAGE")
    ask = """document.onsecuritypolicyviolation = (event) => arguments[0](event.effectiveDirective);
             fetch("policy.yaml").catch(() => {})"""
    assert page.browser.execute_async_script(ask) == "connect-src"
    assert page.browser.get_log("browser")


@pytest.mark.parametrize(
    "shape",
    [
        "CURVEPOLYGON (CIRCULARSTRING (0 0,10 0,0 0))",
        "TIN Z (((0 0 1,9 0 1,0 9 1,0 0 1)),((9 9 1,9 0 1,0 9 1,9 9 1)))",
        "GEOMETRYCOLLECTION (POINT (5 5),LINESTRING (0 0,10 10),POLYGON EMPTY)",
        "LINESTRING M (0 0 1,10 10 2)",
    ],
)
def test_every_type_of_geometry_is_drawn(project, report, shape):
    project.deliver([(1, "a", shape), (2, "b", None)])
    page = report()
    left, top, right, bottom = page.drawn(BLUE)
    assert right - left == pytest.approx(bottom - top, abs=5)
    assert right - left > 300
    page.click_on(BLUE)
    assert page.text("#detail h2") == "1: inserted"
    assert_mentions(page.text("#left-out"), "1 row", "no shape")


def test_shapes_at_the_antimeridian_stay_together(project, report):
    project.policy(hash={"geometry": {"grid_size": 1e-7}})
    across = "POLYGON ((179.5 0,-179.5 0,-179.5 1,179.5 1,179.5 0))"
    before = [(1, "a", square(178, 0, 1)), (2, "a", across)]
    change(project, before, [(2, "b", across), (3, "a", square(-179, 0, 1))], crs="EPSG:4326")
    page = report()
    boxes = [page.drawn(colour) for colour in (RED, AMBER, BLUE)]
    assert boxes == sorted(boxes)
    assert all(100 < right - left < 200 for left, _, right, _ in boxes)


def test_a_store_of_hashes_has_no_old_values(project, report):
    project.policy(store={"keep": "hashes"})
    change(project, BEFORE, AFTER)
    page = report()
    page.click_on(AMBER)
    assert page.values() == {"id": ["2"], "v": ["new"]}
    assert_mentions(page.text("#left-out"), "only hashes")
    page.click("#list .deleted")
    assert page.values() == {"id": ["3"], "v": ["unknown"]}


def test_old_values_that_were_null_are_known(project, report):
    change(project, [(1, None)], [(1, "new")], "id v:str")
    page = report()
    page.click("#list button")
    assert (page.values()["v"], page.text("#left-out")) == (["null", "new"], "")


def test_many_changes_stay_usable_and_the_rare_ones_are_all_there(project, report):
    """Even intervals would take twelve updates of thirteen, and so lose one of any thirteen in a row."""
    rare, far = range(70_000, 70_026), range(90_000, 90_026)

    def deliver(count, value, mark, step):
        def line(i):
            x = i % 400 + step * (i - 89_000 if i in far else 1)
            return f"{i},{value}{i},{mark * (i in rare)},POINT ({x} {i // 400})\n"

        project.deliver_text("id,v,owner,WKT\n" + "".join(map(line, range(count))))

    project.policy(hash={"attributes": ["v", "owner"]})
    deliver(130_003, "a", "", 0)
    project.ogrdelta("commit", "policy.yaml")
    deliver(130_000, "b", "sold", 0.01)
    page = report()
    assert page.texts("#counts b") == ["0", "130,000", "3", "0"]
    assert_mentions(page.text("#left-out"), "119,997 of the 130,000 updated rows")
    assert page.keys()[:3] == ["130000", "130001", "130002"]
    assert len(page.all("*")) < 1000
    assert page.drawn(RED)
    page.click("#next")
    assert page.text("#matches") == "101\u2013200 of 120,000"
    page.click_on(AMBER)
    (key, _), values = page.values()["id"], page.values()["v"]
    assert values == [f"a{key}", f"b{key}"]
    page.click("#order [value=shift]")
    assert page.keys()[: len(far)] == [str(i) for i in reversed(far)]
    page.click("[data-column=owner]")
    assert sorted(page.keys()) == [str(i) for i in rare]
    page.click("[data-column=v]")
    assert_mentions(page.text("#filters"), "119,997", "a sample of the 130,000")
