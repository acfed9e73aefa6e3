"""The commands that the README and the manual show are run, page by page, on the example in data/."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from osgeo import gdal

from support import build

PAGES = [build.ROOT / "README.md", *sorted((build.ROOT / "docs").rglob("*.md"))]

# The install suite runs these pages' commands, and CI itself the scripts.
TESTED_ELSEWHERE = ("install.md", "performance.md")
SET_UP = ("scripts/", "pip install")


def blocks(page: Path, *languages: str) -> list[str]:
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def commands(page: Path) -> list[str]:
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line and not line.startswith(SET_UP)]


def pages_with_commands():
    for page in PAGES:
        if page.name not in TESTED_ELSEWHERE and commands(page):
            yield pytest.param(page, id=page.name, marks=[pytest.mark.dask] * (page.name == "cluster.md"))


@pytest.fixture
def example(project):
    folder = project.example("parcels")
    for week in "week1", "week2":
        shutil.copy(folder / f"{week}.geojson", project.folder)
    return project


def pad(path: Path) -> None:
    """Add rows that never change, so that one delete is below the ceiling that `init` writes."""
    collection = json.loads(path.read_text())
    model = json.loads((build.DATA / "parcels" / "week1.geojson").read_text())["features"][0]
    for i in range(50):
        collection["features"].append(model | {"properties": model["properties"] | {"stable_id": f"Q-{i}"}})
    path.write_text(json.dumps(collection))


@pytest.mark.parametrize("page", pages_with_commands())
def test_the_commands_run(example, database, page):
    example.policy(apply={"mode": "upsert", "deletes": "soft"})
    for week in "week1", "week2":
        pad(example.folder / f"{week}.geojson")
    shutil.copy("week2.geojson", "parcels.geojson")
    if page.name == "init.md":
        for name in "week1.gpkg", "week2.gpkg", "week1.shp":
            gdal.VectorTranslate(name, f"{name[:5]}.geojson")
    # Only what names another machine is replaced.
    local = {"PG:service=gis": database.ogr, "-scheduler tcp://head:8786": "", "/shared/": "./"}
    python = {"OGRDELTA_PYTHON": sys.executable, "PYTHONPATH": str(build.ROOT / "apps" / "cluster" / "src")}
    for command in commands(page):
        for theirs, ours in local.items():
            command = command.replace(theirs, ours)
        example.run("bash", "-c", command, env={**os.environ, **python})


def test_the_readme_shows_the_real_delta_of_its_policy(example):
    (policy,), (shown,) = blocks(PAGES[0], "yaml"), blocks(PAGES[0], "console")
    example.policy_path.write_text(policy)
    said = ""
    for command in re.findall(r"^\$ (.*)", shown, re.MULTILINE):
        done = example.run("bash", "-c", command)
        said += f"$ {command}\n{done.stderr}{done.stdout}"
    assert said.replace(str(example.folder), "/data") == shown


def test_the_manuals_policy_is_valid(project):
    (policy,) = blocks(build.ROOT / "docs/reference/policy.md", "yaml")
    project.settings = yaml.safe_load(policy)
    project.policy_path.write_text(policy)
    project.deliver([(1, "a", "b", 2.5, "POINT (0 0)")], "parcel_id land_use owner area_m2 geometry")
    assert project.look().changes == {"inserted": [1]}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            reached.add(target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    assert reached >= set(PAGES[1:])
