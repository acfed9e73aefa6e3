"""Looking writes nothing, and answers do not depend on the locale or the time zone."""

import os
import subprocess
import sys

import pytest
from faults.injection import environment

from support import build
from support.layers import points


@pytest.mark.parametrize("has_store", [False, True])
def test_a_look_makes_no_call_that_writes(project, has_store):
    project.deliver(points(5))
    looks = [["ogrinfo", "-al", project.name], [build.COMMAND, "status", "policy.yaml"]]
    if has_store:
        project.commit()
        project.deliver(points(6, "y"), format="gml")
        (project.folder / "things.xsd").unlink()  # GDAL would now write a .gfs
        looks += [["ogrinfo", "-al", project.name, "-oo", option] for option in ("RUN=1", "AUDIT=YES")]
        looks += [[build.COMMAND, "log", "policy.yaml"], [build.COMMAND, "verify", "policy.yaml"]]
    files, folder = project.files(), project.folder.stat().st_mtime_ns
    for look in looks:
        project.run(*look, env=environment("kill 1", project.folder))
    assert (project.files(), project.folder.stat().st_mtime_ns) == (files, folder)
    project.ogrdelta("commit", "policy.yaml", env=environment("kill 1", project.folder), status=-9)


# Both have a decimal comma. Turkish also has a capital I whose small letter is not i, and GDAL 3.13 itself
# fails under it.
LOCALE = "tr_TR" if build.GDAL_VERSION == (3, 6) else "de_DE"

HOST = """
import locale, sys
from osgeo import gdal
gdal.UseExceptions()
locale.setlocale(locale.LC_ALL, "")
assert locale.localeconv()["decimal_point"] == sys.argv[1]
for options in (["DETAIL=yes", "KINDS=INSERTED,UPDATED,DELETED"], ["SINCE=0"]):
    dataset = gdal.OpenEx("DELTA:policy.yaml", open_options=options)
    print(sorted(dataset.GetMetadata().items()))
    for feature in dataset.GetLayer(0):
        print(ascii(feature.items()), feature.GetGeometryRef().ExportToIsoWkb().hex())
"""

FIRST = """ID,area,SEEN,TITLE,WKT
1.5,0.25,2026-03-29 02:30:00,IRIS,POINT (0.5 1.25)
2,1e-3,2026-10-25T02:30:00+02:00,Ii,POINT (2.5 1)
3,7,2026-01-01,x,POINT (3 3)
4,7,2026-01-01,x,POINT (4 4)
"""
SECOND = """id,AREA,seen,title,WKT
1.5,0.254,2026-03-29T02:30:00Z,iris,POINT (0.5002 1.25)
2,0.001,2026-10-25 00:30:00,ii,POINT (2.5 1)
3,7.5,2026-01-01,x,POINT (3 3.5)
4,7,2026-01-01 00:00:00+01:00,x,POINT (4 4)
"""


def test_another_locale_and_time_zone_give_the_same_delta(project, tmp_path):
    # Debian's program, because conda has none.
    subprocess.run(["/usr/bin/localedef", "-i", LOCALE, "-f", "ISO-8859-9", tmp_path / LOCALE], check=True)
    columns = {
        "area": {"type": "number", "tolerance": 0.01},
        "seen": {"type": "datetime"},
        "title": {"ignore_case": True},
    }
    project.policy(source={"crs": "EPSG:25832"}, hash={"attributes": list(columns), "columns": columns})
    project.deliver_text(FIRST)
    project.commit()
    project.deliver_text(SECOND)
    assert [float(key) for key in project.look().changes["updated"]] == [3, 4]
    here = os.environ | {"LC_ALL": "C", "TZ": "UTC0"}
    there = here | {"LC_ALL": LOCALE, "LOCPATH": str(tmp_path), "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    expected = project.run(sys.executable, "-c", HOST, ".", env=here).stdout
    assert project.run(sys.executable, "-c", HOST, ",", env=there).stdout == expected
    status = ["status", "policy.yaml", "-json"]
    assert project.ogrdelta(*status, env=there).json == project.ogrdelta(*status, env=here).json
