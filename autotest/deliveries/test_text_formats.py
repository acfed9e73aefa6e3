"""GML, KML, TopoJSON, ESRIJSON and ODS, written as plain text."""

import zipfile

import pytest
from osgeo import ogr

from support.project import assert_mentions

LONG = "55500011122233344455"


@pytest.fixture(autouse=True)
def in_degrees(project):
    project.policy(hash={"geometry": {"grid_size": "1e-7 deg"}})


def deliver_gml(project, *cells):
    """A cell is the content of the element v, or a list of several."""
    members = "".join(
        f'<gml:featureMember><c:things fid="things.{i}"><c:id>{i}</c:id>'
        + "".join(f"<c:v>{item}</c:v>" for item in (cell if isinstance(cell, list) else [cell]))
        + "<c:at><gml:Point><gml:coordinates>5,50</gml:coordinates></gml:Point></c:at>"
        + "</c:things></gml:featureMember>"
        for i, cell in enumerate(cells, 1)
    )
    names = 'xmlns:c="urn:example" xmlns:gml="http://www.opengis.net/gml"'
    project.deliver_text(f"<c:FeatureCollection {names}>{members}</c:FeatureCollection>", format="gml")


@pytest.mark.parametrize("source", [{}, {"where": "id > 0"}])
@pytest.mark.parametrize(
    ("before", "after"),
    [("7", "007"), ("49", "+49"), ("10E2", "1E3"), ("1d2", "1d3"), (LONG, LONG[:-1] + "6")],
)
def test_gml_text_that_looks_like_a_number(project, before, after, source):
    project.policy(source=source, hash={"exclude": ["fid"]})
    deliver_gml(project, "3", before)
    assert project.commit().said == ""
    deliver_gml(project, "3", after)
    assert [(row["id"], row["v"]) for row in project.look().rows] == [(2, after)]


def test_gml_lists_keep_their_codes(project):
    deliver_gml(project, ["01", "2"], ["7", "8"])
    project.commit()
    deliver_gml(project, ["01", "2"], ["07", "8"])
    assert project.look().changes == {"updated": [2]}


@pytest.mark.parametrize(
    "cells", [["1", "2"], ["12.0", "1.5E-7"], ["true", "false"], [["1", "2"], "3"], ["", "2"]]
)
def test_gml_numbers_are_gdals(project, cells):
    deliver_gml(project, *cells)
    ours, gdals = project.open(), ogr.Open("things.gml")
    assert [repr(row["v"]) for row in ours.GetLayer(0)] == [repr(row["v"]) for row in gdals.GetLayer(0)]


def test_gml_zeros_count_in_a_text_column(project):
    project.policy(hash={"columns": {"v": {"type": "text"}}}, source={"where": "id <> 3"})
    deliver_gml(project, "1.20", "1.1", "5")
    project.commit()
    deliver_gml(project, "1.20", "1.10", "6")
    assert [(row["id"], row["v"]) for row in project.look().rows] == [(2, "1.10")]


TOPOJSON = (
    '{"type":"Topology","arcs":[],"objects":{"other":{"type":"GeometryCollection","geometries":['
    '{"type":"Point","coordinates":[1,2],"properties":{"v":[[]]}}]},'
    '"things":{"type":"GeometryCollection","geometries":['
    '{"type":"Point","coordinates":[1,2],"properties":{"id":1,"v":%s}}]}}}'
)
ESRIJSON = (
    '{"geometryType":"esriGeometryPoint","fields":[{"name":"id","type":"esriFieldTypeOID"},'
    '{"name":"v","type":"esriFieldTypeDouble"},{"name":"at","type":"esriFieldTypeDate"}],'
    '"features":[{"attributes":{"id":1,"v":%s,"at":1700000000000},"geometry":{"x":1,"y":2}}]}'
)


@pytest.mark.parametrize(
    ("text", "altered"), [(TOPOJSON, '"12-03-04"'), (TOPOJSON, LONG), (ESRIJSON, LONG)], ids=range(3)
)
def test_other_json_is_refused_where_gdal_would_alter_it(project, text, altered):
    project.policy(source="things.json")
    project.deliver_text(text % "7", format="json")
    assert [row["v"] for row in project.look().rows] == [7]
    project.deliver_text(text % altered, format="json")
    assert_mentions(project.refusal(), "things.json, feature 0, column v", altered, "hash.exclude")
    project.policy(hash={"attributes": [], "exclude": ["v"]})
    assert len(project.look().rows) == 1


@pytest.mark.parametrize(
    "wrapping", ["%s", "<MultiGeometry><Point><coordinates>1,2</coordinates></Point>%s</MultiGeometry>"]
)
def test_a_kml_ring_is_a_line(project, wrapping):
    def deliver(element, y):
        shape = wrapping % f"<{element}><coordinates>5,50 6,50 6,{y} 5,50</coordinates></{element}>"
        placemark = f"<Document><Placemark><name>fence</name>{shape}</Placemark></Document>"
        project.deliver_text(f'<kml xmlns="http://www.opengis.net/kml/2.2">{placemark}</kml>', format="kml")

    project.policy(identity_column="name", hash={"attributes": []})
    deliver("LineString", 51)
    project.commit()
    deliver("LinearRing", 51)
    assert project.look().changes == {}
    deliver("LinearRing", 52)
    assert project.look().changes == {"updated": ["fence"]}


def deliver_ods(project, type, *values):
    def row(*cells):
        return (
            "<table:table-row>"
            + "".join(f"<table:table-cell {cell}</table:table-cell>" for cell in cells)
            + "</table:table-row>"
        )

    def text(word):
        return f'office:value-type="string"><text:p>{word}</text:p>'

    rows = row(text("id"), text("v")) + "".join(
        row(text(i), f'office:value-type="{type}" office:{type}-value="{value}"><text:p>{shown}</text:p>')
        for i, (value, shown) in enumerate(values, 1)
    )
    with zipfile.ZipFile(project.deliver_text("", format="ods"), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "content.xml",
            "<office:document-content><office:body><office:spreadsheet>"
            f'<table:table table:name="things">{rows}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize(
    ("type", "values", "read"),
    [
        ("boolean", [("true", "WAHR"), ("false", "tidak"), ("true", "")], [True, False, True]),
        ("time", [("PT10H06M31S", "10:06"), ("PT9H5M1.25S", "9:05")], ["10:06:31", "09:05:01.250"]),
        ("time", [("PT10H06M31S", "10:06"), ("PT36H00M00S", "36:00")], ["10:06:31", "PT36H00M00S"]),
    ],
)
def test_ods_times_and_booleans(project, type, values, read):
    deliver_ods(project, type, *values)
    assert [row["v"] for row in project.look().rows] == read
