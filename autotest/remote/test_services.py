"""A feature service, and an answer that was saved from one, is held to its own word."""

import json
from dataclasses import dataclass, field

import pytest

from support import web
from support.pages import DOCS, Page
from support.project import assert_mentions

PAGE = 10
XML = {"Content-Type": "text/xml"}
NAMESPACES = (
    'xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:ows="http://www.opengis.net/ows/1.1" '
    'xmlns:gml="http://www.opengis.net/gml/3.2" xmlns:my="urn:my"'
)
EXCEPTION = (
    f"<ows:ExceptionReport {NAMESPACES}><ows:Exception><ows:ExceptionText>database is down"
    "</ows:ExceptionText></ows:Exception></ows:ExceptionReport>"
)


@dataclass
class Service:
    """25 features in pages of 10. `fault` strikes at the last page."""

    rows: dict = field(default_factory=lambda: dict.fromkeys(range(1, 26), "x"))
    fault: str = ""
    failures: int = 0  # so many requests for the last page get a 503
    token: str | None = None

    def __call__(self, request):
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return web.Reply(status=401)
        return self.describe(request) or self.answer(request, self.offset(request))

    def answer(self, request, offset):
        if offset >= 2 * PAGE:
            self.failures -= 1
            if self.failures >= 0:
                return web.Reply(status=503)
            if self.fault == "error":
                return self.error
            if self.fault == "web page":
                return web.Reply(
                    "<html><body>Maintenance</body></html>", headers={"Content-Type": "text/html"}
                )
            if self.fault == "shift":
                self.rows.pop(1, None)
        rows = list(self.rows.items())[offset : offset + PAGE]
        if offset >= 2 * PAGE and self.fault in ("short", "empty"):
            rows = list(self.rows.items())[offset : 22 if self.fault == "short" else 20]
        return self.page(request, rows, offset + PAGE if offset + PAGE < len(self.rows) else None)


class Features(Service):
    name = "OAPIF:URL/api"
    error = web.Reply({"code": "ServerError", "description": "database is down"})

    def describe(self, request):
        layer = {"id": "things", "links": []}
        if request.path.endswith("/items"):
            return None
        return web.Reply(
            {"collections": [layer], "links": []} if request.path.endswith("/collections") else layer
        )

    def offset(self, request):
        return int(request.query.get("cursor", "c0")[1:])

    def page(self, request, rows, next):
        link = {"href": f"http://{request.headers['Host']}{request.path}?cursor=c{next}", "rel": "next"}
        body = {
            "type": "FeatureCollection",
            "features": [
                {"type": "Feature", "geometry": None, "properties": {"id": id, "v": v}} for id, v in rows
            ],
            "links": [
                {"rel": "self", "href": "x"},
                *([{**link, "type": "application/geo+json"}] if next else []),
            ],
            "numberMatched": len(self.rows),
        }
        return web.Reply(body, headers={"Content-Type": "application/geo+json"})


class ArcGis(Service):
    name = "URL/FeatureServer/0/query?where=1%3D1&f=json"
    error = web.Reply({"error": {"code": 500, "message": "database is down", "details": []}})

    def describe(self, request):
        return web.Reply({"count": len(self.rows)}) if "returncountonly" in request.query else None

    def offset(self, request):
        return int(request.query.get("resultoffset", 0))

    def page(self, request, rows, next):
        return web.Reply(
            {
                "geometryType": "esriGeometryPoint",
                "fields": [
                    {"name": "id", "type": "esriFieldTypeInteger"},
                    {"name": "v", "type": "esriFieldTypeString"},
                ],
                "features": [
                    {"attributes": {"id": id, "v": v}, "geometry": {"x": id, "y": 1}} for id, v in rows
                ],
                **({"exceededTransferLimit": True} if next else {}),
            }
        )


class ArcGisGeoJson(ArcGis):
    name = "URL/FeatureServer/0/query?where=1%3D1&f=geojson"

    def page(self, request, rows, next):
        features = [{"type": "Feature", "geometry": None, "properties": {"id": id, "v": v}} for id, v in rows]
        return web.Reply(
            {
                "type": "FeatureCollection",
                "features": features,
                "properties": {"exceededTransferLimit": bool(next)},
            }
        )


