"""A store that is not right gives the true answer or a clear error, and is never overwritten."""

import os
import random
import sqlite3
from contextlib import closing

import pytest
from faults.injection import afresh, at_every_step, restore, with_mount
from faults.stories import STORIES

from support import build, layers
from support.layers import points
from support.project import assert_mentions

PAGE = 4096
COMMIT = [build.COMMAND, "commit", "policy.yaml"]

# How many bytes of a store are damaged in turn. Set it to 100000 to try every byte that is in use.
FLIPS = int(os.environ.get("OGRDELTA_FLIPS", "150"))


def history(project):
    project.deliver(points(12))
    project.commit()
    project.deliver([(*row, 1) for row in points(6, "y", start=3) + points(6, start=9)], "id v geometry more")
    project.commit()
    project.deliver(points(6, "y", start=4) + points(6, start=10))


def batches(project):
    """Here the delta also depends on the files that were taken, and on when each key was last seen."""
    STORIES["batches"].live(project)
    STORIES["batches"].deliver(project)


def answers(project):
    """The pending delta, a replay and the events; None for each that is refused."""
    found, anew = [], afresh(project)
    for options in ({}, {"SINCE": 1}, {"AUDIT": "YES"}):
        try:
            found.append(project.look(**options, **anew).rows)
        except RuntimeError as error:
            assert "policy.store" in str(error)
            found.append(None)
    return found


def assert_true_or_refused(project, content, truth, what):
    project.store.write_bytes(content)
    found = answers(project)
    assert all(answer in (None, true) for answer, true in zip(found, truth, strict=True)), what
    assert project.stored() == content
    if found[0] is None:
        return False
    try:
        project.commit(**afresh(project))
    except RuntimeError as error:
        assert "policy.store" in str(error) and project.stored() == content, what
        return False
    assert answers(project)[0] in (None, []), what
    return None not in found


