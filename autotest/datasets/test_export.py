"""An export of a dataset commits only if its output holds every layer that has a change."""

import pytest
from osgeo import gdal

from support import build, layers
from support.layers import points
from support.project import assert_mentions

EXPORTERS = {
    "ogr2ogr": lambda output, *words: ["ogr2ogr", output, "DELTA:policy.yaml", *words],
    "filter": lambda output, *words: [build.COMMAND, "filter", "policy.yaml", output, "town.gpkg", *words],
}


@pytest.fixture(params=EXPORTERS)
def export(request, town):
    return lambda *words, **how: town.run(*EXPORTERS[request.param](*words), **how)


@pytest.fixture
def week(town):
    """The changes of two layers have the same kinds and keys, and a third has none."""
    town.policy(layers={"trees": {}})
    town.send(parcels=points(2), owners=points(2), trees=points(1))
    town.take()
    town.send(parcels=points(3), owners=points(3))
    return town


def named(town, *names):
    """A first delivery of layers with these names, whose rows have the same keys."""
    town.policy(layers=None)
    town.policy(layers={name: {"source": {"layer": "parcels"}} for name in names})
    town.send(parcels=points(2))


def keys(output):
    dataset = gdal.OpenEx(str(output), gdal.OF_VECTOR)
    found = map(dataset.GetLayer, range(dataset.GetLayerCount()))
    keyed = {layer.GetName(): [int(row["id"]) for row in layer] for layer in found}
    return {name: rows for name, rows in keyed.items() if rows}


def is_pending(town, **options):
    return any(town.changes(**options).values())


def test_each_layer_has_its_own_counts_style_and_fid(week):
    week.policy(layers={"odd": {"source": {"path": "odd.fgb"}}})
    layers.write("odd.fgb", [(i, "x", 7, "POINT (1 2)") for i in (1, 2)], "id v fid geometry", layer="odd")
    dataset = week.open()
    found = [dataset.GetLayer(i) for i in range(dataset.GetLayerCount())]
    assert dataset.GetMetadataItem("INSERTED") == "4"
    assert [layer.GetMetadataItem("INSERTED") for layer in found] == ["1", "1", "0", "2"]
    assert [layer.GetFIDColumn() for layer in found] == ["", "", "", "OGC_FID"]
    assert "#0072B2" in found[1].GetNextFeature().GetStyleString()
    week.run(*EXPORTERS["ogr2ogr"]("out.gpkg"))
    assert [row["fid"] for row in layers.read("out.gpkg", "odd")] == [7, 7] and not is_pending(week)


@pytest.mark.parametrize(
    "words",
    [
        ["out.gpkg"],
        ["out.sqlite"],
        ["out.gdb"],
        ["out.gml"],
        ["out.xlsx"],
        ["out.shp"],
        ["out", "-f", "CSV", "-lco", "GEOMETRY=AS_WKT"],
        ["out", "-f", "FlatGeobuf"],
        ["out", "-f", "MapInfo File"],
        ["out.gpkg", "OWNERS", "parcels"],
    ],
    ids=" ".join,
)
def test_an_output_with_every_changed_layer_commits(week, export, words):
    done = export(*words)
    assert_mentions(done.stdout + done.stderr, "run 2 committed: 2 inserted", "owners")
    assert keys(words[0]) == {"parcels": [3], "owners": [3]} and not is_pending(week)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["out.gpkg", "parcels", "trees"], "the layer owners has changes"),
        (["out.gpkg", "-sql", "SELECT * FROM parcels"], "-sql"),
        (["out.gpkg", "-where", "id > 0"], "-where"),
        (["out.gpkg", "-append", "-nln", "all"], "nothing committed"),
        (["out.gpkg", "-overwrite", "-nln", "all"], "one name"),
        (["out.geojson"], "owners"),
        (["out.fgb"], "owners"),
        (["out.csv"], "no layer for the rows of parcels"),
        (["parcels.geojsonl"], "parcels.geojsonl"),
    ],
    ids=str,
)
def test_an_output_that_may_lack_a_layer_commits_nothing(week, export, words, reason):
    before = week.stored()
    assert reason in export(*words, status=None).stderr
    assert week.stored() == before


def test_a_narrowed_look_commits_nothing(week):
    before = week.stored()
    export = EXPORTERS["ogr2ogr"]("out.gpkg", "-oo", "LAYER=parcels,owners")
    said = week.run(*export).stderr
    assert "LAYER leaves out" in said and "Warning" not in said and len(keys("out.gpkg")) == 2
    assert "committed together" in said and "ogrdelta commit" not in said
    week.run(*export, "-oo", "COMMIT=YES", status=1)
    assert "LAYER leaves out" in week.ogrdelta("filter", "policy.yaml", "out.gpkg", "-layer", "owners").stderr
    week.ogrdelta("filter", "policy.yaml", "never.gpkg", "-layer", "owners", "-commit", "YES", status=2)
    assert not (week.folder / "never.gpkg").exists()
    assert week.stored() == before


