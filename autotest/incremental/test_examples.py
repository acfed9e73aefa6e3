"""The examples in data/ give what their policies' comments say."""

from datetime import UTC, datetime

import pytest

from support import build

# For each example: the rows of the first delta, and the second delta.
EXAMPLES = {
    "stateful": (4, {"inserted": ["H-5"], "updated": ["H-2"], "deleted": ["H-3"]}),
    "rolling_window": (3, {"inserted": ["R-4"], "updated": ["R-3"]}),
    "skip_if_unchanged": (3, {}),
    "glob": (4, {"updated": ["T-4"]}),
    "dated_series": (2, {"inserted": ["W-3"], "updated": ["W-1"]}),
    "deduplicate": (2, {"updated": ["A-2"]}),
    "event_batches": (2, {"inserted": [("van-1", "POINT (9.19 48.78)", "2026-03-02T08:05:00Z")]}),
    "catalogue": (3, {"inserted": ["v_vacant"], "updated": ["v_owners"], "deleted": ["v_old"]}),
}


def deliver(project, folder):
    for path in folder.iterdir():
        text = path.read_text().replace("TODAY", datetime.now(UTC).date().isoformat())
        (project.folder / path.name).write_text(text)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(project, name):
    example = project.example(name)
    count, changes = EXAMPLES[name]
    deliver(project, example / "first")
    first = project.export()
    assert len(first.changes["inserted"]) == count
    deliver(project, example / "second")
    second = project.export()
    assert second.changes == changes
    assert "warning" not in (first.said + second.said).lower()


def test_every_example_is_tested():
    assert {folder.parent.name for folder in build.DATA.glob("*/first")} == set(EXAMPLES)
