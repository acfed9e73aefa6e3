"""`ogrdelta report`, and the file that it writes."""

import json
import re
import resource
import signal

import pytest

from support import build
from support.layers import points
from support.project import assert_mentions


def data_of(page):
    (text,) = re.findall(r'<script id="data" type="application/json">(.*?)</script>', page, re.DOTALL)
    return json.loads(text)


@pytest.fixture
def pending(project):
    project.deliver(points(4))
    project.commit()
    project.deliver([*points(2), *points(1, "y", 3), *points(2, start=5)])
    return project


def test_it_writes_one_file_and_consumes_nothing(pending):
    before = pending.files()
    said = pending.ogrdelta("report", "policy.yaml", "out.html", "-json").json
    assert [said[name] for name in ("inserted", "updated", "deleted", "report")] == [2, 1, 1, "out.html"]
    after = pending.files()
    assert len(data_of(after.pop(pending.folder / "out.html").decode())["rows"]) == 4
    assert after == before


def test_it_writes_to_standard_output(pending):
    done = pending.ogrdelta("report", "policy.yaml", "/vsistdout/")
    assert done.stdout.endswith("</html>\n")
    assert "2 inserted" in done.stderr


def test_the_earlier_runs_are_those_of_the_store_that_is_named(pending):
    pending.commit()
    pending.store.rename("other.store")
    done = pending.ogrdelta("report", "policy.yaml", "/vsistdout/", "-store", "other.store")
    assert [(run["run_id"], run["inserted"]) for run in data_of(done.stdout)["runs"]] == [(2, 2), (1, 4)]


@pytest.mark.parametrize("name", ["things.gpkg", "policy.yaml", "policy.store", "."])
def test_it_replaces_nothing_but_a_page(pending, name):
    before = pending.files()
    assert_mentions(pending.ogrdelta("report", "policy.yaml", name, status=2).stderr, name, "not a web page")
    assert pending.files() == before


def test_a_consumer_has_no_target(pending):
    done = pending.ogrdelta(
        "report", "policy.yaml", "out.html", "-consumer", "a", "-target", "b.gpkg", status=2
    )
    assert_mentions(done.stderr, "-target", "-consumer")


def test_a_missing_folder_is_named(pending):
    done = pending.ogrdelta("report", "policy.yaml", "nowhere/out.html", status=1)
    assert_mentions(done.stderr, "nowhere/out.html", "No such file")


def test_a_full_disk_leaves_the_last_report_whole(pending):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (pending.folder / "out.html").write_text("the last report")
    before = pending.files()
    done = pending.ogrdelta("report", "policy.yaml", "out.html", status=1, preexec_fn=limit_file_size)
    assert_mentions(done.stderr, "out.html", "too large")
    assert pending.files() == before
    pending.ogrdelta("report", "policy.yaml", "out.html")
    assert data_of((pending.folder / "out.html").read_text())["UPDATED"] == "1"


def test_a_damaged_delivery_gets_no_report(pending):
    pending.deliver_text("not a database", format="gpkg")
    pending.ogrdelta("report", "policy.yaml", "out.html", status=1)
    assert not list(pending.folder.glob("out.html*"))


def test_the_colours_are_the_drivers():
    page = (build.DATA / "report" / "style.css").read_text()
    driver = (build.ROOT / "driver" / "ogr" / "style.h").read_text()
    colours = re.findall(r"--(?:inserted|updated|deleted|rehashed|unchanged): (#\w+)", page)
    assert len(colours) == 5
    assert set(colours) == set(re.findall(r"#[0-9A-F]{6}", driver))


def test_a_huge_shape_is_thinned_and_a_small_one_is_not(project):
    huge = "0 0,1 1,2 0,3 1," * 500_100 + "9 9"
    project.deliver_text(f'id,v,WKT\n1,a,"LINESTRING ({huge})"\n2,a,"LINESTRING (0 0,1 1,2 0)"\n')
    rows = data_of(project.ogrdelta("report", "policy.yaml", "/vsistdout/").stdout)["rows"]
    drawn = {values[0]: (len(shape[0][1]) // 2, thinned) for *_, values, shape, _, thinned in rows}
    assert drawn == {"1": (1_000_201, 1), "2": (3, 0)}
