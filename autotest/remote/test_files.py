"""A file on a server is fetched whole, and then read as from a disk."""

import gzip
import os
import re
import sys
import zipfile
import zlib
from dataclasses import replace
from urllib.parse import quote

import pytest
from osgeo import gdal

from support import layers, web
from support.project import assert_mentions

ROWS = layers.points(20)
EDITED = [*ROWS[:-1], (20, "y", ROWS[-1][2])]
ONE_UPDATE = {"updated": [20]}


def one_update(name):
    return {"updated": ["20"]} if name.endswith(".csv") else ONE_UPDATE


class Site:
    """Serves a folder, without ranges. `twist` may change a reply."""

    def __init__(self, folder):
        self.folder, self.twist, self.tags = folder, lambda request, reply: reply, True

    def __call__(self, request):
        path = self.folder / request.path[1:]
        if not path.is_file():
            return self.twist(request, web.Reply(status=404))
        body = path.read_bytes()
        return self.twist(
            request, web.Reply(body, headers={"ETag": f'"{zlib.crc32(body)}"'} if self.tags else {})
        )

    def publish(self, name, rows=EDITED):
        layers.write(self.folder / name, rows)

    def pack(self, name, members):
        with zipfile.ZipFile(self.folder / name, "w") as archive:
            for path in self.folder.glob(members):
                archive.write(path, path.name)

    def gets(self, path):
        return sum(request.method == "GET" and request.path == path for request in self.requests)


@pytest.fixture
def site(project, tmp_path):
    project.deliver(ROWS)
    project.commit()
    (tmp_path / "site").mkdir()
    site = Site(tmp_path / "site")
    with web.serve(site) as server:
        site.url, site.requests = server.url, server.requests
        yield site


@pytest.mark.parametrize("prefix", ["", "/vsicurl/", "/vsicurl_streaming/"])
@pytest.mark.parametrize("name", ["t.gpkg", "t.shp", "t.fgb", "t.gml", "t.geojson", "a b.csv"])
def test_a_file_is_fetched_once(project, site, prefix, name):
    site.publish(name)
    assert project.commit(SOURCE=f"{prefix}{site.url}/{name}").changes == one_update(name)
    assert site.gets(f"/{name}") == 1
    assert f"{site.url}/{name}" in project.stored_values()


def test_csv_settings_hold(project, site):
    (site.folder / "t.csv").write_bytes("Liste\nid;v\n1;Müller\n".encode("cp1252"))
    project.policy(
        source={"encoding": "CP1252", "separator": ";", "header_row": 2}, store={"path": "csv.store"}
    )
    project.policy(hash={"geometry": {"method": "none"}})
    assert project.look(SOURCE=f"{site.url}/t.csv?week=2").rows[0]["v"] == "Müller"


@pytest.mark.parametrize(
    "name",
    [
        "URL/t.zip",
        "URL/t.zip?week=2",
        "/vsicurl/URL/t.zip",
        "/vsizip//vsicurl/URL/t.zip",
        "/vsizip/vsicurl/URL/t.zip/t.shp",
        "/vsizip/{/vsicurl/URL/t.zip?week=2}/t.shp",
        "URL/t.shp?week=2",
        "URL/t.geojson.gz",
        "/vsigzip//vsicurl/URL/t.geojson.gz",
        "GeoJSON:URL/t.geojson",
        "URL/t.vrt",
    ],
)
def test_archives_and_other_names(project, site, name):
    site.publish("t.shp")
    site.pack("t.zip", "t.[sdp]??")
    site.publish("t.geojson")
    (site.folder / "t.geojson.gz").write_bytes(gzip.compress((site.folder / "t.geojson").read_bytes()))
    (site.folder / "t.vrt").write_text(vrt("t.shp", relative=1))
    assert project.look(SOURCE=name.replace("URL", site.url)).changes == ONE_UPDATE


