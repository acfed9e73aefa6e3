"""A project whose layer has no key. The excluded column `truth` tells the tests which row is which."""

import pytest

COLUMNS = "truth:str v:str geometry"


class Keyless:
    def __init__(self, project):
        self.project = project
        self.truths = {}  # of every id so far, as it was when the id was last handed on
        project.policy(identity_column="stable_id", match={}, hash={"exclude": ["truth"]})

    def commit(self, rows, columns=COLUMNS, **how):
        self.project.deliver(rows, columns, **how)
        delta = self.project.commit(ACCEPT="YES")
        self.truths |= {row["stable_id"]: row["truth"] for row in delta.rows}
        return delta

    def look(self, rows, columns=COLUMNS, **how):
        self.project.deliver(rows, columns, **how)
        return self.project.look(ACCEPT="YES")

    def told(self, delta):
        """By truth: the kind, and for an update the truth that its id had; then any relation and parents."""
        told = {}
        for row in delta.rows:
            words = [row["delta_kind"]]
            if row["delta_kind"] == "updated":
                words.append(self.truths[row["stable_id"]])
            if row["delta_parents"]:
                words.append(row["delta_relation"] or "from")
                words += sorted(self.truths[parent] for parent in row["delta_parents"].split(","))
            told[row["truth"]] = " ".join(words)
        return told

    def change(self, old, new, columns=COLUMNS, **how):
        self.commit(old, columns, **how)
        return self.told(self.look(new, columns, **how))


@pytest.fixture
def layer(project):
    return Keyless(project)