class Wfs(Service):
    name = "WFS:URL/wfs"
    error = web.Reply(EXCEPTION, headers=XML)
    capabilities = f"""<wfs:WFS_Capabilities version="2.0.0" {NAMESPACES}><ows:OperationsMetadata>
        <ows:Operation name="GetFeature">
          <ows:Constraint name="CountDefault"><ows:DefaultValue>{PAGE}</ows:DefaultValue></ows:Constraint>
        </ows:Operation>
        <ows:Constraint name="ImplementsResultPaging"><ows:DefaultValue>TRUE</ows:DefaultValue>
        </ows:Constraint>
        </ows:OperationsMetadata><wfs:FeatureTypeList><wfs:FeatureType><wfs:Name>my:things</wfs:Name>
        </wfs:FeatureType></wfs:FeatureTypeList></wfs:WFS_Capabilities>"""
    schema = f"""<xsd:schema xmlns:xsd="http://www.w3.org/2001/XMLSchema" {NAMESPACES}
        targetNamespace="urn:my">
        <xsd:complexType name="thingsType"><xsd:complexContent><xsd:extension base="gml:AbstractFeatureType">
        <xsd:sequence><xsd:element name="id" type="xsd:int"/>
        <xsd:element name="v" type="xsd:string"/></xsd:sequence>
        </xsd:extension></xsd:complexContent></xsd:complexType>
        <xsd:element name="things" substitutionGroup="gml:AbstractFeature" type="my:thingsType"/>
        </xsd:schema>"""
    tells_total = True

    def describe(self, request):
        if request.query.get("resulttype") == "hits":
            return web.Reply(
                f'<wfs:FeatureCollection {NAMESPACES} numberMatched="{len(self.rows)}" numberReturned="0"/>'
            )
        text = {"GetCapabilities": self.capabilities, "DescribeFeatureType": self.schema}.get(
            request.query["request"]
        )
        return text and web.Reply(text, headers=XML)

    def offset(self, request):
        return int(request.query.get("startindex", 0))

    def page(self, request, rows, next):
        total = len(self.rows) if self.tells_total else "unknown"
        members = "".join(
            f'<wfs:member><my:things gml:id="t.{id}"><my:id>{id}</my:id>'
            f"<my:v>{v}</my:v></my:things></wfs:member>"
            for id, v in rows
        )
        tail = (
            f"<wfs:truncatedResponse>{EXCEPTION}</wfs:truncatedResponse>" if self.fault == "truncated" else ""
        )
        return web.Reply(
            f'<?xml version="1.0"?>\n<wfs:FeatureCollection {NAMESPACES} numberMatched="{total}" '
            f'numberReturned="{len(rows)}">{members}{tail}</wfs:FeatureCollection>',
            headers=XML,
        )


class WfsWithoutTotal(Wfs):
    tells_total = False


KINDS = [Features, ArcGis, ArcGisGeoJson, Wfs]


@pytest.fixture
def service(request, project):
    service = request.param()
    with web.serve(service) as server:
        project.policy(
            source={"path": service.name.replace("URL", server.url)}, hash={"geometry": {"method": "none"}}
        )
        assert project.commit().changes == {"inserted": list(range(1, 26))}
        service.rows[25] = "y"
        yield service


@pytest.mark.parametrize("service", [*KINDS, WfsWithoutTotal], indirect=True)
def test_real_changes_come_through_a_passing_failure(project, service):
    del service.rows[7]
    service.failures = 2
    assert project.look().changes == {"updated": [25], "deleted": [7]}


@pytest.mark.parametrize("service", KINDS, indirect=True)
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("short", "has 25 features, but sent 22"),
        ("empty", "has 25 features, but sent 20"),
        ("error", "database is down"),
        ("web page", "Maintenance"),
        ("shift", "changed between two pages"),
        ("down", "503"),
    ],
)
def test_an_incomplete_answer_is_refused(project, service, fault, words):
    service.fault, service.failures = fault, 99 * (fault == "down")
    assert_mentions(project.refusal(ACCEPT="YES"), "127.0.0.1", words)


@pytest.mark.parametrize("service", [WfsWithoutTotal], indirect=True)
@pytest.mark.parametrize(
    ("fault", "words"), [("short", "has 25 features"), ("truncated", "truncatedResponse")]
)
def test_wfs_without_a_total(project, service, fault, words):
    service.fault = fault
    assert_mentions(project.refusal(ACCEPT="YES"), words)