def test_the_advice_commits_no_other_delta(week):
    hold = "owners: id = 3"
    said = week.run(*EXPORTERS["ogr2ogr"]("out.gpkg", "-oo", f"HOLD={hold}", "-where", "id > 0")).stderr
    advice = said.split("`")[1].split()[1:]
    week.ogrdelta(*advice, status=1)
    week.ogrdelta(*advice, "-hold", hold)
    assert week.changes()["owners"] == {"inserted": [3]}


def test_the_one_layer_that_changed_may_go_to_a_file_of_one_layer(week, export):
    week.send(owners=points(2))
    export("out.geojson", "parcels", "-nln", "changes")
    assert keys("out.geojson") == {"changes": [3]} and not is_pending(week)


def test_a_layer_of_an_earlier_export_is_not_taken_for_this_one(week, export):
    week.run(*EXPORTERS["ogr2ogr"]("out.gpkg", "-oo", "COMMIT=NO"))
    assert "owners" in export("out.gpkg", "parcels", "-overwrite").stderr and is_pending(week)
    export("out.gpkg", "-overwrite")
    assert not is_pending(week)


def test_filter_appends_to_each_layer(week):
    for rows in 3, 4:
        week.send(parcels=points(rows))
        week.ogrdelta("filter", "policy.yaml", "-append", "log.gpkg")
    assert keys("log.gpkg") == {"parcels": [3, 4], "owners": [3]} and not is_pending(week)


def test_a_lost_key_and_what_is_lacking_name_their_layers(town, export):
    town.send(parcels=points(1), owners=[("k" * 300, "x", None)])
    assert "does not hold id of owners intact" in export("a", status=1).stderr and is_pending(town)
    town.send(parcels=points(1, "x" * 300), owners=points(1, "y" * 300))
    assert "b lacks part of v of parcels; part of v of owners." in export("b").stderr


def test_a_consumer_moves_only_with_every_layer(week):
    week.take()
    export = EXPORTERS["ogr2ogr"]("out.gpkg", "-oo", "CONSUMER=web")
    assert "the layer trees has changes" in week.run(*export, "parcels", "owners").stderr
    assert is_pending(week, CONSUMER="web")
    assert "consumer web is at run 2" in week.run(*export).stderr and not is_pending(week, CONSUMER="web")


def test_a_database_may_launder_the_names(town, export, database):
    named(town, "Zone-1-2", "Zone-12", "東-京", "大-阪")
    export(database.ogr)
    assert set(keys(database.ogr)) == {"zone_1_2", "zone_12", "東_京", "大_阪"} and not is_pending(town)


@pytest.mark.parametrize("output", ["PG:", "out.sqlite", "out.gdb", "out.sql"])
def test_layers_that_get_one_name_commit_nothing(town, export, database, output):
    named(town, "a-b", "a_b")
    export(database.ogr if output == "PG:" else output, "-overwrite", status=1)
    assert town.stored() is None


@pytest.mark.parametrize(
    "words",
    [
        ["town.gpkg"],
        ["town.gpkg", "-overwrite"],
        ["trees.dbf", "parcels"],
        [".", "-f", "ESRI Shapefile"],
        ["earlier.shp"],
        ["earlier.shp", "parcels", "-overwrite", "-nln", "trees"],
    ],
    ids=" ".join,
)
def test_no_input_of_any_layer_is_overwritten(week, export, words):
    week.policy(layers={"trees": {"source": {"path": "trees.shp"}}})
    for name in "trees", "earlier":
        layers.write(f"{name}.shp", points(1), layer=name)
    before = week.files()
    failed = export(*words, status=None)
    assert failed.status and "would overwrite the delivery" in failed.stderr and week.files() == before


@pytest.mark.gdal_cli
def test_gdal_vector_convert(week):
    convert = ["gdal", "vector", "convert", "--overwrite", "DELTA:policy.yaml"]
    assert "owners has changes" in week.run(*convert, "out.gpkg", "--layer", "parcels,trees").stderr
    week.run(*convert, "out.parquet", status=None)
    assert is_pending(week)
    week.run(*convert, "out.gpkg", "-l", "parcels", "-l", "owners")
    assert keys("out.gpkg") == {"parcels": [3], "owners": [3]} and not is_pending(week)


@pytest.mark.gdal_cli
def test_gdal_driver_delta_speaks_as_the_command_does(week):
    def run(*words, status=0):
        return week.run("gdal", "driver", "delta", *words, status=status)

    status = run("status", "policy.yaml", "-f", "json").json
    assert status == week.ogrdelta("status", "policy.yaml", "-json").json
    assert status["layers"]["owners"]["inserted"] == 1
    assert "owners: 1 inserted" in run("status", "policy.yaml").stdout
    assert list(run("status", "policy.yaml", "--layer", "owners", "-f", "json").json["layers"]) == ["owners"]
    holds = ["--hold", "owners: id IN (3, 4)", "--hold", "parcels: id = 3"]
    assert run("status", "policy.yaml", *holds, "-f", "json").json["held"] == 2
    other = run("commit", "policy.yaml", "--id", status["delta_id"], *holds, "-f", "json", status=1).json
    assert not other["committed"] and other["delta_id"] in other["reason"]
    done = run("commit", "policy.yaml", "--id", status["delta_id"], "-f", "json").json
    assert (done["run"], done["layers"]["parcels"]["inserted"]) == (2, 1)
