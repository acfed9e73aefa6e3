"""The recipes of docs/reference/python.md, as they stand there, and what happens when they go wrong."""

import csv
import re
import shutil
import sys

import pytest

from support import build, layers

BLOCKS = re.findall(r"```python\n(.*?)```", (build.ROOT / "docs/reference/python.md").read_text(), re.DOTALL)
PACKAGE, PACKAGE_BATCHES, COMMANDS, OGR, TRANSLATE, GEOPANDAS, BATCHES = BLOCKS
WITHOUT_ARROW = GEOPANDAS.replace("use_arrow=True", "use_arrow=False")
BY_ID = [
    pytest.param(GEOPANDAS, id="geopandas", marks=pytest.mark.pyogrio),
    pytest.param(WITHOUT_ARROW, id="geopandas without Arrow", marks=pytest.mark.pyogrio),
    pytest.param(BATCHES, id="batches", marks=pytest.mark.pyogrio),
]
PRINTING = [pytest.param(OGR, id="ogr"), *BY_ID]
PACKAGED = [
    pytest.param(PACKAGE, id="package", marks=pytest.mark.pyogrio),
    pytest.param(PACKAGE_BATCHES, id="package in batches", marks=pytest.mark.pyogrio),
]

# Cuts off the file without a name into which a large delta spills.
CUT_SPOOL = """
import os
for name in os.listdir("/proc/self/fd"):
    link = f"/proc/self/fd/{name}"
    if os.path.exists(link) and os.readlink(link).startswith(os.environ["CPL_TMPDIR"]):
        os.truncate(link, 0)
"""


@pytest.fixture
def parcels(project):
    example = project.example("parcels")
    shutil.copy(example / "week1.geojson", "parcels.geojson")
    project.commit()
    shutil.copy(example / "week2.geojson", "parcels.geojson")
    return project


def run(project, script, status=0):
    return project.run(sys.executable, "-c", script, status=status)


def listed(rows):
    return [f"{row['delta_kind']} {row['stable_id']}" for row in rows]


@pytest.mark.parametrize("recipe", PRINTING + PACKAGED)
def test_a_recipe_reads_the_changes_and_commits(parcels, recipe):
    pending = listed(parcels.look().rows)
    assert {line.split()[0] for line in pending} == {"inserted", "updated", "deleted"}
    assert run(parcels, recipe).stdout.splitlines()[: len(pending)] == pending
    assert parcels.look().rows == []
    assert listed(parcels.look(RUN=2).rows) == pending


def test_the_commands_recipe(parcels):
    for week in "week1", "week2":
        shutil.copy(build.DATA / "parcels" / f"{week}.geojson", ".")
    parcels.policy(apply={"mode": "upsert", "deletes": "hard"})
    assert run(parcels, COMMANDS).stdout == "2\n2 12\n"
    assert len(layers.read("changes.gpkg")) == 4 and len(layers.read("city.gpkg")) == 12
    assert parcels.ogrdelta("status", "suggested.yaml", "-json").json["inserted"] == 12


def test_vector_translate(parcels):
    pending = parcels.look().rows
    run(parcels, TRANSLATE.replace('delta.ExecuteSQL("COMMIT DELTA")', ""))
    assert parcels.look().rows == pending
    run(parcels, TRANSLATE)
    assert listed(layers.read("changes.gpkg")) == listed(pending)
    assert parcels.look().rows == []
    run(parcels, TRANSLATE)
    assert layers.read("changes.gpkg") == []


@pytest.mark.parametrize("recipe", PRINTING)
def test_an_exception_leaves_the_delta_pending(parcels, recipe):
    before = parcels.stored()
    assert "ZeroDivisionError" in run(parcels, f"print = lambda *_: 1 / 0\n{recipe}", status=1).stderr
    assert parcels.stored() == before


@pytest.mark.parametrize("recipe", PRINTING)
def test_a_delivery_that_arrives_meanwhile_is_not_lost(parcels, recipe):
    newer = (parcels.folder / "parcels.geojson").read_text()
    key = parcels.look().changes["inserted"][0]
    (parcels.folder / "newer").write_text(newer.replace(key, "newcomer"))
    arrive = "import shutil\nprint = lambda *_: shutil.copy('newer', 'parcels.geojson')\n"
    run(parcels, arrive + recipe, status=0 if recipe == OGR else 1)
    assert parcels.look().changes["inserted"].count("newcomer") == 1


@pytest.fixture
def spilling(project, tmp_path, monkeypatch):
    """A first delta that does not fit the spool's memory."""
    (tmp_path / "spool").mkdir()
    monkeypatch.setenv("CPL_TMPDIR", str(tmp_path / "spool"))
    project.policy(identity_column="stable_id")
    with open("things.csv", "w", newline="") as file:
        rows = [(i, "x" * 8000, f"POINT ({i} 0)") for i in range(2500)]
        csv.writer(file).writerows([("stable_id", "v", "WKT"), *rows])
    return project


def cut_after_open(script):
    return re.sub(
        r"^delta(_id)? = .*\n", lambda line: line[0] + CUT_SPOOL, script, count=1, flags=re.MULTILINE
    )


NUMPY = OGR.replace(
    "delta.GetLayer(0):", 'delta.GetLayer(0).GetArrowStreamAsNumPy(["MAX_FEATURES_IN_BATCH=9"]):'
)
COUNT = OGR.replace(
    "for feature", """delta.GetLayer(0).SetAttributeFilter("v <> ''")\nlen(delta[0])\nfor feature"""
)
SQL = GEOPANDAS.replace("use_arrow=True", "use_arrow=True, sql='SELECT stable_id, delta_kind FROM things'")


@pytest.mark.parametrize(
    "script",
    [
        *PRINTING,
        pytest.param(TRANSLATE.replace(".gpkg", ".csv"), id="translate"),
        pytest.param(NUMPY, id="numpy"),
        pytest.param(COUNT, id="count"),
        pytest.param(SQL, id="sql", marks=pytest.mark.pyogrio),
    ],
)
def test_an_error_in_mid_stream_raises(spilling, script):
    failed = run(spilling, cut_after_open(script), status=1)
    raised = r"^[\w.]*Error: .*(cannot read the changed rows|Terminating translation)"
    assert re.search(raised, failed.stderr, re.MULTILINE)
    assert "CalledProcessError" not in failed.stderr
    assert spilling.stored() is None


@pytest.mark.parametrize("recipe", PACKAGED)
def test_an_error_in_the_packages_stream_raises(spilling, recipe):
    cut = "".join(f"    {line}\n" for line in CUT_SPOOL.splitlines())
    failed = run(spilling, recipe.replace("as delta:\n", "as delta:\n" + cut), status=1)
    assert re.match(r"OSError: .*cannot read the changed rows", failed.stderr.splitlines()[-1])
    assert spilling.stored() is None


def test_a_script_without_exceptions_cannot_commit_after_a_failed_read(spilling):
    done = run(spilling, cut_after_open(OGR.replace("UseExceptions", "DontUseExceptions")))
    assert 0 < len(done.stdout.splitlines()) < 2500
    assert "nothing committed, because reading things failed" in done.stderr
    assert spilling.stored() is None
