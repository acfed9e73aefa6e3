"""The build, installed and then moved; and the main job, run with none of the build's settings."""

import os
import shutil
import subprocess

import pytest

from support import build, layers

QGIS_JOB = """
import os, processing, traceback
try:
    processing.run("ogrdelta:apply", {"POLICY": "policy.yaml"})
except Exception:
    os.write(2, traceback.format_exc().encode())
    os._exit(1)
os._exit(0)
"""


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", build.FOLDER, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def shell(project):
    """Runs a bash script in the project's folder, with GDAL's programs and those of a prefix."""

    def run(script, prefix=None, status=0):
        dropped = ("GDAL_DRIVER_PATH", "LD_LIBRARY_PATH", "OGRDELTA_BUILD", "OGRDELTA_LIBRARY", "PYTHONPATH")
        env = {name: value for name, value in os.environ.items() if name not in dropped}
        folders = [folder for folder in env["PATH"].split(":") if folder != str(build.COMMAND.parent)]
        if prefix:
            folders.insert(0, f"{prefix}/bin")
            env["GDAL_DRIVER_PATH"] = f"{prefix}/lib/gdalplugins"
        env["PATH"] = ":".join(folders)
        return project.run("bash", "-euo", "pipefail", "-c", script, env=env, status=status)

    return run


@pytest.fixture
def main_job(project):
    """Given a way to run a script, exports two weeks of parcels and checks what came out."""

    def check(run):
        shutil.copytree(build.DATA / "parcels", project.folder, dirs_exist_ok=True)
        done = run("""
            cp week1.geojson parcels.geojson
            ogr2ogr all.gpkg DELTA:policy.yaml
            cp week2.geojson parcels.geojson
            ogrdelta report policy.yaml report.html -quiet
            ogr2ogr changes.gpkg DELTA:policy.yaml
            ogrdelta status policy.yaml""")
        kinds = sorted(row["delta_kind"] for row in layers.read(project.folder / "changes.gpkg"))
        assert len(layers.read(project.folder / "all.gpkg")) == 12
        assert kinds == ["deleted", "inserted", "updated", "updated"]
        assert "0 inserted, 0 updated, 0 deleted, 12 unchanged" in done.stdout
        return done

    return check


@pytest.fixture
def qgis_job(project):
    """Given a way to run a script, applies a delta with the plugin, in a QGIS whose home is the project."""

    def check(run):
        project.policy(apply={"mode": "upsert", "deletes": "hard", "target": "city.gpkg"})
        project.deliver(layers.points(3))
        profile = project.folder / ".local/share/QGIS/QGIS3/profiles/default/QGIS"
        profile.mkdir(parents=True)
        (profile / "QGIS3.ini").write_text("[PythonPlugins]\nogrdelta_qgis=true\n")
        (project.folder / "job.py").write_text(QGIS_JOB)
        run("HOME=$PWD xvfb-run -a qgis --nologo --noversioncheck --code job.py")
        assert len(layers.read(project.folder / "city.gpkg")) == 3

    return check
