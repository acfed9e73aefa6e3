"""The package `ogrdelta`."""

import ctypes
import datetime
import os
import pickle
import sys
from pathlib import Path

import ogrdelta
import pytest

from support import layers
from support.layers import points
from support.project import assert_mentions

NOTHING = dict.fromkeys(["inserted", "updated", "deleted", "rehashed", "unchanged", "held"], 0)
WEEK = {**NOTHING, "inserted": 1, "updated": 1, "deleted": 1, "unchanged": 1}


@pytest.fixture
def pending(project):
    project.policy(apply={"mode": "upsert", "deletes": "hard"})
    project.deliver(points(3))
    project.commit()
    project.deliver([*points(1), *points(1, "y", 2), *points(1, start=4)])
    return project


def test_only_commit_commits(pending):
    before = pending.files()
    with ogrdelta.open(pending.policy_path) as delta:
        assert (delta.counts, delta.id) == (WEEK, pending.look().metadata["DELTA_ID"])
        assert (len(delta.table()), len(delta.table("delta_before"))) == (3, 1)
    assert pending.files() == before
    with pytest.raises(ogrdelta.Error, match="closed"):
        delta.commit()
    assert ogrdelta.open("policy.yaml").commit() == 2
    assert ogrdelta.open("policy.yaml").commit() is None


def test_the_metadata_is_the_commands(pending):
    pending.policy(policy_version="7")
    metadata = ogrdelta.open("policy.yaml").metadata
    assert metadata["policy_version"] == "7" and metadata["last_run"] == 1
    assert metadata.items() <= pending.ogrdelta("status", "policy.yaml", "-json").json.items()


def test_options_take_pythons_values(pending):
    Path("ü, 2.txt").write_text("id|v|x|y\n9|x|1|2\n")
    assert len(ogrdelta.open("policy.yaml", kinds=["deleted", "unchanged"], force=False).table()) == 2
    assert ogrdelta.open("policy.yaml", run=1, store=None).counts == {**NOTHING, "inserted": 3}
    assert ogrdelta.open("policy.yaml", audit=True).tables == ["delta_events", "delta_runs", "delta_hashes"]
    moved = Path("ü, 2.txt").rename("ü, 2.csv")
    pending.policy(source={"crs": "EPSG:25832"}, store={"path": "other.store"})
    columns = {"X_POSSIBLE_NAMES": "x", "Y_POSSIBLE_NAMES": "y"}
    moved.write_text("id,v,x,y\n9,x,1,2\n")
    ogrdelta.open("policy.yaml", source=moved, oo=columns).export("out.gpkg")
    assert layers.read("out.gpkg")[0]["geometry"] == "POINT (1 2)"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"detial": True}, "did you mean DETAIL"),
        ({"commit": True}, "Delta.commit"),
        ({"source": "things.gpkg\0x"}, "null character"),
        ({"kinds": []}, "KINDS must be"),
        ({"detail": datetime.date(2026, 3, 1)}, "DETAIL=2026-03-01"),
    ],
)
def test_a_wrong_option_is_named(pending, options, words):
    with pytest.raises(ogrdelta.PolicyError, match=words):
        ogrdelta.open("policy.yaml", **options)


def test_each_failure_has_its_class(pending):
    with pytest.raises(ogrdelta.Error, match="nowhere.gpkg") as failed:
        ogrdelta.open("policy.yaml", source="nowhere.gpkg")
    assert failed.type is ogrdelta.Error
    late = ogrdelta.open("policy.yaml")
    with pytest.raises(ogrdelta.PolicyError, match="no table other"):
        late.table("other")

    pending.policy(apply={"require_delete_ratio_below": 0.1})
    with pytest.raises(ogrdelta.Refused, match="require_delete_ratio_below") as refused:
        ogrdelta.open("policy.yaml")
    assert type(pickle.loads(pickle.dumps(refused.value))) is ogrdelta.Refused
    inspected = ogrdelta.open("policy.yaml", inspect=True)
    assert inspected.refusal == str(refused.value)
    with pytest.raises(ogrdelta.Refused):
        inspected.commit()

    assert ogrdelta.open("policy.yaml", accept=True).commit() == 2
    with pytest.raises(ogrdelta.Conflict):
        late.commit()
    pending.policy(identity_colum="id")
    with pytest.raises(ogrdelta.PolicyError, match="identity_colum"):
        ogrdelta.open("policy.yaml")


def test_warnings_are_kept_and_logged(project, caplog):
    project.deliver([(1, "a", "b", "POINT (0 0)")], "id v surprise geometry")
    (warning,) = ogrdelta.open("policy.yaml").warnings
    assert "surprise" in warning and caplog.messages == [warning]
    project.policy(apply={"mode": "upsert", "deletes": "hard"})
    assert ogrdelta.apply("policy.yaml", target="city.gpkg")["warnings"] == [warning]


