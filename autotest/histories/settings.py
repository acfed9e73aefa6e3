"""The choices that make a history's policy."""

from dataclasses import dataclass
from random import Random
from typing import Any

from histories.model import Key, Rules
from support.layers import Row


@dataclass
class Settings:
    key: list[str]
    duplicates: str
    incremental: str
    complete: bool
    skip_if_unchanged: bool
    keep: str
    history: int | None  # None for all
    deletes: str
    holds_bad_rows: bool
    mode: str = "upsert"
    match: str | None = None
    partition: str | None = None
    version: int = 1
    hashed: frozenset[str] = frozenset({"a", "b", "part", "g"})  # g is the geometry
    grid: int = 1
    ever_hashes: bool = False  # some stored rows may have no feature

    @classmethod
    def choose(cls, random: Random) -> "Settings":
        duplicates = random.choice(["error", "pair", "deduplicate"])
        incremental = random.choice(["full", "full", "stateful", "rolling_window"])
        settings = cls(
            key=random.choice([["id"], ["id"], ["id", "zone"]]),
            duplicates=duplicates,
            incremental=incremental,
            # A window would show only some of a key's rows, which no model can pair.
            complete=random.random() < 0.65 or (duplicates == "pair" and incremental != "full"),
            skip_if_unchanged=random.random() < 0.33,
            keep=random.choice(["features", "features", "features", "hashes"]),
            history=random.choice([None, None, 1, 2, 4]),
            deletes=random.choice(["soft", "hard"]),
            holds_bad_rows=random.random() < 0.5,
        )
        settings.ever_hashes = settings.keep == "hashes"
        settings.choose_mode(random)
        return settings

    def use_match(self, mode: str) -> None:
        """Also takes back the choices that are refused beside it."""
        self.match, self.incremental, self.complete = mode, "full", True
        self.keep, self.ever_hashes = "features", False
        if mode == "assign" or self.duplicates == "pair":
            self.duplicates = "error"
        if mode == "assign":
            self.key, self.holds_bad_rows = ["stable_id"], False
            self.partition = self.partition and "part"

    def choose_mode(self, random: Random) -> None:
        if self.mode == "history":  # such a table takes no other mode
            return
        upsert = self.ever_hashes or random.random() < 0.5
        self.mode = "upsert" if upsert else "replace_partition"
        self.partition = None if upsert else random.choice([None, "part", "part", self.key[0]])

    @property
    def rules(self) -> Rules:
        return Rules(self.hashed, self.grid if "g" in self.hashed else None)

    def key_of(self, row: Row) -> Key:
        return tuple(row[name] for name in self.key)

    def policy(self, table: str) -> dict[str, Any]:
        attributes = sorted(self.hashed - {"g"})
        columns = {name: {"type": "number" if name in ("b", "c") else "text"} for name in attributes}
        geometry = {"method": "wkb_precision", "grid_size": f"{self.grid} mm"}
        policy: dict[str, Any] = {
            "policy_version": str(self.version),
            "layer": "l",
            "identity_column": self.key,
            "crs": "EPSG:25832",
            "source": {"complete": self.complete, "fallback_crs": "EPSG:25832"},
            "hash": {
                "geometry": geometry if "g" in self.hashed else {"method": "none"},
                "attributes": attributes,
                "exclude": ["stamp"],
                "null_token": "\\N",
                "columns": columns,
            },
            "duplicates": {"mode": self.duplicates},
            "bad_rows": "hold" if self.holds_bad_rows else "error",
            "incremental": {"mode": self.incremental, "skip_if_unchanged": self.skip_if_unchanged},
            "apply": {"mode": self.mode, "deletes": self.deletes, "table": table},
            "store": {"keep": self.keep, "history": self.history or "all"},
        }
        if self.duplicates == "deduplicate":
            policy["duplicates"]["order_by"] = ["rev DESC"]
            columns["rev"] = {"type": "number"}
        if self.incremental != "full":
            policy["incremental"]["column"] = "ts"
            columns["ts"] = {"type": "datetime"}
        if self.incremental == "rolling_window":
            policy["incremental"]["lookback_days"] = 3
        if self.match:
            policy["match"] = self.match
        if self.partition:
            policy["apply"]["partition_column"] = self.partition
        return policy