@pytest.mark.parametrize("service", [ArcGis], indirect=True)
@pytest.mark.parametrize("offset", [0, 20])
def test_an_offset_in_the_url_stops_the_paging(project, service, offset):
    name = f"{project.settings['source']['path']}&resultOffset={offset}"
    assert_mentions(project.refusal(SOURCE=name, ACCEPT="YES"), "has 25 features", "offset")


@pytest.mark.parametrize("service", KINDS, indirect=True)
def test_a_filter_is_no_shortfall_and_hides_none(project, service):
    project.policy(source={"where": "v = 'y'"}, store={"path": "filtered.store"})
    assert project.look().changes == {"inserted": [25]}
    service.fault = "short"
    assert_mentions(project.refusal(), "has 25 features")


@pytest.mark.parametrize("service", KINDS, indirect=True)
def test_a_service_can_be_read_twice_in_one_run(project, service):
    project.policy(duplicates={"mode": "deduplicate", "order_by": ["v DESC"]}, store={"path": "other.store"})
    assert len(project.commit().rows) == 25
    service.rows[3] = "z"
    assert project.look().changes == {"updated": [3]}


@pytest.mark.parametrize("service", [Features], indirect=True)
def test_counts_can_be_overruled(project, service, monkeypatch):
    service.fault = "short"
    monkeypatch.setenv("OGRDELTA_CHECK_COUNTS", "NO")
    assert project.look(ACCEPT="YES").changes == {"deleted": [23, 24, 25]}


@pytest.mark.parametrize("service", KINDS, indirect=True)
def test_the_manuals_recipe_for_a_token(project, service, monkeypatch):
    service.token = "hunter2"
    assert_mentions(project.refusal(), "401")
    (recipe,) = (text for text in Page(DOCS / "guides/web-service.md").blocks("sh") if "HEADER_FILE" in text)
    monkeypatch.setenv("TOKEN", service.token)
    done = project.run("bash", "-ec", recipe)
    assert "1 updated" in done.stderr
    assert [path.name for path, content in project.files().items() if b"hunter2" in content] == [
        "headers.txt"
    ]


@pytest.mark.parametrize("service", [ArcGis], indirect=True)
def test_a_token_in_the_url_is_not_stored(project, service):
    assert project.commit(SOURCE=project.settings["source"]["path"] + "&token=hunter2").changes == {
        "updated": [25]
    }
    assert "token=***" in project.stored_values() and "hunter2" not in project.stored_values()


def save(project, service, *offsets):
    request = web.Request("GET", "/items", {}, {"Host": "127.0.0.1"})
    for offset in offsets:
        body = service.answer(request, offset).body
        name = f"page{offset}.{'gml' if isinstance(service, Wfs) else 'json'}"
        (project.folder / name).write_text(body if isinstance(body, str) else json.dumps(body))
    project.policy(source={"path": "page*"}, hash={"geometry": {"method": "none"}})


@pytest.mark.parametrize("kind", KINDS)
def test_saved_pages_are_whole_only_together(project, kind):
    save(project, kind(), 0)
    assert_mentions(project.refusal(), "page0", "only part of an answer")
    save(project, kind(), 10)
    assert_mentions(project.refusal(), "only part of an answer")
    save(project, kind(), 20)
    assert len(project.look().rows) == 25


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_page_can_be_a_batch(project, kind):
    save(project, kind(), 0)
    project.policy(source={"complete": False})
    delta = project.look()
    assert len(delta.rows) == PAGE
    assert_mentions(delta.said, "only part of an answer")


@pytest.mark.parametrize(
    ("kind", "fault"), [(ArcGis, "error"), (Wfs, "error"), (WfsWithoutTotal, "truncated")]
)
def test_a_saved_error(project, kind, fault):
    save(project, kind(fault=fault), 20)
    assert_mentions(project.refusal(), "page20", "database is down")


def test_the_words_of_an_answer_mean_nothing_within_a_feature(project):
    values = {"id": 1, "v": "x", "numberMatched": 9, "exceededTransferLimit": True, "error": "none"}
    feature = {
        "type": "Feature",
        "properties": values,
        "geometry": None,
        "links": [{"rel": "next", "href": "a"}],
    }
    project.deliver_text(json.dumps({"type": "FeatureCollection", "features": [feature]}), format="geojson")
    project.policy(hash={"geometry": {"method": "none"}})
    assert project.look().changes == {"inserted": [1]}