def test_apply(pending):
    plan = ogrdelta.apply("policy.yaml", target=Path("city.gpkg"), dry_run=True)
    assert (plan["run"], plan["rows_inserted"], os.path.exists("city.gpkg")) == (None, 3, False)
    assert ogrdelta.apply("policy.yaml", target="city.gpkg", catch_up=True)["run"] is None
    assert ogrdelta.apply("policy.yaml", target="city.gpkg")["run"] == 2
    assert sorted((row["id"], row["v"]) for row in layers.read("city.gpkg")) == [(1, "x"), (2, "y"), (4, "x")]
    with pytest.raises(ogrdelta.PolicyError, match="no target"):
        ogrdelta.apply("policy.yaml")


def test_diff_and_init_are_the_commands(project):
    layers.write("old.gpkg", points(3))
    layers.write("new.shp", [*points(1), *points(1, "y", 2), *points(1, start=4)])
    with ogrdelta.diff("old.gpkg", Path("new.shp"), key=["id"]) as delta:
        assert (delta.counts, delta.id) == (WEEK, None)
        assert "-where" in delta.export("some.gpkg", "-where", "id = 4")["objection"]
        with pytest.raises(ogrdelta.PolicyError):
            delta.export("old.gpkg")
        with pytest.raises(ogrdelta.PolicyError, match="nothing to commit"):
            delta.commit()
    assert ogrdelta.init("old.gpkg", key="id") == project.ogrdelta("init", "old.gpkg", "-key", "id").stdout


def test_progress_is_told_and_can_stop_the_work(pending):
    told = []
    ogrdelta.open("policy.yaml", progress=told.append)
    assert told and told == sorted(told) and 0 <= told[0] <= told[-1] <= 1
    before = pending.files()
    with pytest.raises(ZeroDivisionError):
        ogrdelta.apply("policy.yaml", target="city.gpkg", progress=lambda _: 1 / 0)
    assert pending.files() == before


def test_ctrl_c_stops_the_library(pending):
    """The signal comes while the library waits for its policy, and so while Python is not running."""
    os.mkfifo("slow.yaml")
    script = """if True:
        import ogrdelta, os, signal, threading
        def interrupt():
            with open("slow.yaml", "w") as slow:
                os.kill(os.getpid(), signal.SIGINT)
                slow.write(open("policy.yaml").read())
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.siginterrupt(signal.SIGINT, False)
        threading.Thread(target=interrupt, daemon=True).start()
        ogrdelta.apply("slow.yaml", store="policy.store", target="city.gpkg")"""
    before = pending.files()
    said = pending.run(sys.executable, "-c", script, status=-2).stderr
    assert said.endswith("KeyboardInterrupt\n") and "ignored" not in said
    assert pending.files() == before


def test_a_missing_library_is_explained(project):
    script = "import ogrdelta; ogrdelta.open('policy.yaml')"
    done = project.run(sys.executable, "-c", script, status=1, env=os.environ | {"OGRDELTA_LIBRARY": "no.so"})
    assert_mentions(done.stderr, "cannot load libogrdelta", "no.so", "OGRDELTA_LIBRARY")


def test_closing_releases_a_stream_that_nobody_took(pending):
    pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    with ogrdelta.open("policy.yaml") as delta:
        capsule = delta.__arrow_c_stream__()
        stream = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_array_stream")
        assert stream[3]
    assert not stream[3]


@pytest.mark.pyogrio
def test_geopandas_gets_exact_values_and_the_crs(project):
    big = 2**53 + 1
    rows = [(1, big, True, "2026-03-01T12:00:00+02:00", "POINT (1 2)"), (2, None, None, None, None)]
    project.deliver(rows, "id v flag at:datetime geometry")
    frame = ogrdelta.open("policy.yaml").to_geopandas()
    assert list(frame.columns) == ["id", "v", "flag", "at", "delta_kind", "geometry"]
    assert (frame.crs.to_epsg(), frame.geometry[0].wkt, frame.geometry[1]) == (25832, "POINT (1 2)", None)
    assert (frame.v[0], frame.flag[0], frame["at"][0].isoformat()) == (big, True, "2026-03-01T10:00:00+00:00")
    assert frame.iloc[1][["v", "flag", "at"]].isna().all()
    project.commit()
    empty = ogrdelta.open("policy.yaml").to_geopandas()
    assert (len(empty), list(empty.columns), empty.crs) == (0, list(frame.columns), frame.crs)


@pytest.mark.pyogrio
def test_geopandas_without_a_crs_or_a_geometry(project):
    project.deliver(points(1), format="shp", crs=None)
    assert ogrdelta.open("policy.yaml").to_geopandas().crs is None
    project.deliver([(1, "a")], "id v")
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    frame = ogrdelta.open("policy.yaml").to_geopandas()
    assert frame.to_dict("records") == [{"id": 1, "v": "a", "delta_kind": "inserted"}]


@pytest.mark.pyogrio
def test_streams_are_independent_and_outlive_their_delta(pending):
    import pyarrow

    with ogrdelta.open("policy.yaml") as delta:
        first, second = (pyarrow.RecordBatchReader.from_stream(delta) for _ in range(2))
        assert delta.table("delta_before").to_arrow()["v"].to_pylist() == ["x"]
    assert first.read_all()["id"].to_pylist() == second.read_all()["id"].to_pylist() == [2, 4, 3]
