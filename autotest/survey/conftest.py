"""What the tests of `init` and `diff` share."""

from dataclasses import dataclass
from typing import Any

import pytest
import yaml

from support import layers
from support.project import Project


@dataclass
class Survey:
    """A folder without a policy, and the two commands."""

    project: Project
    text: str = ""

    def write(self, name: str, rows: Any, columns: Any, **how: Any) -> None:
        layers.write(self.project.folder / name, rows, columns, **how)

    def save(self, name: str, *lines: str) -> None:
        (self.project.folder / name).write_text("\n".join(lines) + "\n", "utf-8")

    def init(self, *arguments: str) -> Any:
        """Save the policy as policy.yaml, and return what another YAML reader makes of it."""
        self.text = self.project.ogrdelta("init", *arguments).stdout
        self.project.policy_path.write_text(self.text, "utf-8")
        return yaml.safe_load(self.text)

    def comments(self) -> str:
        return " ".join(line.partition("# ")[2] for line in self.text.splitlines())

    def runs(self, first: str, second: str) -> tuple[int, int, int]:
        """Commit `first`, and count what `second` inserts, updates and deletes. No column is undeclared."""
        committed = self.project.ogrdelta("commit", "policy.yaml", "-source", first)
        pending = self.project.ogrdelta("status", "policy.yaml", "-source", second, "-accept", "-json")
        assert "undeclared" not in committed.stderr + pending.stderr
        self.project.store.unlink()
        return pending.json["inserted"], pending.json["updated"], pending.json["deleted"]

    def diff(self, *arguments: str) -> Any:
        found = self.project.ogrdelta("diff", *arguments, "-json").json
        return found | {"counts": (found["inserted"], found["updated"], found["deleted"])}


@pytest.fixture
def survey(project: Project) -> Survey:
    project.policy_path.unlink()
    return Survey(project)
