"""No password reaches an output, a message, a report or the store, however it is spelt."""

import os

import pytest

from support import build, layers
from support.layers import points

HALVES = ("hunt", "er2x")


def assert_secret_kept(*texts):
    for text in texts:
        assert not any(half in str(text) for half in HALVES), text


def test_a_working_password_is_in_nothing_that_is_written(project, database):
    layers.write(database.ogr, points(3))
    uri = f"postgresql://postgres:hunt%2Fer2x@/{database.name}?host={database.host}"
    said = []
    for step, source in enumerate([f"{database.ogr} password='hunt er2x'", uri]):
        project.policy(source={"path": source, "layer": "things"})
        database.sql(f"UPDATE things SET v = 'edit {step}'")
        said += [
            project.run("ogrinfo", "-al", "-mdd", "all", project.name),
            project.ogrdelta("status", "policy.yaml"),
            project.ogrdelta("status", "policy.yaml", "-json", "-source", source),
            project.ogrdelta("report", "policy.yaml", f"report{step}.html"),
            project.run("ogr2ogr", "-f", "PostgreSQL", source, project.name, "-nln", f"out{step}"),
            project.ogrdelta("filter", "policy.yaml", "-run", "LAST", f"out{step}.gpkg", "-json"),
        ]
    said += [
        project.ogrdelta("log", "policy.yaml"),
        project.ogrdelta("log", "policy.yaml", "-json"),
        project.run("ogrinfo", "-al", project.name, "-oo", "AUDIT=YES"),
    ]
    assert len(project.audit("delta_runs")) == 2
    written = [content for path, content in project.files().items() if path != project.policy_path]
    assert_secret_kept(*said, *written, project.stored_values())


@pytest.mark.parametrize(
    "source",
    [
        "PG:host={folder} dbname=gis password=hunter2x",
        "PG:host={folder} dbname=gis password='hunt er2x",
        'PG:host={folder} dbname=gis password="hunt er2x"',
        'PG:host={folder} password="hunt er2x=1" dbname=gis',
        "PG:host={folder} password=hunt er2x dbname=gis",
        "PG:host={folder} password='a'hunt er2x' dbname=gis",
        "PG:host={folder} password=“hunt er2x”",
        "postgresql://me:hunt er2x@/gis?host={folder}",
        "postgresql:///gis?host={folder}&password=hunt&er2x",
        "postgresql://me:hunt@er2x@/gis?host={folder}",
        "postgresql://me:hunt/er2x@/gis?host={folder}",
        "postgresql://me:hunt%zzer2x@/gis?host={folder}",
        "nothing://me:hunt/er2x@{folder}/x.gpkg",
    ],
)
def test_a_source_that_fails_does_not_show_its_password(project, source):
    """The only server that these name is a socket in the project's folder, where there is none."""
    project.policy(source={"path": source.format(folder=project.folder)})
    setting = os.environ | {"PGHOST": str(project.folder)}
    assert_secret_kept(
        project.run("ogrinfo", project.name, status=1, env=setting),
        project.run(build.COMMAND, "status", "policy.yaml", "-json", status=1, env=setting),
    )


@pytest.mark.parametrize("password", ['"hunt er2x"', "hunt er2x"])
def test_an_output_or_a_target_that_fails_does_not_show_its_password(project, password):
    project.deliver(points(1))
    project.policy(apply={"mode": "upsert", "deletes": "hard"})
    name = f"PG:host={project.folder} password={password} dbname=gis"
    for words in ["filter", "policy.yaml", name], ["apply", "policy.yaml", "-target", name]:
        failed = project.ogrdelta(*words, "-json", status=None)
        assert failed.status and "connection" in failed.stderr
        assert_secret_kept(failed)
