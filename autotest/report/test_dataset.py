"""One page for all the layers of a dataset."""

import shutil

import pytest
from report.page import AFTER, BEFORE, PURPLE, RED
from selenium.webdriver.support.select import Select

from support import layers
from support.datasets import Town
from support.layers import points
from support.project import assert_mentions

pytestmark = pytest.mark.chromium


@pytest.fixture
def town(project):
    """After its first run. One owner has come since, and the parcels have changed."""
    made = Town(project.folder)
    made.send(parcels=BEFORE)
    made.send("id v", owners=[(1, "Ada"), (2, "Ben")])
    made.take()
    made.send(parcels=AFTER)
    made.send("id v", owners=[(1, "Ada"), (2, "Ben"), (3, "Cem")])
    return made


def lines(page):
    """The layers' table, with each line's cells that have text."""
    return [[cell for cell in page.texts(f"#layers tbody tr:nth-child({i + 1}) > *") if cell]
            for i in range(len(page.all("#layers tbody tr")))]  # fmt: skip


def settle(page):
    page.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def go(page, selector):
    page.click(selector)
    settle(page)


def test_totals_each_layer_and_one_command_for_all(town, report):
    page = report()
    assert (page.text("#state"), page.texts("#counts b")) == ("Pending", ["2", "1", "1", "3"])
    assert lines(page) == [["parcels", "1", "1", "1", "1", "id"], ["owners", "1", "0", "0", "2", "id"]]
    assert page.texts("#runs span") == ["5", "1", "4", "now"]
    command = page.text("#hand-on code")

    go(page, "#layers a")
    assert (page.text("#layer"), page.keys(), page.text("#approve")) == ("parcels", ["3", "2", "4"], "")
    page.click_on(RED)
    assert page.values() == {"id": ["3"], "v": ["gone"]}
    Select(page.all("#other-layer")[0]).select_by_visible_text("owners (1 change)")
    settle(page)
    assert (page.text("#layer"), page.keys(), page.text("#map-pane")) == ("owners", ["3"], "")
    page.browser.back()
    settle(page)
    page.click_on(RED)
    assert page.values()["v"] == ["gone"]
    go(page, "#to-whole")
    assert len(lines(page)) == 2

    town.run("sh", "-c", command)
    assert [len(layers.read("changes-policy-run2.gpkg", name)) for name in ("parcels", "owners")] == [3, 1]
    assert report().text("#state") == "No changes"
    page = report("-run", "2")
    assert (page.text("#state"), lines(page)[1][:2]) == ("Run 2", ["owners", "1"])


def test_a_refused_layer_comes_first_and_holding_its_rows_frees_the_rest(town, report):
    town.policy(layers={"owners": {"apply": {"require_delta_ratio_below": 0.1}}})
    page = report()
    assert (page.text("#state"), lines(page)[0][::6]) == ("Refused", ["owners", "Refused "])
    assert_mentions(page.text("#refusal"), "owners", "require_delta_ratio_below", "-hold 'owners: ")
    assert " -accept " in page.text("#hand-on code")
    go(page, "#layers tr:nth-child(2) a")
    assert page.text("#state") == "Waits for a refused layer"

    page = report("-hold", "owners: id = 3", "-hold", "parcels: delta_kind = 'deleted'")
    assert (page.text("#state"), page.texts("#counts b")) == ("Pending", ["1", "1", "0", "3", "2"])
    command = page.text("#hand-on code")
    go(page, "#layers a")
    assert page.drawn(PURPLE) and not page.drawn(RED)
    town.run("sh", "-c", command)
    assert town.changes(ACCEPT="YES") == {"parcels": {"deleted": [3]}, "owners": {"inserted": [3]}}


def test_a_change_of_schema_alone_is_shown_and_can_be_approved(town, report):
    town.take()
    town.send("id v <i>", owners=[(1, "Ada", "a"), (2, "Ben", "b"), (3, "Cem", "c")])
    change = "column <i> was added, as String"
    page = report()
    assert page.texts("#schema li") == [f"owners: {change}"]
    assert lines(page)[0][::6] == ["owners", "1 change of schema"]
    command = page.text("#hand-on code")
    go(page, "#layers a")
    assert page.texts("#schema li") == [change]
    town.run("sh", "-c", command)
    assert report().text("#schema") == ""
    assert report("-run", "3").texts("#schema li") == [f"owners: {change}"]


def test_a_single_layer_shows_its_change_of_schema(project, report):
    project.deliver(points(2))
    project.commit()
    project.deliver([(*row, 1) for row in points(2)], "id v geometry floors")
    assert report().texts("#schema li") == ["column floors was added, as Integer64"]


def test_nothing_is_offered_for_bad_rows_or_for_some_of_the_layers(town, report):
    page = report("-layer", "owners")
    assert [line[0] for line in lines(page)] == ["owners"]
    assert_mentions(page.text("#approve"), "without -layer")
    assert not page.all("#approve code")
    town.send("id v", owners=[(1, "Ada"), (2, "Ben"), (None, "nobody")])
    page = report()
    assert (page.text("#refusal h2"), page.text("#approve")) == ("Bad rows stop this delta", "")
    assert lines(page)[0][-1] == "Bad rows "


def test_a_comparison_names_lone_layers_and_names_stay_text(project, report):
    odd = "a</script><img src=x> & 'b'"
    town = Town(project.folder)
    town.send(**{odd: BEFORE, "gone<br>": BEFORE})
    shutil.copy(town.delivery, "old.gpkg")
    town.send(**{odd: AFTER, "gone<br>": None, "came": AFTER})
    page = report(command=("diff", "-all", "-key", "id", "-report", "out.html", "old.gpkg", "town.gpkg"))
    assert (page.text("#state"), page.text("#approve")) == ("Comparison: the layers differ", "")
    assert [line[:2] for line in lines(page)] == [
        ["gone<br>", "Only old.gpkg has it, so it is not compared."],
        ["came", "Only town.gpkg has it, so it is not compared."],
        [odd, "1"],
    ]
    go(page, "#layers a")
    assert (page.text("#layer"), page.keys()) == (odd, ["3", "2", "4"])


def test_the_layers_share_the_room_of_one_page(project, report):
    town = Town(project.folder)
    town.policy(layers={"notes": {}})
    town.send(
        parcels=points(800, "p" * 15_000), owners=points(800, "o" * 15_000), notes=points(2, "n" * 15_000)
    )
    page = report()
    assert 19e6 < (project.folder / "out.html").stat().st_size < 21e6
    go(page, "#layers a")
    assert_mentions(page.text("#left-out"), "800 rows", "shortened")
    go(page, "#to-whole")
    go(page, "#layers tr:nth-child(3) a")
    assert (page.keys(), page.text("#left-out")) == (["1", "2"], "")