@pytest.mark.parametrize("prepare", [history, batches])
def test_no_damaged_byte_gives_a_false_answer(project, prepare):
    prepare(project)
    sound, truth = project.stored(), answers(project)
    assert all(truth)
    chance = random.Random(1)
    frames = [at for at in range(len(sound)) if at % PAGE < 14 or at < 114]
    others = [at for at in range(len(sound)) if sound[at] and at % PAGE >= 14]
    outcomes = set()
    for places in (frames, others):
        for at in chance.sample(places, min(FLIPS // 2, len(places))):
            bit = 1 << chance.randrange(8)
            content = sound[:at] + bytes([sound[at] ^ bit]) + sound[at + 1 :]
            outcomes.add(assert_true_or_refused(project, content, truth, f"byte {at} ^ {bit}"))
    assert outcomes == {True, False}


@pytest.mark.parametrize("prepare", [history, batches])
def test_no_lost_page_or_row_gives_a_false_answer(project, prepare):
    prepare(project)
    sound, truth = project.stored(), answers(project)
    for at in range(0, len(sound), PAGE):
        assert_true_or_refused(
            project, sound[:at] + bytes(PAGE) + sound[at + PAGE :], truth, f"zeros at {at}"
        )
        for rows in range(sound[at + 4] if at else 0):
            content = sound[: at + 4] + bytes([rows]) + sound[at + 5 :]
            assert_true_or_refused(project, content, truth, f"{rows} rows in the page at {at}")


def test_a_cut_store_is_refused(project):
    history(project)
    sound = project.stored()
    for size in [*range(0, len(sound), PAGE // 2), 1, 99, len(sound) - 1]:
        project.store.write_bytes(sound[:size])
        assert_mentions(project.refusal(**afresh(project)), "policy.store", "left as it is", "restore")


def test_a_failed_read_is_an_error(project):
    history(project)
    status = [build.COMMAND, "status", "policy.yaml"]
    right = project.run(*status).stdout
    for done in at_every_step(project, status, "fail", project.store, calls="read"):
        said = done.stderr.split("\n", 1)[1]
        assert (done.status, said) == (0, right) or (done.status == 1 and "policy.store" in said)


def alter(project, sql):
    with closing(sqlite3.connect(project.store)) as store:
        store.executescript(sql)


WRONG = {
    "newer": (lambda project: alter(project, "PRAGMA user_version = 3"), "newer release"),
    "another layer's": (lambda project: project.policy(layer="roads"), 'the layer "things"'),
    "text": (lambda project: project.store.write_text("notes\n" * 999), "not an ogrdelta store"),
    "empty": (lambda project: project.store.write_text(""), "not an ogrdelta store"),
    "a GeoPackage": (
        lambda project: project.store.write_bytes((project.folder / "things.gpkg").read_bytes()),
        "not an ogrdelta store",
    ),
    "without a table": (lambda project: alter(project, "DROP TABLE head"), "damaged"),
    "in WAL mode": (lambda project: alter(project, "PRAGMA journal_mode = WAL"), "journal_mode = DELETE"),
}


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_store_is_named_and_left_alone(project, kind):
    history(project)
    spoil, words = WRONG[kind]
    spoil(project)
    files = project.files()
    assert_mentions(project.refusal(), "policy.store", words)
    for command in ("commit", "reset"):
        assert_mentions(project.ogrdelta(command, "policy.yaml", status=1).stderr, words)
    assert project.files() == files


def kill_a_commit(project):
    """At the last moment: the store has all of its new pages, and only the journal has the old ones."""
    for _ in at_every_step(project, COMMIT, "kill", project.store, calls="unlink"):
        files = project.files()
    restore(project, files)
    return files


def test_a_look_after_a_killed_commit_works_in_a_read_only_folder(project):
    history(project)
    before = project.run("ogrinfo", "-al", project.name).stdout
    kill_a_commit(project)
    mount = f"--bind -o ro {project.folder} {project.folder}"
    look = with_mount(project, mount, ["ogrinfo", "-al", project.name])
    assert (look.status, look.stdout) == (0, before)
    commit = with_mount(project, mount, [build.COMMAND, "commit", project.policy_path])
    assert commit.status == 1
    assert_mentions(commit.stderr, "policy.store", "writable")


def test_a_journal_is_not_played_into_a_restored_backup(project):
    history(project)
    backup = project.stored()
    project.commit()
    project.deliver(points(12, "z"))
    kill_a_commit(project)
    project.store.write_bytes(backup)
    files = project.files()
    assert_mentions(project.run(*COMMIT, status=1).stderr, "policy.store-journal", "remove the journal")
    assert project.files() == files
    (project.folder / "policy.store-journal").unlink()
    project.run(*COMMIT)


def test_a_journal_without_its_store_is_not_a_first_run(project):
    history(project)
    kill_a_commit(project)
    project.store.unlink()
    assert_mentions(project.refusal(), "policy.store-journal", "gone")


def test_a_missing_folder_is_reported_before_the_export(project):
    project.deliver(points(2))
    project.policy(store={"path": "unmounted/policy.store"})
    assert_mentions(project.run("ogr2ogr", "out.gpkg", project.name, status=1).stderr, "unmounted", "missing")
    assert not (project.folder / "out.gpkg").exists()


def test_a_store_may_be_a_link_but_not_a_dead_one(project):
    history(project)
    pending = project.look().rows
    real = project.store.rename(project.folder / "elsewhere")
    project.store.symlink_to(real)
    for _ in at_every_step(project, COMMIT, "kill", calls="unlink"):
        assert project.look(**afresh(project)).rows == pending
    assert project.commit().rows == pending
    assert project.store.is_symlink() and project.look().rows == []
    real.unlink()
    assert_mentions(project.refusal(), "link", "elsewhere", "missing")


@pytest.mark.parametrize(("umask", "mode"), [(0o077, 0o600), (0o002, 0o664)])
def test_a_new_store_follows_the_umask(project, umask, mode):
    layers.write("things.gpkg", points(2))
    project.run(*COMMIT, umask=umask)
    assert project.store.stat().st_mode & 0o777 == mode
