"""The other layers of a history's dataset. Plain tables, which show whether all layers move as one."""

from pathlib import Path
from random import Random
from typing import Any

from histories.model import Tables
from support.layers import Row


class Companions:
    """`m` is always in the policy, and `n` comes and goes."""

    def __init__(self, random: Random, folder: Path) -> None:
        self.random, self.folder = random, folder
        self.delivered: Tables = {"m": {}, "n": {}}
        self.tracked = ["m", "n"][: random.choice([1, 2])]

    def deliver(self) -> None:
        for name, rows in self.delivered.items():
            rows = dict(rows) or {"k0": "kept"}
            for _ in range(self.random.choice([0, 0, 1, 3])):
                key = f"k{self.random.randint(1, 6)}"
                if rows.pop(key, None) is None or self.random.random() < 0.5:
                    rows[key] = self.random.choice("pqr")
            self.delivered = self.delivered | {name: rows}
            (self.folder / f"{name}.csv").write_text(
                "id,v\n" + "".join(f"{k},{v}\n" for k, v in rows.items())
            )

    def policy(self, own: dict[str, Any]) -> dict[str, Any]:
        """A policy with `layers`, of which `own` is that of the layer `l`."""
        layers = {
            name: {
                "source": f"{name}.csv",
                "identity_column": "id",
                "hash": {"geometry": {"method": "none"}, "attributes": ["v"], "null_token": "~"},
                "apply": {"mode": "upsert", "deletes": "hard", "table": own["apply"]["table"][:-1] + name},
            }
            for name in self.tracked
        }
        layers[own.pop("layer")] = own
        return {"policy_version": "1", "layers": layers}


def table_of(rows: list[Row]) -> dict[str, str]:
    return {row["id"]: row["v"] for row in rows}


def check_changes(what: str, found: dict[str, list[Row]], before: Tables, after: Tables) -> None:
    """Each table's rows in `found` are exactly its changes from `before` to `after`."""
    for name in ("m", "n"):
        old, new = before.get(name, {}), after.get(name, {})
        wanted = {
            key: ("deleted", old[key])
            if key not in new
            else ("updated" if key in old else "inserted", new[key])
            for key in {*old, *new}
            if old.get(key) != new.get(key)
        }
        changes = {row["id"]: (row["delta_kind"], row["v"]) for row in found.get(name, [])}
        assert changes == wanted, f"{what} has {changes} in {name}, not {wanted}"
