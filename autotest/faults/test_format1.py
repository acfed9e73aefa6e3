"""Stores that the first release wrote open whole, and go on as they would have."""

import json
import shutil
from pathlib import Path

import pytest
from faults.stories import STORIES, plain, recall

KEPT = Path(__file__).parent / "format1"


def assert_holds(rows, expected):
    """A later release may add fields."""
    assert len(rows) == len(expected)
    for row, old in zip(rows, expected, strict=True):
        assert ({name: row[name] for name in old} if isinstance(old, dict) else row) == old


@pytest.mark.parametrize("name", STORIES)
def test_a_store_of_format_1_goes_on(project, name):
    expected = json.loads((KEPT / f"{name}.json").read_text("utf-8"))
    project.settings = expected["policy"]
    project.policy()
    shutil.copy(KEPT / f"{name}.sqlite", project.store)
    stored = project.stored()
    told = recall(project)
    assert told.keys() == expected["recall"].keys()
    for question, rows in expected["recall"].items():
        assert_holds(told[question], rows)

    STORIES[name].deliver(project)
    delta = project.look(DETAIL="YES")
    assert delta.changes == STORIES[name].changes
    assert_holds(plain(delta.rows), expected["next"])
    assert project.stored() == stored

    project.commit()
    assert project.look().rows == []
    project.ogrdelta("verify", "policy.yaml")