def vrt(source, relative=0, layer="t"):
    return (
        f'<OGRVRTDataSource><OGRVRTLayer name="{layer}"><SrcDataSource relativeToVRT="{relative}">{source}'
        "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )


@pytest.mark.parametrize(
    "header",
    [{"Content-Disposition": 'attachment; filename="../x.zip"'}, {"Content-Type": "application/zip"}],
)
def test_the_server_tells_the_format(project, site, header):
    site.publish("t.shp")
    site.pack("download", "t.*")
    site.twist = lambda request, reply: replace(reply, headers=header)
    assert project.look(SOURCE=f"{site.url}/download?id=7").changes == ONE_UPDATE


def test_a_nameless_geojson_layer_is_called_as_gdal_calls_it(project, site):
    layers.write(site.folder / "t.geojson", EDITED, options=["-lco", "WRITE_NAME=NO"])
    project.policy(source={"layer": "OGRGeoJSON"})
    assert project.look(SOURCE=f"{site.url}/t.geojson?week=2").changes == ONE_UPDATE


FAULTS = {"busy": {"status": 503, "body": "busy"}, "slow down": {"status": 429}, "dropped": {"cut": 100}}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("path", ["/t.csv", "/t.dbf", "/t.prj"])
def test_a_failure_is_refused_unless_it_passes(project, site, fault, path):
    name = "t.csv" if path == "/t.csv" else "t.shp"
    site.publish(name)
    site.twist = lambda request, reply: (
        replace(reply, **FAULTS[fault]) if request.path == path and site.gets(path) <= 6 else reply
    )
    assert_mentions(
        project.refusal(SOURCE=f"/vsicurl/{site.url}/{name}", ACCEPT="YES"),
        site.url + path,
        "cannot be fetched",
    )
    assert site.gets(path) == 4
    assert project.look(SOURCE=f"/vsicurl/{site.url}/{name}").changes == one_update(name)


def test_the_source_of_a_vrt_is_fetched_too(project, site):
    site.publish("t.csv")
    project.deliver_text(vrt(f"/vsicurl/{site.url}/t.csv"), format="vrt")
    assert project.look().changes == {"updated": ["20"]}
    site.twist = lambda request, reply: replace(reply, cut=200)
    assert_mentions(project.refusal(ACCEPT="YES"), "t.csv cannot be fetched")


@pytest.mark.parametrize("tags", [True, False])
def test_files_that_are_replaced_meanwhile_are_not_mixed(project, site, tags):
    def replace_once(request, reply):
        if request.path == "/t.shx" and site.gets("/t.shx") == 1 and request.method == "GET":
            site.publish("t.shp", EDITED[::-1])
        return reply

    site.publish("t.shp", ROWS)
    site.tags, site.twist = tags, replace_once
    assert project.look(SOURCE=f"{site.url}/t.shp").changes == ONE_UPDATE


def test_files_that_keep_changing_are_refused(project, site):
    def replace_always(request, reply):
        if request.path == "/t.dbf":
            site.publish("t.shp", layers.points(20, v=f"v{len(site.requests)}"))
        return reply

    site.publish("t.shp")
    site.twist = replace_always
    assert_mentions(project.refusal(SOURCE=f"{site.url}/t.shp", ACCEPT="YES"), "t.shp keeps changing")


def test_a_file_that_is_overwritten_while_it_is_sent(project, site):
    site.publish("t.csv")
    torn = {
        "body": (site.folder / "t.csv").read_bytes().replace(b'"7"', b'"77"'),
        "headers": {"ETag": '"old"'},
    }
    site.twist = lambda request, reply: replace(reply, **torn) if len(site.requests) == 1 else reply
    assert project.look(SOURCE=f"{site.url}/t.csv").changes == {"updated": ["20"]}


@pytest.mark.parametrize("kind", ["page", "same file"])
def test_a_server_that_answers_any_name(project, site, kind):
    site.publish("t.csv")
    other = (
        web.Reply("<html>", headers={"Content-Type": "text/html"})
        if kind == "page"
        else web.Reply((site.folder / "t.csv").read_bytes())
    )
    site.twist = lambda request, reply: other if reply.status == 404 else reply
    assert project.look(SOURCE=f"{site.url}/t.csv").changes == {"updated": ["20"]}


def test_messages_name_the_url_without_secrets(project, site):
    url = site.url.replace("//", "//me:hunter2@")
    shown = site.url.replace("//", "//me:***@")
    assert_mentions(project.refusal(SOURCE=f"{url}/t.shp"), f"{shown}/t.shp", "404")
    site.publish("t.shp")
    (site.folder / "t.dbf").unlink()
    message = project.refusal(SOURCE=f"{url}/t.shp?token=hunter2")
    assert_mentions(message, f"{shown}/t.shp?token=***", "no .dbf")
    assert "hunter2" not in message and "ogrdelta-" not in message


def test_settings_for_one_path_apply(project, site):
    site.publish("t.gpkg")
    site.twist = lambda request, reply: reply if request.headers["X-Key"] == "k" else web.Reply(status=401)
    name = f"/vsicurl/{site.url}/t.gpkg"
    assert_mentions(project.refusal(SOURCE=name), "401")
    gdal.SetPathSpecificOption(name, "GDAL_HTTP_HEADERS", "X-Key: k")
    try:
        assert project.look(SOURCE=name).changes == ONE_UPDATE
    finally:
        gdal.ClearPathSpecificOptions(name)


def test_a_new_version_is_seen(project, site):
    project.policy(source={"path": f"{site.url}/t.gpkg"}, incremental={"skip_if_unchanged": True})
    site.publish("t.gpkg", ROWS)
    assert project.commit().changes == {}
    still_open = project.open()
    site.publish("t.gpkg")
    assert project.look().changes == ONE_UPDATE
    assert still_open.GetLayer(0).GetFeatureCount() == 0


def test_a_copy_is_removed_at_once(project, site, tmp_path):
    site.publish("t.gpkg")
    code = (
        "import glob, sys; from osgeo import gdal"
        "; delta = gdal.OpenEx('DELTA:policy.yaml', open_options=sys.argv[1:])"
    )
    code += "; print(delta.GetLayer(0).GetFeatureCount(), glob.glob('../ogrdelta-*/**/t.*', recursive=True))"
    settings = {**os.environ, "CPL_TMPDIR": str(tmp_path)}
    assert (
        project.run(sys.executable, "-c", code, f"SOURCE={site.url}/t.gpkg", env=settings).stdout == "1 []\n"
    )


def test_init_and_diff_take_urls(project, site):
    site.publish("t.shp")
    site.pack("t.zip", "t.[sdp]??")
    found = project.ogrdelta("diff", "things.gpkg", f"{site.url}/t.zip", "-json").json
    assert (found["updated"], found["inserted"], found["deleted"]) == (1, 0, 0)


@pytest.fixture
def bucket(site, monkeypatch):
    """The site as an S3 endpoint, with ranges and listings."""

    def as_s3(request, reply):
        if request.path.rstrip("/") == "/bucket":
            start = request.query.get("prefix", "")
            keys = (
                path.relative_to(site.folder / "bucket") for path in site.folder.rglob("*") if path.is_file()
            )
            return web.Reply(
                f'<?xml version="1.0"?><ListBucketResult><Prefix>{start}</Prefix>'
                + "".join(
                    f"<Contents><Key>{key}</Key><Size>{(site.folder / 'bucket' / key).stat().st_size}</Size>"
                    "<LastModified>2026-01-01T00:00:00.000Z</LastModified></Contents>"
                    for key in keys
                    if str(key).startswith(start)
                )
                + "</ListBucketResult>"
            )
        if request.path == site.failing:
            return web.Reply(status=503)
        wanted = re.match(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
        if reply.status != 200 or not wanted:
            return reply
        first, last = int(wanted[1]), min(int(wanted[2]), len(reply.body) - 1)
        headers = {**reply.headers, "Content-Range": f"bytes {first}-{last}/{len(reply.body)}"}
        return web.Reply(
            reply.body[first : last + 1], 206, headers, 50 if request.path == site.dropping else None
        )

    settings = {"AWS_NO_SIGN_REQUEST": "YES", "AWS_HTTPS": "NO", "AWS_VIRTUAL_HOSTING": "FALSE"}
    for name, value in {**settings, "AWS_S3_ENDPOINT": site.url.removeprefix("http://")}.items():
        monkeypatch.setenv(name, value)
    (site.folder / "bucket").mkdir()
    site.twist, site.failing, site.dropping = as_s3, None, None
    return site


def test_a_url_with_settings_in_its_name(project, bucket):
    bucket.publish("t.shp")
    name = "/vsicurl?max_retry=0&url=" + quote(f"{bucket.url}/t.shp", safe="")
    assert project.look(SOURCE=name).changes == ONE_UPDATE
    bucket.publish("t.shp", ROWS)
    assert project.look(SOURCE=name).changes == {}


@pytest.mark.parametrize(
    ("name", "part"), [("t.shp", "t.prj"), ("t.csv", "t.csv"), ("t.gdb", "t.gdb/a00000001.gdbtable")]
)
def test_a_bucket(project, bucket, name, part):
    source = f"/vsis3/bucket/{name}"
    bucket.publish(f"bucket/{name}", ROWS)
    assert project.look(SOURCE=source).changes == {}
    bucket.publish(f"bucket/{name}")
    assert [row["v"] for row in project.look(SOURCE=source).rows] == ["y"]
    for bucket.failing, bucket.dropping in [(f"/bucket/{part}", None), (None, f"/bucket/{part}")]:
        assert_mentions(
            project.refusal(SOURCE=source, ACCEPT="YES"), f"/vsis3/bucket/{part}", "cannot be fetched"
        )
