"""The report in a browser, used with the mouse and the keyboard."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from support import layers
from support.layers import square
from support.project import assert_mentions

pytestmark = pytest.mark.chromium

BLUE, AMBER, RED, OLD = (0, 114, 178), (201, 133, 0), (153, 0, 34), (51, 51, 51)

# The box of the map's pixels that have a colour, in the window's coordinates; or null.
FIND_COLOUR = """
const [colour] = arguments, canvas = document.querySelector("#map canvas");
const place = canvas.getBoundingClientRect();
const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
copy.drawImage(canvas, 0, 0);
const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
let box = null;
for (let i = 0; i < data.length; i += 4) {
  if (data[i + 3] < 30 || colour.some((value, k) => Math.abs(data[i + k] - value) > 6)) continue;
  const x = place.left + ((i / 4) % width), y = place.top + Math.floor(i / 4 / width);
  box = box ? [Math.min(box[0], x), box[1], Math.max(box[2], x), y] : [x, y, x, y];
}
return box;
"""


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())
        assert self.text("#state")

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((item) => item.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        """What is visible of the first such element."""
        return self.all(selector)[0].text

    def click(self, selector):
        self.all(selector)[0].click()

    def keys(self):
        return self.texts("#list span:first-of-type")

    def values(self):
        cells = self.texts("#detail tbody tr > *")
        width = len(self.all("#detail thead th"))
        return {cells[i]: cells[i + 1 : i + width] for i in range(0, len(cells), width)}

    def drawn(self, colour):
        self.browser.execute_async_script(
            "scrollTo(0, 0); requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )
        return self.browser.execute_script(FIND_COLOUR, colour)

    def mouse_at(self, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def click_on(self, colour):
        left, top, right, bottom = self.drawn(colour)
        self.mouse_at((left + right) / 2, (top + bottom) / 2).click().perform()


@pytest.fixture
def report(project, browser):
    """Writes the report and opens it. Nothing may reach the console, as a blocked request would."""

    def make(*flags):
        project.ogrdelta("report", "policy.yaml", "out.html", *flags)
        return Page(browser, project.folder / "out.html")

    browser.get_log("browser")
    yield make
    assert browser.get_log("browser") == []


def change(project, before, after, columns="id v geometry", **how):
    project.deliver(before, columns, **how)
    project.commit()
    project.deliver(after, columns, **how)


BEFORE = [(1, "same", square(0, 40)), (2, "old", square(20)), (3, "gone", square(60))]
AFTER = [(1, "same", square(0, 40)), (2, "new", square(20, 20)), (4, "fresh", square(90))]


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
    assert "run 2 committed" in project.run("sh", "-c", page.text("#facts code")).stdout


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
    def deliver(count, value):
        lines = (f"{i},{value}{i},POINT ({i % 400} {i // 400})\n" for i in range(count))
        project.deliver_text("id,v,WKT\n" + "".join(lines))

    deliver(130_003, "a")
    project.ogrdelta("commit", "policy.yaml")
    deliver(130_000, "b")
    page = report()
    assert page.texts("#counts b") == ["0", "130,000", "3", "0"]
    assert_mentions(page.text("#left-out"), "119,997 of the 130,000 updated rows")
    assert page.keys()[:3] == ["130000", "130001", "130002"]
    assert len(page.all("*")) < 1000
    assert page.drawn(RED)
    page.click_on(AMBER)
    (key, _), values = page.values()["id"], page.values()["v"]
    assert values == [f"a{key}", f"b{key}"]
    page.click("#next")
    assert page.text("#matches") == "101\u2013200 of 120,000"
